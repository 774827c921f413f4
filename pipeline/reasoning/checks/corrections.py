"""Finds a counterpart: the words that the source has in the place of a claim's unsupported words."""

from dataclasses import dataclass

from afterturn.pipeline.reasoning.checks.case import Case
from afterturn.pipeline.reasoning.checks.passages import Sentence
from afterturn.pipeline.reasoning.checks.terms import GENERAL, Term

_MAX_PASSAGES = 4
_MAX_NEIGHBOURS = 3
_IGNORED_NEIGHBOURS = frozenset(
    """a an the i my me we our us he his him she her they their them is are am was were have has had and but
    its 的 了 我 他 她""".split()
)
"""Words that change when a sentence is reworded, and so do not help to locate a term."""


@dataclass(frozen=True)
class Counterpart:
    sentence: Sentence
    terms: list[Term]
    sides: int
    """On how many sides, from 0 to 2, it has the same neighbour as the claim's words, or both have none."""
    anchor: float
    """The weight of the neighbours that it shares."""

    @property
    def text(self) -> str:
        return self.sentence.text[self.terms[0].start : self.terms[-1].end]


def adjacent_groups(chosen: list[Term], among: list[Term]) -> list[list[Term]]:
    """The chosen terms, grouped where they are next to each other in a clause."""
    starts = {term.start for term in chosen}
    found: list[list[Term]] = []
    previous = None
    for term in among:
        if term.start in starts:
            if found and found[-1][-1] is previous and previous.clause == term.clause:
                found[-1].append(term)
            else:
                found.append([term])
        previous = term
    return found


def unused_terms(case: Case) -> list[tuple[Sentence, list[Term]]]:
    """The best passages, each with its weighted terms that the claim does not use."""
    return [
        (one.sentence, [term for term in one.sentence.terms if term.weight and term.key not in case.keys])
        for one in case.direct[:_MAX_PASSAGES]
    ]


def counterpart(case: Case, run: list[Term], sentence: Sentence, other: list[Term]) -> Counterpart:
    """How alike the surroundings of `run` in the claim and of `other` in the source are."""
    own = [
        term
        for term in case.words
        if not any(person.start <= term.start < person.end for person in case.people)
        if not 0 < term.weight <= GENERAL or term.key in sentence.keys or len(case.terms) <= _MAX_NEIGHBOURS
    ]
    sides, anchor = 0, 0.0
    for ours, theirs in zip(_around(run, own), _around(other, sentence.terms), strict=True):
        shared = 0
        for mine, its in zip(ours[:_MAX_NEIGHBOURS], theirs, strict=False):
            if mine.key != its.key:
                break
            shared, anchor = shared + 1, anchor + (mine.weight or 0.1)
        sides += bool(shared) or not (ours or theirs)
    return Counterpart(sentence, other, sides, anchor)


def _around(run: list[Term], among: list[Term]) -> tuple[list[Term], list[Term]]:
    """The rest of a run's clause on each side, nearest first."""
    clause = [term for term in among if term.clause == run[0].clause and term.word not in _IGNORED_NEIGHBOURS]
    before = [term for term in reversed(clause) if term.start < run[0].start]
    return before, [term for term in clause if term.start > run[-1].start]
