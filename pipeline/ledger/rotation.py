"""The order in which stores take turns at a stage."""

import itertools
from collections.abc import Mapping, Sequence

from afterturn.contracts.jobs import Stage
from afterturn.pipeline.ledger.backends.interface import ListParameter
from afterturn.pipeline.ledger.ledger import Ledger


class LocalRotation:
    """For one machine, whose only reconciler can keep it in memory."""

    def __init__(self) -> None:
        self._clock = itertools.count(1)
        self._served: dict[Stage, dict[str, int]] = {stage: {} for stage in Stage}

    def last_served(self, stage: Stage, stores: Sequence[str]) -> Mapping[str, int]:
        """A number for each of the stores that has been served. The lower, the longer ago."""
        return self._served[stage]

    def serve(self, stage: Stage, store: str) -> None:
        self._served[stage][store] = next(self._clock)


class SharedRotation:
    """For a cluster. Use it under the stage's release lock."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def last_served(self, stage: Stage, stores: Sequence[str]) -> Mapping[str, int]:
        sql = (
            "SELECT store, served FROM rotation WHERE stage = ? AND store IN (SELECT value FROM json_each(?))"
        )
        return dict(self._ledger.db.execute(sql, (stage.value, ListParameter(stores))))

    def serve(self, stage: Stage, store: str) -> None:
        self._ledger.db.execute(
            "INSERT INTO rotation VALUES (?, ?) ON CONFLICT (stage, store) DO UPDATE SET served = excluded.served",
            (stage.value, store),
        )
