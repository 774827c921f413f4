"""Judges claims. Without a model the rules decide. With one, they decide only what they can prove."""

from collections.abc import Sequence

from afterturn.contracts.candidates import Citation, Claim, Finding, Verdict
from afterturn.pipeline.reasoning.checks import check, quarantine_reason
from afterturn.pipeline.reasoning.checks.passages import QUOTE_CHARACTERS
from afterturn.pipeline.reasoning.checks.quotes import find_quote
from afterturn.pipeline.reasoning.checks.times import MADE_ABSOLUTE, with_absolute_dates
from afterturn.pipeline.reasoning.checks.trust import is_untraced_order
from afterturn.pipeline.reasoning.checks.verbatim import is_verbatim, is_whole_message
from afterturn.pipeline.reasoning.checks.verdicts import proven_fault
from afterturn.pipeline.reasoning.language.words import content_stems
from afterturn.pipeline.reasoning.reasoners.builtin import BuiltinReasoner
from afterturn.pipeline.reasoning.reasoners.protocol import Reasoner

_NO_QUOTE = Finding(
    check="support", reason="The model accepted it, but quoted nothing that its messages say."
)
_NO_CORRECTION = Finding(check="support", reason="The model's correction is about something else.")
_UNTRACED_ORDER = Finding(check="support", reason="It gives an order that is not in a user's own words.")


def judge(claims: Sequence[Claim], reasoner: Reasoner) -> list[Verdict]:
    verdicts = [check(claim) for claim in claims]
    if reasoner.name == BuiltinReasoner.name:
        return verdicts
    asked: dict[int, Claim] = {}
    for number, (claim, by_rules) in enumerate(zip(claims, verdicts, strict=True)):
        if settled := _without_a_call(claim, by_rules):
            verdicts[number] = settled
        elif doubts := _doubts(by_rules):
            # A correction by the rules is a guess too, so the model sees the claim as it was proposed.
            asked[number] = claim.but(doubts=claim.doubts + doubts)
        else:
            asked[number] = claim.but(candidate=by_rules.candidate)
    for (number, claim), opinion in zip(asked.items(), reasoner.judge(list(asked.values())), strict=True):
        verdicts[number] = _decide(claim, verdicts[number], opinion)
    return verdicts


def _doubts(by_rules: Verdict) -> list[Finding]:
    return [finding for finding in by_rules.findings if finding != MADE_ABSOLUTE]


def _without_a_call(claim: Claim, by_rules: Verdict) -> Verdict | None:
    """The verdict on a claim that has a proven fault or repeats its source. None if it needs the model."""
    if fault := proven_fault(claim):
        return Verdict(verdict="drop", candidate=claim.candidate, findings=[fault])
    if claim.doubts:
        return None
    if not _doubts(by_rules):
        return by_rules if is_verbatim(claim) else None
    # The rules' doubts about a copy's words are mistaken. Those about its other fields may not be.
    candidate = claim.candidate
    if is_whole_message(claim) and not (candidate.value or candidate.occurred_on or candidate.negated):
        evidence = find_quote(candidate.text, claim)
        # A copy of "Me too." is true to its source, and is still no memory.
        states_nothing = any(finding.check == "completeness" for finding in by_rules.findings)
        return _upheld(claim, evidence, []) if evidence and not states_nothing else by_rules
    return None


def _decide(claim: Claim, by_rules: Verdict, opinion: Verdict) -> Verdict:
    """The model's opinion stands. To overrule the rules, it must have quoted the claim's messages."""
    if opinion.verdict == "drop":
        return opinion.but(findings=by_rules.findings + opinion.findings)
    if opinion.verdict == "correct":
        # A model's correction may be wrong too, so it goes through the checks again.
        dated = [] if _doubts(by_rules) else by_rules.findings
        proposed, claim = claim, claim.but(candidate=opinion.candidate)
        if fault := proven_fault(claim):
            return Verdict(verdict="drop", candidate=by_rules.candidate, findings=[fault])
        again = check(claim)
        outcome = "drop" if again.verdict == "drop" else "correct"
        by_rules = again.but(verdict=outcome, findings=dated + opinion.findings + again.findings)
        if not _doubts(again):
            return by_rules
        if _is_mostly_new(opinion.candidate.text, proposed):
            return Verdict(verdict="drop", candidate=proposed.candidate, findings=[_NO_CORRECTION])
    elif not _doubts(by_rules):
        return by_rules
    if opinion.evidence:
        return _upheld(claim, opinion.evidence, opinion.findings)
    return by_rules.but(findings=[*by_rules.findings, _NO_QUOTE]) if by_rules.verdict == "drop" else by_rules


def _is_mostly_new(correction: str, claim: Claim) -> bool:
    """Whether two thirds of its words are in neither the claim nor its messages. Inflection makes fewer new.

    A weak judge writes its own remark, or the prompt's example, where the corrected sentence belongs.
    """
    said = (f"{source.speaker} {source.content}" for source in claim.cited)
    known = set(content_stems(" ".join([claim.candidate.text, *said])))
    # A date that the judge worked out is new, and is still a correction.
    stems = {stem for stem in content_stems(correction) if not stem[0].isdigit()}
    return len(stems - known) >= 2 * len(stems & known)


def _upheld(claim: Claim, evidence: Citation, corrections: list[Finding]) -> Verdict:
    """The verdict on a claim that stands on `evidence`, although the rules doubt it."""
    quoted = next((source for source in claim.cited if source.id == evidence.message), claim.cited[-1])
    candidate = with_absolute_dates(claim.candidate, quoted.at)
    findings = corrections if candidate is claim.candidate else [*corrections, MADE_ABSOLUTE]
    stored = candidate.but(citations=_citations(claim, evidence))
    every_quote = candidate.but(citations=[*candidate.citations, evidence])
    # An order that the rules can trace to someone else is kept, to be quarantined for a person to review.
    if is_untraced_order(claim.but(candidate=every_quote)) and not quarantine_reason(
        claim.but(candidate=stored)
    ):
        return Verdict(verdict="drop", candidate=claim.candidate, findings=[_UNTRACED_ORDER])
    return Verdict(verdict="correct" if findings else "pass", candidate=stored, findings=findings)


def _citations(claim: Claim, evidence: Citation) -> list[Citation]:
    """An exact span of each cited message, which covers the judge's quote and the proposal's if they are near."""
    proposed = [find_quote(citation.quote, claim) for citation in claim.candidate.citations]
    return [
        Citation(message=source.id, quote=_covering(quotes, source.content))
        for source in claim.cited
        if (quotes := [span.quote for span in (evidence, *proposed) if span and span.message == source.id])
    ]


def _covering(quotes: list[str], text: str) -> str:
    start = min(text.find(quote) for quote in quotes)
    end = max(text.find(quote) + len(quote) for quote in quotes)
    return text[start:end] if start >= 0 and end - start <= QUOTE_CHARACTERS else quotes[0]
