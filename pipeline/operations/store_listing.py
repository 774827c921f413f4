"""Searching and sorting the stores. Only the stores on the page that is asked for are looked at."""

import math
import time
from collections.abc import Collection, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice
from typing import get_args

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.stores import StoreFigures, StoreOrder
from afterturn.pipeline.events.outbox import Outbox
from afterturn.pipeline.ledger import store_loads
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.operations.local_home import LocalHome
from afterturn.pipeline.store.sizes import empty_figures
from afterturn.pipeline.store.surveys import Sizes, open_sizes

ORDERS: tuple[StoreOrder, ...] = get_args(StoreOrder)
_COUNTING_SECONDS = 0.3
"""How long a list spends on stores that were never counted, if it need not wait for them all."""
_FAR_FUTURE = 1e10
"""In seconds since the epoch."""

_Position = tuple[float, float, str]
"""A store's place in an order, the smallest first: two figures, and then its name."""


@dataclass(frozen=True)
class StoreList:
    by_position: dict[str, StoreFigures]
    """In order. A list goes on from one of these keys if it is given as `after`."""
    total: int
    """How many stores match, on all pages."""
    uncounted: int
    """In the order by size, how many of those come last only because they are not counted yet."""


def parse_order(sort: str) -> StoreOrder:
    for order in ORDERS:
        if order == (sort.strip().lower() or "name"):
            return order
    raise InvalidInput(f"sort must be one of {', '.join(ORDERS)}")


def list_stores(
    home: LocalHome,
    *,
    q: str = "",
    sort: str = "name",
    among: Collection[str] | None = None,
    after: str = "",
    limit: int | None = None,
    provisional: bool = False,
) -> StoreList:
    """The stores with `q` in their name, including those whose first events are still on their way.

    `among` names the only stores that the caller may see. The order by size waits until every store has been
    counted, unless a `provisional` one will do. The figures of the stores that are given are always counted.
    """
    order, q = parse_order(sort), q.strip().lower()
    start = _parse_position(after, order)
    with closing(Ledger(home.settings)) as ledger, open_sizes(home.settings, home.stores) as sizes:
        sizes.update(math.inf if order == "size" and not provisional else _COUNTING_SECONDS)
        loads = store_loads.current(ledger, Outbox(home.settings.home))
        names = sizes.names(q if q.isascii() else "?")  # A store's name is ASCII, and has no question mark.
        unborn = {name for name in {*loads.backlog, *loads.dead}.difference(names) if q in name}
        names = sorted([*names, *unborn])
        if among is not None:
            names = [name for name in names if name in among]

        uncounted = 0
        if order == "size":
            uncounted = len(set(sizes.uncounted()).intersection(names))
            positions: Iterator[_Position] = _by_size(sizes, set(names))
        else:
            positions = _by_figure(_figure_for(order, ledger, loads), names)
        page = list(islice((one for one in positions if start is None or one > start), limit))
        del positions  # Ends its query, which would keep others from writing to the cache.

        shown = [name for *_, name in page]
        held, spend = sizes.figures(shown), store_loads.tokens_today(ledger, shown)
    now = time.time()
    return StoreList(
        {
            name if order == "name" else f"{first},{second},{name}": (
                held.get(name) or empty_figures(name)
            ).but(
                backlog=loads.backlog.get(name, 0),
                age=round(max(now - loads.oldest.get(name, now), 0), 3),
                dead=loads.dead.get(name, 0),
                spend=spend.get(name, 0),
            )
            for first, second, name in page
        },
        len(names),
        uncounted,
    )


def _figure_for(order: StoreOrder, ledger: Ledger, loads: store_loads.Loads) -> dict[str, float]:
    """A positive figure for each store that has one. The largest comes first."""
    match order:
        case "backlog":
            return dict(loads.backlog)
        case "age":
            # The age at a fixed time, so that it stays the same from one page to the next.
            return {name: _FAR_FUTURE - accepted for name, accepted in loads.oldest.items()}
        case "dead":
            return dict(loads.dead)
        case "spend":
            return dict(store_loads.tokens_today(ledger))
        case _:
            return {}


def _by_figure(figures: dict[str, float], names: list[str]) -> Iterator[_Position]:
    ranked = sorted((-figures[name], 0, name) for name in figures.keys() & names)
    return chain(ranked, ((0, 0, name) for name in names if name not in figures))


def _by_size(sizes: Sizes, names: set[str]) -> Iterator[_Position]:
    for name, memories, messages in sizes.largest_first():
        if name in names and (memories or messages):
            names.remove(name)
            yield -memories, -messages, name
    yield from ((0, 0, name) for name in sorted(names))


def _parse_position(after: str, order: StoreOrder) -> _Position | None:
    if not after:
        return None
    if order == "name":
        return 0, 0, after
    try:
        first, second, name = after.split(",")
        return float(first), float(second), name
    except ValueError:
        raise InvalidInput("that page belongs to another order; start again from the first page") from None
