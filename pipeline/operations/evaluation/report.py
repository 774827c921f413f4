"""The figures of an evaluation. Every share is from 0 to 1, and None where no question has a value."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence

from afterturn.contracts.base import Contract
from afterturn.contracts.candidates import Usage
from afterturn.pipeline.operations.evaluation.scoring import Score


class Shares(Contract):
    questions: int
    evidence_recall: float
    answer_in_block: float | None
    judged: int
    """How many questions `judged_accuracy` is of."""
    judged_accuracy: float | None
    block_tokens: float
    """The mean, estimated from the block's length."""


class Spending(Usage):
    cost: float | None
    """US dollars at list prices. None if the model's price is not known."""


class Run(Shares, Spending):
    """One run. Its spending is that of the memory: ingestion and recall."""

    model: str | None
    categories: dict[str, Shares]
    missed: list[int]
    """The questions whose evidence was not all found, numbered from 1."""


class Evaluation(Run):
    without_model: Run | None
    """None if no model is set, since the run itself is then the one without."""
    judging: Spending
    """What it took to answer the questions and grade the answers, for both runs."""
    replayed: int
    """How many answers came from a recording."""
    not_recorded: dict[str, int]
    """The requests that a replay could not answer, by task."""
    failures: list[str]
    """Why the figures are incomplete."""
    warnings: list[str]


def summarise(scores: Sequence[Score], model: str | None, usages: Iterable[Usage]) -> Run:
    groups = defaultdict(list)
    for score in scores:
        if score.question.category:
            groups[score.question.category].append(score)
    return Run(
        **dict(_shares(scores)),
        **dict(spending(model, usages)),
        model=model,
        categories={name: _shares(groups[name]) for name in sorted(groups)},
        missed=[number for number, score in enumerate(scores, 1) if score.evidence_recall < 1],
    )


def spending(model: str | None, usages: Iterable[Usage]) -> Spending:
    listed = list(usages)
    total = Usage(**{name: sum(getattr(usage, name) for usage in listed) for name in Usage.model_fields})
    return Spending(**dict(total), cost=_cost(model, total) if model and total.calls else 0.0)


def _cost(model: str, usage: Usage) -> float | None:
    """From the price list that comes with pydantic-ai, without discounts for cached prompts."""
    from pydantic_ai.messages import ModelResponse
    from pydantic_ai.usage import RequestUsage

    provider, _, name = model.partition(":")
    # The mean call is priced, since the total would count as one very long request, which costs more.
    mean = RequestUsage(
        input_tokens=round(usage.input_tokens / usage.calls),
        output_tokens=round(usage.output_tokens / usage.calls),
    )
    # `openai-chat` and `openai-responses` have the prices of `openai`.
    call = ModelResponse([], usage=mean, model_name=name, provider_name=provider.partition("-")[0])
    try:
        return float(call.cost().total_price * usage.calls)
    except LookupError:
        return None


def _shares(scores: Sequence[Score]) -> Shares:
    return Shares(
        questions=len(scores),
        evidence_recall=statistics.fmean(score.evidence_recall for score in scores),
        answer_in_block=_share(score.answer_in_block for score in scores),
        judged=sum(score.correct is not None for score in scores),
        judged_accuracy=_share(score.correct for score in scores),
        block_tokens=statistics.fmean(score.block_tokens for score in scores),
    )


def _share(values: Iterable[bool | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.fmean(known) if known else None
