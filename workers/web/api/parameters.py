"""What a request sent, under our names. A parameter or field that its route does not take is refused by name."""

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

_MOST_FIELDS = 1_000
"""No route takes twenty. Looking up the spelling of a million would keep other requests waiting."""


def query_names(route: APIRoute) -> list[str]:
    return [field.alias for field in get_flat_params(route.dependant) if isinstance(field.field_info, Query)]


def body_names(route: APIRoute) -> list[str]:
    models = _models(route.body_field.field_info.annotation) if route.body_field else ()
    return [name for model in models for name in model.model_fields]


def read_query(request: Request, known: Collection[str]) -> Json:
    sent: dict[str, str] = {}
    for name, value in request.query_params.multi_items():
        if sent.setdefault(name, value) != value:
            raise InvalidInput(f"the query string has {shown_name(name)} twice, and the values disagree")
    return canonical_fields(sent, known, "the query string")


def read_fields(body: object, known: Collection[str]) -> Json:
    """No body is the same as one with no fields."""
    sent = {} if body is None else json_object(body, "the body")
    if len(sent) > _MOST_FIELDS:
        raise LimitExceeded(f"the body is past the limit of {_MOST_FIELDS:,} fields")
    return canonical_fields(sent, known, "the body")


def with_query(request: Request, query: Json) -> Request:
    """The request as a route, or another node, is to see it."""
    return Request({**request.scope, "query_string": urlencode(query).encode()}, request.receive)


def _models(annotation: object) -> Iterator[type[BaseModel]]:
    """Also those inside `Annotated[Model, ...]` and `Model | None`."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for part in get_args(annotation):
        yield from _models(part)
