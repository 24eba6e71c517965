import pytest

from codegenie.fix.repair.secrets import Redactor, is_secret_file

# In pieces, so that no scanner takes this file for a leak.
RANDOM = "q7Zk2Lw9" + "Xv4Rt8Bn" + "3Mc6Jh1P" + "s5Df0GyA"
KEY = "PRIVATE " + "KEY"


@pytest.mark.parametrize(
    ("line", "secret"),
    [
        ("fetch(url, {{ key: '{}' }})", "ghp" + "_" + "a1" * 18),
        ("id = {}", "AKIA" + "ABCDEFGH" * 2),
        ("use({!r})", "sk-" + "ant-api03-abcdefghijklmnop"),
        ("saw {} in the log", "eyJ" + "hbGciOiJub25lIn0.eyJzdWIiOiIxIn0.sig"),
        ("postgres://app:{}@db.example.invalid/app", "hunter2"),
        ("Authorization: Bearer {}", "abc123def456ghi"),
        ('const dbPassword: string = "{}";', "correct horse"),
        ('{{"client_secret": "{}"}}', "open-sesame"),
        ("process.env.API_KEY ?? '{}'", "fallback"),
        ("const token =\n  `{}`;", "wrapped"),
        ("NPM_TOKEN={}", "plainvalue"),
        ("sign('{}')", RANDOM),
        ("sign('{}')", "0a1b2c3d" * 4),
        (f"-----BEGIN RSA {KEY}-----\n{{}}\nmore\n-----END RSA {KEY}-----\nnext", "short"),
    ],
)
def test_a_secret_is_blanked_and_lines_keep_their_numbers(line, secret):
    text = line.format(secret)
    redacted = Redactor()(text)
    assert secret not in redacted
    assert "[redacted]" in redacted
    assert redacted.count("\n") == text.count("\n")


@pytest.mark.parametrize(
    "code",
    [
        "const token = await getToken(password);",
        "interface User { password: string; apiKey?: string }",
        "const url = `https://${user}:${password}@example.invalid`;",
        'import { createAuthenticatedHttp2ClientForOAuth2Provider } from "./auth";',
        'require("../../packages/base64-utils/src/v2/encodeUtf8ToBase64Url");',
        "const tokenType = 'identifier', bypass = 'always';",
        "headers.authorization = `Bearer ${token}`;",
        "GHSA-9wv6-86v2-598j",
    ],
)
def test_ordinary_code_is_left_as_it_is(code):
    assert Redactor()(code) == code


def test_a_value_that_was_learned_is_blanked_without_its_name():
    redact = Redactor()
    redact.learn_settings("NODE_ENV=production\nmail_pass = tulip-7-river\n")
    redact.learn("const secret = 'maple-3-stone';")
    said = redact("production: expected tulip-7-river, got maple-3-stone")
    assert said == "production: expected [redacted], got [redacted]"


def test_secret_files_are_known_by_name():
    secret = [".env", "a/.env.local", "prod.env", ".npmrc", "tls/a.pem", "src/secrets.ts", ".ssh/a"]
    plain = ["src/env.ts", "src/keys.ts", "src/secret-santa.ts", "src/environment.js"]
    assert list(filter(is_secret_file, secret + plain)) == secret
