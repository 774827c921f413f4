"""Parses a typed answer out of a model's reply, ignoring prose around it. Truncated JSON is an error."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_validator,
    model_validator,
)
from pydantic_core import PydanticUseDefault

from afterturn.contracts.errors import BadModelOutput
from afterturn.pipeline.reasoning.models.questions import Shape

ANSWER_CHARACTERS = 200_000
"""Far above any real answer. A longer reply is a model stuck in a loop."""

# Some servers leave out the opening tag. In the middle of a sentence, the closing one is only quoted.
_REASONING = re.compile(
    r"\s*+<think(?:ing)?>.*?</think(?:ing)?>|.*?</think(?:ing)?>(?=[\r\n{\[]|$)", re.IGNORECASE | re.DOTALL
)
# An empty list counts only on a line of its own: in prose, "[ ]" is no answer.
_JSON_START = re.compile(r'\{\s*+"|\[\s*+\{|^[ \t]*+\[\s*+\](?=[ \t\r]*+$)', re.MULTILINE)
_JSON_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"?|(?P<open>[\[{])|(?P<close>[\]}])', re.DOTALL)
_FENCE = re.compile(r"^[ \t]*+```\w*+", re.MULTILINE)

Item = TypeVar("Item")


def _valid_items(given: Any, validate: ValidatorFunctionWrapHandler) -> list[Any]:
    items = given if isinstance(given, list) else [given]
    valid = []
    for item in items:
        with suppress(ValidationError):
            valid += validate([item])
    if items and not valid:
        raise ValueError("no item has the right shape")
    return valid


Items = Annotated[list[Item], WrapValidator(_valid_items)]
"""A list that drops malformed items, and fails only if all are malformed. A single item is a list of one."""

AnyCase = BeforeValidator(lambda given: given.strip().lower() if isinstance(given, str) else given)


def at_most(items: int) -> Any:
    """Annotates a list, so that structured output ends it there. A longer one is still parsed."""
    return Field(json_schema_extra={"maxItems": items})


class Answer(BaseModel):
    """Keys may come in any letter case, and an optional field that is null or malformed takes its default."""

    model_config = ConfigDict(
        frozen=True, hide_input_in_errors=True, coerce_numbers_to_str=True, str_strip_whitespace=True
    )

    @model_validator(mode="before")
    @classmethod
    def _fold_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        # Under a strict schema a model writes null for what it would have left out.
        optional = {name for name, field in cls.model_fields.items() if not field.is_required()}
        folded = {key.lower(): value for key, value in given.items()}
        return {key: value for key, value in folded.items() if value is not None or key not in optional}

    @field_validator("*", mode="wrap")
    @classmethod
    def _or_default(cls, given: Any, validate: ValidatorFunctionWrapHandler, field: ValidationInfo) -> Any:
        try:
            return validate(given)
        except ValidationError:
            if cls.model_fields[field.field_name or ""].is_required():
                raise
            raise PydanticUseDefault from None


class ListAnswer(Answer):
    """An answer whose one field is `Items`. The model may leave out the object around them."""

    @model_validator(mode="before")
    @classmethod
    def _wrap(cls, given: Any) -> Any:
        (name,) = cls.model_fields
        if isinstance(given, dict):
            given = next((items for key, items in given.items() if key.lower() == name), given)
        return {name: [] if given is None else given}


def read_answer(reply: str, output_type: type[Shape]) -> Shape:
    """Parse the longest JSON value, since shorter ones are examples. JSON after any reasoning is preferred."""
    if len(reply) > ANSWER_CHARACTERS:
        raise BadModelOutput("it was endless")
    if not reply.strip():
        raise BadModelOutput("it was empty")
    reasoning = _REASONING.match(reply)
    values = list(_json_values(reply[reasoning.end() :])) if reasoning else []
    values = sorted(values or _json_values(reply), key=len)
    for value in reversed(values):
        try:
            parsed = json.loads(value, strict=False)
        except (ValueError, RecursionError):
            # Going on to a shorter value could take an example for the answer.
            break
        with suppress(ValidationError):
            return output_type.model_validate(parsed)
    raise BadModelOutput("its JSON was malformed or of the wrong shape" if values else "it held no JSON")


def _json_values(text: str) -> Iterator[str]:
    """The outermost bracketed spans. Only a code fence can end one that was left open."""
    left_open = False
    for part in _FENCE.split(text):
        place = 0
        while start := _JSON_START.search(part, place):
            end = _end_of_value(part, start.start())
            left_open = end is None
            if end is None:
                break
            yield part[start.start() : end]
            place = end
    if left_open:
        raise BadModelOutput("it was cut short")


def _end_of_value(text: str, start: int) -> int | None:
    depth = 0
    for token in _JSON_TOKEN.finditer(text, start):
        depth += bool(token["open"]) - bool(token["close"])
        if depth == 0:
            return token.end()
    return None
