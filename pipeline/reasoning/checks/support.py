"""Checks that enough of a claim is in its messages, and that none of its details is invented."""

import math
import re
from itertools import pairwise

from afterturn.pipeline.reasoning.checks.case import (
    BACKGROUND,
    DIRECT,
    ONLY_THE_ASSISTANT,
    Case,
    CheckFailure,
)
from afterturn.pipeline.reasoning.checks.corrections import adjacent_groups
from afterturn.pipeline.reasoning.checks.terms import GENERAL, Term, terms
from afterturn.pipeline.reasoning.language.words import has_cjk

_AMPLE_SHARE = 0.6
"""With this share of direct support, a claim passes without being scored as a paraphrase."""
_MIN_SHARE = 0.25
_MIN_SHARE_OF_REPLY = 0.1
"""Lower for a claim about two people, which usually reports their exchange in new words."""

# Parts of the paraphrase score, in units of one specific word. Chosen on the claims benchmark.
_MIN_WEIGHT = 0.4
_INDIRECT_SCORE = 0.2
_MISSING_PENALTY = 0.6
_PAIR_BONUS = 2.0
_TWO_PEOPLE_BONUS = 1.4
_TYPICAL_SOURCE_WEIGHT = 16.0

_FEW_WORDS = 3
"""A claim, value or clause with no more specific words than this needs support for all of them."""
_REPETITION_FROM_WORDS = 8
_ELABORATION = re.compile(r"(?:ing|ed|ly|ive|ful|ous|ness|ity|ship)$")
"""Endings of descriptive words that a paraphrase adds, and that are seldom the fact itself."""


def not_a_statement(case: Case) -> CheckFailure | None:
    if not case.terms:
        return CheckFailure("completeness", "It states nothing.")
    return wrong_form(case.text, case.words)


def wrong_form(text: str, words: list[Term]) -> CheckFailure | None:
    if len(words) > _REPETITION_FROM_WORDS and len({term.key for term in words}) * 3 <= min(len(words), 90):
        return CheckFailure("completeness", "It only repeats itself.")
    if text.lstrip().startswith(('{"', "[{", "```")):
        return CheckFailure("completeness", "It is markup, not a sentence.")
    if text.rstrip().endswith(("?", "？")):
        return CheckFailure("completeness", "It is a question, and states nothing.")
    return None


def unrelated(case: Case) -> CheckFailure | None:
    return None if any(case.credit) else _unsupported(case)


def unsupported(case: Case) -> CheckFailure | None:
    direct = case.share_of(case.direct)
    least = _MIN_SHARE_OF_REPLY if len(case.people) > 1 else _MIN_SHARE
    return (
        None
        if direct >= _AMPLE_SHARE or (direct >= least and _paraphrase_score(case) >= 0)
        else _unsupported(case)
    )


def _paraphrase_score(case: Case) -> float:
    """Zero or more if the claim is likely a paraphrase of its source.

    A paraphrase adds words of its own, so a missing word costs less than a shared one earns. Unrelated texts
    share single words by chance, more so when they are long, but seldom two in a row.
    """
    offered = sum(term.weight for passage in case.direct for term in passage.sentence.terms)
    chance = math.log(min(max(offered / _TYPICAL_SOURCE_WEIGHT, 0.25), 4))
    score = (_TWO_PEOPLE_BONUS if len(case.people) > 1 else 0.0) - chance
    for term, credit in zip(case.terms, case.credit, strict=True):
        weight = max(term.weight, _MIN_WEIGHT)
        score += weight * (1.0 if credit == 1 else _INDIRECT_SCORE if credit else -_MISSING_PENALTY)
    said = {
        pair
        for passage in case.passages
        for pair in pairwise([term.key for term in passage.sentence.terms if term.weight])
    }
    pairs = [(one, two) for one, two in pairwise(case.terms) if (one.key, two.key) in said]
    # Two Chinese characters in a row are only a word.
    return score + _PAIR_BONUS * sum(not has_cjk(one.word) for one, _ in pairs)


def _unsupported(case: Case) -> CheckFailure:
    if has_cjk(case.text) != any(has_cjk(source.content) for source in case.cited):
        return CheckFailure("support", "It is not in the language of its source.")
    assistant = [passage for passage in case.passages if passage.source.role == "assistant"]
    if case.share_of(assistant) >= BACKGROUND:
        return ONLY_THE_ASSISTANT
    return CheckFailure("support", "The cited messages do not say this.")


def invented_detail(case: Case) -> CheckFailure | None:
    """A short claim, the value of a triple, and each clause of a long claim need support of their own."""
    missing = case.missing()
    value = {term.key for term in terms(case.candidate.value) if term.weight > GENERAL} if missing else set()
    if len(value) <= _FEW_WORDS and (lacking := [term for term in missing if term.key in value]):
        return _absent(case, lacking)
    supported = {term.clause for term, credit in zip(case.terms, case.credit, strict=True) if credit}
    for clause in sorted({term.clause for term in missing} - supported):
        lacking = [term for term in missing if term.clause == clause]
        if sum(term.weight for term in lacking) >= _FEW_WORDS:
            return _absent(case, lacking)
    return _unsupported_detail(case, missing) if case.is_short or has_cjk(case.text) else None


def _unsupported_detail(case: Case, missing: list[Term]) -> CheckFailure | None:
    specific = [place for place, term in enumerate(case.terms) if term.weight > GENERAL]
    if len(case.people) > 1:
        return None
    proven = case.credit_from(dict.fromkeys(case.direct, DIRECT))
    guessed = max(case.credit) < 1 and not all(case.credit)
    if guessed or (specific and not any(proven[place] for place in specific)):
        return CheckFailure("support", "The cited messages hold none of its details.")
    if len(specific) >= _FEW_WORDS or len(case.terms) > _FEW_WORDS:
        missing = [term for term in missing if not _ELABORATION.search(term.word)]
    few = sum(case.terms[place].weight for place in specific) <= _FEW_WORDS
    return _absent(case, missing) if missing and few else None


def _absent(case: Case, missing: list[Term]) -> CheckFailure:
    run = adjacent_groups(missing, case.words)[0]
    return CheckFailure("support", f'The cited messages say nothing of "{case.written(run[0], run[-1])}".')
