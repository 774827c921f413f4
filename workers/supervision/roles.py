"""The kinds of process that make up a pipeline."""

import os
import socket
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from afterturn.contracts.jobs import Stage
from afterturn.pipeline.home.postgres import database_of
from afterturn.pipeline.home.processes import BROKER, RECONCILER, SWEEPER
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.webhooks import Webhooks
from afterturn.workers.broker.transport import Broker
from afterturn.workers.services.children import Heartbeat
from afterturn.workers.services.recaller import run_recaller
from afterturn.workers.services.reconciler import Reconciler
from afterturn.workers.services.sweeper import run_sweeper
from afterturn.workers.services.worker import concurrency, run_worker


@dataclass(frozen=True)
class Role:
    """A kind of process for the supervisor to keep running."""

    name: str
    body: Callable[[Heartbeat], None]
    capacity: int = 1  # How many batches it runs at once.
    only: bool = True
    """Whether to start it only if the home has no such process yet."""
    needed: Callable[[], bool] = lambda: True
    """It is not started until this is true."""


def service_roles(
    settings: Settings, broker: Broker, hooks_call: Callable[[], bool] = lambda: True
) -> list[Role]:
    """The processes, other than the memory stages' workers, of which a pipeline needs exactly one."""
    webhooks = Webhooks(settings)

    def delivers() -> bool:
        # A cluster's node always does: the supervisor must not wait for the database, nor fail with it.
        return webhooks.is_shared or bool(webhooks.all())

    roles = [
        Role(RECONCILER, partial(_run_reconciler, settings, broker)),
        Role("recaller", partial(run_recaller, settings), needed=hooks_call),
        Role(SWEEPER, partial(run_sweeper, settings)),
        replace(stage_role(settings, broker, Stage.DELIVER, only=True), needed=delivers),
        *_keeper_roles(settings),
    ]
    if server := broker.server:
        roles.insert(0, Role(BROKER, lambda _: os.execv(server[0], server)))
    return roles


def serving_roles(settings: Settings) -> list[Role]:
    """What runs beside the API on a node of a cluster that has no workers."""
    from afterturn.workers.services.relay import run_relay

    if (database := database_of(settings)) is None:
        return []
    return [
        Role("relay", partial(run_relay, settings, database)),
        Role(SWEEPER, partial(run_sweeper, settings)),  # Each node computes the vectors of its own caches.
        *_keeper_roles(settings),
    ]


def _keeper_roles(settings: Settings) -> list[Role]:
    """Only a cluster's node has a cache to keep."""
    if (database := database_of(settings)) is None:
        return []
    from afterturn.workers.services.keeper import run_keeper

    return [Role("keeper", partial(run_keeper, settings, database))]


def _run_reconciler(settings: Settings, broker: Broker, beat: Heartbeat) -> None:
    if database := database_of(settings):
        from afterturn.workers.services.cluster_reconciler import ClusterReconciler  # It loads psycopg.

        ClusterReconciler(settings, broker, database).run(beat)
    else:
        Reconciler(settings, broker).run(beat)


def stage_role(settings: Settings, broker: Broker, stage: Stage, *, only: bool) -> Role:
    ledger = Ledger(settings)
    node = ledger.node
    ledger.close()
    return Role(
        stage.value, partial(run_worker, settings, broker, node, stage), concurrency(settings, stage), only
    )


def with_api(settings: Settings, listener: socket.socket, roles: list[Role]) -> list[Role]:
    """Add the API role. The other roles close the listening socket, so that their children cannot keep the
    port. Those that no agent waits for run at a lower priority, so that a backlog does not slow recall.
    """
    from afterturn.workers.web.api.server import run_server

    def beside_api(role: Role, beat: Heartbeat) -> None:
        listener.close()
        if role.name != "recaller":
            os.nice(settings.worker_nice)
        role.body(beat)

    others = [replace(role, body=partial(beside_api, role)) for role in roles]
    return [*others, Role("api", partial(run_server, settings, listener), only=False)]
