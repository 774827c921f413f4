"""Decorators that send a client method to the server as an HTTP request, when the client uses one."""

import functools
import inspect
import json
import warnings
from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, cast, get_args, get_origin
from urllib.parse import quote, urlencode

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from afterturn.contracts.errors import Unavailable, UsersLeftOut
from afterturn.pipeline.client.timeouts import MODEL_SECONDS, READ_SECONDS, WHOLE_STORE_SECONDS, parse_timeout
from afterturn.pipeline.events.fields import canonical_fields
from afterturn.pipeline.home import waiting
from afterturn.pipeline.store import open_stores

if TYPE_CHECKING:
    from afterturn.pipeline.events.connection import ServerConnection

P = ParamSpec("P")
Result = TypeVar("Result")


def accepts_aliases(method: Callable[P, Result]) -> Callable[P, Result]:
    """Let a method take keywords as other tools spell them, such as `user_id` for `user`."""

    @functools.wraps(method)
    def call(*args: P.args, **kwargs: P.kwargs) -> Result:
        known = _keywords_of(method)
        if kwargs.keys() <= known:
            return method(*args, **kwargs)
        canonical: Any = canonical_fields(kwargs, known, method.__name__)
        return method(*args, **canonical)

    return call


@functools.cache
def _keywords_of(method: Callable[..., object]) -> set[str]:
    keywords = set()
    for parameter in list(inspect.signature(method).parameters.values())[1:]:
        if parameter.kind is parameter.VAR_KEYWORD:
            keywords.update(get_args(parameter.annotation)[0].__annotations__)  # From `Unpack[Fields]`.
        elif parameter.kind is not parameter.VAR_POSITIONAL:
            keywords.add(parameter.name)
    return keywords


def served(verb: str, route: str, **renamed: str) -> Callable[[Callable[P, Result]], Callable[P, Result]]:
    """Make a method call `route`, under its store's URL, if its object has a `remote`.

    Arguments that `route` does not name go into the query or, for a POST, PUT or PATCH, the body; `renamed` gives their
    names there. The response is parsed as the method's return type. A method that takes `timeout` is a read,
    and has that deadline.
    """

    def decorate(method: Callable[P, Result]) -> Callable[P, Result]:
        @accepts_aliases
        @functools.wraps(method)
        def call(*args: P.args, **kwargs: P.kwargs) -> Result:
            owner: Any = args[0]
            timeout = parse_timeout(kwargs.pop("timeout", None))
            if owner.remote is None:
                with open_stores.borrowing():
                    return method(*args, **kwargs)
            signature = inspect.signature(method)
            given = _arguments_by_name(signature.bind(*args, **kwargs))
            parts = {
                name: quote(str(given.pop(name)), safe="", errors="replace")
                for name in [*given]
                if f"{{{name}}}" in route
            }
            path = f"/v1/stores/{owner.name}/{route.format_map(parts)}"
            fields = {
                renamed.get(name, name): _sendable(value)
                for name, value in given.items()
                if value is not None
            }
            server, result = owner.remote.server, signature.return_annotation
            if "timeout" in _keywords_of(method):
                seconds = timeout or owner.timeout or _default_seconds(route, fields)
                if get_origin(result) is list:
                    answer = all_pages(server, path, fields, seconds)
                else:
                    answer = _read(server, verb, path, fields, seconds)
            elif verb == "POST":
                answer = _post(server, path, fields)
                answer = answer["items"] if get_origin(result) is list else answer
            elif verb in ("PUT", "PATCH"):
                answer = server.call(verb, path, to_jsonable_python(fields), WHOLE_STORE_SECONDS)
            else:
                answer = server.call(verb, _with_query(path, fields), None, WHOLE_STORE_SECONDS)
            try:
                return cast(Result, TypeAdapter(result).validate_python(answer))
            except ValidationError:
                raise Unavailable(f"{server.url} answers in another shape; check its version") from None

        return call

    return decorate


def _arguments_by_name(bound: inspect.BoundArguments) -> dict[str, Any]:
    bound.apply_defaults()
    given: dict[str, Any] = {}
    for name, value in list(bound.arguments.items())[1:]:
        spread = bound.signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD
        given |= value if spread else {name: value}
    return given


def _sendable(value: object) -> object:
    """A value that JSON lacks, in the form that the server reads."""
    if isinstance(value, timedelta):
        return f"{max(value.total_seconds(), 0):f}s"
    return sorted(value, key=str) if isinstance(value, set | frozenset) else value


def _default_seconds(route: str, fields: Mapping[str, Any]) -> float:
    if route == "verify":
        return WHOLE_STORE_SECONDS
    return MODEL_SECONDS if fields.get("answer") or fields.get("effort") == "high" else READ_SECONDS


def _read(server: "ServerConnection", verb: str, path: str, fields: dict[str, Any], seconds: float) -> Any:
    from afterturn.pipeline.events.connection import Deadline  # A local client never loads `http.client`.

    if verb == "POST":
        return server.call_before(Deadline(seconds), verb, path, fields)
    return server.call_before(Deadline(seconds), verb, _with_query(path, fields))


def _post(server: "ServerConnection", path: str, fields: dict[str, Any]) -> Any:
    from afterturn.contracts.http import WAIT_SECONDS

    if not fields.pop("wait", False):
        return server.call("POST", path, fields, WHOLE_STORE_SECONDS)
    while True:  # The server limits each wait, so ask again until the work is done.
        status, answer = server.exchange("POST", f"{path}?wait={WAIT_SECONDS}", fields, WHOLE_STORE_SECONDS)
        if status != 202 and not answer.get("pending"):
            return answer
        waiting.pause(0)  # Raises if the caller has cancelled the wait.


def all_pages(server: "ServerConnection", path: str, fields: dict[str, Any], seconds: float) -> list[Any]:
    """Fetch every page of a list. `seconds`, and a `limit` among the fields, apply to the whole list."""
    from afterturn.contracts.http import PAGE_ITEMS
    from afterturn.pipeline.events.connection import Deadline

    deadline = Deadline(seconds)
    limit = fields.pop("limit", None)
    fields["limit"] = min(limit or PAGE_ITEMS, PAGE_ITEMS)
    items: list[Any] = []
    while True:
        page = server.call_before(deadline, "GET", _with_query(path, fields))
        for warning in page.get("warnings", ()) if "cursor" not in fields else ():
            warnings.warn(warning, UsersLeftOut, stacklevel=2)
        items += page["items"]
        if not page.get("cursor") or (limit is not None and len(items) >= limit):
            return items[:limit]
        fields["cursor"] = page["cursor"]


def _with_query(path: str, fields: Mapping[str, Any]) -> str:
    """A list repeats its name, and a mapping is sent as JSON."""
    flat = {name: json.dumps(value) if isinstance(value, dict) else value for name, value in fields.items()}
    return f"{path}?{urlencode(flat, doseq=True, errors='replace')}" if fields else path
