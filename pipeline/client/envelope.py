"""The door: an event as it was sent becomes a checked, redacted line in the shape of `Event`.

Nothing unredacted goes further. Standard library only, because the hook runs this on every turn.
"""

import json
from datetime import UTC, datetime

from afterturn.contracts.errors import InvalidInput, LimitExceeded
from afterturn.contracts.limits import EVENT_BYTES, EVENT_MESSAGES
from afterturn.pipeline.client.fields import Json, check_depth, moment, name, table
from afterturn.pipeline.client.messages import read_message
from afterturn.pipeline.home import store_name
from afterturn.pipeline.ids import digest

KINDS = ("turn_end", "compaction", "idle")
_OWN_BYTES = 1 << 20
"""Room for what sealing adds, so that an event at the limit as sent is taken."""


class Envelope:
    """An event that is ready for the outbox."""

    __slots__ = ("key", "line", "messages", "session", "store")

    def __init__(self, key: str, store: str, session: str, messages: int, line: bytes) -> None:
        self.key = key
        self.store = store
        self.session = session
        self.messages = messages
        self.line = line


def too_large() -> LimitExceeded:
    return LimitExceeded(f"the event is past the limit of {EVENT_BYTES >> 20} MiB; send it in parts")


def seal(sent: object, default_store: str) -> Envelope:
    check_depth(sent)
    event = table(sent, "an event")
    kind = str(event.get("kind")).strip().lower().replace("-", "_")
    if kind not in KINDS:
        raise InvalidInput("an event's kind must be turn_end, compaction or idle")
    store = store_name(default_store if event.get("store") is None else event["store"])
    messages = _messages(event.get("messages"), needed=kind != "idle")
    event_id, user, agent = (name(event.get(field), field) for field in ("id", "user", "agent"))
    session = name(event.get("session"), "session") or derived_session(messages, user, agent)
    at = moment(event.get("at"), "at")
    outcome = _outcome(event.get("outcome"))
    # A sender that gives an id may stamp each resend with a new time. The content counts even so:
    # an id that is used twice by mistake must not lose the second event.
    when = event_id or (at and at.timestamp())
    key = digest(store, session, kind, when, user, messages, outcome)
    fields = {
        "version": 1,
        "key": key,
        "id": event_id,
        "kind": kind,
        "store": store,
        "session": session,
        "at": at and at.isoformat(),
        "accepted_at": datetime.now(UTC).isoformat(),
        "agent": agent,
        "user": user,
        "messages": messages,
        "outcome": outcome,
    }
    line = json.dumps({field: value for field, value in fields.items() if value}, ensure_ascii=False).encode()
    if len(line) > EVENT_BYTES + _OWN_BYTES:
        raise too_large()
    return Envelope(key, store, session, len(messages), line)


def derived_session(messages: list[Json], user: str | None, agent: str | None) -> str:
    """From how the conversation opens, so that a growing transcript stays in one session."""
    opening = next((message for message in messages if message["role"] != "system"), None)
    return "s-" + digest(opening, user, agent, length=16)


def _messages(sent: object, *, needed: bool) -> list[Json]:
    if sent is None and not needed:
        return []
    if not isinstance(sent, list | tuple):
        raise InvalidInput("messages must be a list")
    if len(sent) > EVENT_MESSAGES:
        raise LimitExceeded(f"the event is past the limit of {EVENT_MESSAGES:,} messages; send it in parts")
    messages: list[Json] = []
    size = 0
    for number, item in enumerate(sent, 1):
        messages += (parts := read_message(item, f"message {number}"))
        if (size := size + sum(len(str(part.get("content", ""))) for part in parts)) >= EVENT_BYTES:
            raise too_large()
    return messages


def _outcome(sent: object) -> Json | None:
    if sent is None:
        return None
    outcome = table(sent, "outcome")
    score, skills = outcome.get("score"), outcome.get("skills") or []
    if score is not None and not (isinstance(score, int | float) and 0 <= score <= 1):
        raise InvalidInput("outcome.score must be a number from 0 to 1, without quotes")
    if not isinstance(skills, list | tuple):
        raise InvalidInput("outcome.skills must be a list of names")
    names = [named for skill in skills if (named := name(skill, "each of outcome.skills"))]
    if score is None and not names:
        return None
    return {"score": None if score is None else float(score), "skills": names}
