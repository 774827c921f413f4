"""Puts one question to a store, and scores what comes back."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from afterturn.contracts.candidates import Usage
from afterturn.contracts.errors import AfterturnError
from afterturn.contracts.queries import Query
from afterturn.contracts.results import Item, Recall
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.operations.evaluation.inputs import Question
from afterturn.pipeline.privacy import redact
from afterturn.pipeline.reasoning.language.words import fold
from afterturn.pipeline.reasoning.models.answers import Answer
from afterturn.pipeline.reasoning.models.markers import escape_markers
from afterturn.pipeline.reasoning.models.questions import Prompt
from afterturn.pipeline.reasoning.reasoners.choice import choose_model
from afterturn.pipeline.recall.context import RULES
from afterturn.pipeline.recall.deep.answer import write_answer

if TYPE_CHECKING:
    from afterturn.pipeline.reasoning.models.model import Model

_GRADE = Prompt.load(Path(__file__).with_name("grade.md"))
_CHARACTERS_PER_TOKEN = 4
"""The usual estimate for English. The true count depends on the agent's model."""
_NO_ANSWER = "The question cannot be answered from what is known."


class _Grade(Answer):
    reason: str = ""
    correct: bool


@dataclass
class Score:
    question: Question
    recalled: Recall
    evidence_recall: float
    answer_in_block: bool | None
    """None if the question gives no answer."""
    block_tokens: int
    correct: bool | None = None
    """None if it was not judged."""
    judging: Usage = field(default_factory=Usage)
    failure: str | None = None
    """Why it could not be judged."""


def score(question: Question, recalled: Recall, standing: Sequence[Item], limit: int) -> Score:
    """Only the first `limit` source messages count, so that citing everything does not raise the score.

    `standing` has the user's standing entries, which a block shows but does not list among its items.
    """
    holds_answer = _holds_answer(recalled.context, question) if question.answers else None
    if question.evidence:
        sources = dict.fromkeys(source.message for item in recalled.items for source in item.sources)
        shown = [entry for entry in standing if _plain(entry.text) in _plain(recalled.context)]
        cited = {*list(sources)[:limit], *(source.message for entry in shown for source in entry.sources)}
        found = len(question.evidence & cited) / len(question.evidence)
    else:
        found = float(bool(holds_answer))
    tokens = math.ceil(len(recalled.context) / _CHARACTERS_PER_TOKEN)
    return Score(question, recalled, found, holds_answer, tokens)


def judge(scored: Score, settings: Settings, today: datetime) -> None:
    """Have the model, if one is set, answer from the recalled items and grade that answer."""
    question = scored.question
    if not question.answers or not (model := choose_model(settings, question.store, can_wait=True)):
        return
    try:
        answer = write_answer(Query(text=question.text, as_of=today), scored.recalled.items, model)
        scored.correct = _is_correct(answer or _NO_ANSWER, scored, model)
    except AfterturnError as error:
        scored.failure = str(error)
    scored.judging = model.take_usage()


def _is_correct(answer: str, scored: Score, model: "Model") -> bool:
    for item in scored.recalled.items:
        answer = answer.replace(f" [{item.id}]", "")
    references = [redact(" AND ".join(parts)) for parts in scored.question.answers]
    shown = {
        "question": scored.question.text,
        "reference": references[0] if len(references) == 1 else references,
        "answer": answer,
    }
    return model.ask(_GRADE, escape_markers(json.dumps(shown, ensure_ascii=False)), _Grade).correct


def _holds_answer(block: str, question: Question) -> bool:
    text = _plain(block.replace(RULES, ""))
    # Only Latin letters and digits continue a word, since Chinese has no spaces between words.
    return any(
        all(re.search(rf"(?<![a-z0-9]){re.escape(_plain(part))}(?![a-z0-9])", text) for part in parts)
        for parts in question.answers
    )


def _plain(text: str) -> str:
    return " ".join(fold(text).split())
