"""How many batches a second one stage can be given. Nodes take turns at this, so more nodes do not raise it."""

import statistics
import tempfile
from contextlib import closing
from pathlib import Path

from afterturn.contracts.jobs import Job, Stage
from afterturn.pipeline.home.settings import load_settings
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.release import Releaser
from tests.benchmarks.speed.bench import timed
from tests.cluster_rig import node_home
from tests.postgres import PostgresServer

_WAITING_STORES = (10, 100, 1_000, 10_000)
_AT_ONCE = (1, 8)
"""Batches for which a node has room when its turn comes."""
_BATCHES = 800
"""Enough that a long list of stores is made several times."""


def releases(_):
    with tempfile.TemporaryDirectory() as folder, closing(PostgresServer()) as server:
        ledger = Ledger(load_settings(node_home(Path(folder, "home"), server.url())))
        releaser = Releaser(ledger, uses_model=False)

        def release(count):
            assert len(releaser.release(Stage.INTAKE, count, [])) == count

        def batches_a_second(count):
            seconds = []
            for _ in range(_BATCHES // count):
                seconds.append(timed(release, count))
                server.execute(
                    "UPDATE afterturn.jobs SET state = 'waiting', batch = NULL WHERE batch IS NOT NULL"
                )
            return count / statistics.mean(seconds)

        for stores in _WAITING_STORES:
            with ledger.writing():
                ledger.add(Job(id=f"job-{n}", stage=Stage.INTAKE, store=f"store-{n}") for n in range(stores))
            server.execute("VACUUM ANALYZE")
            rates = ", ".join(f"{batches_a_second(count):.0f} with room for {count}" for count in _AT_ONCE)
            yield f"batches a second while {stores:,} stores wait: {rates}"
