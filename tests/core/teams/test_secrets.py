"""No secret that was copied into a worktree reaches the project's history."""

import base64
import hashlib
import html
import json
import random
from urllib.parse import quote, quote_plus

import pytest

from opencode_tray.core.base import paths
from opencode_tray.core.base.errors import TrayError
from opencode_tray.core.teams import review
from opencode_tray.core.teams.work import ledger, secret_search, worktrees
from opencode_tray.core.teams.work.secret_values import possible_secrets
from tests.support.teams import all_that_is_reached, commit, git, kept_worktree, repository, script, write

pytestmark = pytest.mark.programs

VALUE = "only-on-this-machine-and-long"


@pytest.fixture
def project(home):
    folder = repository(
        home.project(), {"app.py": "one\n", "api/main.py": "", ".gitignore": "/api/.env\n/.env\n*.p12\n"}
    )
    write(folder, {".env": f"KEY={VALUE}\n"})
    return folder


def merge():
    return review.merge("docs", "ivy")


def is_in_the_history(project):
    return VALUE.encode() in all_that_is_reached(project, "main")


def test_each_secret_is_named_with_its_own_files(project):
    write(project, {".env": f"KEY={VALUE}\nADMIN_PASSWORD=hunter2-and-more\n"})
    write(kept_worktree(project), {"a.yaml": VALUE, "b.yaml": "hunter2-and-more"})
    with pytest.raises(
        TrayError, match=r"\(KEY\) is in a\.yaml, and one from \.env \(ADMIN_PASSWORD\) is in b\.yaml, so"
    ):
        merge()


def test_a_copied_file_that_was_moved_is_named_and_nothing_lands_until_it_is_ignored(project):
    (project / ".env").rename(project / "api/.env")
    git(tree := kept_worktree(project), "mv", "api", "server")
    with pytest.raises(TrayError, match=r"A secret from api/\.env \(KEY\) is in server/\.env"):
        merge()
    write(tree, {".gitignore": ".env\n"})
    assert merge().files == 2 and not is_in_the_history(project)


@pytest.mark.parametrize(
    "leak",
    [
        lambda tree: commit(tree, {".env.bak": (tree / ".env").read_text()}) or git(tree, "rm", ".env.bak"),
        lambda tree: git(tree, "add", "--force", ".env") or commit(tree, {}),
        lambda tree: commit(tree, {}, f"Tried it with {VALUE}"),
        lambda tree: commit(tree, {VALUE: ""}) or git(tree, "rm", VALUE),
        lambda tree: (
            commit(tree, {"blob": f"\0{VALUE}"})
            or git(tree, "replace", "HEAD", "main")
            or git(tree, "rm", "-f", "blob")
        ),
    ],
    ids=["a copy that is removed again", "the file itself", "a message", "a file's name", "behind a replaced commit"],
)
def test_commits_that_hold_a_secret_are_left_out_whatever_the_settings(home, project, leak):
    for key, value in {
        "log.showSignature": "true",
        "format.pretty": "oneline",
        "grep.patternType": "perl",
        "color.ui": "always",
    }.items():
        git(project, "config", key, value)
    leak(tree := kept_worktree(project))
    commit(tree, {"app.py": "two\n"})
    assert "were left out" in home.cli("team", "merge", "docs", "ivy").stdout
    assert (project / "app.py").read_text() == "two\n" and not is_in_the_history(project)


def test_a_value_is_known_after_both_of_its_files_have_changed_and_is_stored_nowhere(project):
    write(tree := kept_worktree(project), {"app.py": f"key = '{VALUE}'\n", ".env": ""})
    write(project, {".env": "KEY=another-one-by-now\n"})
    with pytest.raises(TrayError, match=r"is in app\.py") as refusal:
        merge()
    assert VALUE not in f"{refusal.value}{tree.with_suffix('.json').read_text()}"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_a_value_is_found_however_its_file_was_saved(project, encoding):
    write(project, {".env": f'# caf\xe9\r\nexport KEY = "{VALUE}"  # mine\r\n'.encode(encoding)})
    write(kept_worktree(project), {"app.py": VALUE})
    with pytest.raises(TrayError, match=r"is in app\.py"):
        merge()


@pytest.mark.parametrize("encode", [bytes, lambda data: b"data:\n  store: " + base64.b64encode(data) + b"\nkind: x"])
def test_a_binary_secret_is_known_as_a_whole(project, encode):
    write(project, {"store.p12": bytes(range(200)), ".worktreeinclude": "*.p12"})
    write(kept_worktree(project), {"fixture.bin": encode(bytes(range(200)))})
    with pytest.raises(TrayError, match=r"store\.p12 is in fixture\.bin"):
        merge()


def copy_in(project, files):
    tops = "".join(f"{top}\n" for top in {name.partition("/")[0] for name in files})
    write(project, {**files, ".worktreeinclude": tops, ".git/info/exclude": f"{tops}.worktreeinclude"})


def many_files(folder):
    return {f"{folder}/part/{number}.txt": "" for number in range(201)}


def files_with_a_secret(tree):
    """Every file that the search objects to. A refusal names only a few."""
    commit(tree, {})
    secrets = secret_search.secrets_of(ledger.require("docs", "ivy"))
    return {leak.path for leak in secret_search.find(tree, secrets, "HEAD", ["main"])}


def test_size_does_not_switch_the_search_off(project):
    filler = "# Nothing here\n" * 80_000
    sources = {
        ".env.large": filler + "WHATEVER={}\n",
        ".env.wide": filler + "WHATEVER={}\n",
        "state.json": '{{"rows": [' + '"row", ' * 80_000 + '{{"api_token": "{}"}}]}}',
        "local.py": filler + "DATABASE = 'postgres://app:{}@db/app'",
        "secrets/stripe": "{}",
        "config/deep/db.yml": "password: {}",
        "config/local.js": "module.exports = {{ apiKey: '{}' }}",
        "stuff/account.json": '{{"client_secret": "{}"}}',
        "stuff/deploy": "-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----",
        "out/appsettings.json": '{{"ApiKey": "{}"}}',
        "build/server/.env": "WHATEVER={}",
        "build/credentials.json": '{{"token": "{}"}}',
        "node_modules/ours/.env.local": "WHATEVER={}",
    }
    values = {name: random.Random(name).randbytes(7).hex() + "-and-more" for name in sources}
    values["stuff/deploy"] = "b3BlbnNzaC1rZXktdjEAAAAABG5v"
    files = {name: text.format(values[name]) for name, text in sources.items()}
    files[".env.wide"] = files[".env.wide"].encode("utf-16")
    for folder in ("secrets", "config", "stuff", "out", "build", "node_modules"):
        files |= many_files(folder)
    copy_in(project, files)
    write(tree := kept_worktree(project), {f"in-{quote_plus(name)}": value for name, value in values.items()})
    assert files_with_a_secret(tree) == {f"in-{quote_plus(name)}" for name in sources}


def test_what_is_taken_from_dependencies_a_build_or_data_is_no_secret(project):
    word = "4fJx82kLmQ09zXcVbN7a"
    files = {
        "node_modules/auth/config.js": f"const token = '{word}'\n",
        "node_modules/auth/package.json": f'{{"token": "{word}"}}',
        "node_modules/auth/.env.example": "API_KEY=your-key-goes-here",
        "node_modules/certifi/cacert.pem": f"-----BEGIN CERTIFICATE-----\n{word}\n",
        "build/manifest.json": f'{{"cacheKey": "{word}"}}',
        "stuff/config.js": "const token = readToken(request)\nlet password = options.password\n",
        "stuff/en.json": f'{{"password": "Enter your password", "key": "sign-in-form", "id": "{word}"}}',
    }
    copy_in(project, files | many_files("node_modules") | many_files("build") | many_files("stuff"))
    write(kept_worktree(project), {f"{number}.txt": text for number, text in enumerate(files.values())})
    assert merge().files == len(files)


def test_a_file_with_more_secrets_than_a_record_holds_is_searched_to_its_end(project):
    write(project, {".env": "".join(f"KEY_{number}=value-{number}-of-many\n" for number in range(90_000))})
    write(kept_worktree(project), {"app.py": "value-89999-of-many"})
    with pytest.raises(TrayError, match=r"KEY_89999\) is in app\.py"):
        merge()


PASSWORD = 'p@ss/w>rd?~ "ü" & \\more'
ENV = f"PORT=3000\n# {'and so on ' * 5}\nDB_PASSWORD='{PASSWORD}'\n"


def b64(text):
    return base64.b64encode(text.encode() if isinstance(text, str) else text).decode()


def wrapped(text, width, between="\n"):
    return between.join(text[at : at + width] for at in range(0, len(text), width))


ENCODED = {
    "kubernetes": f"data:\n  password: {b64(PASSWORD)}\n  user: YQ==\n",
    **{f"basic-{user}": f"Authorization: Basic {b64(f'{user}:{PASSWORD}')}" for user in ("a", "ab", "abc")},
    "url-safe": "/v1/" + base64.urlsafe_b64encode(f"a{PASSWORD}".encode()).decode().rstrip("="),
    "wrapped-64": "env: |\n  " + wrapped(b64(ENV), 64, "\n  "),
    "wrapped-76": wrapped(b64(ENV + ENV[:9]), 76, "\r\n"),
    "wrapped-in-json": json.dumps({"env": wrapped(b64(ENV), 20)}),
    "docker": b64(json.dumps({"auths": {"registry": {"auth": b64(f"me:{PASSWORD}")}}})),
    "address": f"postgres://app:{quote(PASSWORD, safe='')}@db/app",
    "form": f"password={quote_plus(PASSWORD)}",
    "address-in-base64": b64(f"postgres://app:{quote(PASSWORD)}@db/app"),
    "json": json.dumps(PASSWORD),
    "php": json.dumps(PASSWORD).replace("/", "\\/"),
    "bytes": repr(PASSWORD.encode()),
    "xml": f'<add password="{html.escape(PASSWORD)}"/>',
    "hex": f"dead = a{PASSWORD.encode().hex()}",
    "hex-pairs": PASSWORD.encode().hex(":").upper(),
    "hex-array": ", ".join(map(hex, PASSWORD.encode())),
    **{name: f"x = {PASSWORD}".encode(name) for name in ("utf-16", "utf-16-le", "utf-16-be")},
    "powershell": b64(f"Connect {PASSWORD}".encode("utf-16-le")),
    "late": "\0" * (8 * 2**20 - 10) + b64(PASSWORD),
}


@pytest.mark.parametrize("is_still_in_its_file", [True, False])
def test_a_value_is_found_in_the_encodings_of_ordinary_work(project, is_still_in_its_file):
    write(project, {".env": ENV})
    write(tree := kept_worktree(project), {**ENCODED, "clean": b64("nothing of the kind")})
    for folder in () if is_still_in_its_file else (project, tree):
        write(folder, {".env": ""})
    assert files_with_a_secret(tree) == set(ENCODED)


def test_a_value_is_found_without_the_escapes_of_its_own_file(project):
    write(project, {".env": 'URL=postgres://app:p%40ss%2Fword@db/app\nTOKEN="with \\"quotes\\" in it"\n'})
    write(tree := kept_worktree(project), {"one": "p@ss/word", "two": 'with "quotes" in it'})
    assert files_with_a_secret(tree) == {"one", "two"}


def test_a_value_that_the_project_tracks_in_base64_does_not_stop_an_edit_of_that_file(project):
    commit(project, {"dev.yaml": f"key: {b64(VALUE)}\n"})
    write(kept_worktree(project), {"dev.yaml": f"key: {b64(VALUE)}\nmore: 1\n"})
    assert merge().files == 1


def test_the_record_has_one_byte_of_a_short_password_and_no_hash_to_look_up(project):
    write(project, {".env": "PASSWORD=hunter2!x\n"})
    stored = kept_worktree(project).with_suffix(".json").read_text()
    assert {each["start"] for each in json.loads(stored)["secrets"]} == {"", b"h".hex()}
    assert hashlib.sha256(b"hunter2!x").hexdigest() not in stored


def test_a_record_from_before_the_salt_still_knows_its_secrets(project):
    write(tree := kept_worktree(project), {"app.py": b64(VALUE), ".env": ""})
    write(project, {".env": ""})
    digest, record = hashlib.sha256(VALUE.encode()).hexdigest(), tree.with_suffix(".json")
    secret = {"file": ".env", "name": "KEY", "start": b"only".hex(), "length": len(VALUE), "digest": digest}
    record.write_text(json.dumps({**json.loads(record.read_text()), "secrets": [secret]}))
    with pytest.raises(TrayError, match=r"\(KEY\) is in app\.py"):
        merge()


def test_a_value_that_the_project_tracks_or_that_the_teammate_made_up_is_no_secret(project):
    commit(project, {".env.example": f"KEY={VALUE}\n"})
    text = f"KEY={VALUE}\nNEW_API_KEY=put-your-key-here\n"
    write(kept_worktree(project), {".env": f"{text}MORE=1\n", ".env.example": text})
    assert merge().files == 1


def test_prose_and_a_copy_of_a_file_with_no_secret_are_merged(project):
    rules = "Auth: NextAuth\nPrimary key: customer_id\n"
    write(project, {".env": "PORT=3000\nDEBUG=true\n", "AGENTS.md": rules, ".git/info/exclude": "AGENTS.md"})
    write(kept_worktree(project), {".env.example": "PORT=3000\nDEBUG=true\n", "app.py": "NextAuth customer_id"})
    assert merge().files == 2


@pytest.mark.parametrize("end", ["\n", "\r\n"], ids=["LF", "CRLF"])
def test_a_copy_of_a_file_with_only_a_short_secret_is_not(project, end):
    git(project, "config", "core.autocrlf", "true")
    write(project, {".env": f"PASSWORD=1234{end}"})
    write(kept_worktree(project), {"copy": f"PASSWORD=1234{end}"})
    with pytest.raises(TrayError, match=r"\.env is in copy"):
        merge()


@pytest.mark.only_on("linux", "darwin")
def test_a_secret_behind_a_filters_pointer_does_not_land(project):
    for step in ("clean", "smudge"):
        git(project, "config", f"filter.pointer.{step}", "tr a-z n-za-m")
    write(kept_worktree(project), {".gitattributes": "*.ipynb filter=pointer\n", "a.ipynb": VALUE})
    with pytest.raises(TrayError, match=r"is in a\.ipynb"):
        merge()


def test_a_copied_file_is_named_if_it_was_changed_and_is_ordinary_work_once_the_project_tracks_it(home, project):
    write(project, {"opencode.json": "{}\n", ".git/info/exclude": "opencode.json"})
    write(tree := kept_worktree(project), {"opencode.json": "[]\n"})
    git(tree, "add", "--force", "opencode.json")
    assert "copied in: opencode.json" in home.cli("team", "diff", "docs", "ivy").stderr
    git(project, "add", "--force", "opencode.json")
    commit(project, {})
    git(tree, "reset", "--hard", "main")
    commit(tree, {"opencode.json": "[]\n"})
    home.cli("team", "merge", "docs", "ivy", "--yes")
    assert (project / "opencode.json").read_text() == "[]\n"


def test_a_secret_in_the_prompt_is_not_in_the_message(project):
    worktrees.create(tree := worktrees.plan(str(project), "docs", "ivy", f"Try it with {VALUE}"))
    write(tree.path, {"app.py": "two\n"})
    assert merge().files == 1 and not is_in_the_history(project)


@pytest.mark.only_on("linux", "darwin")
def test_a_secret_that_a_hook_adds_does_not_land(project):
    script(project / ".git/hooks/pre-commit", "git add --all")
    write(kept_worktree(project), {".gitignore": ""})
    with pytest.raises(TrayError, match=r"is in \.env"):
        merge()
    assert not is_in_the_history(project) and not list(paths.journals_dir().iterdir())


@pytest.mark.only_on("linux", "darwin")
def test_a_secret_in_a_submodules_commit_does_not_land(home, project):
    git(project, "submodule", "add", str(repository(home.project("library"))), "lib")
    commit(project, {})
    commit(kept_worktree(project) / "lib", {"settings.py": VALUE})
    with pytest.raises(TrayError, match=r"is in lib/settings\.py"):
        merge()


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("DB_PASSWORD=hunter2!x", "hunter2!x"),
        ("WHATEVER='correct horse battery staple'", "correct horse battery staple"),
        ("DATABASE_URL=postgres://app:ab/cd-ef@db/app", "ab/cd-ef"),
        ("//registry.example/:_authToken=abc-def-ghi", "abc-def-ghi"),
        ('{"provider": {"x": {"apiKey": "plain-words-only"}}}', "plain-words-only"),
        ('{"headers": {"Authorization": "Bearer some-token"}}', "some-token"),
        ("db:\n  password: tr0ub4dor&3\n", "tr0ub4dor&3"),
        ("SLACK_URL=https://hooks.example/T0/B0/4fJx82kLmQ09zXcVbN7a", "4fJx82kLmQ09zXcVbN7a"),
        ("-----BEGIN KEY-----\nb3BlbnNzaC1rZXktdjEAAAAABG5v\n", "b3BlbnNzaC1rZXktdjEAAAAABG5v"),
        ("DB_PASSWORD=xkqzvbnmwrtplsd", "xkqzvbnmwrtplsd"),
        ("MYSQL_PW=s3cr3tpw99", "s3cr3tpw99"),
        ("DATABASE_URL=postgres://app:qwhzkdmvbxrt@db/app", "qwhzkdmvbxrt"),
        ("SLACK_WEBHOOK_URL=https://hooks.example/abcdEFGH", "https://hooks.example/abcdEFGH"),
        ("JDBC_URL=jdbc:postgresql://h/db?user=a&password=Pa55w0rdXy", "Pa55w0rdXy"),
        ("HEALTH_URL=https://h.example/v1?api_key=3f2b8c1e-9d4a-4b7e&x=1", "3f2b8c1e-9d4a-4b7e"),
        ("DB_CONNECTION=Server=x;User Id=sa;Password=Sup3rS3cret!;", "Sup3rS3cret!"),
        ("PGPASSWORD=sunshine\n", "sunshine"),
        ("APIKEY2=sunshine\n", "sunshine"),
        ('{"tokenValue": "sunshine"}', "sunshine"),
        ("KEYCLOAK_CLIENT_SECRET=sunshine\n", "sunshine"),
        ("just-a-token-in-a-file\n", "just-a-token-in-a-file"),
    ],
)
def test_what_is_taken_for_a_secret(text, secret):
    assert secret in [value for _name, value in possible_secrets(text)]


@pytest.mark.parametrize(
    "text",
    [
        "NODE_ENV=development\nPORT=3000\nDB_PASSWORD=postgres\nAPI_URL=https://api.example.com/v1/things",
        "DEFAULT_MODEL=claude-sonnet-4-20250514\nAWS_REGION=ap-southeast-2\nKEY_FILE=./certs/localhost.key",
        "DATABASE_URL=postgres://postgres:postgres@localhost:5432/app\nTOKEN=${OTHER_TOKEN}",
        '{"$schema": "https://opencode.ai/config.json", "model": "anthropic/claude-sonnet-4", "apiKey": "{env:KEY}"}',
        'AUTH_TOKEN_HEADER=Authorization\n{"apiKey": "not-needed"}\nUse convertToBase64String here',
        "KEYBOARD=standard\nTOKENIZER=whitespace\nKEYCLOAK_TENANT=customers\nPASSPORT_WAY=facebook\nAUTHORS=everybody",
        "SORT_KEY=created_at\nPASSWORD_HASH_ALGO=argon2id\nAUTH_STRATEGY=database\nkeywords: agents-and-more",
        "# Rules\nRun `npm run test:integration` first.\nThe author: somebody-or-other\nSee src/NavigationBar.tsx",
    ],
)
def test_what_is_not(text):
    assert not list(possible_secrets(text))
