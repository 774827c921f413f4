"""Reads events from a user's file, which holds events, chat messages or exported conversations."""

import io
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.limits import EVENT_BYTES
from afterturn.pipeline.events.chat_exports import sharegpt
from afterturn.pipeline.events.chat_exports.common import ExportedChat
from afterturn.pipeline.events.chat_exports.reader import ExportReader
from afterturn.pipeline.events.envelope import (
    EVENT_FIELDS,
    OUTCOME_FIELDS,
    Envelope,
    event_fields,
    seal,
    seal_again,
)
from afterturn.pipeline.events.fields import (
    Json,
    check_depth,
    json_object,
    lowercase_keys,
    parse_flag,
    parse_name,
    shown_name,
    split_fields,
    user_name,
)
from afterturn.pipeline.events.file_kinds import mem0_memories
from afterturn.pipeline.events.formats import is_message
from afterturn.pipeline.events.json_records import read_records
from afterturn.pipeline.events.messages import MESSAGE_FIELDS, chat_messages, read_message

UNKNOWN_RECORD = "the record is neither an event (with `kind` or `messages`) nor a message (with `role`)"

_PART_MESSAGES = 5_000
_PART_BYTES = EVENT_BYTES // 4
"""A long conversation is split into events of at most this many messages and bytes, within the limits."""
_BUFFER_BYTES = 4 * EVENT_BYTES
"""How much of a file's interleaved conversations is buffered before all are flushed."""
_OPENING_MESSAGES = 20
"""How many system prompts and greetings are buffered until a user replies. Real chats have a few."""
_LINE_FIELDS = ("user", "session", "agent", "shared")
"""The fields of an event that a message in a file may give for itself."""
_PROVIDER_FIELDS = ("type", "status", "phase", "refusal", "audio", "annotations", "provider_data")
"""What OpenAI's SDKs write on a message. Each is read already or holds none of its words, so none is reported."""


@dataclass(frozen=True)
class Rejection:
    """A record that could not be read, with its line number (0 if it has none)."""

    line: int
    cause: str


def read_events(
    stream: io.BufferedReader,
    defaults: Json,
    on_ignored: Callable[[str], None] = lambda _: None,
    *,
    limit: int = EVENT_BYTES,
    by_account: bool = False,
) -> Iterator[Envelope | Rejection]:
    """Yield a file's events. `defaults` gives the store, session, user, agent and `shared` where they are
    unset.

    A file is often another program's export, so an unknown field is not an error: its name is passed to
    `on_ignored`. `limit` is in bytes, for each record, and `by_account` is as for `ExportReader`.
    """
    unlisted = _Conversations(defaults, on_ignored)
    exports = ExportReader(by_account=by_account)
    for line, record in read_records(stream, limit):
        # A list on a line of its own is a whole conversation. Messages outside any list are one together.
        is_list = isinstance(record, list) and any(isinstance(item, dict) for item in record)
        conversations = _Conversations(defaults, on_ignored) if is_list else unlisted
        for value in record if is_list and isinstance(record, list) else [record]:
            try:
                if isinstance(value, InvalidInput):
                    raise value
                fields = lowercase_keys(value, "each record")
                if "afterturn_export" in fields:
                    # Its records include messages, which would come in without their owners.
                    yield Rejection(0, "this is an afterturn export; use `afterturn import`")
                    return
                if mem0_memories(fields):
                    yield Rejection(
                        line, "these are mem0's memories; use `afterturn import`. The rest was not read"
                    )
                    return
                if (chats := exports.read(json_object(value, "each record"))) is not None:
                    yield from _read_chats(chats, defaults, line)
                elif is_message(fields) and fields.get("kind") in (None, "request", "response"):
                    yield from conversations.add(value)
                elif {"version", "key", "accepted_at"} <= fields.keys():  # From an outbox, or `refused/`.
                    yield seal_again(defaults | fields, "")
                elif fields.keys() & {"kind", "messages"}:
                    yield from _read_event(value, defaults, on_ignored)
                elif history := _gemini_history(fields):
                    event = {key: item for key, item in fields.items() if key != history}
                    yield from _read_event(event | {"messages": fields[history]}, defaults, on_ignored)
                elif sharegpt.is_turn(fields):
                    yield from conversations.add(sharegpt.message_of(fields))
                else:
                    yield Rejection(line, UNKNOWN_RECORD)
            except InvalidInput as error:
                yield Rejection(line, str(error))
        if is_list:
            yield from conversations.rest()
    yield from unlisted.rest()
    yield from _read_chats(exports.rest(), defaults, 0)


def _gemini_history(record: Json) -> str | None:
    """The field that holds the messages, in a request to Gemini or a chat that Gemini CLI saved."""
    for name in ("contents", "history"):
        if (
            isinstance(listed := record.get(name), list)
            and listed
            and isinstance(listed[0], dict)
            and is_message(listed[0])
        ):
            return name
    return None


def _read_chats(chats: list[ExportedChat], defaults: Json, line: int) -> Iterator[Envelope | Rejection]:
    for chat in chats:
        conversation = Conversation(
            defaults | {key: value for key, value in chat.fields.items() if value is not None}
        )
        # A whole export may be on one line, so the line alone would not find a fault.
        where = f"conversation {shown_name(str(chat.fields.get('session')))}"
        for number, message in enumerate(chat.messages, 1):
            try:
                if isinstance(message, InvalidInput):
                    raise message
                yield from conversation.add(message)
            except InvalidInput as error:
                yield Rejection(line, f"{where}, message {number}: {error}")
        try:
            yield from conversation.rest()
        except InvalidInput as error:
            yield Rejection(line, f"{where}: {error}")


def _read_event(record: object, defaults: Json, on_ignored: Callable[[str], None]) -> list[Envelope]:
    fields, ignored = split_fields(json_object(record, "an event"), EVENT_FIELDS, "an event")
    if "messages" in fields:
        fields.setdefault("kind", "turn_end")
    if isinstance(outcome := fields.get("outcome"), dict):
        fields["outcome"], unknown = split_fields(outcome, OUTCOME_FIELDS, "outcome")
        ignored += [f"outcome.{spelling}" for spelling in unknown]
    event = defaults | {key: value for key, value in fields.items() if value is not None}
    envelopes = [seal(event, "")]
    listed = event.get("messages")
    messages = [
        json_object(message, "a message")
        for sent in (listed if isinstance(listed, list) else [])
        for message in chat_messages(sent, "a message")
    ]
    users = set()
    for message in messages:
        own, unknown = split_fields(message, ("user", "at"), "a message")
        users.add(user_name(own.get("user"), "a message's user"))
        ignored += _ignored_fields(unknown)
    if users - {None, user_name(event.get("user"))}:
        # Its messages name their own users, so it is split by user as a list of messages is.
        ignored = [spelling for spelling in ignored if split_fields({spelling: None}, _LINE_FIELDS, "")[1]]
        conversations = _Conversations(event, on_ignored)
        envelopes = [part for message in messages for part in conversations.add(message)]
        envelopes += conversations.rest()
    for spelling in ignored:
        on_ignored(spelling)
    return envelopes


def _ignored_fields(spellings: list[str]) -> list[str]:
    known = (*MESSAGE_FIELDS, *_PROVIDER_FIELDS)
    return [spelling for spelling in spellings if spelling.strip().lower() not in known]


@dataclass(frozen=True)
class _CheckedMessage:
    """A validated message, as it was sent."""

    sent: object
    role: object
    size: int
    """In bytes, once it is sealed."""


def _check(message: object) -> _CheckedMessage:
    """Validate one message early, so that a bad message does not fail its whole conversation."""
    check_depth({"messages": [message]})
    parts = read_message(message, "a message")
    size = len(json.dumps(parts, ensure_ascii=False).encode())
    if size > _PART_BYTES:
        seal({"kind": "turn_end", "messages": [message]}, "default")
    return _CheckedMessage(message, parts[-1]["role"], size)


_Owner = tuple[str | None, str | None]
"""The user and the session, which together identify a conversation."""


@dataclass
class _Turn:
    """Tracks who is waiting for a reply, to attribute replies that name no user."""

    askers: set[_Owner] = field(default_factory=set)
    answered: bool = False

    def ask(self, owner: _Owner) -> None:
        # Once two have asked at a time, any later reply may be a late one to either.
        if self.answered and len(self.askers) == 1:
            self.askers.clear()
        self.askers.add(owner)
        self.answered = False


class _Conversations:
    """Messages, sorted into conversations by the user and the session that each names."""

    def __init__(self, defaults: Json, on_ignored: Callable[[str], None]) -> None:
        self._defaults = defaults
        self._on_ignored = on_ignored
        self._user = user_name(defaults.get("user"))
        self._session = parse_name(defaults.get("session"), "session")
        self._conversations: dict[_Owner, Conversation] = {}
        self._turns: dict[str | None, _Turn] = {}
        """By session. The entry for None tracks all messages, for replies that name no session."""
        self._openings: dict[str | None, list[tuple[_CheckedMessage, Json]]] = {}
        """By session: the messages before the first user message, each with its `agent` and `shared`."""
        self._buffered_bytes = 0

    def add(self, sent: object) -> Iterator[Envelope]:
        for message in chat_messages(sent, "a message"):
            yield from self._add(message)

    def _add(self, message: object) -> Iterator[Envelope]:
        own, unknown = split_fields(json_object(message, "a message"), (*_LINE_FIELDS, "at"), "a message")
        user, session = user_name(own.get("user")), parse_name(own.get("session"), "session")
        shared = parse_flag(
            self._defaults.get("shared") if own.get("shared") is None else own["shared"], "shared"
        )
        details: Json = {"agent": parse_name(own.get("agent"), "agent"), "shared": shared}
        for spelling in _ignored_fields(unknown):
            self._on_ignored(spelling)
        # Anthropic's format gives tool results the role `user`, so the role is taken as it is read.
        checked = _check(message)
        is_question = checked.role == "user"
        turns = [self._turns.setdefault(key, _Turn()) for key in dict.fromkeys([session, None])]
        askers = turns[0].askers
        if user or is_question:
            owner = (user or self._user, session or self._session)
        elif askers:
            owner = self._reply_owner(askers, session)
        elif len(opening := self._openings.setdefault(session, [])) < _OPENING_MESSAGES:
            opening.append((checked, details))
            return
        else:
            owner = (self._user, session or self._session)
        for turn in turns:
            if user or is_question:
                turn.ask(owner)
            turn.answered = not is_question
        for earlier, earlier_details in self._openings.pop(session, []):
            yield from self._put(owner, earlier, earlier_details)
        yield from self._put(owner, checked, details)

    def rest(self) -> Iterator[Envelope]:
        for session, opening in self._openings.items():
            for message, details in opening:
                yield from self._put((self._user, session or self._session), message, details)
        yield from self._flush()

    def _reply_owner(self, askers: set[_Owner], session: str | None) -> _Owner:
        if len(askers) == 1:
            return next(iter(askers))
        if session := session or self._session:
            return None, session  # In a session of several users, this makes it none of theirs.
        raise InvalidInput("this reply may belong to several conversations; give it a user and a session")

    def _put(self, owner: _Owner, message: _CheckedMessage, details: Json) -> Iterator[Envelope]:
        if owner not in self._conversations:
            self._conversations[owner] = Conversation(
                self._defaults | {"user": owner[0], "session": owner[1]}
            )
        conversation = self._conversations[owner]
        self._buffered_bytes -= conversation.buffered_bytes
        yield from conversation.change(details)
        yield from conversation.append(message)
        self._buffered_bytes += conversation.buffered_bytes
        if self._buffered_bytes > _BUFFER_BYTES:
            yield from self._flush()

    def _flush(self) -> Iterator[Envelope]:
        # Named users go first: a message with no user is attributed by the users that its session already has.
        for owner in sorted(self._conversations, key=lambda owner: owner[0] is None):
            yield from self._conversations[owner].rest()
        self._buffered_bytes = 0


class Conversation:
    """Packs any number of messages into as few events of one session as the limits allow."""

    def __init__(self, defaults: Json) -> None:
        self._fields: Json = event_fields(defaults) | {"kind": "turn_end"}
        self._messages: list[object] = []
        self.buffered_bytes = 0
        self._parts = 0

    def add(self, sent: object) -> Iterator[Envelope]:
        for message in chat_messages(sent, "a message"):
            yield from self.append(_check(message))

    def append(self, message: _CheckedMessage) -> Iterator[Envelope]:
        if len(self._messages) >= _PART_MESSAGES or self.buffered_bytes + message.size > _PART_BYTES:
            yield from self.rest()
        self._messages.append(message.sent)
        self.buffered_bytes += message.size + 2

    def change(self, fields: Json) -> Iterator[Envelope]:
        """Set fields for the following messages. A field that was unset applies to buffered messages too."""
        fields = {key: value for key, value in fields.items() if value is not None}
        if any(self._fields.get(key) not in (None, value) for key, value in fields.items()):
            yield from self.rest()
        self._fields |= fields

    def rest(self) -> Iterator[Envelope]:
        """Yield the buffered messages as an event."""
        if not self._messages:
            return
        envelope = seal({**self._fields, "messages": self._messages}, "")
        self._parts += 1
        self._fields |= {"session": envelope.session, "id": f"part-{self._parts + 1}"}
        self._messages, self.buffered_bytes = [], 0
        yield envelope
