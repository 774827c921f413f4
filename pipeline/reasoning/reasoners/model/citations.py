"""Repairs a model's citations, so that each names a line that was shown and quotes its exact words."""

import re
from collections.abc import Sequence

from afterturn.contracts.candidates import Citation
from afterturn.pipeline.reasoning.language.smalltalk import invites_answer
from afterturn.pipeline.reasoning.language.words import content_stems, words
from afterturn.pipeline.reasoning.reasoners.model.chunks import Chunk
from afterturn.pipeline.reasoning.reasoners.model.transcript import Line

_QUOTE_CHARACTERS = 400
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")


def supporting_lines(text: str, quote: str, numbers: Sequence[int], chunk: Chunk) -> list[Line]:
    """The lines that support a memory: those cited, unless its quote or words are clearly elsewhere."""
    cited = [line for line in chunk.lines if line.number in numbers]
    stems = set(content_stems(text))

    def shared(line: Line) -> set[str]:
        return stems & set(content_stems(f"{line.source.speaker} {line.text}"))

    wanted = _spaced(quote)

    def quotes(line: Line) -> bool:
        return bool(wanted.strip()) and wanted in _spaced(line.text)

    if any(map(quotes, cited)):
        return cited
    quoting = list(filter(quotes, chunk.lines))
    # Of equals, the earlier line is the statement and the later its echo; a user's word comes first.
    best = max(
        quoting or chunk.lines,
        key=lambda line: (
            (line.source.role == "user", len(shared(line)), line in chunk.new)
            if quoting
            else (len(shared(line)), line.source.role == "user", line in chunk.new)
        ),
    )
    covered = set().union(*map(shared, cited))
    if not quoting and (len(shared(best)) <= len(covered) or 2 * len(shared(best)) < len(stems)):
        return cited
    kept = [
        line
        for line in cited
        if shared(line) - shared(best) or (line.number == best.number + 1 and invites_answer(best.text))
    ]
    return [line for line in chunk.lines if line is best or line in kept]


def citations_of(text: str, quote: str, lines: Sequence[Line]) -> list[Citation]:
    """One citation for each message."""
    stems = set(content_stems(f"{text} {quote}"))
    by_message = {line.source.id: line for line in lines}
    return [
        Citation(
            message=message,
            quote=quote if quote and quote in line.source.content else _closest_sentence(line, stems),
        )
        for message, line in by_message.items()
    ]


def _closest_sentence(line: Line, stems: set[str]) -> str:
    pieces = (piece.strip() for sentence in _SENTENCE_END.split(line.text) for piece in _pieces(sentence))
    # What was clipped, and the rendering of a tool call, are not the message's own words.
    real = (piece for piece in pieces if piece and piece in line.source.content)
    return max(real, key=lambda piece: len(stems & set(content_stems(piece))), default="")


def _pieces(sentence: str) -> list[str]:
    starts = range(0, max(1, len(sentence) - _QUOTE_CHARACTERS // 2), _QUOTE_CHARACTERS // 2)
    return [sentence[start : start + _QUOTE_CHARACTERS] for start in starts]


def _spaced(text: str) -> str:
    return f" {' '.join(words(text))} "
