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
        "server password SECRETSECRET",
        "using sk-ant-SECRETSECRETSECRET",
        "-----BEGIN RSA PRIVATE KEY-----\nSECRETSECRET\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_secrets_are_taken_out(line):
    assert "SECRET" not in redact(line)
