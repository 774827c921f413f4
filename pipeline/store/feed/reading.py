"""Polling the feed. A cursor names an item by its commit and its place in that commit."""

import heapq
import json
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from itertools import islice

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.feed import FEED_ITEMS, Feed, FeedEntry, FeedItem
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.store.catalog import IN_LIST, Catalog

START = "0"
"""The cursor before the first item."""
NOW = "now"
"""Stands for the cursor after the last item."""

_CURSOR = re.compile(r"([0-9]{1,15})-([0-9]{1,15})-([0-9a-f]+)")
_ITEMS = "SELECT feed.*, id, at FROM feed CROSS JOIN commits USING (number)"
_AFTER = "(number, place) > (?, ?) ORDER BY number, place LIMIT ?"


def read_feed(catalog: Catalog | None, cursor: str | None = None, limit: int = FEED_ITEMS) -> Feed:
    """The items after `cursor` that the catalog's reader may see. A store that does not exist has no catalog."""
    if isinstance(limit, bool) or not isinstance(limit, int) or not 1 <= limit <= FEED_ITEMS:
        raise InvalidInput(f"limit must be a whole number from 1 to {FEED_ITEMS:,}")
    cursor = "" if cursor is None else str(cursor).strip().lower()
    if cursor == NOW:
        return Feed(items=[], cursor=_last_cursor(catalog) if catalog else START)
    after = _position(catalog, cursor or START)
    rows = _rows_after(catalog, after, limit + 1) if catalog else []
    items = [
        FeedItem.model_validate({**row, "commit": row["id"], "cursor": _cursor(row)}) for row in rows[:limit]
    ]
    return Feed(items=items, cursor=items[-1].cursor if items else cursor or START, more=len(rows) > limit)


def entries_by_commit(catalog: Catalog, numbers: Iterable[int]) -> dict[int, list[FeedEntry]]:
    """All the entries of these commits, whatever the view."""
    entries = defaultdict(list)
    sql = f"SELECT * FROM feed WHERE number {IN_LIST} ORDER BY number, place"
    for row in catalog.query(sql, json.dumps([*numbers])):
        entries[row["number"]].append(FeedEntry.model_validate(dict(row)))
    return entries


def last_indexed_commit(catalog: Catalog) -> int:
    """The number of the last commit that the feed covers."""
    return int(catalog.query("SELECT coalesce(max(number), 0) FROM position").fetchone()[0])


def hashed_owner(owner: str, salt: str) -> str:
    """What stands for a user in an erased entry, so that they and no other user still get it."""
    return digest(salt, "owner", owner)


def _rows_after(catalog: Catalog, after: tuple[int, int], limit: int) -> list[sqlite3.Row]:
    if (owners := catalog.view.owners) is None:
        return catalog.query(f"{_ITEMS} WHERE NOT owner_only AND {_AFTER}", *after, limit).fetchall()
    salts = [salt for (salt,) in catalog.query("SELECT salt FROM burials")]
    owners += tuple(hashed_owner(owner, salt) for owner in owners for salt in salts)
    # One query for each owner, so that a poll never reads past other users' rows.
    sql = f"{_ITEMS} WHERE owner = ? AND {_AFTER}"
    found = [catalog.query(sql, owner, *after, limit).fetchall() for owner in owners]
    return list(islice(heapq.merge(*found, key=lambda row: (row["number"], row["place"])), limit))


def _cursor(row: sqlite3.Row) -> str:
    return f"{row['number']}-{row['place']}-{row['id']}"


def _last_cursor(catalog: Catalog) -> str:
    last = catalog.query(f"{_ITEMS} ORDER BY number DESC, place DESC LIMIT 1").fetchone()
    return _cursor(last) if last else START


def _position(catalog: Catalog | None, cursor: str) -> tuple[int, int]:
    """The commit's id is checked, since a cursor of another store or history would silently skip items."""
    if cursor == START:
        return 0, 0
    if catalog and (parts := _CURSOR.fullmatch(cursor)):
        number, place = int(parts[1]), int(parts[2])
        if catalog.query("SELECT 1 FROM commits WHERE number = ? AND id = ?", number, parts[3]).fetchone():
            return number, place
    raise InvalidInput("the cursor is not from this store's feed; start again without it")
