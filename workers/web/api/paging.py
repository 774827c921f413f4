"""Cursor pagination by key, so that writes between two pages neither repeat nor hide items."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, TypeVar

from fastapi import Depends, Query

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.http import PAGE_ITEMS, Page

T = TypeVar("T")

MAX_POSITION = 1 << 62
"""Larger than any row number, so a newest-first list starts here."""
Position = Annotated[int, Query(ge=0, le=MAX_POSITION)]
_CURSOR_PREFIX = "after:"


@dataclass(frozen=True)
class Paging:
    after: str
    """The key of the last item that was given; empty on the first page."""
    limit: int

    def page(self, keyed: Iterable[tuple[str, T]], warnings: Sequence[str] = ()) -> Page[T]:
        """Build a page from keyed items that already start after the cursor."""
        found = list(islice(keyed, self.limit + 1))
        items = [item for _, item in found[: self.limit]]
        cursor = None
        if len(found) > self.limit:
            cursor = urlsafe_b64encode(f"{_CURSOR_PREFIX}{found[-2][0]}".encode()).decode().rstrip("=")
        return Page(items=items, cursor=cursor, warnings=[*warnings])

    def page_of(self, by_key: Mapping[str, T], warnings: Sequence[str] = ()) -> Page[T]:
        """Build a page from a complete, unsorted collection."""
        return self.page(((key, by_key[key]) for key in sorted(by_key) if key > self.after), warnings)


async def _paging(cursor: str = "", limit: Annotated[int, Query(ge=1, le=PAGE_ITEMS)] = 100) -> Paging:
    try:
        key = urlsafe_b64decode(cursor + "==").decode()
    except ValueError:
        key = ""
    if cursor and not key.startswith(_CURSOR_PREFIX):
        raise InvalidInput("the cursor is not one that this server gave; start again without it")
    return Paging(key.removeprefix(_CURSOR_PREFIX), limit)


PagingDep = Annotated[Paging, Depends(_paging)]
