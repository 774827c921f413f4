"""Replaces each secret in text or parsed JSON, and leaves everything else unchanged."""

from afterturn.pipeline.privacy.assignments import assigned_secrets
from afterturn.pipeline.privacy.blocks import private_keys, private_spans
from afterturn.pipeline.privacy.formats import known_formats
from afterturn.pipeline.privacy.languages import told_passwords
from afterturn.pipeline.privacy.numbers import personal_numbers
from afterturn.pipeline.privacy.prose import spoken_secrets
from afterturn.pipeline.privacy.values import REDACTED, is_secret_value, names_secret

_FINDERS = (
    private_spans,
    private_keys,
    known_formats,
    assigned_secrets,
    spoken_secrets,
    told_passwords,
    personal_numbers,
)
# A replacement can uncover a secret that touched it. The cap keeps a long chain of those linear.
_MAX_PASSES = 4
_REMEMBERED_TEXTS = 50_000

_clean_hashes: set[int] = set()
"""Of recent texts that held no secret. Many agents send their whole transcript again on every turn."""


def redact(text: str) -> str:
    """Replace every secret and `<private>` span in `text` with `[REDACTED]`."""
    for _ in range(_MAX_PASSES):
        if hash(text) in _clean_hashes:
            break
        redacted = _redact_once(text)
        if redacted == text:
            if len(_clean_hashes) >= _REMEMBERED_TEXTS:
                _clean_hashes.clear()
            _clean_hashes.add(hash(text))
            break
        text = redacted
    return text


def redact_json(value: object) -> object:
    """Copy parsed JSON, redacting its strings and whatever stands under a secret-naming key."""
    # A stack, not recursion: whatever depth the JSON parser accepted must work here too.
    root: list[object] = []
    pending: list[tuple[object, object, str]] = [([value], root, "")]

    def copy(item: object, name: str) -> object:
        if isinstance(item, dict | list | tuple):
            empty: object = {} if isinstance(item, dict) else []
            pending.append((item, empty, name))
            return empty
        return _redact_scalar(item, name)

    while pending:
        source, target, name = pending.pop()
        if isinstance(source, dict) and isinstance(target, dict):
            for key, item in source.items():
                target[_free_key(key, target)] = copy(item, _name_of(key, source, name))
        elif isinstance(source, list | tuple) and isinstance(target, list):
            target.extend(copy(item, name) for item in source)
    return root[0]


def _redact_once(text: str) -> str:
    lowered = lower_case(text)
    pieces = []
    position = 0
    for start, end in sorted(span for find in _FINDERS for span in find(text, lowered)):
        if start >= position:
            pieces += [text[position:start], REDACTED]
        position = max(position, end)
    return "".join(pieces) + text[position:]


def lower_case(text: str) -> str:
    # U+0130 is the one letter whose lower case is longer, which would shift every offset.
    return text.replace("\u0130", "i").lower()


def _name_of(key: object, mapping: dict[object, object], outer_name: str) -> str:
    """The name of a value: its key or, in `{"name": "DB_PASSWORD", "value": ...}`, the sibling field."""
    if key != "value":
        return str(key)
    label = mapping.get("name", mapping.get("key"))
    return label if isinstance(label, str) else outer_name


def _free_key(key: object, taken: dict[object, object]) -> object:
    """Keys can be secrets too; two redacted ones must not collapse into one entry."""
    safe = redact(key) if isinstance(key, str) else key
    return f"{safe} {len(taken)}" if safe in taken else safe


def _redact_scalar(value: object, name: str) -> object:
    if isinstance(value, bool) or not isinstance(value, str | int):
        return value
    text = str(value)
    if names_secret(name) and is_secret_value(name, text):
        return REDACTED
    if len(text) <= 20 and text[2:-1].isdigit():
        # The key tells a passport number from a count, and an order number from a card.
        named = f"{name[-32:]}: {text}"
        return REDACTED if personal_numbers(named, lower_case(named)) else value
    redacted = redact(text)
    return value if redacted == text else redacted
