"""Every credential here is made up, and put together at run time so that scanners do not flag it."""

import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from afterturn.pipeline.privacy import REDACTED, redact, redact_json

BODY = "q7Rt2" + "Zx9Lm" + "4Vb8N" + "c3Kd6" + "Hs1Wf" + "5Jg0P" + "y2Ua7" + "Te4Bi"
BEGIN, END = (f"-----{edge} RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))
CARD = "4111" + "1111" * 3
KEY_PREFIXES = (
    "aft_ sk- sk-proj- sk-ant-api03- sk_live_ ghp_ github_pat_ glpat- AIza xoxb- hf_ gsk_ xai- npm_"
)
KEYS = [
    *(prefix + BODY for prefix in KEY_PREFIXES.split()),
    "AKIA" + BODY[:16].upper(),
    f"eyJ{BODY}.eyJ{BODY}.{BODY}",
    f"{BEGIN}\n{BODY}\n{BODY}\n{END}",
]
# A text with @@ where the secret stands, and the secret.
SECRETS = [
    *(("use @@, please", key) for key in KEYS),
    ("用这个@@就行", KEYS[0]),
    ("export API_TOKEN=@@ && make", "abc123def"),
    ("DB_PASSWORD='@@'\r\nDEBUG=1", "correct horse"),
    ("DB_PASSWORD=@@", "ab(c12!"),
    ("PGPASSWORD=@@ psql", "swordfish"),
    ("aws_secret_access_key = @@", BODY),
    ("STRIPE_KEY=@@", BODY),
    ('{"apiKey": "@@", "n": 1}', BODY),
    ('{\\"password\\": \\"@@\\"}', "swordfish"),
    ("db:\n  password: @@\n  port: 5432", "swordfish"),
    ("deploy --token @@ --force", BODY),
    ("deploy --password=@@", "swordfish"),
    ("X-Api-Key: @@", BODY),
    ("curl -H 'Authorization: Bearer @@' localhost", BODY),
    ("Authorization: Basic @@", "dXNlcjpwYXNz"),
    ("Cookie: @@\nAccept: */*", "theme=dark; sid=abc123"),
    ("https://example.com/?access_token=@@&page=2", BODY),
    ("Server=db;Pwd=@@;Database=shop", "hunter2"),
    ("postgres://app:@@@db:5432/shop", "hunter2"),
    ("redis://:@@@cache", "p@ss"),
    ("curl -u ann:@@ localhost", "hunter2"),
    ("mysql -u root -p@@ shop", "hunter2"),
    ("my password is @@", "hunter2"),
    ("My Password Is @@.", "swordfish"),
    ('The password for the staging db is "@@", ok?', "open sesame"),
    ("I changed my password to @@ today", "Tr0ub4dor&3"),
    ("log in with password @@ first", "hunter2"),
    ("the API key is @@.", BODY),
    ("the wifi password is @@ and the network is home", "sunshine"),
    ("My passphrase is @@.", "purple otter lantern brick"),
    ("The credentials are admin / @@.", "hunter2"),
    ("My PIN is @@", "4821"),
    ("İİ password=@@", "hunter2"),
    ("我的密码是@@，别告诉别人", "abc12345"),
    ("数据库密码：@@", "swordfish"),
    ("key:\n@@", f"{BEGIN}\n{BODY}\nq7R"),
    ("@@\n\nThat is all I have", f"{BEGIN}\n{BODY}"),
    ("the tail:\n@@", f"{BODY}\n{BODY}\nAb==\n{END}"),
    ("card @@.", CARD),
    ("card @@ exp 12/29", " ".join(["4111"] + ["1111"] * 3)),
    ("卡号@@", "3782" + "822463" + "10005"),
    ("SSN @@", "-".join(["078", "05", "1120"])),
    ("my social security number is @@", "078" + "051120"),
    ("号码是@@。", "110105" + "19491231" + "002X"),
    ("NI: @@", "AB 12 34" + " 56 C"),
    ("a @@ b", "<private>x</private>"),
    ("a @@ b", "<PRIVATE>x <Private>y</private> z\n</PRIVATE >"),
    ("a @@", "<private>x <private>y</private> and on\nto the end"),
]
HARMLESS = [
    "commit 6f8cd78a1b2c3d4e5f60718293a4b5c6d7e8f901",
    "id 123e4567-e89b-12d3-a456-426614174000 at 1710028800000, 2024-03-10T12:00:00Z",
    f"order number {CARD}, flight HAT170, paid with credit_card_4421486",
    *("1Password is great", "reset password 2024-03-09", "The secret: practice"),
    "The passphrase is kept inside the safe",
    '"jsonwebtoken": "^9.0.2"',
    "4111" + "1111" * 2 + "1112",
    *("max_tokens=100", "token = get_token()", "password = os.environ['DB_PASSWORD']", "token: string;"),
    *("connect(password=password)", "self.token = config.token", "def login(password: str) -> None:"),
    *("API_KEY=<your-key>", "API_KEY=your_key_here", "TOKEN=${TOKEN}", "PASSWORD=$DB_PASSWORD", "TOKEN="),
    *('input("Password: ")', "sk-" + "x" * 40, "postgres://app:${PASSWORD}@db", "http://localhost:8080/@ann"),
    *("rotate tokens monthly", "the password is stored in Vault", "My password is wrong.", "PWD=/home/ann"),
    *("The password is expired", "Password: must be 12 characters", "Use bearer authentication"),
    *("pass the --token flag", '{"key": "region", "next_page_token": "abc123def"}', "Tests pass: 120"),
    *("密码是保存在Vault里的", "密码要定期更换", "密码是bcrypt加密的", "pin numpy to 126"),
    *("task-management-system-for-2024-rollout", "List<PrivateKey> keys", "", "\0\ud800"),
]


@pytest.mark.parametrize(("template", "secret"), SECRETS, ids=range(len(SECRETS)))
def test_only_the_secret_is_replaced(template, secret):
    expected = template.replace("@@", REDACTED, 1)
    assert redact(template.replace("@@", secret, 1)) == expected
    assert redact(expected) == expected


@pytest.mark.parametrize(("template", "secret"), SECRETS, ids=range(len(SECRETS)))
def test_secrets_are_found_in_json_escaped_text(template, secret):
    escaped = json.dumps("log:\n" + template.replace("@@", secret, 1), ensure_ascii=False)
    assert max(secret.split(), key=len) not in redact(escaped)


@pytest.mark.parametrize("text", HARMLESS, ids=ascii)
def test_lookalikes_survive(text):
    assert redact(text) == text


def test_json_keeps_its_structure():
    def call(password, pin, key):
        return {
            "user": {"name": "ann", "Password": password, "passcode": pin, "auth": True, "secret": None},
            "headers": [{"Authorization": password}, {"name": "DB_PASSWORD", "value": password}],
            "credentials": {"user": "ann", "api_key": [password]},
            "command": f"login {key}",
            "max_tokens": 100,
            "key": "region",
        }

    original = call("swordfish", 4821, KEYS[0])
    assert redact_json(original) == call(REDACTED, REDACTED, REDACTED)
    assert original == call("swordfish", 4821, KEYS[0])


def test_a_json_key_says_what_a_number_is():
    numbers = {"order_id": int(CARD), "card": int(CARD), "passport_number": "E" + "1234567"}
    assert redact_json(numbers) == {"order_id": int(CARD), "card": REDACTED, "passport_number": REDACTED}


def test_secret_json_keys_are_redacted_without_losing_entries():
    redacted = redact_json({KEYS[0]: 1, KEYS[1]: 2})
    assert list(redacted.values()) == [1, 2]
    assert BODY not in str(redacted)


def test_json_of_any_depth():
    value = KEYS[0]
    for _ in range(5000):
        value = [value]
    value = redact_json(value)
    for _ in range(5000):
        (value,) = value
    assert value == REDACTED


PIECES = sorted({piece for template, secret in SECRETS for piece in (*template.split("@@"), secret)})


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.lists(st.sampled_from([*PIECES, *HARMLESS, " ", "\n"])).map("".join))
def test_redacting_twice_changes_nothing(text):
    once = redact(text)
    assert redact(once) == once


def test_plain_text_costs_no_import_and_no_pattern():
    script = """
import re, sys
import afterturn.pipeline
loaded = set(sys.modules)
re.purge()
from afterturn.pipeline.privacy import redact
redact("We moved CI to Buildkite on 9 March 2024.")
print([name for name in set(sys.modules) - loaded if not name.startswith("afterturn")], len(re._cache))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[] 0"
