"""Runs the checks on a claim and gives the verdict. A corrected claim is checked again from the start."""

from collections.abc import Callable

from afterturn.contracts.candidates import Claim, Finding, Verdict
from afterturn.contracts.limits import MEMORY_CHARACTERS
from afterturn.pipeline.privacy import redact
from afterturn.pipeline.reasoning.checks import names, polarity, relations, speakers, support, times, values
from afterturn.pipeline.reasoning.checks.case import Case, CheckFailure
from afterturn.pipeline.reasoning.checks.citations import citations
from afterturn.pipeline.reasoning.checks.passages import QUOTE_CHARACTERS, stands_alone
from afterturn.pipeline.reasoning.checks.requests import is_one_off
from afterturn.pipeline.reasoning.checks.terms import terms
from afterturn.pipeline.reasoning.language.pasted import pasted_spans

_MAX_CORRECTIONS = 4
"""A claim that needs more corrections than this is too far from its source, and is dropped."""

_CHECKS: list[Callable[[Case], CheckFailure | None]] = [
    support.not_a_statement,
    support.unrelated,
    speakers.wrong_speaker,
    names.unknown_name,
    names.unknown_number,
    values.wrong_currency,
    values.swapped_value,
    support.unsupported,
    support.invented_detail,
    speakers.about_someone_else,
    values.opposite,
    polarity.flipped_negation,
    polarity.only_supposed,
    polarity.missing_qualifier,
    relations.reversed_roles,
    relations.crossed_values,
    times.wrong_date,
    times.relative_date,
    times.wrong_day,
]
"""In order: the first failure is reported. Those after `unsupported` rely on `case.direct` not being empty.
"""


def check(claim: Claim) -> Verdict:
    """Pass, correct or drop a candidate, with a finding for each check that it failed."""
    given = claim.candidate
    if finding := _inadmissible(claim):
        return Verdict(verdict="drop", candidate=given, findings=[finding])
    if _is_proven_by_quote(claim):
        return Verdict(verdict="pass", candidate=given, findings=[])
    findings: list[Finding] = []
    while len(findings) <= _MAX_CORRECTIONS:
        case = Case(claim)
        failure = _first_failure(case)
        if failure is None:
            checked = claim.candidate.but(citations=citations(case))
            return Verdict(verdict="correct" if findings else "pass", candidate=checked, findings=findings)
        findings.append(Finding(check=failure.check, reason=failure.reason))
        if failure.corrected is None:
            break
        claim = claim.but(candidate=failure.corrected)
    return Verdict(verdict="drop", candidate=given, findings=findings)


def proven_fault(claim: Claim) -> Finding | None:
    """A fault that does not depend on what the words mean, so that no model may overrule it."""
    text = claim.candidate.text
    if finding := _inadmissible(claim):
        return finding
    if redact(text) != text:
        return Finding(check="support", reason="It holds a secret.")
    failure = support.wrong_form(text, terms(text))
    return Finding(check=failure.check, reason=failure.reason) if failure else None


def _inadmissible(claim: Claim) -> Finding | None:
    if all(source.role == "system" for source in claim.cited):
        return Finding(check="support", reason="It cites no message that counts as evidence.")
    if len(claim.candidate.text) > MEMORY_CHARACTERS:
        return Finding(check="completeness", reason=f"It is longer than {MEMORY_CHARACTERS} characters.")
    if is_one_off(claim):
        return Finding(check="support", reason="It is one line of a one-off request, not a standing rule.")
    return None


def _is_proven_by_quote(claim: Claim) -> bool:
    """The fast path: whether the one sentence that it quotes, in a user's own words, supports every term."""
    if len(claim.cited) != 1 or len(claim.candidate.citations) != 1:
        return False
    source, citation = claim.cited[0], claim.candidate.citations[0]
    quote = citation.quote
    if source.role != "user" or citation.message != source.id or not 0 < len(quote) <= QUOTE_CHARACTERS:
        return False
    start = source.content.find(quote)
    end = start + len(quote)
    if start < 0 or not stands_alone(source.content, start, end):
        return False
    if any(first < end and start < last for first, last in pasted_spans(source.content)):
        return False
    case = Case(claim.but(cited=[source.but(content=quote)], context=[]))
    return all(credit == 1 for credit in case.credit) and _first_failure(case) is None


def _first_failure(case: Case) -> CheckFailure | None:
    return next(filter(None, (rule(case) for rule in _CHECKS)), None)
