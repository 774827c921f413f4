"""The readiness probe. It needs no token, so its messages name no store, path or address."""

from contextlib import closing

from afterturn.contracts.errors import DiskUnavailable, StoreDamaged, TooManyOpenFiles
from afterturn.pipeline.home.processes import ProcessRegistry
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.statistics import held_stages
from afterturn.pipeline.operations.node_reports import disk_refuses

_DISK = "the home's disk refuses writes"


def reasons_not_ready(settings: Settings) -> list[str]:
    """Why work cannot progress. Pauses and budgets do not count, since an operator chose them."""
    try:
        presence = ProcessRegistry(settings.home)
        with closing(Ledger(settings)) as ledger:
            held = held_stages(ledger)
    except TooManyOpenFiles as error:
        return [str(error)]
    except DiskUnavailable:
        return [_DISK]
    except StoreDamaged:
        return ["the ledger cannot be read"]
    found = [_DISK] if disk_refuses(presence.run) else []
    if missing := presence.missing():
        found.append(f"nothing runs for {', '.join(missing)}")
    if frozen := presence.frozen():
        found.append(f"a process is frozen: {', '.join(process.role for process in frozen)}")
    if presence.broker_problem():
        found.append("the broker cannot be reached")
    if held:
        found.append(f"the model's provider holds up {', '.join(held)}")
    return found
