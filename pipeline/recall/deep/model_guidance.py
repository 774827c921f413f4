"""The model's part in a high-effort search: it suggests queries and ranks items, but cannot add an item."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pydantic import Field

from afterturn.contracts.queries import Query
from afterturn.contracts.results import Item
from afterturn.pipeline.reasoning.models.answers import Answer, Items
from afterturn.pipeline.recall.deep import prompting

if TYPE_CHECKING:
    from afterturn.pipeline.reasoning.models.model import Model


class Analysis(Answer):
    queries: Items[str]
    hypothesis: str = ""
    """A hypothetical answer. Its embedding is nearer to the real answer than the question's is."""


class Sufficiency(Answer):
    enough: bool
    useful: Items[str] = Field(default_factory=list)
    queries: Items[str] = Field(default_factory=list)


def analyse(query: Query, model: "Model") -> Analysis:
    return model.ask(prompting.prompt("analyse"), prompting.question_section(query), Analysis)


def judge(
    query: Query, items: Sequence[Item], searched: Sequence[str], model: "Model"
) -> tuple[list[Item], list[str]]:
    """The items that help, best first, and what to search for next: nothing, if they are enough."""
    shown = prompting.labelled(items)
    sections = [
        prompting.section("items", (prompting.item_row(*pair) for pair in shown.items())),
        prompting.section("searched", searched),
        prompting.question_section(query),
    ]
    verdict = model.ask(prompting.prompt("suffice"), "\n".join(sections), Sufficiency)
    useful = [shown[label] for label in verdict.useful if label in shown]
    return useful, [] if verdict.enough else verdict.queries
