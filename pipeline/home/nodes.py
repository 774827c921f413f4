"""The nodes of a cluster. Each writes a heartbeat to the database every second, with a list of its processes."""

import json
import socket
import time
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from afterturn.contracts.jobs import MEMORY_STAGES, Stage
from afterturn.pipeline.home.disk import modified_at
from afterturn.pipeline.home.processes import Process, ProcessRegistry
from afterturn.pipeline.home.unwritable import disk_refuses

if TYPE_CHECKING:
    from afterturn.pipeline.home.postgres.database import Database

DEAD_SECONDS = 15
"""A node that has been silent for this long counts as dead, and others take over its work."""
_FORGOTTEN_SECONDS = 600
"""A dead node stays listed for this long, so that an operator can see what happened."""


@dataclass(frozen=True)
class Node:
    """A node as it was at its last heartbeat."""

    id: str
    host: str
    uptime_seconds: float
    silent_seconds: float
    """The time since that heartbeat."""
    processes: list[Process]
    broker_problem: str | None
    stalled: dict[str, float]
    """For each stage that has a stall mark, how old the mark was."""
    frozen_batches: list[str]
    disk_refuses: bool = False

    @property
    def name(self) -> str:
        """For people. Several nodes may share a host."""
        return f"{self.host}/{self.id[:6]}"

    @property
    def is_alive(self) -> bool:
        return self.silent_seconds < DEAD_SECONDS


def this_node(node: str, presence: ProcessRegistry) -> Node:
    """As it is now. Its disk is not tried, and only the database knows its uptime."""
    marks = {stage.value: modified_at(presence.stall_mark(stage)) for stage in Stage}
    return Node(
        id=node,
        host=socket.gethostname(),
        uptime_seconds=0,
        silent_seconds=0,
        processes=[process for process in presence.processes() if process.pid],
        broker_problem=presence.broker_problem(),
        stalled={stage: time.time() - marked for stage, marked in marks.items() if marked},
        frozen_batches=presence.frozen_batches(),
    )


def send_heartbeat(database: "Database", node: str, presence: ProcessRegistry, *, reconciling: bool) -> None:
    """`reconciling` says that the sender is the node's reconciler, which answers for the node's batches."""
    own = this_node(node, presence)
    report = {
        "processes": [asdict(process) for process in own.processes],
        "broker_problem": own.broker_problem,
        "stalled": own.stalled,
        "frozen_batches": own.frozen_batches,
        "disk_refuses": disk_refuses(presence.run),
    }
    with database.transaction(durable=False):
        database.query(
            "INSERT INTO nodes (id, host, reconciled_at, report) "
            "VALUES (%s, %s, CASE WHEN %s THEN now() END, %s::jsonb) "
            "ON CONFLICT (id) DO UPDATE SET host = excluded.host, seen_at = now(), report = excluded.report, "
            "reconciled_at = coalesce(excluded.reconciled_at, nodes.reconciled_at)",
            (node, own.host, reconciling, json.dumps(report)),
        )


def list_nodes(database: "Database") -> list[Node]:
    """The nodes that are alive, and those that died in the last few minutes."""
    rows = database.query(
        "SELECT id, host, extract(epoch FROM seen_at - started_at)::float8, "
        "extract(epoch FROM clock_timestamp() - seen_at)::float8, report FROM nodes "
        "WHERE seen_at > now() - make_interval(secs => %s) ORDER BY host, id",
        (_FORGOTTEN_SECONDS,),
    )
    return [
        Node(
            id=node,
            host=host,
            uptime_seconds=uptime,
            silent_seconds=silent,
            processes=[Process(**process) for process in report["processes"]],
            broker_problem=report["broker_problem"],
            stalled=report["stalled"],
            frozen_batches=report["frozen_batches"],
            disk_refuses=report["disk_refuses"],
        )
        for node, host, uptime, silent, report in rows
    ]


def reconciling_nodes(database: "Database") -> set[str]:
    """The ids of the nodes whose reconcilers are alive."""
    sql = "SELECT id FROM nodes WHERE reconciled_at > now() - make_interval(secs => %s)"
    return {node for (node,) in database.query(sql, (DEAD_SECONDS,))}


def has_all_workers(database: "Database") -> bool:
    """Whether each stage of memory has a worker on some node that is alive and releases work to it."""
    reconciling = reconciling_nodes(database)
    roles = {p.role for node in list_nodes(database) if node.id in reconciling for p in node.processes}
    return roles.issuperset(stage.value for stage in MEMORY_STAGES)


def remove_node(database: "Database", node: str) -> None:
    """For a node that stops on purpose."""
    database.query("DELETE FROM nodes WHERE id = %s", (node,))


def forget_dead_nodes(database: "Database") -> None:
    database.query(
        "DELETE FROM nodes WHERE seen_at < now() - make_interval(secs => %s)", (_FORGOTTEN_SECONDS,)
    )
