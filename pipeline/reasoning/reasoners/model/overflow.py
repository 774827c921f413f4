"""What overflows a model's context is halved and asked again. What fitted is not asked twice."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from afterturn.pipeline.reasoning.models.failures import ContextOverflow
from afterturn.pipeline.reasoning.models.model import Model
from afterturn.pipeline.reasoning.models.questions import ModelQuestion, Shape

Part = TypeVar("Part")


def answers_to(
    parts: Sequence[Part],
    question_of: Callable[[Part], ModelQuestion[Shape]],
    halves_of: Callable[[Part], Sequence[Part]],
    model: Model,
) -> Iterator[tuple[Part, Shape]]:
    """In order. The first part that overflows and has no halves ends it, so a hopeless ask costs little."""
    for part, answer in zip(parts, model.ask_each([question_of(part) for part in parts]), strict=True):
        if not isinstance(answer, ContextOverflow):
            yield part, answer
        elif halves := halves_of(part):
            yield from answers_to(halves, question_of, halves_of, model)
        else:
            raise answer
