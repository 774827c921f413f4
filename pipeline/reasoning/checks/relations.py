"""Checks that a claim made of its source's words also relates them as the source does."""

from itertools import pairwise

from afterturn.pipeline.reasoning.checks.case import Case, CheckFailure
from afterturn.pipeline.reasoning.checks.corrections import adjacent_groups, counterpart
from afterturn.pipeline.reasoning.checks.passages import Sentence
from afterturn.pipeline.reasoning.checks.terms import GENERAL, Term

_MAX_TERMS = 12
"""Longer claims are paraphrases, in which the order of words says little."""
_DIRECTIONS = {"from": "to", "to": "from", "从": "到", "到": "从"}
_SYMMETRIC = frozenset("and or with is are was were of by meet marri 和 与 是 被".split())
"""Words whose two sides can be exchanged with the same meaning: "A and B", "A meets B"."""
_LINKING = _SYMMETRIC | frozenset("before after than over to 比".split())


def reversed_roles(case: Case) -> CheckFailure | None:
    if len(case.terms) > _MAX_TERMS or case.share_of(case.direct[:1]) < 0.7:
        return None
    sentence = case.direct[0].sentence
    ours, theirs = _directions(case.words), _directions(sentence.terms)
    if {"from", "从"} & {*theirs.values()} and any(
        theirs.get(key) == _DIRECTIONS[way] for key, way in ours.items()
    ):
        return CheckFailure("relation", "It has the direction the wrong way round.")
    if _exchanged(case, sentence):
        return CheckFailure("relation", "It swaps the roles that the source gives.")
    return None


def crossed_values(case: Case) -> CheckFailure | None:
    """Detect a mix of two clauses: "Staging is us-east" from "Staging is eu-west and production is us-east"."""
    if len(case.terms) > _MAX_TERMS or len({term.clause for term in case.terms}) > 1:
        return None
    wanted = {term.key for term in case.terms if term.weight > GENERAL}
    clauses: list[tuple[Sentence, list[Term]]] = []
    for passage in case.direct[:3]:
        grouped: dict[int, list[Term]] = {}
        for term in passage.sentence.terms:
            grouped.setdefault(term.clause, []).append(term)
        for clause in grouped.values():
            if wanted <= {term.key for term in clause}:
                return None
            clauses.append((passage.sentence, clause))
    taken = [_displaced_keys(case, sentence, clause) for sentence, clause in clauses]
    found = [keys for keys in taken if keys]
    if any(one.isdisjoint(other) for one in found for other in found):
        return CheckFailure("relation", "It joins parts of two statements that the source keeps apart.")
    return None


def _displaced_keys(case: Case, sentence: Sentence, clause: list[Term]) -> set[str]:
    """The keys of the one part of the claim for which this clause has a different value."""
    keys = {term.key for term in clause}
    absent = adjacent_groups(
        [term for term in case.terms if term.key not in keys and term.weight > GENERAL], case.words
    )
    if len(absent) != 1:
        return set()
    spare = [term for term in clause if term.weight > GENERAL and term.key not in case.keys]
    counterparts = [counterpart(case, absent[0], sentence, other) for other in adjacent_groups(spare, clause)]
    return (
        {term.key for term in absent[0]}
        if any(one.sides == 2 and one.anchor for one in counterparts)
        else set()
    )


def _directions(words: list[Term]) -> dict[str, str]:
    plain = [term for term in words if term.word not in ("the", "a", "an")]
    pairs = [
        (after.key, way.word) for way, after in pairwise(plain) if way.word in _DIRECTIONS and after.weight
    ]
    keys = [key for key, _ in pairs]
    return {key: way for key, way in pairs if keys.count(key) == 1}


def _exchanged(case: Case, sentence: Sentence) -> bool:
    """Whether the claim is the source with two parts exchanged around what relates them."""
    ours = _shared_keys(case.words, sentence.keys)
    theirs = _shared_keys(sentence.terms, case.keys)
    if ours == theirs or sorted(ours) != sorted(theirs):
        return False
    while ours[0] == theirs[0]:
        ours, theirs = ours[1:], theirs[1:]
    while ours[-1] == theirs[-1]:
        ours, theirs = ours[:-1], theirs[:-1]
    passive = ("by" in case.keys) != ("by" in sentence.keys) or ("被" in case.keys) != ("被" in sentence.keys)
    return not passive and any(
        theirs == ours[last:] + ours[first:last] + ours[:first]
        and not _SYMMETRIC.issuperset(ours[first:last])
        for first in range(1, min(len(ours), 4))
        for last in range(max(first + 1, len(ours) - 3), len(ours))
        if _SYMMETRIC.isdisjoint(ours[:first] + ours[last:]) and _relates(case, ours[first:last])
    )


def _shared_keys(words: list[Term], shared: frozenset[str] | set[str]) -> list[str]:
    return [term.key for term in words if term.key in shared and (term.weight or term.word in _LINKING)]


def _relates(case: Case, middle: list[str]) -> bool:
    """Whether the middle part is one verb or comparison. More than that is a rewording, not a swap."""
    return len([key for key in middle if key not in _SYMMETRIC]) <= 2 and len(case.terms) <= _MAX_TERMS // 2
