"""Judges claims: first by the deterministic checks, then by the reasoner for those that pass."""

from collections.abc import Sequence

from afterturn.contracts.candidates import Claim, Verdict
from afterturn.pipeline.reasoning.checks import check
from afterturn.pipeline.reasoning.reasoners.protocol import Reasoner


def judge(claims: Sequence[Claim], reasoner: Reasoner) -> list[Verdict]:
    verdicts = [check(claim) for claim in claims]
    passed = [n for n, verdict in enumerate(verdicts) if verdict.verdict != "drop"]
    opinions = reasoner.judge([claims[n].but(candidate=verdicts[n].candidate) for n in passed])
    for n, opinion in zip(passed, opinions, strict=True):
        findings = verdicts[n].findings + opinion.findings
        if opinion.verdict == "drop":
            verdicts[n] = verdicts[n].but(verdict="drop", findings=findings)
        elif opinion.verdict == "correct":
            # A model's correction may be wrong too, so it goes through the checks again.
            again = check(claims[n].but(candidate=opinion.candidate))
            outcome = "drop" if again.verdict == "drop" else "correct"
            verdicts[n] = again.but(verdict=outcome, findings=findings + again.findings)
    return verdicts
