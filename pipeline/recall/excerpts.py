"""The part of a message that may be shown: without what no longer holds, and cut to what matches best."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from afterturn.pipeline.recall.postings import Postings

CHARACTERS = 300
_MOST_PIECES = 400
_BREAK = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
_PIECE = re.compile(r"\S.{0,139}(?!\S)|\S{1,140}")


def without(text: str, quotes: Iterable[str], cuts: Sequence[tuple[int, int]] = ()) -> str:
    """Less the sentences of the quotes, and the spans to cut.

    A quote that cannot be found might be any part of the text, so then nothing is left.
    """
    spans = []
    for quote in quotes:
        if not quote or quote not in text:
            return ""
        spans += [found.span() for found in re.finditer(re.escape(quote), text)]
    if not (spans or cuts):
        return text
    breaks = [0, *(found.end() for found in _BREAK.finditer(text)), len(text)]
    quoted = [
        (start, end)
        for start, end in pairwise(breaks)
        if any(first < end and start < last for first, last in spans)
    ]
    kept, place = [], 0
    for start, end in sorted([*quoted, *cuts]):
        kept.append(text[place:start])
        place = max(place, end)
    return "".join([*kept, text[place:]]).strip()


def excerpt(text: str, postings: Postings) -> str:
    if len(text) <= CHARACTERS:
        return text
    breaks = [0, *(found.end() for found in _BREAK.finditer(text)), len(text)]
    pieces = [piece.span() for start, end in pairwise(breaks) for piece in _PIECE.finditer(text, start, end)][
        :_MOST_PIECES
    ]
    terms = [postings.terms_in(text[start:end]) for start, end in pieces]
    best = (-1.0, False, 0, 0)
    for n, (start, end) in enumerate(pieces):
        held = 0
        for later in range(n, len(pieces)):
            if pieces[later][1] - start > CHARACTERS:
                break
            held, end = held | terms[later], pieces[later][1]
        best = max(best, (postings.weight(held), bool(terms[n]), end - start, start))
    _, _, length, start = best
    return (
        ("…" if start else "")
        + text[start : start + length]
        + ("…" if text[start + length :].strip() else "")
    )
