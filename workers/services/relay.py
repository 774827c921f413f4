"""For a node of a cluster that only serves: relays its outbox and sends its heartbeat, as a reconciler would."""

import time
from collections.abc import Callable
from contextlib import closing

from afterturn.contracts.errors import Unavailable
from afterturn.pipeline.home import metrics, nodes
from afterturn.pipeline.home.postgres.database import Database
from afterturn.pipeline.home.processes import RECONCILER, ProcessRegistry
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger.accepted import accepted_events
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.workers.services.outages import OutageLog, Patience

_POLL_SECONDS = 0.1
_HEARTBEAT_SECONDS = 1


def run_relay(settings: Settings, database: Database, beat: Callable[[], None]) -> None:
    beat = Patience(beat)
    presence, accepted = ProcessRegistry(settings.home), accepted_events(settings)
    outage = OutageLog("cannot relay; events wait in the outbox", "relaying again")
    with closing(Ledger(settings)) as ledger:
        node = ledger.node
    heartbeat_at, has_reconciler = 0.0, False
    while True:
        beat()
        try:
            if time.monotonic() >= heartbeat_at:
                if not (has_reconciler := RECONCILER not in presence.missing()):
                    nodes.send_heartbeat(database, node, presence, reconciling=False)
                    metrics.publish(settings)
                heartbeat_at = time.monotonic() + _HEARTBEAT_SECONDS
            if not has_reconciler:
                accepted.hand_over()
        except Unavailable as error:
            outage.failed(error)
            time.sleep(_HEARTBEAT_SECONDS)
        else:
            outage.succeeded()
            time.sleep(_POLL_SECONDS)
