"""The second half of a re-consolidation: comparing the shadow with the live store, and committing the
difference.
"""

from collections.abc import Iterator

from afterturn.contracts.errors import DeadLettered, InvalidInput, NotFound
from afterturn.contracts.memories import Memory
from afterturn.contracts.repairs import Rebuild
from afterturn.pipeline.home.paths import SHADOW
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.statistics import rebuild_progress
from afterturn.pipeline.operations.repair import shadow as shadows
from afterturn.pipeline.operations.repair.decisions import overlay
from afterturn.pipeline.operations.repair.previews import commit_as_previewed, id_of_preview
from afterturn.pipeline.store.diffs import describe
from afterturn.pipeline.store.draft import Draft
from afterturn.pipeline.store.dropped_sources import memories_with_dropped_sources
from afterturn.pipeline.store.edits import adopt_edits
from afterturn.pipeline.store.shadow_plan import read_plan
from afterturn.pipeline.store.store import Store
from afterturn.pipeline.store.stores import Stores

STAGE = "reconsolidate"

_REPORTED_FIELDS = ("text", "kind", "occurred_on", "valid_from", "valid_to", "sources", "user", "shared")
"""A memory is reported as changed only if one of these differs, or its status does."""


def compare(stores: Stores, ledger: Ledger, name: str) -> Rebuild:
    """Progress and, once nothing is pending, the difference."""
    live, shadow, result = _open_both(stores, ledger, name)
    return result if result.pending else _plan(Draft(live.catalog), live, shadow, result)


def apply(stores: Stores, ledger: Ledger, name: str, preview_id: str | None = None) -> Rebuild:
    live, shadow, result = _open_both(stores, ledger, name)
    if result.pending:
        raise InvalidInput(f"the re-consolidation of {name} still has {result.pending} jobs to run")
    if result.dead:
        raise DeadLettered(
            f"{result.dead} jobs of {name} failed, so applying would drop their memories; "
            "`afterturn dead list` says why, and running it again retries them"
        )
    rebuilt, entry = commit_as_previewed(
        live, lambda draft: _plan(draft, live, shadow, result), preview_id, stage=STAGE
    )
    shadows.cancel(stores, ledger, name)
    return rebuilt.but(applied=True, commit=entry and entry.id)


def _open_both(stores: Stores, ledger: Ledger, name: str) -> tuple[Store, Store, Rebuild]:
    live, shadow = stores.existing(name), stores.for_writing(name + SHADOW)
    _last_replayed_commit(shadow)
    result = rebuild_progress(ledger, name)
    if not result.pending:
        adopt_edits(live)
        shadow.refresh()
    return live, shadow, result


def _last_replayed_commit(shadow: Store) -> int:
    if (plan := read_plan(shadow.layout)) is None:
        raise NotFound(
            "no re-consolidation is under way: it was applied, cancelled, or ended by erasure or retention"
        )
    return plan.through


def _plan(draft: Draft, live: Store, shadow: Store, result: Rebuild) -> Rebuild:
    # Asked again here, under the lock, since an erasure ends the plan.
    target = overlay(live.catalog, shadow.catalog, _last_replayed_commit(shadow))
    added, changed, dropped, unchanged = [], [], [], 0
    for new in _memories(target):
        if new.origin == "extracted" and not new.decided:
            draft.model, draft.prompt = new.model, new.prompt
        if (old := live.catalog.memory(new.id)) is None:
            added.append(describe(None, draft.put(new.but(learned_at=draft.now))))
            continue
        same_status = live.for_display(old).status == live.for_display(new).status
        retired = old.retired_at if same_status else new.retired_at and draft.now
        new = new.but(learned_at=old.learned_at, retired_at=retired, path=old.path)
        new = new.but(status=old.status, reason=old.reason) if same_status else new
        if new != old:
            draft.put(new)
        if same_status and all(getattr(old, name) == getattr(new, name) for name in _REPORTED_FIELDS):
            unchanged += 1
        else:
            changed.append(describe(old, new))
    for old in live.catalog.memories():
        if target.get(old.id) is None:
            # Deleted and not archived, since archiving would also keep its sources out of recall.
            draft.remove(old.id)
            dropped.append(describe(old, None))
    draft.summary = f"Rebuilt: {len(added)} added, {len(changed)} changed, {len(dropped)} dropped"
    # An addition is listed as `added` whether it would be current or already superseded, so its status counts too.
    statuses = [f"{one.id} {memory.status}" for one in (*added, *changed) if (memory := draft.get(one.id))]
    preview_id = id_of_preview([*added, *changed, *dropped, *statuses])
    return result.but(
        added=added,
        changed=changed,
        dropped=dropped,
        unchanged=unchanged,
        preview_id=preview_id,
        without_sources=sum(1 for _ in memories_with_dropped_sources(live.catalog)),
    )


def _memories(target: Draft) -> Iterator[Memory]:
    """All memories as they would be if the draft were committed."""
    changes = target.changes()
    replaced = {before.id for before, _ in changes if before}
    yield from (memory for memory in target.catalog.memories() if memory.id not in replaced)
    yield from (after for _, after in changes if after)
