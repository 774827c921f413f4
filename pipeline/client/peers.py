"""Talking to the other nodes. An event for another node stays in this outbox until that node has stored it."""

import threading
from contextlib import closing
from pathlib import Path

from afterturn.contracts.errors import Unavailable
from afterturn.contracts.results import Status
from afterturn.pipeline.client.remote.remote import Remote
from afterturn.pipeline.events.courier import Courier
from afterturn.pipeline.events.outbox import Outbox, parse_delivery_name
from afterturn.pipeline.home.paths import make_folder
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.nodes.node import DRAINING, PAUSED, Node


class _NodeCourier(Courier):
    """Sends those deliveries of this node's outbox whose stores are placed on one peer."""

    def __init__(self, node: Node, peer: str) -> None:
        notes = make_folder(make_folder(make_folder(node.settings.home, "nodes"), "couriers"), peer)
        super().__init__(Outbox(node.settings.home), node.connect(peer), Path(notes))
        self._node = node
        self._peer = peer

    def waiting(self, store: str | None = None) -> list[str]:
        try:
            placement = self._node.placement()
        except Unavailable:
            return []
        if placement.urls.get(self._peer, "").strip().rstrip("/") != self.server.url:
            return []
        theirs = [
            d for d in super().waiting(store) if placement.node_of(parse_delivery_name(d)[2]) == self._peer
        ]
        if not theirs:
            return []
        # A delivery that already has jobs in this node's ledger is processed here, so its file must stay.
        with closing(Ledger(self._node.settings)) as ledger:
            return [delivery for delivery in theirs if not ledger.knows(delivery)]


class Peers:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._remotes: dict[tuple[str, str], Remote] = {}
        self._guard = threading.Lock()

    def named(self, peer: str) -> Remote:
        key = peer, self._node.placement().urls[peer]
        with self._guard:
            if key not in self._remotes:
                self._remotes[key] = Remote(_NodeCourier(self._node, peer))
            return self._remotes[key]

    def of(self, store: str) -> Remote | None:
        """The node that has this store, or None if it is this node."""
        peer = self._node.elsewhere(store)
        return self.named(peer) if peer else None

    def forwarded_to(self, delivery: str) -> Remote | None:
        """The node to which a delivery was forwarded, if it was."""
        if not any(self._node.folder.glob(f"couriers/*/sent/{delivery}")):
            return None
        remotes = map(self.named, self._node.others())
        return next((remote for remote in remotes if remote.courier.outcome(delivery)), None)

    def status(self, here: Status, store: str | None, seconds: float) -> Status:
        """The status from the store's own node if that is another. Otherwise `here`, plus any forwarding
        problems.
        """
        node = self._node
        try:
            if store and (remote := self.of(store)):
                return remote.status(store, seconds)
            problems = []
            for peer in node.others():
                courier = self.named(peer).courier
                problems += [f"events wait for node {peer}: {cause}" for cause in courier.obstacles(store)]
                if refused := courier.refused(store):
                    problems.append(f"node {peer} refused events; they are kept in {refused[0].parent}")
            marked = {path.name for mark in (DRAINING, PAUSED) for path in node.folder.glob(f"{mark}/[!.]*")}
            for name in sorted(marked & {store} if store else marked):
                if not node.elsewhere(name):
                    problems.append(str(node.moving(name)))
        except Unavailable as error:
            problems = [str(error)]
        return here.but(problems=list(dict.fromkeys(problems + here.problems)))

    def close(self) -> None:
        for remote in [*self._remotes.values()]:
            remote.close()
