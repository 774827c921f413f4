"""The values of an event, checked and made safe to store. Errors name the field, never its content."""

from datetime import UTC, datetime

from afterturn.contracts.errors import InvalidInput, LimitExceeded
from afterturn.contracts.limits import JSON_DEPTH, NAME_CHARACTERS
from afterturn.pipeline.marker import strip_recall
from afterturn.pipeline.privacy import redact

Json = dict[str, object]


def storable(text: str) -> str:
    """Without NUL bytes and lone surrogates, which SQLite, YAML and model APIs each trip over."""
    if not text.isascii():
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.replace("\0", " ")


def admissible(text: str) -> str:
    """Conversation text as it may be kept: storable, without our own recall, without secrets."""
    return redact(strip_recall(storable(text)))


def table(value: object, what: str) -> Json:
    if not isinstance(value, dict):
        raise InvalidInput(f"{what} must be a JSON object")
    return {str(key).strip().lower(): item for key, item in value.items()}


def name(value: object, what: str) -> str | None:
    """An id or a name. Whole numbers are common as ids, and are taken as their digits."""
    if value is None or value == "":
        return None
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise InvalidInput(f"{what} must be a string")
    if len(text := str(value)) > NAME_CHARACTERS:
        raise LimitExceeded(f"{what} is past the limit of {NAME_CHARACTERS:,} characters")
    if text.isascii():
        return storable(text)
    import unicodedata

    # Keyboards compose accents in two ways, which must not make two people or two sessions.
    return unicodedata.normalize("NFC", storable(text))


def asker(user: object) -> str | None:
    """Whose memories may be seen or changed. An empty name, as of an unset variable, is nobody and not anybody."""
    return "" if user == "" else name(user, "user")


def moment(value: object, what: str) -> datetime | None:
    """An ISO 8601 time. It keeps its offset, which relative dates need; without one it is UTC."""
    if value is None or value == "":
        return None
    try:
        parsed = value if isinstance(value, datetime) else datetime.fromisoformat(str(value).strip().upper())
    except ValueError:
        parsed = None
    if parsed is None or isinstance(value, int | float) or not 1000 <= parsed.year <= 9000:
        raise InvalidInput(f"{what} must be an ISO 8601 time, such as 2026-03-10T09:00:00+01:00")
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)


def too_deep() -> LimitExceeded:
    return LimitExceeded(f"the JSON is past the limit of {JSON_DEPTH} levels deep")


def check_depth(value: object) -> None:
    level = [value]
    for _ in range(JSON_DEPTH + 1):
        # By identity, so that a Python object which holds itself twice cannot double each level.
        nested = {id(item): item for item in level if isinstance(item, dict | list | tuple)}.values()
        if not nested:
            return
        level = [child for item in nested for child in (item.values() if isinstance(item, dict) else item)]
    raise too_deep()
