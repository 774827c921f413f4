"""Splits a request that exceeds the model's context in half, and asks again for only that part."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from afterturn.pipeline.reasoning.models.failures import ContextOverflow
from afterturn.pipeline.reasoning.models.model import Model
from afterturn.pipeline.reasoning.models.questions import ModelQuestion, Shape

Part = TypeVar("Part")


def ask_splitting_on_overflow(
    parts: Sequence[Part],
    question_of: Callable[[Part], ModelQuestion[Shape]],
    halves_of: Callable[[Part], Sequence[Part]],
    model: Model,
) -> Iterator[tuple[Part, Shape]]:
    """Each part with its answer, in order. It raises at the first part that is too long and cannot be split."""
    for part, answer in zip(parts, model.ask_each([question_of(part) for part in parts]), strict=True):
        if not isinstance(answer, ContextOverflow):
            yield part, answer
        elif halves := halves_of(part):
            yield from ask_splitting_on_overflow(halves, question_of, halves_of, model)
        else:
            raise answer
