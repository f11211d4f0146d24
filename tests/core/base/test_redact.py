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
