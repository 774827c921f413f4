"""Taking back the batches of a node that has gone silent, so that other nodes run them."""

from afterturn.contracts.errors import Unavailable
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.release import outstanding


def take_back(ledger: Ledger, node: str) -> int:
    """Put the node's batches back to waiting, at no cost in attempts, and return how many there were.

    Several nodes may do so at once. If the node wakes up, it can neither start nor finish these batches.
    """
    return sum(
        # A queued batch may have started since it was listed.
        ledger.unqueue(batch.id, batch.store) or ledger.fail(batch.id, Unavailable("its node stopped"))
        for batch in outstanding(ledger)
        if batch.node == node
    )
