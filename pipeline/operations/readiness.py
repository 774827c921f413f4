"""The readiness probe. It needs no token, so its messages name no store, path or address."""

from contextlib import closing
from typing import Literal

from afterturn.contracts.errors import DatabaseUnavailable, DiskUnavailable, StoreDamaged, TooManyOpenFiles
from afterturn.pipeline.home.processes import ProcessRegistry
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.home.unwritable import disk_refuses
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.statistics import held_stages
from afterturn.pipeline.operations.node_health import NodeHealth

Scope = Literal["pipeline", "api"]
"""`api` asks only whether this node can accept events and answer reads."""

_DISK = "the home's disk refuses writes"


def reasons_not_ready(settings: Settings, scope: Scope = "pipeline") -> list[str]:
    """Why work cannot progress. Pauses and budgets do not count, since an operator chose them.

    In a cluster, the disk and the connection to the database are this node's, and the workers may be any node's.
    """
    try:
        found = [_DISK] if disk_refuses(ProcessRegistry(settings.home).run) else []
        with closing(Ledger(settings)) as ledger:
            nodes = NodeHealth(settings)
            if scope == "api":
                return found
            held = held_stages(ledger)
    except TooManyOpenFiles as error:
        return [str(error)]
    except DiskUnavailable:
        return [_DISK]
    except DatabaseUnavailable:
        return ["the database cannot be reached"]
    except StoreDamaged:
        return ["the ledger cannot be read"]
    if missing := nodes.missing():
        found.append(f"nothing runs for {', '.join(missing)}")
    if frozen := nodes.frozen_everywhere():
        found.append(f"a process is frozen: {', '.join(frozen)}")
    if nodes.broker_is_down_everywhere():
        found.append("the broker cannot be reached")
    if held:
        found.append(f"the model's provider holds up {', '.join(held)}")
    return found
