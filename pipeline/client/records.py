"""JSON values from a stream of any length: JSON Lines, indented objects, or one long array.

A malformed record comes out as its error, with its line, and the records after it are still read.
"""

from __future__ import annotations

import io
import json

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.limits import EVENT_BYTES
from afterturn.pipeline.client.envelope import too_large
from afterturn.pipeline.client.fields import too_deep

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    Record = tuple[int, object]
    """The line on which a value starts, and the value or an `InvalidInput`."""

_READ_CHARACTERS = 1 << 18


def read_records(stream: io.BufferedReader) -> Iterator[Record]:
    text = io.TextIOWrapper(stream, json.detect_encoding(stream.peek(4)[:4]), "surrogateescape")
    try:
        number, line = 1, text.readline(EVENT_BYTES + 1)
        while line.isspace():
            number, line = number + 1, text.readline(EVENT_BYTES + 1)
        opening = "".join(line[:200].split())[:2]
        if opening in ("[", "[{") and isinstance(_parse(line), InvalidInput):
            yield from _elements(text, line.lstrip()[1:], number)
        else:
            yield from _values(text, line, number)
    except UnicodeDecodeError:
        yield 1, _not_utf8()
    finally:
        if not stream.closed:
            text.detach()


def _not_utf8() -> InvalidInput:
    return InvalidInput("not UTF-8 text; save the file as UTF-8")


def _malformed(error: json.JSONDecodeError) -> InvalidInput:
    return InvalidInput(f"not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}")


def _fault(text: str) -> InvalidInput | None:
    try:
        return too_large() if len(text if text.isascii() else text.encode()) > EVENT_BYTES else None
    except UnicodeEncodeError:
        return _not_utf8()


def _parse(text: str) -> object:
    try:
        # Files that were joined end to end keep their byte order marks.
        return _fault(text.removesuffix("\n")) or json.loads(text.lstrip("\ufeff").rstrip(), strict=False)
    except json.JSONDecodeError as error:
        return _malformed(error)
    except ValueError:
        return InvalidInput("not valid JSON: a number is too long")
    except RecursionError:
        return too_deep()


def _values(text: io.TextIOWrapper, line: str, number: int) -> Iterator[Record]:
    """What is too large is refused at once, and only then passed over, since it may have no end."""
    while line:
        start, value = number, None if line.isspace() else _parse(line)
        indented = isinstance(value, InvalidInput) and line.lstrip().startswith(("{", "["))
        margin, lines, size, refused = len(line) - len(line.lstrip()), [], 0, False
        while True:
            size += len(line)
            if size - line.endswith("\n") <= EVENT_BYTES:
                lines.append(line)
            elif not refused:
                refused = True
                yield start, too_large()
            while len(line) > EVENT_BYTES and not line.endswith("\n"):
                line = text.readline(EVENT_BYTES + 1)
            number, line = number + 1, text.readline(EVENT_BYTES + 1)
            # An indented value goes on until something starts at its own margin again.
            if not (indented and line and (line[: margin + 1].isspace() or line.lstrip()[:1] in '"}]')):
                break
        if not refused and not lines[0].isspace():
            yield start, _parse("".join(lines)) if len(lines) > 1 else value


def _elements(text: io.TextIOWrapper, buffer: str, number: int) -> Iterator[Record]:
    decode = json.JSONDecoder(strict=False).raw_decode
    at, margin = 0, "\n"
    while True:
        # Brackets between elements are passed over, which also reads arrays that were joined end to end.
        while at < len(buffer) and buffer[at] in " \t\n,[]":
            number += buffer[at] == "\n"
            margin = "\n" if buffer[at] == "\n" else margin[:80] + buffer[at].strip(",[]")
            at += 1
        try:
            value, end = decode(buffer, at)
            value = _fault(buffer[at:end]) or value
        except (ValueError, RecursionError):
            held = len(buffer) - at
            if held <= EVENT_BYTES and (more := text.read(max(held, _READ_CHARACTERS))):
                buffer, at = buffer[at:] + more, 0
                continue
            if not held:
                return
            # The next element starts at the same margin as this one. On one long line nothing marks it.
            while (end := buffer.find(margin + "{", at)) < 0 and (more := text.read(_READ_CHARACTERS)):
                if len(buffer) - at > 2 * EVENT_BYTES:
                    yield number, InvalidInput(f"{too_large()}. The rest of the file was not read")
                    return
                buffer += more
            if end < 0:
                end = len(buffer)
            value = _parse(buffer[at:end].rstrip(", \t\n"))
            if end == len(buffer):
                value = InvalidInput(f"{value}. Nothing after it could be read")
        yield number, value
        number += buffer.count("\n", at, end)
        at = end
