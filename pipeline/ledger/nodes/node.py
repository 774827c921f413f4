"""This node's view of a multi-node setup. It writes only stores that are placed on it, present, and not
paused.

Without a placement file every store belongs to this node, and no check touches the disk.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from afterturn.contracts.errors import Unavailable
from afterturn.pipeline.events.outbox import parse_delivery_name
from afterturn.pipeline.home.disk import replace_file, writing_to
from afterturn.pipeline.home.ids import content_hash
from afterturn.pipeline.home.paths import make_folder
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger.nodes.placement import NodePlacement, read_placement

if TYPE_CHECKING:
    from afterturn.pipeline.events.connection import ServerConnection

FORWARDED = "Afterturn-Forwarded-By"  # The HTTP header on requests from one node to another.
DRAINING = "draining"  # Marks a store that takes in no new events.
PAUSED = "paused"
"""Marks a store that may not be written. The mark stays even if the store's folder is removed."""

_PEER_TIMEOUT_SECONDS = 2  # Short, because a read or a write is waiting for the answer.


class Node:
    def __init__(self, settings: Settings) -> None:
        self.name = (settings.node or "").strip().lower()
        self.is_single = not settings.placement
        self.folder = settings.home / "nodes"
        self.settings = settings

    def placement(self) -> NodePlacement:
        path = self.settings.home / Path(self.settings.placement or "").expanduser()
        placement = read_placement(path)
        if self.name not in placement.urls:
            raise Unavailable(f"work waits until AFTERTURN_NODE names one of the nodes in {path}")
        return placement

    def remember(self, placement: NodePlacement) -> None:
        """Save a copy of a placement. It shows where a store may still be while that node is unreachable."""
        if not (path := self.folder / "placements" / f"{content_hash(placement.text)}.toml").exists():
            self._write_file(path, placement.text)

    def elsewhere(self, store: str) -> str | None:
        """The name of the store's node, or None if that is this node."""
        if self.is_single or (node := self.placement().node_of(store)) == self.name:
            return None
        return node

    def connect(self, node: str) -> "ServerConnection":
        from afterturn.pipeline.events.connection import ServerConnection
        from afterturn.pipeline.ledger.tokens import admin_token

        return ServerConnection(
            self.placement().urls[node], admin_token(self.settings), {FORWARDED: self.name}
        )

    def marked(self, mark: str, store: str) -> bool:
        return (self.folder / mark / store).exists()

    def mark(self, mark: str, store: str) -> None:
        self._write_file(self.folder / mark / store, b"")

    def holds(self, store: str) -> bool:
        return (self.settings.home / "stores" / store).is_dir()

    def working_on(self, stores: Iterable[str]) -> set[str]:
        """Those of the stores for which this node accepts new work."""
        if self.is_single:
            return set(stores)
        try:
            placement = self.placement()
        except Unavailable:
            return set()
        here = {store for store in stores if placement.node_of(store) == self.name}
        return {store for store in here if not (self.marked(DRAINING, store) or self.marked(PAUSED, store))}

    def own(self, deliveries: list[str]) -> list[str]:
        """The deliveries that may enter this node's ledger. The others stay in the outbox."""
        if self.is_single:
            return deliveries
        stores = self.working_on({parse_delivery_name(delivery)[2] for delivery in deliveries})
        return [delivery for delivery in deliveries if parse_delivery_name(delivery)[2] in stores]

    def require_placed(self, store: str) -> None:
        if node := self.elsewhere(store):
            raise Unavailable(
                f"store {store} lives on node {node} ({self.placement().urls[node]}), not on node {self.name}"
            )

    def require_readable(self, store: str) -> None:
        self.require_placed(store)
        if not (self.is_single or self.holds(store)):
            self._require_absent_elsewhere(store)

    def require_writable(self, store: str) -> None:
        self.require_readable(store)
        if not self.is_single and self.marked(PAUSED, store):
            raise self.moving(store)

    def moving(self, store: str) -> Unavailable:
        return Unavailable(
            f"store {store} is paused on node {self.name} for a move; "
            f"`afterturn nodes resume --store {store}` on its home node resumes it"
        )

    def copy_on(self, node: str, store: str) -> dict[str, bool]:
        """Whether that node `holds` the store, and whether it is `paused` there."""
        return dict(self.connect(node).call("GET", f"/v1/copies/{store}", None, _PEER_TIMEOUT_SECONDS))

    def others(self) -> list[str]:
        return [node for node in self.placement().urls if node != self.name]

    def _require_absent_elsewhere(self, store: str) -> None:
        """Refuse to create a store here that may still exist on another node: it would split in two."""
        earlier = {read_placement(path).node_of(store) for path in self.folder.glob("placements/*.toml")}
        for node in self.others():
            try:
                held = self.copy_on(node, store)["holds"]
            except Unavailable as error:
                if node in earlier:
                    raise Unavailable(f"store {store} may still be on node {node}: {error}") from None
                continue
            if held:
                raise Unavailable(
                    f"store {store} has not arrived on node {self.name}; export it on node {node} and import it"
                )

    def _write_file(self, path: Path, data: bytes) -> None:
        with writing_to(self.folder):
            make_folder(make_folder(self.settings.home, "nodes"), path.parent.name)
            replace_file(path, data)
