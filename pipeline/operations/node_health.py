"""One look at the processes of every node. One machine counts as a single node, without a name."""

import time
from contextlib import closing
from dataclasses import replace

from afterturn.contracts.results import NodeState, NodeStatus
from afterturn.pipeline.home.nodes import Node, list_nodes, this_node
from afterturn.pipeline.home.postgres import database_of
from afterturn.pipeline.home.processes import RECONCILER, REQUIRED_ROLES, Process, ProcessRegistry
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger.ledger import Ledger


class NodeHealth:
    def __init__(self, settings: Settings) -> None:
        presence = ProcessRegistry(settings.home)
        if database := database_of(settings):
            with closing(Ledger(settings)) as ledger:
                own = this_node(ledger.node, presence)
            self._listed = _with_own(list_nodes(database), own)
            self._alive = [_naming_processes(node) for node in self._listed if node.is_alive]
        else:
            self._listed, self._alive = [], [this_node("", presence)]
        self.processes: list[Process] = [process for node in self._alive for process in node.processes]

    def missing(self) -> list[str]:
        """The roles that run on no node."""
        running = {process.role for process in self.processes}
        return [role for role in REQUIRED_ROLES if role not in running]

    def frozen(self) -> list[Process]:
        return [process for process in self.processes if process.is_frozen]

    def frozen_everywhere(self) -> list[str]:
        """The roles of which every node that runs them has a frozen process."""
        return [
            role
            for role in dict.fromkeys(process.role for process in self.frozen())
            if all(
                any(process.role == role and process.is_frozen for process in node.processes)
                for node in self._running(role)
            )
        ]

    def broker_problem(self) -> str | None:
        """Why a reconciler cannot publish. The fault that a stopped one recorded does not count."""
        for node in self._running(RECONCILER):
            if node.broker_problem:
                return f"node {node.name}: {node.broker_problem}" if self._listed else node.broker_problem
        return None

    def broker_is_down_everywhere(self) -> bool:
        publishing = self._running(RECONCILER)
        return bool(publishing) and all(node.broker_problem for node in publishing)

    def frozen_batches(self) -> set[str]:
        return {batch for node in self._alive for batch in node.frozen_batches}

    def stall_marked_at(self, stage: str) -> float:
        """When a node last found that the stage's worker was not taking its jobs. 0 if none has."""
        ages = [node.stalled[stage] + node.silent_seconds for node in self._alive if stage in node.stalled]
        return time.time() - min(ages) if ages else 0

    def unwritable_nodes(self) -> list[Node]:
        return [node for node in self._listed if node.is_alive and node.disk_refuses]

    def nodes(self) -> list[NodeStatus]:
        return [
            NodeStatus(
                id=node.id,
                name=node.name,
                state=_state(node),
                roles=[*dict.fromkeys(process.role for process in node.processes)] if node.is_alive else [],
                uptime_seconds=round(node.uptime_seconds),
                silent_seconds=round(node.silent_seconds, 1),
            )
            for node in self._listed
        ]

    def notices(self) -> list[str]:
        """What is wrong with whole nodes."""
        dead = [f"node {one.name} has stopped sending heartbeats" for one in self._listed if not one.is_alive]
        return dead + [f"the disk of node {one.name} refuses writes" for one in self.unwritable_nodes()]

    def _running(self, role: str) -> list[Node]:
        return [node for node in self._alive if any(process.role == role for process in node.processes)]


def _with_own(listed: list[Node], own: Node) -> list[Node]:
    """This node is looked at directly, so that it shows what has started or frozen since its last heartbeat."""
    if not own.processes:
        return listed
    if last := next((node for node in listed if node.id == own.id), None):
        own = replace(own, uptime_seconds=last.uptime_seconds, disk_refuses=last.disk_refuses)
    return sorted([own, *(node for node in listed if node is not last)], key=lambda one: (one.host, one.id))


def _naming_processes(node: Node) -> Node:
    return replace(node, processes=[replace(process, node=node.name) for process in node.processes])


def _state(node: Node) -> NodeState:
    if not node.is_alive:
        return "down"
    is_troubled = node.broker_problem or node.disk_refuses or any(one.is_frozen for one in node.processes)
    return "degraded" if is_troubled else "running"
