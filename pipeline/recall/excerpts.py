"""Cutting a message: taking out what must not be shown, and shortening it to the sentences that answer."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise

from afterturn.pipeline.recall.postings import Postings

_BREAK = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
_DIGIT = re.compile(r"\d")
_GAP = " … "
_LONGEST_PIECE = 220
"""Characters. A longer sentence is chosen from in parts."""
_MOST_PIECES = 400
"""The rest of a longer text is not looked at, which bounds the work for a pasted file."""
_MOST_MATCHING = 6
"""Sentences that are chosen for their words. Any room beyond them goes to their surroundings."""
_REPEATED = 0.3
_WITH_A_NUMBER = 1.25
"""Of sentences that match alike, one with an amount, a date or a version is likelier to be the answer."""


def without(text: str, quotes: Iterable[str], cuts: Sequence[tuple[int, int]] = ()) -> str:
    """The text without the sentences that contain the quotes, and without the spans in `cuts`.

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


def excerpt(text: str, width: int, postings: Postings) -> str:
    """At most `width` characters: the sentences that match the question best, then those around them."""
    if len(text) <= width:
        return text
    longest = min(width - 2 * len(_GAP), _LONGEST_PIECE)
    pieces = [*islice(_pieces(text, max(longest, 1)), _MOST_PIECES)]
    terms = [postings.terms_in(text[start:end]) for start, end in pieces]
    chosen: set[int] = set()
    room = width - len(_GAP)

    def take(number: int) -> None:
        nonlocal room
        start, end = pieces[number]
        adjoins = number - 1 in chosen or number + 1 in chosen
        if number not in chosen and (cost := end - start + (1 if adjoins else len(_GAP))) <= room:
            chosen.add(number)
            room -= cost

    def gain(number: int) -> float:
        """New terms count in full, and those that a chosen piece already has count a little."""
        new = postings.weight(terms[number] & ~covered) + _REPEATED * postings.weight(terms[number])
        return new * (_WITH_A_NUMBER if _DIGIT.search(text, *pieces[number]) else 1)

    matching, covered = [number for number, found in enumerate(terms) if found], 0
    best: list[int] = []
    while matching and len(best) < _MOST_MATCHING:
        best.append(max(matching, key=gain))
        matching.remove(best[-1])
        covered |= terms[best[-1]]
    # An answer often follows the sentence that names its subject, and a note often ends in its conclusion.
    first = best[0] if best else 0
    order = [first, *best[1:2], first + 1, *best[2:], len(pieces) - 1, first - 1]
    for number in [*order, *sorted(range(len(pieces)), key=lambda other: abs(other - first))]:
        if 0 <= number < len(pieces):
            take(number)
    return _joined(text, pieces, sorted(chosen))[:width]


def _pieces(text: str, longest: int) -> Iterator[tuple[int, int]]:
    """The spans of its sentences. A longer one than `longest` is split at a comma, else at a space."""
    breaks = (found.end() for found in _BREAK.finditer(text))
    for start, end in pairwise(chain([0], breaks, [len(text)])):
        while sentence := text[start : min(end, start + longest + 1)].rstrip():
            if len(sentence) > longest:
                comma = sentence.rfind(", ", longest // 3, longest) + 1
                sentence = sentence[: comma or sentence.rfind(" ", longest // 3) + 1 or longest][:longest]
            if stripped := sentence.strip():
                yield (first := start + sentence.index(stripped)), first + len(stripped)
            start += len(sentence)


def _joined(text: str, pieces: list[tuple[int, int]], chosen: list[int]) -> str:
    """Runs of neighbouring pieces stay as they were written, and an ellipsis stands for each gap."""
    runs: list[list[int]] = []
    for number in chosen:
        if number - 1 in chosen:
            runs[-1][1] = pieces[number][1]
        else:
            runs.append([*pieces[number]])
    if not runs:
        return "…"
    before, after = text[: runs[0][0]].strip(), text[runs[-1][1] :].strip()
    return (
        ("…" if before else "") + _GAP.join(text[start:end] for start, end in runs) + ("…" if after else "")
    )
