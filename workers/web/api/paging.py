"""Pages that follow a key, so that writes between pages repeat and hide nothing."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterable, Mapping, Sequence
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

    def page(self, keyed: Iterable[tuple[str, T]], warnings: Sequence[str] = ()) -> Page[T]:
        found = list(islice(keyed, self.limit + 1))
        items = [item for _, item in found[: self.limit]]
        cursor = None
        if len(found) > self.limit:
            cursor = urlsafe_b64encode(f"{_MARK}{found[-2][0]}".encode()).decode().rstrip("=")
        return Page(items=items, cursor=cursor, warnings=[*warnings])

    def page_of(self, by_key: Mapping[str, T], warnings: Sequence[str] = ()) -> Page[T]:
        """For a list that can only be had whole."""
        return self.page(((key, by_key[key]) for key in sorted(by_key) if key > self.after), warnings)


async def _place(cursor: str = "", limit: Annotated[int, Query(ge=1, le=PAGE_ITEMS)] = 100) -> Place:
    try:
        key = urlsafe_b64decode(cursor + "==").decode()
    except ValueError:
        key = ""
    if cursor and not key.startswith(_MARK):
        raise InvalidInput("the cursor is not one that this server gave; start again without it")
    return Place(key.removeprefix(_MARK), limit)


ThePlace = Annotated[Place, Depends(_place)]
