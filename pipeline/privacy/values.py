"""Decides which names indicate a secret, and which values are only placeholders."""

import re

REDACTED = "[REDACTED]"

Span = tuple[int, int]

_PASSWORD_ENDINGS = (
    *("password", "passwords", "passwd", "passphrase", "passcode", "密码", "口令"),
    *("cvv", "cvc", "ssn", "pincode", "mnemonic", "seedphrase"),
)
_CREDENTIAL_ENDINGS = (
    *("secret", "secrets", "token", "key", "keybase", "credential", "credentials", "auth"),
    *("authorization", "cookie", "cookies", "pass", "pwd", "密钥", "秘钥", "令牌"),
)
NAME_ENDINGS = _PASSWORD_ENDINGS + _CREDENTIAL_ENDINGS

_SECRET_KEY_KINDS = (
    *("api", "secret", "private", "access", "auth", "signing", "encryption", "master", "license"),
    *("account", "subscription", "client", "app", "admin", "service", "deploy", "shared", "consumer"),
)
_PLAIN_TOKEN_KINDS = (
    *("page", "next", "pagination", "continuation", "cursor", "sync", "cancel", "cancellation", "per"),
    *("eos", "bos", "pad", "unk", "sep", "cls", "mask", "stop", "start", "end", "max", "first", "last"),
)
_PLAIN_KEY_KINDS = frozenset(
    "public pub primary foreign sort partition cache idempotency object s3 storage row hot".split()
)
_PLACEHOLDERS = frozenset(
    """true false null none nil undefined yes no on off str string int bytes bool boolean number any
    optional required secretstr text varchar todo tbd n/a empty unset hidden masked redacted placeholder
    example value password passwd pass pwd secret token key apikey bearer basic include omit
    same-origin inherit read write await new lambda""".split()
)


def names_secret(name: str) -> bool:
    """Whether a variable, field, header or flag of this name holds a secret."""
    if not name[-24:].lower().replace("_", "").replace("-", "").endswith(NAME_ENDINGS):
        return False
    words = _words(name)
    joined = "".join(words)
    if joined.endswith("key"):
        in_environment = name.isupper() and len(words) > 1 and words[-2] not in _PLAIN_KEY_KINDS
        return in_environment or joined.removesuffix("key").endswith(_SECRET_KEY_KINDS)
    if joined.endswith("token"):
        return len(words) < 2 or words[-2] not in _PLAIN_TOKEN_KINDS
    if joined.endswith("pass"):
        return words[-1] == "pass" or joined == "sshpass"
    return name not in ("PWD", "OLDPWD")


def is_secret_value(name: str, value: str) -> bool:
    """Whether `value`, found under a name that `names_secret` accepts, is a real secret."""
    if is_placeholder(value):
        return False
    words = _words(name)
    joined = "".join(words)
    if joined.endswith(_PASSWORD_ENDINGS):
        return True
    if value.startswith(("/", "./", "~/", "http://", "https://")) and "+" not in value and "=" not in value:
        return False
    if value.count(".") == 2 and value.lstrip("^~>=v").replace(".", "").isdigit():
        return False  # The version of a package such as jsonwebtoken.
    # A lexer has tokens, a test run has passes and a keyboard has keys: these names prove little.
    if joined in ("token", "auth", "pass", "cookie", "cookies", "secrets", "credentials") or (
        joined.endswith("key") and not joined.removesuffix("key").endswith(_SECRET_KEY_KINDS)
    ):
        return len(value) >= 6 and looks_random(value)
    return len(value) >= 4


def is_placeholder(value: str) -> bool:
    """Whether this is a placeholder, a reference to a variable, a type or a mask."""
    lowered = value.lower().removeprefix("bearer ").removeprefix("basic ").strip()
    if lowered in _PLACEHOLDERS or not lowered.strip("x*.…•#-_ ") or lowered == REDACTED.lower():
        return True
    if lowered[0] + lowered[-1] in ("<>", "[]", "{}", "%%") or lowered.endswith(("...", "…", "xxxx", "****")):
        return True
    if lowered.startswith(("${", "$(", "{{", "%(", "%s", "your_", "your-", "your ", "op://", "vault:")):
        return True
    variable = value.rpartition(" ")[2]
    if variable.startswith("$") and variable[1:].isidentifier():
        return variable.isupper() or not any(character.isdigit() for character in variable)
    # The name of the variable that holds it: `apiKey: "OPENAI_API_KEY"`.
    return value.isupper() and "_" in value and lowered.endswith(NAME_ENDINGS)


def is_hash_name(value: str) -> bool:
    """Whether this names a way to store a password, which looks as random as one."""
    return value.lower().replace("-", "").startswith(("sha1", "sha2", "sha5", "argon2", "base64", "pbkdf2"))


def looks_random(value: str) -> bool:
    """Whether this is more like a credential than like a word or an identifier."""
    sample = value[:200]
    if any(character.isdigit() for character in sample) or any(mark in sample for mark in "!@#$%^&*+="):
        return True
    case_changes = sum(sample[at - 1].islower() and sample[at].isupper() for at in range(1, len(sample)))
    return case_changes >= 4 or (len(sample) >= 20 and sample.isalpha() and case_changes == 0)


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z0-9]+|[A-Z0-9]+(?![a-z])|[^\0-~]+", name[-64:])]
