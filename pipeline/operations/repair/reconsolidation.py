"""Re-consolidating stores from start to end, for a caller that waits."""

from collections.abc import Callable, Sequence

from afterturn.contracts.repairs import Rebuild
from afterturn.pipeline.home.paths import SHADOW
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.home.wake import wake
from afterturn.pipeline.ledger import counts
from afterturn.pipeline.operations.lease import Lease
from afterturn.pipeline.operations.repair import shadow, swap
from afterturn.pipeline.operations.status import Watch
from afterturn.pipeline.store.stores import Stores


def reconsolidate(
    settings: Settings,
    stores: Stores,
    lease: Lease | None,
    names: Sequence[str],
    *,
    apply: bool = False,
    tick: Callable[[Watch], None] | None = None,
) -> list[Rebuild]:
    """Without a lease it only queues, and says how far each store has got."""
    with Watch(settings) as watch:
        if lease:
            lease.ensure()
        for name in names:
            shadow.start(stores, watch.ledger, settings, name)
        wake(settings.home)
        results = []
        for name in names:
            if lease:
                watch.wait_until(_finished(watch, name), lease, None, (lambda: tick(watch)) if tick else None)
            ready = not shadow.progress(watch.ledger, name).pending
            results.append((swap.apply if apply and ready else swap.compare)(stores, watch.ledger, name))
        return results


def _finished(watch: Watch, name: str) -> Callable[[], bool]:
    return lambda: not counts.anything_pending(watch.ledger, watch.outbox, name + SHADOW)
