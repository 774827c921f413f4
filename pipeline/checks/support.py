"""Support and object identity: enough of what a claim says is in its messages, and no value is swapped."""

import re
from itertools import pairwise

from afterturn.pipeline.checks.case import BACKGROUND, Case, Fault
from afterturn.pipeline.checks.slots import runs, slot, unused
from afterturn.pipeline.checks.terms import CHARACTER, GENERAL, Term, opposites, terms
from afterturn.pipeline.language.words import has_cjk

_PLENTY = 0.6
_NEAR = 0.85
_FIRM_ANCHOR = 1.0
_LEAST_SHARE_OF_REPLY = 0.1
_LEAST_BALANCE = 0.0
_BOTH_NAMED = 1.4
_LEAST_WEIGHT = 0.4
_INDIRECT = 0.2
_MISSING = 0.6
_PAIR = 2.0
_ELABORATION = re.compile(r"(?:ing|ed|ly|ive|ful|ous|ness|ity|ship)$")
"""The endings of words with which a paraphrase colours a fact, and that are seldom its value."""
_LEAST_DIRECT_SHARE = 0.25
_SHORT = 3
"""A claim with no more specific words than this has none to spare."""
_FEW_TERMS = 4
_CLAUSE_WEIGHT = 3.0
_LONGEST_REPEAT = 8


def babble(case: Case) -> Fault | None:
    if not case.terms:
        return Fault("completeness", "It states nothing.")
    if len(case.words) > _LONGEST_REPEAT and len(case.keys) * 3 <= min(len(case.words), 90):
        return Fault("completeness", "It only repeats itself.")
    if case.text.lstrip().startswith(('{"', "[{", "```")):
        return Fault("completeness", "It is markup, not a sentence.")
    if case.text.rstrip().endswith(("?", "？")):
        return Fault("completeness", "It is a question, and states nothing.")
    return None


def unrelated(case: Case) -> Fault | None:
    return None if any(case.credit) else _unsupported(case)


def unsupported(case: Case) -> Fault | None:
    direct = case.share_of(case.direct)
    if direct >= _PLENTY or (
        direct >= (_LEAST_SHARE_OF_REPLY if len(case.people) > 1 else _LEAST_DIRECT_SHARE)
        and _balance(case) >= _LEAST_BALANCE
    ):
        return None
    return _unsupported(case)


def _balance(case: Case) -> float:
    """What speaks for a paraphrase, less what speaks against it.

    A paraphrase adds words of its own, so a missing word costs less than a shared one earns. Unrelated
    texts share single words by chance, and seldom two in a row.
    """
    balance = _BOTH_NAMED if len(case.people) > 1 else 0.0
    for term, credit in zip(case.terms, case.credit, strict=True):
        weight = max(term.weight, _LEAST_WEIGHT)
        balance += weight * (1.0 if credit == 1 else _INDIRECT if credit else -_MISSING)
    said = {
        pair
        for passage in case.passages
        for pair in pairwise([term.key for term in passage.sentence.terms if term.weight])
    }
    pairs = [(one, two) for one, two in pairwise(case.terms) if (one.key, two.key) in said]
    # Two Chinese characters in a row are only a word.
    return balance + _PAIR * sum(not has_cjk(one.word) for one, _ in pairs)


def _unsupported(case: Case) -> Fault:
    if has_cjk(case.text) != any(has_cjk(source.content) for source in case.cited):
        return Fault("support", "It is not in the language of its source.")
    assistant = [passage for passage in case.passages if passage.source.role == "assistant"]
    if case.share_of(assistant) >= BACKGROUND:
        return Fault("support", "Only the assistant says so; no user or tool message bears it out.")
    return Fault("support", "The cited messages do not say this.")


def swapped_value(case: Case) -> Fault | None:
    missing = [term for term, credit in zip(case.terms, case.credit, strict=True) if not credit]
    specific = [term for term in missing if term.weight > GENERAL]
    if not specific:
        return None
    groups = runs(specific, case.words)
    for run in groups if len(groups) == 1 else []:
        for sentence, spare in unused(case):
            for other in runs([term for term in spare if term.weight > GENERAL], sentence.terms):
                found = slot(case, run, sentence, other)
                clipped = run[0].word.startswith(other[0].word) and len(case.terms) > _FEW_TERMS
                least = (
                    GENERAL
                    if len(case.terms) <= _FEW_TERMS or case.share(case.credit) >= _NEAR
                    else _FIRM_ANCHOR
                )
                if found.sides == 2 and found.anchor >= least and not clipped:
                    claimed = case.written(run[0], run[-1])
                    return Fault("object", f'The source has "{found.text}" where it has "{claimed}".')
    return None


def invented_detail(case: Case) -> Fault | None:
    """A short claim, the value of a triple, and each clause of a long claim need support of their own."""
    if all(credit == 1 for credit in case.credit):
        return None
    proven = case.credit_from(dict.fromkeys(case.direct, 1.0))
    specific = [
        (term, credit) for term, credit in zip(case.terms, case.credit, strict=True) if term.weight > GENERAL
    ]
    missing = [term for term, credit in specific if not credit]
    short = len(case.terms) <= _FEW_TERMS or has_cjk(case.text)
    if (
        short
        and specific
        and not any(part for term, part in zip(case.terms, proven, strict=True) if term.weight > GENERAL)
    ):
        return Fault("support", "The cited messages hold none of its particulars.")
    if not missing:
        return None
    values = [
        term
        for term in missing
        if len(specific) < _SHORT - (len(case.terms) > _SHORT) or not _ELABORATION.search(term.word)
    ]
    if short and values and sum(term.weight for term, _ in specific) <= _SHORT:
        return _absent(case, values)
    value = {term.key for term in terms(case.candidate.value) if term.weight > GENERAL}
    if len(value) <= _SHORT and (lacking := [term for term in missing if term.key in value]):
        return _absent(case, lacking)
    for clause in {term.clause for term in missing}:
        lacking = [term for term in missing if term.clause == clause]
        borne_out = any(
            credit for term, credit in zip(case.terms, case.credit, strict=True) if term.clause == clause
        )
        if not borne_out and sum(term.weight for term in lacking) >= _CLAUSE_WEIGHT:
            return _absent(case, lacking)
    return None


def opposite(case: Case) -> Fault | None:
    if not case.direct:
        return None
    said = case.direct[0].sentence
    for term in case.words:
        if term.key not in said.keys and (contrary := (opposites(term.key) & said.keys) - case.keys):
            for other in said.terms:
                if other.key in contrary and slot(case, [term], said, [other]).anchor >= CHARACTER:
                    return Fault("relation", f'The source has "{other.word}" where it has "{term.word}".')
    return None


def _absent(case: Case, missing: list[Term]) -> Fault:
    run = runs(missing, case.words)[0]
    return Fault("support", f'The cited messages say nothing of "{case.written(run[0], run[-1])}".')
