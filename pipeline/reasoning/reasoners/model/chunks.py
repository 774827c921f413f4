"""Splits a window of messages into chunks of bounded size. Each new message part is in exactly one chunk."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

from afterturn.contracts.candidates import Window
from afterturn.pipeline.reasoning.reasoners.model.transcript import Line, clipped, rows_of, section, text_of

CHUNK_BYTES = 10_000
"""In UTF-8 bytes, which track tokens better than characters do across languages."""
OVERLAP = 2
"""How many lines of a chunk are repeated as context for the next, so that a reply keeps its question."""

_EARLIER_MESSAGES = 4
"""Two turns. What was worth keeping from before them is shown among the known memories."""
_CONTEXT_CHARACTERS = 800
_ROW_BYTES = 20
"""The line number, role and quotes that each row adds."""
_SMALLEST_BYTES = 600
_BREAKS = ("\n", "。", ". ", "！", "？", "，", " ")


@dataclass(frozen=True)
class Chunk:
    context: list[Line]
    new: list[Line]

    @property
    def lines(self) -> list[Line]:
        return self.context + self.new

    @cached_property
    def text(self) -> str:
        return section("context", rows_of(self.context)) + section("new", rows_of(self.new))

    def halves(self) -> list["Chunk"]:
        """Two smaller chunks, split between lines or within the one line. A short line only loses its
        context.
        """
        lines, size = self.new, size_of(self.new[0].text)
        if len(lines) > 1:
            groups = [lines[: len(lines) // 2], lines[len(lines) // 2 :]]
        elif size > _SMALLEST_BYTES:
            parts = enumerate(_parts(lines[0].text, size * 2 // 3), lines[0].number)
            groups = [[Line(number, lines[0].source, part)] for number, part in parts]
        else:
            return [Chunk([], lines)] if self.context else []
        halves, context = [], self.context
        for new in groups:
            halves.append(_chunk(context, new))
            context = (context + new)[-OVERLAP:]
        return halves


def size_of(text: str) -> int:
    return len(text.encode(errors="replace")) + _ROW_BYTES


def chunks_of(window: Window) -> Iterator[Chunk]:
    numbers = count(1)
    earlier = [source for source in window.context if text_of(source)][-_EARLIER_MESSAGES:]
    context = [Line(next(numbers), source, text_of(source)) for source in earlier]
    new: list[Line] = []
    size = 0
    for source in window.new:
        for part in _parts(text_of(source), CHUNK_BYTES):
            if new and size + size_of(part) > CHUNK_BYTES:
                yield _chunk(context, new)
                context, new, size = (context + new)[-OVERLAP:], [], 0
            new.append(Line(next(numbers), source, part))
            size += size_of(part)
    if new:
        yield _chunk(context, new)


def _chunk(context: list[Line], new: list[Line]) -> Chunk:
    return Chunk([replace(line, text=clipped(line.text, _CONTEXT_CHARACTERS)) for line in context], new)


def _parts(text: str, limit: int) -> Iterator[str]:
    start = 0
    while start < len(text):
        fits = text[start : start + limit].encode(errors="replace")[:limit]
        end = start + len(fits.decode(errors="ignore"))
        if end < len(text):
            breaks = (text.rfind(mark, (start + end) // 2, end) + 1 for mark in _BREAKS)
            end = next(filter(None, breaks), end)
        if part := text[start:end].strip():
            yield part
        start = end
