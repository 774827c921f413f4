"""Checks that a claim does not have a different or opposite value where its source has one."""

from itertools import product

from afterturn.pipeline.reasoning.checks.case import Case, CheckFailure
from afterturn.pipeline.reasoning.checks.corrections import adjacent_groups, counterpart, unused_terms
from afterturn.pipeline.reasoning.checks.passages import Sentence
from afterturn.pipeline.reasoning.checks.terms import CHARACTER, GENERAL, Term, opposites

_MIN_RESTATED_SHARE = 0.5
"""The share of a long claim that one sentence must hold before word positions are compared."""
_CURRENCIES = frozenset("$€£¥₹")


def swapped_value(case: Case) -> CheckFailure | None:
    """One new word in the place of another makes a claim false. Several new words suggest a paraphrase."""
    missing = adjacent_groups([term for term in case.missing() if not term.word.endswith("ly")], case.words)
    if len(missing) != 1:
        return None
    run = missing[0]
    for sentence, spare in unused_terms(case):
        if not case.is_short and not _restates(case, sentence, run):
            continue
        for other in adjacent_groups([term for term in spare if term.weight > GENERAL], sentence.terms):
            found = counterpart(case, run, sentence, other)
            clipped = run[0].word.startswith(other[0].word) and not case.is_short
            if found.sides == 2 and found.anchor >= GENERAL and not clipped:
                claimed = case.written(run[0], run[-1])
                return CheckFailure("object", f'The source has "{found.text}" where it has "{claimed}".')
    return None


def opposite(case: Case) -> CheckFailure | None:
    said = case.direct[0].sentence
    claimed = [term for term in case.words if term.key not in said.keys]
    for term, other in product(claimed, [term for term in said.terms if term.key not in case.keys]):
        if (term.key, other.key) in opposites() and counterpart(
            case, [term], said, [other]
        ).anchor >= CHARACTER:
            return CheckFailure("relation", f'The source has "{other.word}" where it has "{term.word}".')
    return None


def wrong_currency(case: Case) -> CheckFailure | None:
    claimed = _CURRENCIES.intersection(case.text)
    if not claimed:
        return None
    said = _CURRENCIES.intersection("".join(passage.sentence.text for passage in case.passages))
    return CheckFailure("object", "The source gives another currency.") if said and claimed - said else None


def _restates(case: Case, sentence: Sentence, run: list[Term]) -> bool:
    rest = [term for term in case.terms if term not in run]
    shared = sum(term.weight for term in rest if term.key in sentence.keys)
    return shared > _MIN_RESTATED_SHARE * sum(term.weight for term in rest)
