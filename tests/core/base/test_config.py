import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from opencode_tray.core.base import config, paths
from opencode_tray.core.base.settings import OpenCode, Recovery, Settings

CLEAN = '[opencode]\nhealth_port = 5000\nurls = ["http://wsl:4096"]\n\n[recovery]\nauto_restart = true\n'
MEANT = Settings(opencode=OpenCode(health_port=5000, urls=("http://wsl:4096",)), recovery=Recovery(auto_restart=True))


def load(data):
    paths.config_file().write_bytes(data if isinstance(data, bytes) else data.encode())
    return config.load()


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        CLEAN.replace('["', "[“").replace('"]', "”]"),
        CLEAN.replace(" = ", "\xa0=\xa0"),
        CLEAN.replace("true", "True").replace("5000", '"5000"'),
        CLEAN.replace("true", "yes  # please")
        .replace("[opencode]", "[OpenCode]")
        .replace("health_port", "health-port"),
        CLEAN.replace('["http://wsl:4096"]', "wsl:4096/"),
    ],
    ids=range(10),
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(saved):
    assert load(saved) == (MEANT, [])


@pytest.mark.parametrize(
    ("extra", "words"),
    [
        ("max_restarts = -1", "recovery.max_restarts must be a whole number from 0 to 100. Using 5."),
        ("auto_resum = true", "Did you mean auto_resume under [recovery]?"),
        ("stall_seconds = 5", "Did you mean stall_seconds under [sessions]?"),
        ("auto_restart = false", "line 7 (auto_restart) is ignored"),
        ("what is this", "line 7"),
        ("[notifications]\nbackend = 'toast'", 'one of "auto", "native", "plyer"'),
    ],
)
def test_a_mistake_costs_only_its_own_setting(extra, words):
    settings, (mistake,) = load(CLEAN + extra)
    assert settings == MEANT
    assert words in mistake.gist and str(paths.config_file()) in mistake.text and "\n" not in mistake.text


@pytest.mark.parametrize(
    "saved", [b"\xff\x00\xfe", b"#" * 70_000, b"a = " + b"[" * 5000], ids=["binary", "huge", "deep"]
)
def test_an_unreadable_file_is_reported_and_never_rewritten(saved):
    settings, mistakes = load(saved)
    assert (settings, len(mistakes)) == (Settings(), 1)
    assert config.ensure_file().read_bytes() == saved


@given(st.lists(st.sampled_from([*CLEAN.splitlines(), "=", "[", '"""', "[[hook]]", "urls = ['http://[']"]) | st.text()))
def test_any_text_gives_settings(lines):
    settings, mistakes = config.parse("\n".join(lines))
    assert isinstance(settings, Settings) and not any("\n" in mistake for mistake in mistakes)


def test_what_config_prints_reads_back_and_holds_no_password(home):
    load(CLEAN)
    assert config.parse(home.cli("config").stdout) == (MEANT, [])
    load(CLEAN.replace("//wsl", "//me:hunter2@wsl") + "typo = 1")
    done = home.cli("config", "--json", code=2)
    assert json.loads(done.stdout)["opencode"]["health_port"] == 5000
    assert "hunter2" not in done.stdout and len(done.stderr.splitlines()) == 1


def test_the_file_that_the_menu_creates_changes_nothing():
    paths.config_file().unlink()
    text = config.ensure_file().read_text()
    assert config.load() == (Settings(), [])
    assert config.parse(text.partition("\n")[2].replace("# ", "")) == (Settings(), [])
