"""Asks the model for a verdict on each claim. A claim that it skips is asked again, and never passes unseen."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AliasChoices, BeforeValidator, Field, model_validator

from afterturn.contracts.candidates import Candidate, CheckName, Claim, Finding, Verdict
from afterturn.contracts.errors import BadModelOutput
from afterturn.pipeline.reasoning.checks.quotes import find_quote
from afterturn.pipeline.reasoning.language.words import content_stems
from afterturn.pipeline.reasoning.models.answers import Answer, AnyCase, Items, ListAnswer, at_most
from afterturn.pipeline.reasoning.models.model import Model
from afterturn.pipeline.reasoning.models.questions import ModelQuestion, Prompt
from afterturn.pipeline.reasoning.reasoners.model.claims import batches_of, render_claims
from afterturn.pipeline.reasoning.reasoners.model.overflow import ask_splitting_on_overflow
from afterturn.pipeline.reasoning.reasoners.model.proposals import Day, Phrase, Sentence

_MAX_ROUNDS = 3


def _either_spelling(given: Any) -> str:
    return str(given).strip().lower().replace("organiz", "organis")


def _as_one_quote(given: Any) -> Any:
    """Some models give a list of quotes, or an object with the quote and its line."""
    if isinstance(given, list):
        return " … ".join(str(_as_one_quote(part)) for part in given)
    return given.get("quote", given.get("text")) if isinstance(given, dict) else given


class ReportedFinding(Answer):
    check: Annotated[CheckName, BeforeValidator(_either_spelling)] = "support"
    reason: Phrase = "The model gave no reason."


class Fix(Answer):
    text: Sentence | None = None
    subject: Phrase | None = None
    attribute: Phrase | None = None
    value: Phrase | None = None
    negated: bool | None = None
    replaces: Phrase | None = None
    occurred_on: Day = None


class ModelVerdict(Answer):
    claim: int
    quote: Annotated[str, BeforeValidator(_as_one_quote)] = Field(
        default="", validation_alias=AliasChoices("quote", "quotes", "span", "evidence")
    )
    # Structured output keeps this order. As in the prompt, the reasons come before the verdict.
    findings: Annotated[Items[ReportedFinding], at_most(len(get_args(CheckName)))] = Field(default=[])
    verdict: Annotated[Literal["pass", "correct", "drop"], AnyCase]
    fix: Fix = Fix()

    @model_validator(mode="after")
    def _require_fix(self) -> Self:
        if self.verdict == "correct" and not self.fix.model_fields_set:
            raise ValueError("a correction needs its fix")
        return self


class ModelVerdicts(ListAnswer):
    verdicts: Items[ModelVerdict]


@cache
def _answer_type(claims: int) -> type[ModelVerdicts]:
    """Without the bound, a small model goes on to judge claims of its own invention."""

    class BoundedVerdicts(ModelVerdicts):
        verdicts: Annotated[Items[ModelVerdict], at_most(claims)]

    return BoundedVerdicts


def verdicts_on(claims: Sequence[Claim], model: Model, prompt: Prompt) -> list[Verdict]:
    verdicts: dict[int, Verdict] = {}
    for _ in range(_MAX_ROUNDS):
        waiting = {place: claim for place, claim in enumerate(claims) if place not in verdicts}
        for place, answered in _ask_for_verdicts(waiting, model, prompt):
            verdicts[place] = _verdict(answered, claims[place], model.name)
        if len(verdicts) == len(claims):
            return [verdicts[place] for place in range(len(claims))]
    raise BadModelOutput(
        f"The model left claims without a verdict {_MAX_ROUNDS} times. Set a more capable AFTERTURN_MODEL."
    )


def _ask_for_verdicts(
    claims: dict[int, Claim], model: Model, prompt: Prompt
) -> Iterator[tuple[int, ModelVerdict]]:
    def question_of(batch: list[int]) -> ModelQuestion[ModelVerdicts]:
        text = render_claims([claims[place] for place in batch])
        return ModelQuestion(prompt, text, _answer_type(len(batch)))

    for batch, answer in ask_splitting_on_overflow(list(batches_of(claims)), question_of, _halves, model):
        # A model that counts from 0 would give each verdict to the wrong claim.
        first = 0 if {answered.claim for answered in answer.verdicts} == set(range(len(batch))) else 1
        places = dict(enumerate(batch, first))
        yield from (
            (places[answered.claim], answered) for answered in answer.verdicts if answered.claim in places
        )


def _halves(batch: list[int]) -> list[list[int]]:
    middle = len(batch) // 2
    return [batch[:middle], batch[middle:]] if middle else []


def _verdict(answered: ModelVerdict, claim: Claim, by: str) -> Verdict:
    candidate, evidence = claim.candidate, find_quote(answered.quote, claim)
    if answered.verdict == "pass":
        return Verdict(verdict="pass", candidate=candidate, evidence=evidence)
    findings = [
        Finding(check=f.check, reason=f.reason, by=by) for f in answered.findings or [ReportedFinding()]
    ]
    stored = _corrected(candidate, answered.fix) if answered.verdict == "correct" else candidate
    return Verdict(verdict=answered.verdict, candidate=stored, findings=findings, evidence=evidence)


def _corrected(candidate: Candidate, fix: Fix) -> Candidate:
    """The candidate with the fix applied. Words that the fix removes are cleared from the other fields too."""
    changes = fix.model_dump(exclude_none=True)
    removed = set(content_stems(candidate.text)) - set(content_stems(fix.text or candidate.text))

    def stale(phrase: object) -> bool:
        return not removed.isdisjoint(content_stems(str(phrase)))

    cleared: dict[str, Any] = {
        name: [phrase for phrase in getattr(candidate, name) if not stale(phrase)]
        for name in ("entities", "aliases", "terms")
    }
    if any(stale(getattr(candidate, name)) and name not in changes for name in ("subject", "value")):
        cleared |= {"subject": "" if stale(candidate.subject) else candidate.subject}
        cleared |= {"attribute": "", "value": "", "single": False, "replaces": ""}
    if stale(candidate.replaces):
        cleared["replaces"] = ""
    if "occurred_on" in fix.model_fields_set or stale(candidate.occurred_on):
        cleared["occurred_on"] = None
    return candidate.but(**cleared | changes)
