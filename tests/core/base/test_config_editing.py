"""Saving settings into the user's own file."""

import pytest

from opencode_tray.core.base import config, config_editing, paths
from opencode_tray.core.base.errors import BadInput, TrayError

CHANGE = {("sessions", "loop_repeats"): "7"}


def saved(before, changes=CHANGE):
    paths.config_file().write_bytes(before if isinstance(before, bytes) else before.encode())
    config_editing.save(config_editing.read(), changes)
    return paths.config_file().read_bytes().decode()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "# Mine\n[sessions]\nloop_repeats = 3  # why\nnew = 1\n[later]\n",
            "# Mine\n[sessions]\nloop_repeats = 7  # why\nnew = 1\n[later]\n",
        ),
        ("[Sessions]\r\nLoop-Repeats = 3\r\n", "[Sessions]\r\nLoop-Repeats = 7\r\n"),
        ("sessions.loop_repeats = 3\n", "sessions.loop_repeats = 7\n"),
        ("sessions = {loop_repeats = 3}\n", "sessions = {loop_repeats = 7}\n"),
        ("[sessions]\nprivate = yes # always\n", '[sessions]\nprivate = "yes"  # always\nloop_repeats = 7\n'),
        ("# Grüße\n".encode("utf-16"), "# Grüße\n\n[sessions]\nloop_repeats = 7\n"),
    ],
)
def test_only_the_setting_changes(before, after):
    assert saved(before) == after


def test_every_setting_can_be_saved_into_the_file_that_we_write_and_into_none():
    wanted = config.parse("[hook]\ncommand = ['C:\\a b', '\"x\"']\n[sessions]\ndaily_budget = 2.5\n")[0]
    paths.config_file().unlink()
    assert config_editing.save(config_editing.read(), config.values_of(wanted)).settings == wanted
    paths.config_file().unlink()
    config.ensure_file()
    config_editing.save(config_editing.read(), config.values_of(wanted))
    assert config.load() == (wanted, []) and "# health_port = 4096" in paths.config_file().read_text()


@pytest.mark.parametrize("before", [b"[sessions\nprivate = true\n", b"# caf\xe9\n", b"sessions = 3\n", b"#" * 70_000])
def test_a_file_that_is_not_understood_is_not_overwritten(before):
    with pytest.raises(TrayError, match="Nothing was saved"):
        saved(before)
    assert paths.config_file().read_bytes() == before


def test_a_wrong_value_is_refused():
    with pytest.raises(BadInput, match="from 0 to 10000"):
        saved("", {("sessions", "loop_repeats"): "-1"})


@pytest.mark.only_on("linux", "darwin")
def test_a_link_stays_a_link_and_the_mode_stays(home):
    (real := home.path / "dotfile").touch(0o640)
    paths.config_file().unlink()
    paths.config_file().symlink_to(real)
    saved("")
    assert paths.config_file().is_symlink() and "7" in real.read_text() and real.stat().st_mode & 0o777 == 0o640
