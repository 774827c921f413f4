"""Moving a store between nodes: it is drained and paused on one, and resumed on another as the only writer."""

from afterturn.contracts.errors import Conflict, InvalidInput, Unavailable
from afterturn.pipeline.home.disk import sync
from afterturn.pipeline.home.paths import SHADOW
from afterturn.pipeline.ledger import control, job_queries
from afterturn.pipeline.ledger.nodes.node import DRAINING, PAUSED, Node
from afterturn.pipeline.operations.local_home import LocalHome
from afterturn.pipeline.operations.status import Watch
from afterturn.pipeline.store.store import Store


def pause(home: LocalHome, store: str, timeout: float | None = None) -> int:
    """Finish the store's jobs, then refuse writes. New events stay in the outbox. Returns the number of dead
    letters.
    """
    node = _home_node(home, store)
    root = home.stores.folder / store
    names = store, store + SHADOW
    with Watch(home.settings) as watch:
        ledger = watch.ledger

        def drained() -> bool:
            # Events are registered under the same lock, so none arrives between the check and the mark.
            with ledger.writing():
                if job_queries.open_stages(ledger, names):
                    return False
                node.mark(PAUSED, store)
                return True

        unfinished = job_queries.open_stages(ledger, names)
        for paused in control.pauses(ledger):
            if any(paused.covers(store, stage) for stage in unfinished):
                raise InvalidInput(
                    f"store {store} has work to finish before it moves; run `afterturn resume{paused.options}`"
                )
        if not unfinished:
            home.stores.open_as_is(store)  # A mistyped name must leave no mark.
        node.mark(DRAINING, store)
        watch.wait_until(drained, home.lease, timeout)
        # Taking the lock waits for any write that began before the mark.
        with Store(root, home.settings.lock_seconds).writing():
            return len(job_queries.dead_jobs(ledger, store))


def resume(home: LocalHome, store: str) -> None:
    """Allow writes again, after checking that no other node still writes its copy."""
    node = _home_node(home, store)
    home.stores.open_as_is(store)
    for other in node.others():
        try:
            copy = node.copy_on(other, store)
        except Unavailable as error:
            raise Unavailable(
                f"node {other} cannot be asked whether it writes store {store}: {error}. "
                "If it is gone for good, take it out of the placement file"
            ) from None
        if copy["holds"] and not copy["paused"]:
            raise Conflict(f"node {other} holds store {store} and has not paused it; pause it there first")
    for mark in (PAUSED, DRAINING):
        if node.marked(mark, store):
            (node.folder / mark / store).unlink()
            sync(node.folder / mark)


def _home_node(home: LocalHome, store: str) -> Node:
    home.require_local()
    if home.node.is_single:
        raise InvalidInput("this is a single node; set AFTERTURN_PLACEMENT and AFTERTURN_NODE")
    home.node.require_placed(store)
    return home.node
