"""Object identity: no value of a claim stands where its source has another, or the opposite."""

from afterturn.pipeline.reasoning.checks.case import Case, Fault
from afterturn.pipeline.reasoning.checks.corrections import counterpart, runs, unused
from afterturn.pipeline.reasoning.checks.passages import Sentence
from afterturn.pipeline.reasoning.checks.terms import CHARACTER, GENERAL, Term, opposites

_RETOLD = 0.5
"""The share of a long claim that one sentence must hold for places in it to mean anything."""
_CURRENCIES = frozenset("$€£¥₹")


def swapped_value(case: Case) -> Fault | None:
    """Many words of its own make a claim a paraphrase. Just one, in another's place, makes it false."""
    missing = runs([term for term in case.missing() if not term.word.endswith("ly")], case.words)
    if len(missing) != 1:
        return None
    run = missing[0]
    for sentence, spare in unused(case):
        if not case.is_short and not _retells(case, sentence, run):
            continue
        for other in runs([term for term in spare if term.weight > GENERAL], sentence.terms):
            found = counterpart(case, run, sentence, other)
            clipped = run[0].word.startswith(other[0].word) and not case.is_short
            if found.sides == 2 and found.anchor >= GENERAL and not clipped:
                claimed = case.written(run[0], run[-1])
                return Fault("object", f'The source has "{found.text}" where it has "{claimed}".')
    return None


def opposite(case: Case) -> Fault | None:
    if not case.direct:
        return None
    said = case.direct[0].sentence
    for term in case.words:
        if term.key not in said.keys and (contrary := (opposites(term.key) & said.keys) - case.keys):
            for other in said.terms:
                if other.key in contrary and counterpart(case, [term], said, [other]).anchor >= CHARACTER:
                    return Fault("relation", f'The source has "{other.word}" where it has "{term.word}".')
    return None


def wrong_currency(case: Case) -> Fault | None:
    claimed = _CURRENCIES.intersection(case.text)
    if not claimed:
        return None
    said = _CURRENCIES.intersection("".join(passage.sentence.text for passage in case.passages))
    return Fault("object", "The source gives another currency.") if said and claimed - said else None


def _retells(case: Case, sentence: Sentence, run: list[Term]) -> bool:
    rest = [term for term in case.terms if term not in run]
    shared = sum(term.weight for term in rest if term.key in sentence.keys)
    return shared > _RETOLD * sum(term.weight for term in rest)
