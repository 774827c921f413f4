"""Who may use which page. Requests are checked, and buttons and links are shown, by the same rule."""

from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from fastapi import APIRouter
from fastapi.routing import APIRoute

from afterturn.pipeline.ledger.tokens import Grant, Level


@dataclass(frozen=True)
class Requirement:
    level: Level
    any_store: bool = False
    """Whether a token for only some stores will do, because the page itself keeps to those stores."""

    def is_met_by(self, grant: Grant, store: str | None) -> bool:
        """`store` is the one in the page's path. A page without one is about all stores."""
        if self.any_store and store is None and grant.stores:
            store = grant.stores[0]
        return grant.allows(store, self.level)


_ROUTERS: list[tuple[APIRouter, Requirement]] = []


def register(router: APIRouter, requirement: Requirement) -> None:
    _ROUTERS.append((router, requirement))


def may_request(grant: Grant, method: str, url: str) -> bool:
    """Whether the token may make this request. False if no page has that address."""
    path = unquote(urlsplit(url).path)
    for router, requirement in _ROUTERS:
        for route in router.routes:
            if not isinstance(route, APIRoute) or method not in (route.methods or ()):
                continue
            if found := route.path_regex.match(path):
                return requirement.is_met_by(grant, found.groupdict().get("store"))
    return False
