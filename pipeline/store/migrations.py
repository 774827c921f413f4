"""Numbered migrations, which bring a store of an earlier format up to today's.

They run under the store's lock, when it is first opened or imported. A migration is made of whole commits,
and finds nothing to do where its work is done. The format's number is raised after it, so a process that
is killed halfway leaves a store that the next one goes on with.
"""

from collections.abc import Callable
from datetime import timedelta

from afterturn.contracts.changes import Record
from afterturn.contracts.dreams import SET_ASIDE
from afterturn.contracts.limits import CLOCK_SKEW_SECONDS
from afterturn.pipeline.home.ids import random_id
from afterturn.pipeline.ledger.erased_jobs import ErasedJobs
from afterturn.pipeline.store import journal, rewrite
from afterturn.pipeline.store.attribution import Attribution
from afterturn.pipeline.store.conflicts import start_of
from afterturn.pipeline.store.cues import write_cues
from afterturn.pipeline.store.draft import Draft
from afterturn.pipeline.store.layout import FORMAT
from afterturn.pipeline.store.links import unlink
from afterturn.pipeline.store.separation import commit_separation
from afterturn.pipeline.store.skills.upgrade import draft_owners
from afterturn.pipeline.store.store import Store, Writer
from afterturn.pipeline.store.supersession import add_to_timeline

UPGRADE_STAGE = "upgrade"


def upgrade(store: Store) -> None:
    """The caller holds the store's lock, and has ended any commit that a crash left under way."""
    for number in range(store.layout.prepare() + 1, FORMAT + 1):
        store.layout.begin_upgrade(number)
        _MIGRATIONS[number](store)
        store.layout.set_format(number)


def _give_everything_an_owner(store: Store) -> None:
    """Format 2: every message, memory and skill has one owner, no memory joins two, and none is from the future."""
    _attribute(store)
    store.index.catch_up()
    commit_separation(store, Writer(store))
    draft = Draft(store.catalog)
    draft_owners(store, draft)
    Writer(store).commit(draft.change_set(UPGRADE_STAGE))
    _bring_back_future_times(store)
    write_cues(store.layout, store.index)


_MIGRATIONS: dict[int, Callable[[Store], None]] = {2: _give_everything_an_owner}
"""By the format that each leads to."""


def _attribute(store: Store) -> None:
    """Write owners into sources, memories and history. It commits as an erasure does, which also rewrites them."""
    attribution = Attribution(store.layout)
    if not attribution.files:
        return
    last, _ = journal.head(store.layout)
    record = Record(
        number=last.number + 1 if last else 1,
        id=random_id(),
        salt=random_id(32),
        summary="Gave an owner to what had none",
    )
    entry = journal.next_entry(last, record, UPGRADE_STAGE, rewrote=attribution.record_hashes)
    with store.erasure_lock(shared=False):
        store.index.close()
        rewrite.commit(store.layout, entry, record, attribution.files, ErasedJobs())
        rewrite.close(store.layout)


def _bring_back_future_times(store: Store) -> None:
    """Format 1 believed a sender's clock, so a memory dated 2099 outranked every later correction."""
    draft = Draft(store.catalog)
    latest = draft.now + timedelta(seconds=CLOCK_SKEW_SECONDS)
    said_later = (
        "EXISTS (SELECT 1 FROM json_each(body, '$.sources') AS cited "
        "WHERE julianday(json_extract(cited.value, '$.at')) > julianday(?))"
    )
    for found in [*store.catalog.memories(f"{said_later} ORDER BY number", latest.isoformat())]:
        memory = draft.get(found.id) or found
        accepted = memory.learned_at or draft.now
        sources = [
            cited.but(at=accepted) if cited.at and cited.at > latest else cited for cited in memory.sources
        ]
        if memory.status not in ("active", "superseded"):
            draft.put(memory.but(sources=sources))
            continue
        alone = unlink(draft, memory)
        draft.remove(memory.id)
        since = min(start_of(memory), accepted)
        add_to_timeline(draft, alone.but(sources=sources, valid_from=since, status="active", retired_at=None))
        if (
            draft.get(memory.id) is None
        ):  # It repeats another memory, which now has its sources. The id stays.
            draft.put(alone.but(sources=sources, status="archived", reason=f"{SET_ASIDE}merged"))
    Writer(store).commit(draft.change_set(UPGRADE_STAGE))
