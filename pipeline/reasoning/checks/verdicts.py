"""A claim's verdict. Whatever is corrected is checked again from the start."""

from collections.abc import Callable

from afterturn.contracts.candidates import Claim, Finding, Verdict
from afterturn.contracts.limits import MEMORY_CHARACTERS
from afterturn.pipeline.reasoning.checks import names, polarity, relations, speakers, support, times, values
from afterturn.pipeline.reasoning.checks.case import Case, Fault
from afterturn.pipeline.reasoning.checks.citations import citations
from afterturn.pipeline.reasoning.checks.paraphrase import is_retold, narrowed
from afterturn.pipeline.reasoning.checks.requests import is_one_off

_CORRECTIONS = 4
"""A claim that needs more is not the source's claim."""

_RULES: list[Callable[[Case], Fault | None]] = [
    support.babble,
    support.unrelated,
    speakers.wrong_speaker,
    names.unknown_name,
    names.unknown_number,
    values.wrong_currency,
    values.swapped_value,
    support.unsupported,
    support.invented_detail,
    speakers.borrowed_words,
    values.opposite,
    polarity.flipped,
    polarity.unasserted,
    polarity.unqualified,
    relations.reversed_roles,
    relations.crossed_values,
    times.wrong_date,
    times.relative_date,
    times.wrong_day,
]


def check(claim: Claim) -> Verdict:
    """Pass, correct or drop a candidate, with a finding for each check that it failed."""
    given = claim.candidate
    if all(source.role == "system" for source in claim.cited):
        finding = Finding(check="support", reason="It cites no message that counts as evidence.")
        return Verdict(verdict="drop", candidate=given, findings=[finding])
    if len(given.text) > MEMORY_CHARACTERS:
        finding = Finding(check="completeness", reason=f"It is longer than {MEMORY_CHARACTERS} characters.")
        return Verdict(verdict="drop", candidate=given, findings=[finding])
    if is_one_off(claim):
        finding = Finding(check="support", reason="It is one line of a one-off request, not a standing rule.")
        return Verdict(verdict="drop", candidate=given, findings=[finding])
    if (narrow := narrowed(claim)) and (is_retold(narrow) or _proves_all(Case(narrow))):
        return Verdict(verdict="pass", candidate=given, findings=[])
    findings: list[Finding] = []
    while len(findings) <= _CORRECTIONS:
        case = Case(claim)
        fault = _first_fault(case)
        if fault is None:
            checked = claim.candidate.but(citations=citations(case))
            return Verdict(verdict="correct" if findings else "pass", candidate=checked, findings=findings)
        findings.append(Finding(check=fault.check, reason=fault.reason))
        if fault.corrected is None:
            break
        claim = claim.but(candidate=fault.corrected)
    return Verdict(verdict="drop", candidate=given, findings=findings)


def _proves_all(case: Case) -> bool:
    return all(credit == 1 for credit in case.credit) and _first_fault(case) is None


def _first_fault(case: Case) -> Fault | None:
    return next(filter(None, (rule(case) for rule in _RULES)), None)
