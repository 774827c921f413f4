"""Validates and redacts an incoming event, and serialises it as a JSON line in the shape of `Event`.

The code calls this sealing. No unredacted text goes past it. Standard library only, because the hook runs this
on every turn.
"""

import json
from datetime import UTC, datetime

from afterturn.contracts.errors import InvalidInput, LimitExceeded
from afterturn.contracts.limits import EVENT_BLOCKS, EVENT_BYTES, EVENT_MESSAGES
from afterturn.pipeline.events.annotations import read_metadata, read_tags
from afterturn.pipeline.events.expiry import parse_expiry
from afterturn.pipeline.events.fields import (
    Json,
    canonical_fields,
    check_depth,
    json_object,
    lowercase_keys,
    parse_flag,
    parse_name,
    parse_time,
    parse_traceparent,
    too_many_blocks,
    user_name,
)
from afterturn.pipeline.events.messages import chat_messages, count_blocks, is_bare, read_message
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.home.paths import store_name

KINDS = ("turn_end", "compaction", "idle")
CONVERSATION_FIELDS = ("id", "session", "at", "agent", "user", "shared", "messages", "outcome")
EVENT_FIELDS = ("kind", "store", *CONVERSATION_FIELDS, "tags", "metadata", "expires")
"""The fields that a sender may set."""
_SEALED_FIELDS = ("version", "key", "accepted_at", "traceparent")
"""The fields that `seal` adds."""
OUTCOME_FIELDS = ("score", "skills")
_OVERHEAD_BYTES = 1 << 20
"""Room for the fields that `seal` adds, so that an event sent at exactly the size limit is accepted."""


class Envelope:
    """An event that is ready for the outbox."""

    __slots__ = ("key", "line", "messages", "session", "store", "traceparent")

    def __init__(
        self, key: str, store: str, session: str, messages: int, line: bytes, traceparent: str | None = None
    ) -> None:
        self.key = key
        self.store = store
        self.session = session
        self.messages = messages
        self.line = line
        self.traceparent = traceparent


def too_large(limit: int = EVENT_BYTES) -> LimitExceeded:
    return LimitExceeded(f"the event is past the limit of {limit >> 20} MiB; send it in parts")


def too_many_messages() -> LimitExceeded:
    return LimitExceeded(f"the event is past the limit of {EVENT_MESSAGES:,} messages; send it in parts")


def event_fields(sent: object) -> Json:
    """An event's fields under their canonical names. Raises `UnknownField` for any other."""
    return canonical_fields(json_object(sent, "an event"), EVENT_FIELDS, "an event")


def seal(
    sent: object, default_store: str, accepted_at: datetime | None = None, traceparent: object = None
) -> Envelope:
    """Validate, redact and serialise an event. Pass `accepted_at` if another machine accepted it first."""
    event = event_fields(sent)
    translated = _translated(event.get("messages"))
    check_depth(event | {"messages": [message for _, message in translated if not is_bare(message)]})
    kind = str(event.get("kind")).strip().lower().replace("-", "_")
    if kind not in KINDS:
        raise InvalidInput("an event's kind must be turn_end, compaction or idle")
    store = store_name(default_store if event.get("store") is None else event["store"])
    if not isinstance(event.get("messages"), list | tuple) and (
        kind != "idle" or event.get("messages") is not None
    ):
        raise InvalidInput("messages must be a list")
    messages = _messages(translated)
    event_id, agent = parse_name(event.get("id"), "id"), parse_name(event.get("agent"), "agent")
    user, shared = user_name(event.get("user")), parse_flag(event.get("shared"), "shared")
    session = parse_name(event.get("session"), "session") or derived_session(messages, user, agent)
    at = parse_time(event.get("at"), "at")
    outcome = _outcome(event.get("outcome"))
    tags, metadata = read_tags(event.get("tags")), read_metadata(event.get("metadata"))
    accepted_at = accepted_at or datetime.now().astimezone()
    expires = parse_expiry(event.get("expires"), accepted_at)
    # A sender that gives an id may stamp each resend with a new time. The content counts even so:
    # an id that is used twice by mistake must not lose the second event.
    when = event_id or (at and at.timestamp())
    # These count only where they are set, so that other events keep the keys that stores already hold.
    # The expiry does not count: a duration ends at another time on each resend.
    optional = [part for part in (shared and "shared", sorted(tags), sorted(metadata.items())) if part]
    key = digest(store, session, kind, when, user, messages, outcome, *optional)
    fields = {
        "version": 1,
        "key": key,
        "id": event_id,
        "kind": kind,
        "store": store,
        "session": session,
        "at": at and at.isoformat(),
        # In this machine's zone: without `at`, "today" is counted from it. It is no part of the key.
        "accepted_at": accepted_at.isoformat(),
        "traceparent": (traceparent := parse_traceparent(traceparent)),
        "agent": agent,
        "user": user,
        "shared": shared,
        "tags": tags,
        "metadata": metadata,
        "expires": expires and expires.isoformat(),
        "messages": messages,
        "outcome": outcome,
    }
    line = json.dumps({field: value for field, value in fields.items() if value}, ensure_ascii=False).encode()
    if len(line) > EVENT_BYTES + _OVERHEAD_BYTES:
        raise too_large()
    return Envelope(key, store, session, len(messages), line, traceparent)


def seal_again(event: Json, store: str) -> Envelope:
    """Validate and redact an event that comes from an outbox, where it was already sealed.

    Undated messages take their time and offset from `accepted_at`, so a late delivery must not change it.
    """
    accepted_at = parse_time(event.get("accepted_at"), "accepted_at")
    if accepted_at:
        # A future time would make this event override everything said before that time.
        accepted_at = min(accepted_at, datetime.now(UTC).astimezone(accepted_at.tzinfo))
    sent = {field: value for field, value in event.items() if field not in _SEALED_FIELDS}
    if isinstance(messages := sent.get("messages", []), list):
        if len(messages) > EVENT_MESSAGES:
            raise too_many_messages()
        # Sealing leaves out all that is empty.
        sent["messages"] = [{"content": "", **lowercase_keys(message, "a message")} for message in messages]
    return seal(sent, store, accepted_at, event.get("traceparent"))


def derived_session(messages: list[Json], user: str | None, agent: str | None) -> str:
    """A session id derived from the first message, so that a growing transcript stays in one session."""
    opening = next((message for message in messages if message["role"] != "system"), None)
    return "s-" + digest(opening, user, agent, length=16)


def _translated(sent: object) -> list[tuple[str, object]]:
    """Plain chat messages, each with its name in errors. Too many are refused before any is redacted."""
    items = sent if isinstance(sent, list | tuple) else ()
    if len(items) > EVENT_MESSAGES:
        raise too_many_messages()
    translated: list[tuple[str, object]] = []
    blocks = 0
    for number, item in enumerate(items, 1):
        what = f"message {number}"
        if is_bare(item):
            translated.append((what, item))
        else:
            for message in chat_messages(item, what):
                translated.append((what, message))
                blocks += count_blocks(message)
        if len(translated) > EVENT_MESSAGES:
            raise too_many_messages()
        if blocks > EVENT_BLOCKS:
            raise too_many_blocks()
    return translated


def _messages(translated: list[tuple[str, object]]) -> list[Json]:
    messages: list[Json] = []
    size = 0
    for what, item in translated:
        for part in read_message(item, what):
            messages.append(part)
            size += len(str(part.get("content", "")))
        if size >= EVENT_BYTES:
            raise too_large()
    return messages


def _outcome(sent: object) -> Json | None:
    if sent is None:
        return None
    outcome = canonical_fields(json_object(sent, "outcome"), OUTCOME_FIELDS, "outcome")
    score, skills = outcome.get("score"), outcome.get("skills") or []
    if score is not None and not (isinstance(score, int | float) and 0 <= score <= 1):
        raise InvalidInput("outcome.score must be a number from 0 to 1, without quotes")
    if not isinstance(skills, list | tuple):
        raise InvalidInput("outcome.skills must be a list of names")
    names = [named for skill in skills if (named := parse_name(skill, "each of outcome.skills"))]
    if score is None and not names:
        return None
    return {"score": None if score is None else float(score), "skills": names}
