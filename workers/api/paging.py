"""Pages that follow an indexed key: each costs the same, and writes between pages repeat and hide nothing."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, TypeVar

from fastapi import Depends, Query

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.http import PAGE_ITEMS, Page

T = TypeVar("T")

NEWEST = 1 << 62
"""Above every number of a row, and so where a list starts that goes from the newest back."""
Position = Annotated[int, Query(ge=0, le=NEWEST)]
_MARK = "after:"


@dataclass(frozen=True)
class Place:
    after: str
    """The key of the last item that was given; empty on the first page."""
    limit: int

    def page(self, keyed: Iterable[tuple[str, T]]) -> Page[T]:
        found = list(islice(keyed, self.limit + 1))
        items = [item for _, item in found[: self.limit]]
        if len(found) <= self.limit:
            return Page(items=items)
        return Page(
            items=items, cursor=urlsafe_b64encode(f"{_MARK}{found[-2][0]}".encode()).decode().rstrip("=")
        )


async def _place(cursor: str = "", limit: Annotated[int, Query(ge=1, le=PAGE_ITEMS)] = 100) -> Place:
    try:
        key = urlsafe_b64decode(cursor + "==").decode()
    except ValueError:
        key = ""
    if cursor and not key.startswith(_MARK):
        raise InvalidInput("the cursor is not one that this server gave; start again without it")
    return Place(key.removeprefix(_MARK), limit)


ThePlace = Annotated[Place, Depends(_place)]
