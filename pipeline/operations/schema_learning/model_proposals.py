"""Asks a model for additions to a schema."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from afterturn.contracts.events import Source
from afterturn.contracts.schemas import Entity, Property, Schema
from afterturn.pipeline.operations.evaluation.inputs import Question
from afterturn.pipeline.privacy import redact
from afterturn.pipeline.reasoning.models.answers import Answer, Items
from afterturn.pipeline.reasoning.models.questions import Prompt
from afterturn.pipeline.reasoning.reasoners.model.transcript import clipped, quoted, section, text_of

if TYPE_CHECKING:
    from afterturn.pipeline.reasoning.models.model import Model

PROMPT = Prompt.load(Path(__file__).with_name("schema.md"))
# Together these keep a request under about 12,000 tokens.
_MESSAGES = 60
_MESSAGE_CHARACTERS = 400
_QUESTIONS = 12
_EVIDENCE = 3


class _Property(Answer):
    name: str
    description: str = ""
    single: bool | None = None
    aliases: list[str] = Field(default_factory=list)


class _Entity(Answer):
    name: str
    description: str = ""
    id_fields: list[str] = Field(default_factory=list)
    properties: Items[_Property] = Field(default_factory=list)


class _Additions(Answer):
    entities: Items[_Entity]
    guidance: str = ""


def ask_for_additions(
    model: "Model",
    schema: Schema,
    sources: Sequence[Source],
    missed: Sequence[Question],
    rejected: Sequence[Schema],
) -> Schema:
    spoken = [source for source in sources if text_of(source)]
    count = min(len(spoken), _MESSAGES)
    spread = [spoken[place * len(spoken) // count] for place in range(count)]
    # After a rejection, other missed questions get their turn.
    start = len(rejected) * _QUESTIONS % max(len(missed), 1)
    shown = [*missed[start:], *missed[:start]][:_QUESTIONS]
    text = (
        section("schema", [_schema_row(schema)])
        + section("messages", (quoted(_message(source)) for source in spread))
        + section("missed", (_question_row(question, spoken) for question in shown))
        + section("rejected", map(_schema_row, rejected))
    )
    answer = model.ask(PROMPT, text, _Additions)
    return Schema(
        entities={one.name.strip(): _entity(one) for one in answer.entities}, guidance=answer.guidance
    )


def _entity(given: _Entity) -> Entity:
    properties = {
        one.name.strip(): Property(description=one.description, single=one.single, aliases=one.aliases)
        for one in given.properties
    }
    return Entity(description=given.description, id_fields=given.id_fields, properties=properties)


def _schema_row(schema: Schema) -> str:
    return quoted(schema.model_dump(exclude_defaults=True))


def _message(source: Source) -> dict[str, str]:
    return {"role": source.role, "text": clipped(text_of(source), _MESSAGE_CHARACTERS)}


def _question_row(question: Question, sources: Sequence[Source]) -> str:
    evidence = [source for source in sources if (source.sent_id or source.id) in question.evidence]
    answers = [redact(" AND ".join(parts)) for parts in question.answers]
    return quoted(
        {
            "question": clipped(question.text, _MESSAGE_CHARACTERS),
            "answer": clipped(" OR ".join(answers), _MESSAGE_CHARACTERS),
            "messages": list(map(_message, evidence[:_EVIDENCE])),
        }
    )
