"""Writes the answer to a question from the recalled items, and removes citations of anything else."""

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from afterturn.contracts.queries import Query
from afterturn.contracts.results import Item
from afterturn.pipeline.reasoning.models.answers import Answer
from afterturn.pipeline.recall.deep import arithmetic, prompting

if TYPE_CHECKING:
    from afterturn.pipeline.reasoning.models.model import Model

_BRACKETS = re.compile(r" ?\[([^\[\]]{1,400})\]")


class _Written(Answer):
    answer: str | None


def write_answer(query: Query, items: Sequence[Item], model: "Model | None") -> str | None:
    """None when the items do not answer. Without a model, the best item's text."""
    if not items:
        return None
    if model is None:
        return items[0].text
    shown = prompting.labelled(items)
    rows = [
        prompting.item_row(label, item)
        | ({"dates": dates} if (dates := arithmetic.resolved(item, query)) else {})
        for label, item in shown.items()
    ]
    sections = [
        prompting.section("items", rows),
        prompting.section("gaps", arithmetic.gaps(shown, query)),
        prompting.question_section(query),
    ]
    written = model.ask(prompting.prompt("answer"), "\n".join(sections), _Written).answer or ""
    if not _BRACKETS.sub("", written).strip():
        return None
    return _BRACKETS.sub(lambda found: _checked(found, shown), written).strip()


def _checked(brackets: re.Match[str], shown: Mapping[str, Item]) -> str:
    """The citations of known items. Brackets that an item itself holds, as in `argv[1]`, are no citation."""
    labels = [brackets[1]] if brackets[1] in shown else re.split(r"[,;，、\s]+", brackets[1])
    cited = dict.fromkeys(shown[label].id for label in labels if label in shown)
    if not cited and any(f"[{brackets[1]}]" in prompting.shown_text(item) for item in shown.values()):
        return brackets[0]
    return "".join(f" [{item_id}]" for item_id in cited)
