"""Re-consolidating stores: starting a rebuild, waiting for it, and applying or cancelling it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from afterturn.contracts.errors import InvalidInput, WaitTimeout
from afterturn.contracts.repairs import Rebuild
from afterturn.pipeline.home.paths import SHADOW
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.home.wake import wake
from afterturn.pipeline.ledger import counts
from afterturn.pipeline.ledger.statistics import rebuild_progress
from afterturn.pipeline.operations.lease import Lease
from afterturn.pipeline.operations.local_home import LocalHome
from afterturn.pipeline.operations.repair import shadow, swap
from afterturn.pipeline.operations.repair.previews import is_same_preview, out_of_date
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
    preview_id: str | None = None,
    tick: Callable[[Watch], None] | None = None,
) -> list[Rebuild]:
    """Rebuild the stores and wait. Without a lease, only queue the work and report each store's progress.

    If a store's difference was shown before, `apply` commits that difference or raises `Conflict`.
    """
    if preview_id is not None and not (apply and len(names) == 1):
        raise InvalidInput("a preview's id is for applying the re-consolidation of one store")
    previews = {name: _preview_to_apply(settings, stores, name, preview_id) for name in names if apply}
    with Watch(settings) as watch:
        if len(names) > 1:
            _require_all_current(stores, watch, previews)
        if lease:
            lease.ensure()
        for name in names:
            # Replaying newer messages would change what was previewed. Their memories are kept as they are.
            if previews.get(name) is None:
                shadow.start(stores, watch.ledger, settings, name)
        wake(settings.home)
        results = []
        for name in names:
            if lease:
                watch.wait_until(_finished(watch, name), lease, None, (lambda: tick(watch)) if tick else None)
            if not apply:
                results.append(_preview(stores, watch, name))
            elif (so_far := rebuild_progress(watch.ledger, name)).pending:
                results.append(so_far)
            else:
                results.append(swap.apply(stores, watch.ledger, name, previews[name]))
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


def preview(home: LocalHome, name: str) -> Rebuild:
    """What the rebuild would change in the live store."""
    with Watch(home.settings) as watch:
        return _preview(home.stores, watch, name)


def apply_preview(home: LocalHome, name: str, preview_id: str | None) -> Rebuild:
    """Commit a finished rebuild, without replaying anything more."""
    expected = _preview_to_apply(home.settings, home.stores, name, preview_id)
    with Watch(home.settings) as watch:
        return swap.apply(home.stores, watch.ledger, name, expected)


def cancel(home: LocalHome, name: str) -> bool:
    with Watch(home.settings) as watch:
        return shadow.cancel(home.stores, watch.ledger, name)


def _preview(stores: Stores, watch: Watch, name: str) -> Rebuild:
    result = swap.compare(stores, watch.ledger, name)
    # One with dead letters cannot be applied, and must not keep the next run from retrying them.
    if result.preview_id and not result.dead:
        shadow.note_preview(stores, name, result.preview_id)
    return result


def _preview_to_apply(settings: Settings, stores: Stores, name: str, given: str | None) -> str | None:
    """The given id, else that of the difference last shown. None if none was shown."""
    store = stores.existing(name)
    plan = read_plan(stores.for_writing(name + SHADOW).layout)
    preview_id = plan.preview_id if plan and given is None else given
    if preview_id is not None and (plan is None or plan.basis != shadow.basis_of(store, settings)):
        raise out_of_date(name)
    return preview_id


def _require_all_current(stores: Stores, watch: Watch, previews: Mapping[str, str | None]) -> None:
    """So that one store's outdated preview does not end the run with only some of the stores applied."""
    for name, preview_id in previews.items():
        if preview_id and not is_same_preview(
            preview_id, swap.compare(stores, watch.ledger, name).preview_id
        ):
            raise out_of_date(name)


def _finished(watch: Watch, name: str) -> Callable[[], bool]:
    return lambda: not counts.anything_pending(watch.ledger, watch.outbox, name + SHADOW)
