"""Validates and normalises an event's field values. Errors name the field, never its content."""

from __future__ import annotations

from datetime import UTC, date, datetime, time

from afterturn.contracts.errors import InvalidInput, LimitExceeded, UnknownField
from afterturn.contracts.limits import EVENT_BLOCKS, JSON_DEPTH, JSON_VALUES, NAME_CHARACTERS
from afterturn.pipeline.events.marker import strip_recall
from afterturn.pipeline.privacy import redact

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Mapping

Json = dict[str, object]

_ALIASES = {
    "userid": "user",
    "sessionid": "session",
    "threadid": "session",
    "conversationid": "session",
    "agentid": "agent",
    "timestamp": "at",
    "createdat": "at",
}
"""Other tools' names for our fields, normalised by `_folded`."""
_SHOWN_CHARACTERS = 60
"""How much of an unknown field's name a message repeats: enough to find it by."""
_SHOWN_FIELDS = 10
"""How many unknown fields one error names, so that it stays a line or two."""
_COUNTED_CHARACTERS = 1 << 16
"""JSON values are counted in pieces of this size, so that counting needs little memory and stops early."""
_UNIX_UNITS_PER_SECOND = {9: 1, 10: 1, 13: 10**3, 16: 10**6, 19: 10**9}
"""By the number of digits: seconds from 1973 on, and milli-, micro- and nanoseconds from 2001 on.

Other lengths are more likely a year or a date without dashes, such as 20260310.
"""


def storable(text: str) -> str:
    """Remove NUL bytes and lone surrogates, which SQLite, YAML and model APIs reject."""
    if not text.isascii():
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.replace("\0", " ")


def sanitize_text(text: str) -> str:
    """Prepare conversation text for storage: remove invalid characters, recalled blocks and secrets."""
    return redact(strip_recall(storable(text)))


def json_object(value: object, what: str) -> Json:
    if not isinstance(value, dict):
        raise InvalidInput(f"{what} must be a JSON object")
    return value


def object_fields(value: object) -> Json | None:
    """The fields of a dict, a pydantic model or a dataclass, one level deep. None for any other value."""
    if isinstance(value, dict):
        return value
    if hasattr(type(value), "model_fields"):
        fields = vars(value) | (getattr(value, "model_extra", None) or {})
    elif hasattr(type(value), "__dataclass_fields__"):
        fields = {name: getattr(value, name, None) for name in type(value).__dataclass_fields__}  # type: ignore[attr-defined]
    else:
        return None
    return {name: item for name, item in fields.items() if not name.startswith("_")}


def lowercase_keys(value: object, what: str) -> Json:
    """A JSON object with its keys in lower case."""
    return {str(key).strip().lower(): item for key, item in json_object(value, what).items()}


def canonical_fields(sent: Mapping[str, object], known: Collection[str], what: str) -> dict[str, object]:
    """`sent` with canonical field names. Raises `UnknownField` for a field that is not in `known`."""
    fields, unknown = split_fields(sent, known, what)
    if unknown:
        names = ", ".join(shown_name(field) for field in unknown[:_SHOWN_FIELDS])
        count = "an unknown field" if len(unknown) == 1 else f"{len(unknown):,} unknown fields"
        raise UnknownField(f"{what} has {count}: {names}. It takes {', '.join(sorted(known)) or 'none'}")
    return fields


def split_fields(sent: Mapping[str, object], known: Collection[str], what: str) -> tuple[Json, list[str]]:
    """The known fields under our names, and the names of the others as they were sent.

    Letter case, `_` and `-` do not matter. Two spellings of one field must agree, unless one is null.
    """
    fields: Json = {}
    spelled: dict[str, str] = {}
    unknown: list[str] = []
    for spelling, value in sent.items():
        field = spelling if spelling in known else _canonical_name(str(spelling), known)
        if field is None:
            unknown.append(str(spelling))
        elif fields.get(field) is None:
            fields[field], spelled[field] = value, spelling
        elif value is not None and not _agree(field, fields[field], value):
            both = f"{shown_name(spelled[field])} and {shown_name(spelling)}"
            raise InvalidInput(f"{what} has both {both}, and they disagree; send only {field}")
        elif spelling == field:
            # Of two equal times, the one under our name is the likelier to have the sender's offset.
            fields[field] = value if value is not None else fields[field]
    return fields, unknown


def shown_name(field: str) -> str:
    """A field's name, made safe for an error message: short, on one line and redacted."""
    return repr(redact(storable(field[:NAME_CHARACTERS]))[:_SHOWN_CHARACTERS])


def _folded(spelling: str) -> str:
    return spelling.strip().lower().replace("_", "").replace("-", "").replace(" ", "")


def _canonical_name(spelling: str, known: Collection[str]) -> str | None:
    folded = _folded(spelling)
    for field in known:
        if field.replace("_", "") == folded:
            return field
    meant = _ALIASES.get(folded)
    return meant if meant is not None and meant in known else None


def _agree(field: str, first: object, second: object) -> bool:
    if field == "at":
        return parse_time(first, field) == parse_time(second, field)
    return first == second or str(first) == str(second)  # An id may come as a number and as its digits.


def parse_name(value: object, what: str) -> str | None:
    """An id or a name. Whole numbers are common as ids, and are taken as their digits."""
    if value is None or value == "":
        return None
    # Data frames write 42 as 42.0. Past 2**53 a float has lost digits, and may be somebody else's id.
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise InvalidInput(f"{what} must be a string or a whole number")
    if len(text := str(value)) > NAME_CHARACTERS:
        raise LimitExceeded(f"{what} is past the limit of {NAME_CHARACTERS:,} characters")
    if text.isascii():
        return storable(text)
    import unicodedata

    # Keyboards compose accents in two ways, which must not make two people or two sessions.
    return unicodedata.normalize("NFC", storable(text))


def user_name(value: object, what: str = "user") -> str | None:
    """Only null means no user. A blank one, as of an unset variable, was meant to be somebody."""
    user = parse_name(value, what)
    if value is not None and not (user or "").strip():
        raise InvalidInput(f"{what} is blank; name the user, or leave it out")
    return user


def parse_flag(value: object, what: str) -> bool:
    """Strict, because "false" in quotes must not count as true."""
    if not isinstance(value, bool | None):
        raise InvalidInput(f"{what} must be true or false, without quotes")
    return bool(value)


def parse_traceparent(value: object) -> str | None:
    """W3C trace context. A malformed one is ignored, as its specification says."""
    parts = value.strip().split("-") if isinstance(value, str) else []
    is_valid = [*map(len, parts)] == [2, 32, 16, 2] and not "".join(parts).strip("0123456789abcdef")
    return "-".join(parts) if is_valid else None


def parse_time(value: object, what: str) -> datetime | None:
    """Parse an ISO 8601 or Unix time. Its offset is kept, since relative dates need it; the default is UTC."""
    if value is None or value == "":
        return None
    try:
        parsed = value if isinstance(value, datetime) else _parsed_time(value)
    except ValueError:
        parsed = None
    if parsed is None or not 1000 <= parsed.year <= 9000:
        raise InvalidInput(
            f"{what} must be an ISO 8601 time, such as 2026-03-10T09:00:00+01:00, or a Unix time"
        )
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)


def parse_end_time(value: object, what: str) -> datetime | None:
    """A time that ends a span. A date alone means that whole day, so its last moment."""
    if (moment := parse_time(value, what)) is None:
        return None
    try:
        return datetime.combine(date.fromisoformat(str(value).strip()), time.max, UTC)
    except ValueError:
        return moment


def _parsed_time(value: object) -> datetime | None:
    text = str(value).strip().upper()
    whole = text.partition(".")[0]
    if whole.isdigit() and (units := _UNIX_UNITS_PER_SECOND.get(len(whole))):
        return datetime.fromtimestamp(float(text) / units, UTC)
    return None if isinstance(value, int | float) else datetime.fromisoformat(text)


def too_deep() -> LimitExceeded:
    return LimitExceeded(f"the JSON is past the limit of {JSON_DEPTH} levels deep")


def check_depth(value: object) -> None:
    containers = (dict, list, tuple)
    level = [value]
    for _ in range(JSON_DEPTH):
        # By identity, so that a Python object which holds itself twice cannot double each level.
        nested = {id(item): item for item in level if isinstance(item, containers) and item}.values()
        if not nested:
            return
        level = [child for item in nested for child in (item.values() if isinstance(item, dict) else item)]
    if any(isinstance(item, containers) for item in level):
        raise too_deep()


def too_many_blocks() -> LimitExceeded:
    return LimitExceeded(
        f"the event is past the limit of {EVENT_BLOCKS:,} content blocks and tool calls; send it in parts"
    )


def too_many_values() -> LimitExceeded:
    return LimitExceeded(f"the JSON is past the limit of {JSON_VALUES:,} values; send it in parts")


def has_too_many_values(text: str) -> bool:
    """Whether JSON text has more than `JSON_VALUES` values. It avoids parsing, which is what takes memory."""
    if len(text) <= JSON_VALUES or value_marks(text) < JSON_VALUES:
        return False
    # With escaped backslashes and quotes gone, every quote opens or closes a string.
    text = text.replace("\\\\", "").replace('\\"', "")
    values, in_string = 1, False
    for start in range(0, len(text), _COUNTED_CHARACTERS):
        pieces = text[start : start + _COUNTED_CHARACTERS].split('"')
        outside = '"'.join(pieces[in_string::2])
        values += value_marks(outside) - outside.count("{}") - outside.count("[]")
        if values > JSON_VALUES:
            return True
        in_string ^= len(pieces) % 2 == 0
    return False


def value_marks(text: str) -> int:
    """Estimate the number of JSON values: each but the outermost follows a comma or an opening bracket."""
    return text.count(",") + text.count("[") + text.count("{")
