"""Sharing periodic work on stores among a cluster's sweepers, so that each piece is done by one of them.

A node that has the store in its cache comes first. Others step in only when the work is overdue, as it is once
the last such node has died or evicted the store.
"""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from afterturn.pipeline.home.postgres.database import Database

OVERDUE_SECONDS = 120
"""Over twice the longest time between a node's sweeps."""
_CLAIM_SECONDS = 120
"""If the node that took a piece of work fails at it or dies, it is due again after this long."""

_DUE = """
SELECT name FROM stores LEFT JOIN sweeps ON sweeps.store = name AND task = %(task)s
WHERE strpos(name, '@') = 0
AND CASE WHEN sweeps.version = stores.version THEN due_at ELSE changed_at + make_interval(secs => %(quiet)s) END
    <= now() - make_interval(secs => CASE WHEN name = ANY(%(cached)s) THEN 0 ELSE %(overdue)s END)
AND (%(settings)s::text[] IS NULL OR EXISTS (
    SELECT 1 FROM files, unnest(%(settings)s::text[]) AS setting WHERE files.store = name
    AND path = '.afterturn/settings.json' AND position(convert_to(setting, 'UTF8') IN data) > 0
))
"""
_CLAIM = """
INSERT INTO sweeps SELECT name, %s, version, now() + make_interval(secs => %s) FROM stores WHERE name = %s
ON CONFLICT (store, task) DO UPDATE SET version = excluded.version, due_at = excluded.due_at
WHERE sweeps.version != excluded.version OR sweeps.due_at <= now()
RETURNING version
"""


@dataclass(frozen=True)
class SharedTask:
    database: "Database"
    name: str
    quiet_seconds: float = 0
    """How long after a store's last change the task is due."""
    settings: list[str] | None = None
    """It concerns only the stores that have one of these settings."""

    def due_stores(self, cached: Sequence[str]) -> list[str]:
        """Those that a node with these stores in its cache should try."""
        parameters = {
            "task": self.name,
            "quiet": self.quiet_seconds,
            "cached": [*cached],
            "overdue": OVERDUE_SECONDS,
            "settings": self.settings,
        }
        return [name for (name,) in self.database.query(_DUE, parameters)]

    def run(self, store: str, work: Callable[[], float]) -> None:
        """Unless another node was first. `work` returns the Unix time at which it is next due, or infinity."""
        with self.database.transaction(durable=False):
            claimed = self.database.query(_CLAIM, (self.name, _CLAIM_SECONDS, store))
        if not claimed:
            return
        seconds = max(0.0, work() - time.time())
        with self.database.transaction(durable=False):
            self.database.query(
                "UPDATE sweeps SET due_at = now() + make_interval(secs => %s) "
                "WHERE store = %s AND task = %s AND version = %s",
                (None if math.isinf(seconds) else seconds, store, self.name, claimed[0][0]),
            )
