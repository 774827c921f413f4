"""Source traces: a session's redacted messages and outcomes, as JSON Lines that only grow."""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from json.encoder import encode_basestring_ascii as _quoted

from pydantic import ValidationError

from afterturn.contracts.changes import Append
from afterturn.contracts.events import Message, Source, SourceOutcome
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.store.layout import Layout, source_path


def fingerprint(message: Message) -> str:
    """A hash of a message's role, speaker, text and tool calls, without its id or time."""
    if not message.tool_calls and message.tool_call_id is None:
        # The same hash as below, at a third of the cost: a resent transcript needs one for each message.
        name = "null" if message.name is None else _quoted(message.name)
        text = f'["{message.role}",{name},{_quoted(message.content)},[],null]'
        return sha256(text.encode()).hexdigest()[:16]
    calls = [(call.id, call.name, call.arguments) for call in message.tool_calls]
    return digest(message.role, message.name, message.content, calls, message.tool_call_id, length=16)


def render(items: Iterable[Source | SourceOutcome]) -> dict[str, bytes]:
    """The lines to append, by trace."""
    sessions: dict[str, list[str]] = {}
    for item in items:
        sessions.setdefault(item.session, []).append(item.model_dump_json(exclude_defaults=True) + "\n")
    return {source_path(session): "".join(lines).encode() for session, lines in sessions.items()}


def appended(layout: Layout, append: Append) -> bytes:
    """The bytes that one commit appended to a trace."""
    try:
        with open(f"{layout.root}/{append.path}", "rb") as file:
            file.seek(append.offset)
            return file.read(append.length)
    except FileNotFoundError:
        return b""


def parse(data: bytes) -> Iterator[Source | SourceOutcome]:
    """The messages and outcomes in a trace. Damaged lines are skipped here, and reported by `verify`."""
    for line in data.split(b"\n")[:-1]:
        try:
            yield (SourceOutcome if line.startswith(b'{"outcome"') else Source).model_validate_json(line)
        except ValidationError:
            continue
