"""Checks that each name and number of a claim is in its messages, and corrects one with a clear match."""

import re

from afterturn.contracts.candidates import CheckName
from afterturn.pipeline.reasoning.checks.case import Case, CheckFailure
from afterturn.pipeline.reasoning.checks.corrections import (
    Counterpart,
    adjacent_groups,
    counterpart,
    unused_terms,
)
from afterturn.pipeline.reasoning.checks.people import addressed
from afterturn.pipeline.reasoning.checks.speakers import can_be_credited, credit_to_speaker
from afterturn.pipeline.reasoning.checks.terms import GENERAL, SPECIFIC, Term
from afterturn.pipeline.reasoning.language.dates import find_dates
from afterturn.pipeline.reasoning.language.words import has_cjk

_ORDINARY_ENDING = re.compile(r"(?:ing|ly|ed|tion|ment|ness|ity|[^aeious]s)$")
"""A capitalised first word with such an ending is taken for an ordinary word, not a name."""
_ORGANISATION = re.compile(
    r"\b(?:(?:works?|worked|working|job|interns?) (?:at|for)|employed by|joined|signed with|company|employer"
    r"|team|vendor|client|customer)(?: is| called| named)?(?: the)? $",
    re.I,
)
_LOCATION = re.compile(
    r"\b(?:in|at|near|visit(?:s|ed|ing)?|(?:moved?|trip|went|travel\w*|flew) (?:to|from))(?: the)? $"
)
_THING = re.compile(
    r"\b(?:uses?|used|using|runs?|plays?|prefers?|reads?|watched|bought|is|to|on|the|an?) ['\"]?$"
)


def unknown_name(case: Case) -> CheckFailure | None:
    missing = [
        term
        for term, credit in zip(case.terms, case.credit, strict=True)
        if not credit and is_name(case.text, term)
    ]
    if not missing:
        return None
    run = adjacent_groups(missing, case.words)[0]
    start, end = (
        run[0].start,
        run[-1].start + len(case.written(run[-1], run[-1]).replace("’", "'").split("'")[0]),
    )
    reason = f'The source does not name "{case.text[start:end]}".'
    if start == 0 and case.direct and _said_of_self(case, run) and can_be_credited(case, start, end):
        return credit_to_speaker(case, start, end, case.direct[0].source, reason)
    counterparts = [
        counterpart(case, run, sentence, other)
        for sentence, spare in unused_terms(case)
        for other in adjacent_groups([term for term in spare if is_name(sentence.text, term)], sentence.terms)
        if not addressed(sentence, sentence.terms.index(other[0]))
    ]
    return _correct_or_fail(
        case, _check_for(case.text[max(start - 40, 0) : start]), reason, (start, end), counterparts
    )


def unknown_number(case: Case) -> CheckFailure | None:
    for term, credit in zip(case.terms, case.credit, strict=True):
        if not credit and term.weight >= SPECIFIC and term.is_number and not _is_source_year(case, term):
            counterparts = [
                counterpart(case, [term], sentence, [other])
                for sentence, spare in unused_terms(case)
                for other in spare
                if other.is_number and other.weight >= SPECIFIC
            ]
            reason = f"The source does not give the number {case.written(term, term)}."
            return _correct_or_fail(case, "object", reason, (term.start, term.end), counterparts)
    return None


def _correct_or_fail(
    case: Case, check: CheckName, reason: str, span: tuple[int, int], counterparts: list[Counterpart]
) -> CheckFailure:
    """A correction if exactly one of the counterparts fits, and otherwise a plain failure."""
    fitting = {re.sub(r"['’]s$", "", one.text) for one in counterparts if one.sides and one.anchor >= GENERAL}
    if len(fitting) != 1:
        return CheckFailure(check, reason)
    right = fitting.pop()
    return CheckFailure(check, f'{reason} It has "{right}".', case.rewritten(*span, right))


def is_name(text: str, term: Term) -> bool:
    if term.is_number or has_cjk(term.word):
        return False
    written = text[term.start : term.end]
    if not written[1:].islower() and not written.islower():
        return True
    if not written[0].isupper():
        return not term.word.isalpha()
    opens = term.start == 0 or text[max(term.start - 2, 0)] in ".!?:"
    return not opens or (term.weight >= SPECIFIC and not _ORDINARY_ENDING.search(term.word))


def _said_of_self(case: Case, name: list[Term]) -> bool:
    """Whether the source has "I" or "my" where the claim opens with a name."""
    following = next((term for term in case.terms if term.start > name[-1].start), None)
    if following is None or case.people:
        return False
    said = case.direct[0].sentence.terms
    owns = case.text[name[-1].end - 2] in "'’"
    return any(
        term.word == ("my" if owns else "i") and following.key in [one.key for one in said[place : place + 4]]
        for place, term in enumerate(said)
    )


def _is_source_year(case: Case, number: Term) -> bool:
    """Whether a number is the year of a message or of a date in it, and so is not an invented count."""
    dates = (date for one in case.direct[:1] for date in find_dates(one.sentence.text, one.source.at))
    years = {source.at.year for source in case.cited} | {date.first.year for date in dates}
    return number.key in map(str, years)


def _check_for(before: str) -> CheckName:
    """Which check to report for an unknown name, judged by the words before it."""
    if _ORGANISATION.search(before):
        return "organisation"
    if _LOCATION.search(before):
        return "location"
    return "object" if _THING.search(before) else "entity"
