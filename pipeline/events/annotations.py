"""Validates the tags and metadata that an application attaches. Standard library only, for the hook."""

from afterturn.contracts.errors import InvalidInput, LimitExceeded
from afterturn.contracts.limits import METADATA_KEYS, NAME_CHARACTERS, TAG_CHARACTERS, TAGS
from afterturn.pipeline.events.fields import json_object, parse_name, shown_name
from afterturn.pipeline.privacy import redact, redact_json

Metadata = dict[str, str | bool | int | float]

_LARGEST_NUMBER = 2**63


def read_tags(sent: object) -> list[str]:
    """Tags as they are stored: valid, and with secrets redacted."""
    return list(dict.fromkeys(map(redact, parse_tags(sent))))


def read_metadata(sent: object) -> Metadata:
    """Metadata as it is stored: valid, and with secrets redacted."""
    return redact_json(parse_metadata(sent))  # type: ignore[return-value]


def parse_tags(sent: object) -> list[str]:
    """Valid tags, each once. A filter's are not redacted, or one secret would match every other."""
    if sent is None:
        return []
    if not isinstance(sent, list | tuple | set | frozenset):
        raise InvalidInput('tags must be a list of strings, such as ["billing"]')
    if len(sent) > TAGS:
        raise LimitExceeded(f"tags is past the limit of {TAGS} tags")
    tags = [_short_name(tag, "a tag") for tag in sent]
    return list(dict.fromkeys(tags)) if isinstance(sent, list | tuple) else sorted(set(tags))


def parse_metadata(sent: object) -> Metadata:
    """Valid metadata, not redacted."""
    if sent is None:
        return {}
    if len(metadata := json_object(sent, "metadata")) > METADATA_KEYS:
        raise LimitExceeded(f"metadata is past the limit of {METADATA_KEYS} keys")
    return {_short_name(key, "a key of metadata"): _value(value, key) for key, value in metadata.items()}


def _short_name(sent: object, what: str) -> str:
    if isinstance(sent, str) and len(sent) > TAG_CHARACTERS:
        raise LimitExceeded(f"{what} is past the limit of {TAG_CHARACTERS} characters")
    if not (name := (parse_name(sent, what) or "").strip()):
        raise InvalidInput(f"{what} is blank")
    return name


def _value(sent: object, key: object) -> str | bool | int | float:
    if isinstance(sent, str) and len(sent) <= NAME_CHARACTERS:
        return parse_name(sent, "metadata") or ""
    # The comparison also refuses NaN and infinity, which JSON does not have.
    if isinstance(sent, int | float) and abs(sent) < _LARGEST_NUMBER:
        return sent
    what = f"metadata {shown_name(str(key))}"
    if isinstance(sent, str):
        raise LimitExceeded(f"{what} is past the limit of {NAME_CHARACTERS:,} characters")
    raise InvalidInput(f"{what} must be a string, a number that fits 64 bits, true or false")
