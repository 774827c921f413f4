"""Records that are too large to hold, shortened while they are read. Standard library only.

A tool can print gigabytes, and its host stores them in one record. The turn is still worth keeping, and
only the two ends of a tool's output are ever stored.
"""

from __future__ import annotations

import codecs
import io
import json
import re

from afterturn.contracts.limits import EVENT_BYTES, JSON_DEPTH
from afterturn.pipeline.events.messages import read_message

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any, BinaryIO

_CHUNK_BYTES = 1 << 20
_END_CHARACTERS = 1 << 15
"""How much of each end of a long text is buffered: what is stored, plus the margin for redaction."""
_CONTAINER_CHARACTERS = 1 << 20
"""A list is truncated past this size, which is far more than is stored of a tool's output."""
_OBJECT_MEMBERS = 100
"""An object is truncated only past this many members. A host's own objects all have fewer."""
_MESSAGES_KEY = '"messages"'
"""The key of the one list that is never truncated: in an exported session it holds the turns."""
_PRIVATE_OPENINGS = ("<private", "private key")
_STRUCTURE = r'["\[\]{},]'
_LEFT_OUT = r"(?<=\n\[… )[\d,]+(?= characters left out …\]\n)"


def read_json(read: Callable[[int], bytes]) -> Any:
    """One JSON value, given the `read` of a stream. Raises ValueError if it is malformed."""
    start = read(EVENT_BYTES + 1)
    return json.loads(start if len(start) <= EVENT_BYTES else _clipped_json(_chunks(start, read)))


def read_text(read: Callable[[int], bytes]) -> str:
    """A plain text, given the `read` of a stream."""
    if len(start := read(EVENT_BYTES + 1)) <= EVENT_BYTES:
        return start.decode(errors="replace")
    text = _LongText()
    for piece in codecs.iterdecode(_chunks(start, read), "utf-8", "replace"):
        text.add(piece)
    return text.clipped()


def read_line(file: BinaryIO) -> bytes:
    """The next line of a JSON Lines file, with its line end if it has one. Empty at the end of the file.

    Of a line that is too long and cannot be shortened only the start is given, which is no valid JSON.
    """
    start = file.readline(EVENT_BYTES + 1)
    if len(start) <= EVENT_BYTES or start.endswith(b"\n"):
        return start
    ending: bytes | None = None

    def read(size: int) -> bytes:
        nonlocal ending
        if ending is not None:
            return b""
        more = file.readline(size)
        if not more or more.endswith(b"\n"):
            ending = more[-1:]
        return more

    try:
        line = _clipped_json(_chunks(start, read)).encode(errors="backslashreplace")
    except ValueError:
        line = start
        while read(_CHUNK_BYTES):
            pass
    return line + (ending or b"")


class ClippedLines(io.RawIOBase):
    """A JSON Lines file as a stream in which `read_line` has shortened every line that was too long."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._line = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._line = self._line or memoryview(read_line(self._file))
        size = min(len(buffer), len(self._line))
        buffer[:size], self._line = self._line[:size], self._line[size:]
        return size


def _chunks(start: bytes, read: Callable[[int], bytes]) -> Iterator[bytes]:
    for offset in range(0, len(start), _CHUNK_BYTES):
        yield start[offset : offset + _CHUNK_BYTES]
    while chunk := read(_CHUNK_BYTES):
        yield chunk


class _LongText:
    """A text that arrives in pieces, of which only the two ends are held."""

    def __init__(self) -> None:
        self._head = self._tail = ""
        self._left_out = 0
        self._may_end_in_private = False

    def add(self, piece: str) -> None:
        room = _END_CHARACTERS - len(self._head)
        self._head += piece[:room]
        rest = self._tail + piece[room:]
        self._tail = rest[-_END_CHARACTERS:]
        if excess := len(rest) - len(self._tail):
            self._left_out += excess
            # With a little of both ends, since an opening may lie across a cut.
            lowered = (self._head[-20:] + rest[: excess + 20]).lower()
            self._may_end_in_private |= any(opening in lowered for opening in _PRIVATE_OPENINGS)

    def clipped(self) -> str:
        if not self._left_out:
            return self._head + self._tail
        # Redaction cannot see what was left out. If something private opens there, the tail may be part of it.
        tail = f"<private>{self._tail}" if self._may_end_in_private else self._tail
        (message,) = read_message({"role": "tool", "content": self._head + tail}, "a tool's output")

        def recount(count: re.Match[str]) -> str:
            return f"{int(count[0].replace(',', '')) + self._left_out:,}"

        return re.sub(_LEFT_OUT, recount, str(message.get("content", "")), count=1)


class _Container:
    """A list or an object that has been opened and is not yet closed."""

    def __init__(self, start: int, *, is_list: bool, is_conversation: bool) -> None:
        self._start = start
        self._is_list = is_list
        self._is_conversation = is_conversation
        self._members = 0

    def is_full_after_member(self, position: int) -> bool:
        self._members += 1
        may_end_early = not self._is_conversation and (self._is_list or self._members > _OBJECT_MEMBERS)
        return may_end_early and position - self._start > _CONTAINER_CHARACTERS


def _clipped_json(chunks: Iterable[bytes]) -> str:
    """JSON with its long strings clipped, and without the later members of its largest containers."""
    kept = io.StringIO()
    containers: list[_Container] = []
    skipped_depth = 0  # Above 0 while the rest of a full container is passed over.
    last_string = ""
    for token in _tokens(_whole_escapes(codecs.iterdecode(chunks, "utf-8-sig", "replace"))):
        if skipped_depth:
            skipped_depth += (token in ("[", "{")) - (token in ("]", "}"))
            if skipped_depth:
                continue
        if token in ("[", "{"):
            is_conversation = last_string == _MESSAGES_KEY
            containers.append(_Container(kept.tell(), is_list=token == "[", is_conversation=is_conversation))
        elif not containers:
            raise ValueError("a record must be a JSON object or list")
        elif token in ("]", "}"):
            containers.pop()
        elif token == "," and containers[-1].is_full_after_member(kept.tell()):
            skipped_depth = 1
            continue
        elif token.startswith('"'):
            last_string = token
        kept.write(token)
        if kept.tell() > EVENT_BYTES or len(containers) > JSON_DEPTH:
            raise ValueError("a record is too large or too deep, even when it is clipped")
    if containers:
        raise ValueError("a record is cut off")
    return kept.getvalue()


def _tokens(pieces: Iterable[str]) -> Iterator[str]:
    """Each bracket, comma and clipped string, and whatever lies between them unless it is blank."""
    structure, decode = re.compile(_STRUCTURE), json.JSONDecoder(strict=False).raw_decode
    string: _LongText | None = None
    for piece in pieces:
        # The added quotes let the decoder read a string that began in an earlier piece, or goes on in a later.
        text, position = f'"{piece}"', 1
        end = len(text) - 1
        while position < end:
            if string is not None:
                part, position = decode(text, position - 1)
                string.add(part)
                if position <= end:
                    yield json.dumps(string.clipped(), ensure_ascii=False)
                    string = None
                continue
            found = structure.search(text, position, end)
            if between := text[position : found.start() if found else end].strip():
                yield between
            position = found.end() if found else end
            if found and found[0] == '"':
                string = _LongText()
            elif found:
                yield found[0]


def _whole_escapes(pieces: Iterable[str]) -> Iterator[str]:
    r"""The same text, cut so that no piece ends inside an escape such as \n or \u00e9."""
    held = ""
    for piece in pieces:
        text = held + piece
        through_backslash = text[: text.rfind("\\", -len(r"\u00e9")) + 1]
        # Of a run of backslashes, each pair is a whole escape.
        opens_escape = (len(through_backslash) - len(through_backslash.rstrip("\\"))) % 2
        cut = len(through_backslash) - 1 if opens_escape else len(text)
        yield text[:cut]
        held = text[cut:]
    yield held
