import pytest

from opencode_tray.core.base.redact import redact


@pytest.mark.parametrize(
    "line",
    [
        "Authorization: Bearer SECRETSECRET",
        "https://user:SECRETSECRET@host/path",
        '{"apiKey":"SECRETSECRET"}',
        'config="{\\"password\\":\\"SECRETSECRET\\"}"',
        "OPENAI_API_KEY=SECRETSECRET npm test",
        "mysql --password SECRETSECRET",
        "curl --user=me:SECRETSECRET host",
        "mysqldump -h db -p'SECRETSECRET' shop",
        "sshpass -p SECRETSECRET ssh host",
        "docker login -u me -p SECRETSECRET",
        "redis-cli -h db -a SECRETSECRET",
        "server password SECRETSECRET",
        "using sk-ant-SECRETSECRETSECRET",
        "-----BEGIN RSA PRIVATE KEY-----\nSECRETSECRET\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_secrets_are_taken_out(line):
    assert "SECRET" not in redact(line)


@pytest.mark.parametrize(
    "line", ["mkdir -p build", "mysql -P3306 -p shop", "git push -u origin a:b", "docker run -u 1:1 x"]
)
def test_ordinary_flags_are_left_alone(line):
    assert redact(line) == line


@pytest.mark.parametrize(
    "command",
    [
        "curl -s \\\n  -u admin:SECRET host",
        "curl -su admin:SECRET host",
        "curl 'http://host?a=1&b=2' -u admin:SECRET",
        "curl -H 'Authorization: token SECRET' host",
        "curl -H 'Cookie: a=1; sid=SECRET' host",
        "curl -b 'sid=SECRET' host",
        "MYSQL_PWD=SECRET mysql",
        "DB_PASS=SECRET make",
        "mysql -e 'select 1; select 2' -pSECRET",
        "aws configure set aws_secret_access_key SECRET",
        "psql postgres://me:p@SECRET@host/db",
    ],
)
def test_a_password_in_a_command_is_masked(command):
    assert "SECRET" not in redact(command)


@pytest.mark.parametrize(
    "command", ["curl -s host | sort -u a:b", "PWD=/work make", "echo bypass=1", "git push -u origin a:b"]
)
def test_an_ordinary_command_stays_as_it_is(command):
    assert redact(command) == command


@pytest.mark.parametrize(
    "prose",
    [
        "I added basic validation and Basic authentication.",
        "The bearer instrument parser",
        "the auth token: expired tokens were accepted",
        "sort_key=name and auth: true.",
    ],
)
def test_prose_is_left_alone(prose):
    assert redact(prose) == prose


@pytest.mark.parametrize(
    "text", ["Basic dXNlcjpwYXNz", "bearer abcdefg1", "token: letmein", "password: letmein is the one", "token=trueish"]
)
def test_a_secret_that_looks_a_little_like_a_word_is_still_masked(text):
    assert "[redacted]" in redact(text)
