"""Describes an answer's type for a provider's native structured output."""

from functools import cache
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema
from pydantic_ai.output import OutputObjectDefinition


class _AnswerSchema(GenerateJsonSchema):
    def field_is_required(self, field: Any, total: bool) -> bool:
        # A server writes fields in the schema's order, so an optional one that is passed over would be lost.
        return True

    def date_schema(self, schema: Any) -> dict[str, Any]:
        # The format `date` would forbid the empty text, with which a correction removes a date.
        return {"type": "string", "description": "YYYY-MM-DD"}


@cache
def output_schema(answer: type[BaseModel]) -> OutputObjectDefinition | None:
    """None for a type with a free-form mapping, which a strict schema would force to be empty."""
    schema = answer.model_json_schema(schema_generator=_AnswerSchema)
    if _has_free_keys(schema):
        return None
    return OutputObjectDefinition(json_schema=schema, name="answer", strict=True)


def _has_free_keys(schema: object) -> bool:
    if isinstance(schema, dict):
        return bool(schema.get("additionalProperties")) or any(map(_has_free_keys, schema.values()))
    return isinstance(schema, list) and any(map(_has_free_keys, schema))
