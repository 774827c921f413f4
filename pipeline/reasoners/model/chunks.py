"""Each part of each new message is new in exactly one chunk, and no chunk is much over its size."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count

from afterturn.contracts.candidates import Window
from afterturn.pipeline.reasoners.model.transcript import Line, clipped, rows_of, section, text_of

CHUNK_BYTES = 10_000
"""As many characters of English, and a third as many of Chinese, where each says more."""
OVERLAP = 2

_EARLIER_MESSAGES = 6
_CONTEXT_CHARACTERS = 800
_ROW_BYTES = 20
_BREAKS = ("\n", "。", ". ", "！", "？", "，", " ")


@dataclass(frozen=True)
class Chunk:
    context: list[Line]
    new: list[Line]

    @property
    def lines(self) -> list[Line]:
        return self.context + self.new

    def render(self) -> str:
        return section("context", rows_of(self.context)) + section("new", rows_of(self.new))


def size_of(text: str) -> int:
    return len(text.encode(errors="replace")) + _ROW_BYTES


def chunks_of(window: Window) -> Iterator[Chunk]:
    numbers = count(1)
    earlier = [source for source in window.context if text_of(source)][-_EARLIER_MESSAGES:]
    context = [Line(next(numbers), source, text_of(source)) for source in earlier]
    new: list[Line] = []
    size = 0
    for source in window.new:
        for part in _parts(text_of(source)):
            if new and size + size_of(part) > CHUNK_BYTES:
                yield _chunk(context, new)
                context, new, size = (context + new)[-OVERLAP:], [], 0
            new.append(Line(next(numbers), source, part))
            size += size_of(part)
    if new:
        yield _chunk(context, new)


def _chunk(context: list[Line], new: list[Line]) -> Chunk:
    return Chunk([replace(line, text=clipped(line.text, _CONTEXT_CHARACTERS)) for line in context], new)


def _parts(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        fits = text[start : start + CHUNK_BYTES].encode(errors="replace")[:CHUNK_BYTES]
        end = start + len(fits.decode(errors="ignore"))
        if end < len(text):
            breaks = (text.rfind(mark, (start + end) // 2, end) + 1 for mark in _BREAKS)
            end = next(filter(None, breaks), end)
        if part := text[start:end].strip():
            yield part
        start = end
