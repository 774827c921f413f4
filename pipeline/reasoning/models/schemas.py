"""The JSON schemas that a provider is sent: of an answer, for structured output, and of a tool's arguments."""

from functools import cache
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema
from pydantic_ai.output import OutputObjectDefinition

_UPPER_BOUNDS = ("maxLength", "maxItems")
_LARGEST_BOUND = 1_000
"""llama.cpp makes a grammar rule of each allowed character or item, and fails at 2,000 of them."""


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
    return OutputObjectDefinition(json_schema=_without_large_bounds(schema), name="answer", strict=True)


@cache
def arguments_schema(arguments: type[BaseModel]) -> dict[str, Any]:
    schema: dict[str, Any] = _without_large_bounds(arguments.model_json_schema())
    return schema


def _without_large_bounds(schema: Any) -> Any:
    """Those left out still apply when the reply is parsed. Small ones stay, as they end a model's loops."""
    if isinstance(schema, list):
        return [_without_large_bounds(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: _without_large_bounds(part)
        for key, part in schema.items()
        if not (key in _UPPER_BOUNDS and part > _LARGEST_BOUND)
    }


def _has_free_keys(schema: object) -> bool:
    if isinstance(schema, dict):
        return bool(schema.get("additionalProperties")) or any(map(_has_free_keys, schema.values()))
    return isinstance(schema, list) and any(map(_has_free_keys, schema))
