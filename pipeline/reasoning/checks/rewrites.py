"""Compares a rewritten memory with those that it replaces. Its words may change, and its values may not.

A value is a name, a number, a date, or the value of a triple. The judge decides about other words.
"""

from collections.abc import Sequence
from datetime import date, datetime
from itertools import groupby

from afterturn.contracts.candidates import Claim, Finding, Statement
from afterturn.pipeline.reasoning.checks.names import is_name
from afterturn.pipeline.reasoning.checks.terms import GENERAL, Term, is_derived, same_name, sense_of, terms
from afterturn.pipeline.reasoning.language.dates import DateMention, find_dates
from afterturn.pipeline.reasoning.language.words import has_cjk

_SHORT_VALUE_WORDS = 3
"""A triple's value of up to this many specific words must be kept whole. Of a longer one, half must."""
_ROOT_LETTERS = 4
"""A shorter word is part of many unrelated ones."""


def loses_a_value(text: str, original: Statement, said_at: datetime) -> bool:
    kept, said = terms(text), _without_dates(original.text, said_at)
    kept_dates = find_dates(text, said_at)
    for mention in find_dates(original.text, said_at):
        if not any(_within(one, mention) for one in kept_dates):
            return True
    if not all(_is_among(term, kept) for term in said if _is_value(original.text, term)):
        return True
    if said and _opens_with_other_name(kept, original.text, said[0]):
        return True
    specific = [term for term in said if term.weight > GENERAL]
    value_keys = {term.key for term in terms(original.value)}
    value = [term for term in specific if term.key in value_keys]
    lost = sum(not _is_among(term, kept) for term in value)
    if lost > (0 if len(value) <= _SHORT_VALUE_WORDS else len(value) // 2):
        return True
    # However it is reworded, something must be left of what it says about its subject.
    predicate = [term for term in said if term.weight >= GENERAL and term.start]
    return bool(predicate) and not any(
        _is_among(term, kept) or _shares_root(term, kept) for term in predicate
    )


def invents_a_value(claim: Claim, originals: Sequence[Statement]) -> bool:
    """Whether a rewrite has a value, or a whole clause, that neither the originals nor their messages have."""
    text, said_at = claim.candidate.text, claim.cited[-1].at
    texts = [(one.text, said_at) for one in originals] + [(one.content, one.at) for one in claim.cited]
    days = {one.at.date() for one in claim.cited} | {one.occurred_on for one in originals if one.occurred_on}
    dates = [mention for known_text, at in texts for mention in find_dates(known_text, at)]
    if not all(_is_known_date(mention, dates, days) for mention in find_dates(text, said_at)):
        return True
    others = [*(source.speaker for source in claim.cited), *(f"{day.day} {day.year}" for day in days)]
    words = [term for known_text, _ in texts for term in terms(known_text)]
    known = words + terms(" ".join(others))
    written = _without_dates(text, said_at)
    if not all(_is_among(term, known) for term in written if _is_value(text, term)):
        return True
    specific = [term for term in written if term.weight > GENERAL]
    return any(
        not any(_is_among(term, known) or _shares_root(term, known) for term in clause)
        for _, clause in groupby(specific, key=lambda term: term.clause)
    )


def doubts_about_loss(text: str, originals: Sequence[Statement]) -> list[Finding]:
    """A doubt for the judge about each original that has words which the rewrite lacks."""
    kept = {(term.key, bool(term.denied), term.unsure) for term in terms(text)}
    return [
        Finding(check="completeness", reason=f'It may lose part of a memory that it replaces: "{one.text}"')
        for one in originals
        if any((t.key, bool(t.denied), t.unsure) not in kept for t in terms(one.text) if t.weight)
    ]


def _without_dates(text: str, said_at: datetime) -> list[Term]:
    dates = find_dates(text, said_at)
    return [term for term in terms(text) if not any(one.start <= term.start < one.end for one in dates)]


def _is_value(text: str, term: Term) -> bool:
    """The first word has a capital whether or not it is a name, so it is not counted as one."""
    return term.weight > GENERAL and (term.is_number or (term.start > 0 and is_name(text, term)))


def _opens_with_other_name(kept: list[Term], original: str, first: Term) -> bool:
    if not kept or not (kept[0].weight > GENERAL and is_name(original, first)):
        return False
    return not _is_among(first, kept) and not _is_among(kept[0], terms(original))


def _is_among(term: Term, others: list[Term]) -> bool:
    if term.is_number:
        return any(term.key == other.key for other in others)
    return any(
        sense_of(term.key) == sense_of(other.key)
        or is_derived(term.key, other.key)
        or (other.weight > GENERAL and same_name(term.word, other.word))
        for other in others
    )


def _shares_root(term: Term, others: list[Term]) -> bool:
    """Whether one word holds another, as "beekeeper" holds "keep"."""
    return not has_cjk(term.word) and any(
        min(len(term.key), len(other.key)) >= _ROOT_LETTERS
        and (term.key in other.key or other.key in term.key)
        for other in others
    )


def _within(inner: DateMention, outer: DateMention) -> bool:
    return outer.first <= inner.first and inner.last <= outer.last


def _is_known_date(mention: DateMention, dates: list[DateMention], days: set[date]) -> bool:
    return any(_within(one, mention) for one in dates) or any(
        mention.first <= day <= mention.last for day in days
    )
