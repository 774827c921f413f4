"""JSON values from a stream of any length: JSON Lines, indented objects, or one long array.

A malformed record comes out as its error, with its line, and the records after it are still read.
"""

from __future__ import annotations

import io
import json

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.limits import EVENT_BYTES, JSON_VALUES
from afterturn.pipeline.events.envelope import too_large
from afterturn.pipeline.events.fields import has_too_many_values, too_deep, too_many_values, value_marks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    Record = tuple[int, object]
    """The line on which a value starts, and the value or an `InvalidInput`."""

_READ_CHARACTERS = 1 << 18
"""The size of one read from a long array, which is never loaded whole."""


def read_records(stream: io.BufferedReader, limit: int = EVENT_BYTES) -> Iterator[Record]:
    """`limit` is in bytes, for each record."""
    text = io.TextIOWrapper(stream, json.detect_encoding(stream.peek(4)[:4]), "surrogateescape")
    try:
        number, line = 1, text.readline(limit + 1)
        while line.isspace():
            number, line = number + 1, text.readline(limit + 1)
        opening = "".join(line[:200].split())[:2]
        if opening in ("[", "[{") and isinstance(_parse(line, limit), InvalidInput):
            yield from _array_elements(_pieces(line.lstrip()[1:], text), number, limit)
        else:
            yield from _top_level_values(text, line, number, limit)
    except UnicodeDecodeError:
        yield 1, _not_utf8()
    finally:
        if not stream.closed:
            text.detach()


def _not_utf8() -> InvalidInput:
    return InvalidInput("not UTF-8 text; save the file as UTF-8")


def _malformed(error: json.JSONDecodeError) -> InvalidInput:
    return InvalidInput(f"not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}")


def _limit_error(text: str, limit: int) -> InvalidInput | None:
    """The error for text that is too large or not UTF-8, or None."""
    try:
        if len(text if text.isascii() else text.encode()) > limit:
            return too_large(limit)
    except UnicodeEncodeError:
        return _not_utf8()
    return too_many_values() if has_too_many_values(text) else None


def _parse(text: str, limit: int) -> object:
    try:
        # Files that were joined end to end keep their byte order marks.
        return _limit_error(text.removesuffix("\n"), limit) or json.loads(
            text.lstrip("\ufeff").rstrip(), strict=False
        )
    except json.JSONDecodeError as error:
        return _malformed(error)
    except ValueError:
        return InvalidInput("not valid JSON: a number is too long")
    except RecursionError:
        return too_deep()


def _top_level_values(text: io.TextIOWrapper, line: str, number: int, limit: int) -> Iterator[Record]:
    """Read JSON Lines or indented values. An oversized one is reported before it is skipped: it may not end."""
    while line:
        start, value = number, None if line.isspace() else _parse(line, limit)
        indented = isinstance(value, InvalidInput) and line.lstrip().startswith(("{", "["))
        margin, lines, size, refused = len(line) - len(line.lstrip()), [], 0, False
        while True:
            size += len(line)
            if size - line.endswith("\n") <= limit:
                lines.append(line)
            elif not refused:
                refused = True
                yield start, too_large(limit)
            while len(line) > limit and not line.endswith("\n"):
                line = text.readline(limit + 1)
            number, line = number + 1, text.readline(limit + 1)
            # An indented value goes on until something starts at its own margin again.
            if not (indented and line and (line[: margin + 1].isspace() or line.lstrip()[:1] in '"}]')):
                break
        if not refused and not lines[0].isspace():
            yield start, _parse("".join(lines), limit) if len(lines) > 1 else value


def _pieces(already_read: str, text: io.TextIOWrapper) -> Iterator[str]:
    for start in range(0, len(already_read), _READ_CHARACTERS):
        yield already_read[start : start + _READ_CHARACTERS]
    while piece := text.read(_READ_CHARACTERS):
        yield piece


def _take(pieces: Iterator[str], characters: int) -> str:
    """Read about `characters` more, or fewer if they hold so many values that parsing would be expensive."""
    taken, marks = [], 0
    for piece in pieces:
        taken.append(piece)
        marks += value_marks(piece)
        if len(taken) * _READ_CHARACTERS >= characters or marks > JSON_VALUES // 2:
            break
    return "".join(taken)


def _array_elements(pieces: Iterator[str], number: int, limit: int) -> Iterator[Record]:
    """Read the elements of a top-level array one at a time, recovering after a malformed one."""
    decode = json.JSONDecoder(strict=False).raw_decode
    buffer, at, margin = "", 0, "\n"
    while True:
        # Brackets between elements are passed over, which also reads arrays that were joined end to end.
        while at < len(buffer) and buffer[at] in " \t\n,[]":
            number += buffer[at] == "\n"
            margin = "\n" if buffer[at] == "\n" else margin[:80] + buffer[at].strip(",[]")
            at += 1
        try:
            value, end = decode(buffer, at)
            value = _limit_error(buffer[at:end], limit) or value
        except (ValueError, RecursionError):
            held = len(buffer) - at
            if held <= limit and not has_too_many_values(buffer[at:]) and (more := _take(pieces, held)):
                buffer, at = buffer[at:] + more, 0
                continue
            if not held:
                return
            # The next element starts at the same margin as this one. On one long line nothing marks it.
            while (end := buffer.find(margin + "{", at)) < 0 and (more := _take(pieces, len(buffer) - at)):
                if len(buffer) - at > 2 * limit:
                    yield number, InvalidInput(f"{too_large(limit)}. The rest of the file was not read")
                    return
                buffer += more
            if end < 0:
                end = len(buffer)
            value = _parse(buffer[at:end].rstrip(", \t\n"), limit)
            if end == len(buffer):
                value = InvalidInput(f"{value}. Nothing after it could be read")
        yield number, value
        number += buffer.count("\n", at, end)
        at = end
