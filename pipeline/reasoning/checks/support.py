"""Support: enough of what a claim says is in its messages, and none of its particulars is made up."""

import math
import re
from itertools import pairwise

from afterturn.pipeline.reasoning.checks.case import BACKGROUND, DIRECT, ONLY_THE_ASSISTANT, Case, Fault
from afterturn.pipeline.reasoning.checks.corrections import runs
from afterturn.pipeline.reasoning.checks.terms import GENERAL, Term, terms
from afterturn.pipeline.reasoning.language.words import has_cjk

_PLENTY = 0.6
"""A share of direct support that needs no weighing."""
_LEAST_SHARE = 0.25
_LEAST_SHARE_OF_REPLY = 0.1
"""What one speaker says to another is mostly told in words that neither used."""

# The balance of a paraphrase, in specific words.
_LEAST_WEIGHT = 0.4
_INDIRECT = 0.2
_MISSING = 0.6
_PAIR = 2.0
_BOTH_NAMED = 1.4
_CHANCE = 1.0
_USUAL_WEIGHT = 16.0

_FEW_WORDS = 3
"""A claim, a value or a clause with no more specific words than this has none to spare."""
_LONGEST_REPEAT = 8
_ELABORATION = re.compile(r"(?:ing|ed|ly|ive|ful|ous|ness|ity|ship)$")
"""The endings of words with which a paraphrase colours a fact, and that are seldom its value."""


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
    least = _LEAST_SHARE_OF_REPLY if len(case.people) > 1 else _LEAST_SHARE
    return None if direct >= _PLENTY or (direct >= least and _balance(case) >= 0) else _unsupported(case)


def _balance(case: Case) -> float:
    """What speaks for a paraphrase, less what speaks against it.

    A paraphrase adds words of its own, so a missing word costs less than a shared one earns. Unrelated
    texts share single words by chance, the more the longer they are, and seldom two in a row.
    """
    offered = sum(term.weight for passage in case.direct for term in passage.sentence.terms)
    chance = _CHANCE * math.log(min(max(offered / _USUAL_WEIGHT, 0.25), 4))
    balance = (_BOTH_NAMED if len(case.people) > 1 else 0.0) - chance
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
        return ONLY_THE_ASSISTANT
    return Fault("support", "The cited messages do not say this.")


def invented_detail(case: Case) -> Fault | None:
    """A short claim, the value of a triple, and each clause of a long claim need support of their own."""
    missing = case.missing()
    value = {term.key for term in terms(case.candidate.value) if term.weight > GENERAL} if missing else set()
    if len(value) <= _FEW_WORDS and (lacking := [term for term in missing if term.key in value]):
        return _absent(case, lacking)
    borne_out = {term.clause for term, credit in zip(case.terms, case.credit, strict=True) if credit}
    for clause in sorted({term.clause for term in missing} - borne_out):
        lacking = [term for term in missing if term.clause == clause]
        if sum(term.weight for term in lacking) >= _FEW_WORDS:
            return _absent(case, lacking)
    return _unsupported_particular(case, missing) if case.is_short or has_cjk(case.text) else None


def _unsupported_particular(case: Case, missing: list[Term]) -> Fault | None:
    specific = [place for place, term in enumerate(case.terms) if term.weight > GENERAL]
    if len(case.people) > 1:
        return None
    proven = case.credit_from(dict.fromkeys(case.direct, DIRECT))
    guessed = max(case.credit) < 1 and not all(case.credit)
    if guessed or (specific and not any(proven[place] for place in specific)):
        return Fault("support", "The cited messages hold none of its particulars.")
    if len(specific) >= _FEW_WORDS or len(case.terms) > _FEW_WORDS:
        missing = [term for term in missing if not _ELABORATION.search(term.word)]
    few = sum(case.terms[place].weight for place in specific) <= _FEW_WORDS
    return _absent(case, missing) if missing and few else None


def _absent(case: Case, missing: list[Term]) -> Fault:
    run = runs(missing, case.words)[0]
    return Fault("support", f'The cited messages say nothing of "{case.written(run[0], run[-1])}".')
