"""Daily token budgets. A model call starts only while the day's use plus the calls in flight is below each
cap.

Each call is recorded in the ledger as it happens, so the use of a killed worker is not lost.
"""

import os
import time
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from afterturn.contracts.base import Contract
from afterturn.contracts.candidates import Usage
from afterturn.contracts.errors import InvalidInput, OverBudget
from afterturn.pipeline.home.paths import SHADOW, file_settings
from afterturn.pipeline.home.settings import Settings, load_settings
from afterturn.pipeline.ledger.control import DAY_SECONDS, utc_day
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.lock_names import budget_lock

_OF_STORE = "(store = ?1 OR ?1 IS NULL)"
_CAP_VARIABLES = ("AFTERTURN_DAILY_TOKENS", "AFTERTURN_STORE_DAILY_TOKENS", "AFTERTURN_STORE_BUDGETS")


class Budget(Contract):
    store: str | None
    """None for all stores together."""
    cap: int | None
    spent: int
    """Input and output tokens, today."""

    def is_used_up(self, in_flight: int = 0) -> bool:
        return self.cap is not None and self.spent + in_flight >= self.cap

    def notice(self) -> str:
        budget = (
            f"the daily token budget of store {self.store}"
            if self.store
            else "the overall daily token budget"
        )
        return f"{budget} is used up; model calls wait until 00:00 UTC, or until it is raised (`afterturn budget`)"


@lru_cache(maxsize=4)
def _cached_settings(home: Path, _cache_key: tuple[str | None, ...]) -> Settings:
    """Budgets are checked for each release and each call, and loading the settings takes milliseconds."""
    return load_settings(home)


class Budgets:
    """Budgets under the current settings, so that an edit of `afterturn.toml` needs no restart."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        home = ledger.settings.home
        try:
            self._settings = _cached_settings(
                home, (repr(file_settings(home)), *map(os.environ.get, _CAP_VARIABLES))
            )
        except InvalidInput:
            # A typo in the file must not fail jobs. Every command reports it.
            self._settings = ledger.settings

    def cap(self, store: str | None) -> int | None:
        if store is None:
            return self._settings.daily_tokens
        return self._settings.store_budgets.get(store.removesuffix(SHADOW), self._settings.store_daily_tokens)

    def capped(self, store: str | None) -> list[str | None]:
        """Which of the overall budget (None) and the store's own have a cap."""
        return [name for name in dict.fromkeys((None, store)) if self.cap(name) is not None]

    def of(self, store: str | None) -> Budget:
        """The budget of one store or, for None, the overall one."""
        sql = "SELECT coalesce(sum(input_tokens + output_tokens), 0) FROM spend WHERE day = ?"
        if store is None:
            found = self._ledger.db.execute(sql, (utc_day(),))
        else:
            store = store.removesuffix(SHADOW)
            found = self._ledger.db.execute(f"{sql} AND store = ?", (utc_day(), store))
        return Budget(store=store, cap=self.cap(store), spent=int(found.fetchone()[0]))

    def over(self, store: str | None) -> list[Budget]:
        """The budgets that limit a store's calls: the overall one and its own."""
        return [self.of(name) for name in dict.fromkeys((None, store))]

    def used_up(self, store: str | None) -> Budget | None:
        return next((budget for budget in map(self.of, self.capped(store)) if budget.is_used_up()), None)

    def today(self) -> list[Budget]:
        """The overall one, then that of each store which has spent today or has a cap of its own."""
        spending = self._ledger.db.execute("SELECT store FROM spend WHERE day = ?", (utc_day(),))
        stores = {row[0] for row in spending} | set(self._settings.store_budgets)
        return [self.of(store) for store in (None, *sorted(stores))]


@dataclass(frozen=True)
class Account:
    """Records one store's model calls against the budgets. Safe to use from any thread."""

    settings: Settings
    store: str
    can_wait: bool
    """Whether a call may wait to see what the calls in flight leave of the budget."""

    def reserve(self, tokens: int) -> int | None:
        """Reserve the estimated tokens of a call, and return the reservation's number.

        Returns None if the caller should ask again later. Raises `OverBudget` if a budget is used up.
        """
        store, now = self.store.removesuffix(SHADOW), time.time()
        with closing(Ledger(self.settings)) as ledger:
            budgets = Budgets(ledger)
            capped = budgets.capped(store)
            with ledger.writing(*map(budget_lock, capped), durable=False):
                ledger.db.execute("DELETE FROM calls WHERE until < ?", (now,))
                # Before the day's use, so that a call which another node settles in between is not missed.
                sql = f"SELECT coalesce(sum(tokens), 0) FROM calls WHERE {_OF_STORE}"
                in_flight = {name: int(ledger.db.execute(sql, (name,)).fetchone()[0]) for name in capped}
                limits = [budgets.of(name) for name in capped]
                if used_up := next((budget for budget in limits if budget.is_used_up()), None):
                    raise OverBudget(used_up.notice(), DAY_SECONDS - now % DAY_SECONDS)
                if any(budget.is_used_up(in_flight[budget.store]) for budget in limits):
                    if self.can_wait:
                        return None
                    raise OverBudget("calls in flight may use up the rest of the daily token budget")
                self._record(ledger, Usage(calls=1))
                [(number,)] = ledger.db.execute(
                    "INSERT INTO calls (store, tokens, until) VALUES (?, ?, ?) RETURNING number",
                    (store, tokens, now + self.settings.model_timeout),
                )
                return int(number)

    def settle(self, call: int, usage: Usage) -> None:
        """Replace a reservation with the tokens that the call really used."""
        with closing(Ledger(self.settings)) as ledger, ledger.writing():
            ledger.db.execute("DELETE FROM calls WHERE number = ?", (call,))
            self._record(ledger, usage)

    def charge(self, usage: Usage) -> None:
        """Record calls that were made for this store in a temporary home."""
        with closing(Ledger(self.settings)) as ledger, ledger.writing():
            self._record(ledger, usage)

    def _record(self, ledger: Ledger, usage: Usage) -> None:
        ledger.db.execute(
            "INSERT INTO spend VALUES (?, ?, ?, ?, ?) ON CONFLICT (day, store) DO UPDATE SET "
            "calls = spend.calls + excluded.calls, input_tokens = spend.input_tokens + excluded.input_tokens, "
            "output_tokens = spend.output_tokens + excluded.output_tokens",
            (
                utc_day(),
                self.store.removesuffix(SHADOW),
                usage.calls,
                usage.input_tokens,
                usage.output_tokens,
            ),
        )
