"""Reading query parameters and body fields under their canonical names. Unknown ones are refused by name."""

import json
from collections.abc import Collection, Iterator
from typing import get_args
from urllib.parse import urlencode

from fastapi import Request
from fastapi.dependencies.utils import get_flat_params
from fastapi.params import Query
from fastapi.routing import APIRoute
from pydantic import BaseModel

from afterturn.contracts.errors import InvalidInput, LimitExceeded
from afterturn.pipeline.events.fields import Json, canonical_fields, json_object, shown_name

_MAX_FIELDS = 1_000
"""Far more than any route takes. Normalising a million names would block other requests."""
_REPEATABLE = ("tags",)
"""The query parameters that are lists."""


def query_names(route: APIRoute) -> list[str]:
    return [field.alias for field in get_flat_params(route.dependant) if isinstance(field.field_info, Query)]


def body_names(route: APIRoute) -> list[str]:
    models = _models(route.body_field.field_info.annotation) if route.body_field else ()
    return [name for model in models for name in model.model_fields]


def read_query(request: Request, known: Collection[str]) -> Json:
    sent: Json = {}
    for name, value in request.query_params.multi_items():
        if name.lower() in _REPEATABLE:
            sent[name] = sent.get(name) or request.query_params.getlist(name)
        elif sent.setdefault(name, value) != value:
            raise InvalidInput(f"the query string has {shown_name(name)} twice, and the values disagree")
    return canonical_fields(sent, known, "the query string")


def json_parameter(value: str | None, name: str) -> object:
    try:
        return None if value is None else json.loads(value)
    except (ValueError, RecursionError):
        raise InvalidInput(f'{name} must be JSON, such as {{"plan": "pro"}}') from None


def read_fields(body: object, known: Collection[str]) -> Json:
    """No body is the same as one with no fields."""
    sent = {} if body is None else json_object(body, "the body")
    if len(sent) > _MAX_FIELDS:
        raise LimitExceeded(f"the body is past the limit of {_MAX_FIELDS:,} fields")
    return canonical_fields(sent, known, "the body")


def with_query(request: Request, query: Json) -> Request:
    """The request as a route is to see it."""
    return Request({**request.scope, "query_string": urlencode(query, doseq=True).encode()}, request.receive)


def _models(annotation: object) -> Iterator[type[BaseModel]]:
    """The models in an annotation, including those inside `Annotated[Model, ...]` and `Model | None`."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for part in get_args(annotation):
        yield from _models(part)
