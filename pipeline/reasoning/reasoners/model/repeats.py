"""Removes duplicates that were extracted from one message. A later message's repeat is new evidence."""

from collections import defaultdict
from collections.abc import Iterable

from afterturn.contracts.candidates import Candidate
from afterturn.pipeline.reasoning.language.words import content_stems, words


def without_repeats(candidates: Iterable[Candidate]) -> list[Candidate]:
    kept: list[Candidate] = []
    places: defaultdict[str | None, list[int]] = defaultdict(list)
    for candidate in candidates:
        last = candidate.citations[-1].message if candidate.citations else None
        for place in places[last]:
            if _covers(kept[place], candidate):
                kept[place] = _ending_both(kept[place], candidate)
                break
            if _covers(candidate, kept[place]):
                kept[place] = _ending_both(candidate, kept[place])
                break
        else:
            places[last].append(len(kept))
            kept.append(candidate)
    return kept


def _ending_both(kept: Candidate, removed: Candidate) -> Candidate:
    return kept.but(
        ends_memories=kept.ends_memories + removed.ends_memories,
        ends_candidates=kept.ends_candidates + removed.ends_candidates,
    )


def _covers(fuller: Candidate, other: Candidate) -> bool:
    """Whether `fuller` says everything that `other` says."""
    if words(fuller.text) == words(other.text):
        return True
    same_point = (
        bool(other.value)
        and words(fuller.subject) == words(other.subject)
        and words(fuller.value) == words(other.value)
        and fuller.negated == other.negated
    )
    return same_point and set(content_stems(other.text)) <= set(content_stems(fuller.text))
