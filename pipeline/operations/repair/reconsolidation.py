"""Re-consolidating stores: starting a rebuild, waiting for it, and applying or cancelling it."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from afterturn.contracts.errors import WaitTimeout
from afterturn.contracts.repairs import Rebuild
from afterturn.pipeline.home.paths import SHADOW
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.home.wake import wake
from afterturn.pipeline.ledger import counts
from afterturn.pipeline.ledger.statistics import rebuild_progress
from afterturn.pipeline.operations.lease import Lease
from afterturn.pipeline.operations.local_home import LocalHome
from afterturn.pipeline.operations.repair import shadow, swap
from afterturn.pipeline.operations.status import Watch
from afterturn.pipeline.store.shadow_plan import read_plan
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
    """Rebuild the stores and wait. Without a lease, only queue the work and report each store's progress."""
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
            ready = not rebuild_progress(watch.ledger, name).pending
            results.append((swap.apply if apply and ready else swap.compare)(stores, watch.ledger, name))
        return results


def start(home: LocalHome, name: str) -> None:
    with Watch(home.settings) as watch:
        shadow.start(home.stores, watch.ledger, home.settings, name)
    wake(home.settings.home)


def progress(home: LocalHome, name: str) -> Rebuild | None:
    """None if no re-consolidation of the store is under way."""
    if read_plan(home.stores.for_writing(name + SHADOW).layout) is None:
        return None
    with Watch(home.settings) as watch:
        return rebuild_progress(watch.ledger, name)


def wait_for_replay(home: LocalHome, name: str, seconds: float) -> None:
    """Return when the replay has finished or the time is up."""
    with Watch(home.settings) as watch, suppress(WaitTimeout):
        watch.wait_until(_finished(watch, name), home.lease, seconds)


def finish(home: LocalHome, name: str, *, apply: bool) -> Rebuild:
    """What the rebuild would change in the live store. With `apply`, that is committed."""
    with Watch(home.settings) as watch:
        return (swap.apply if apply else swap.compare)(home.stores, watch.ledger, name)


def cancel(home: LocalHome, name: str) -> bool:
    with Watch(home.settings) as watch:
        return shadow.cancel(home.stores, watch.ledger, name)


def _finished(watch: Watch, name: str) -> Callable[[], bool]:
    return lambda: not counts.anything_pending(watch.ledger, watch.outbox, name + SHADOW)
