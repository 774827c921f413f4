"""Record an owner for each version that has none, so that it need not be derived at every read."""

from afterturn.contracts.skills import Lineage
from afterturn.pipeline.store.draft import Draft, commit_draft
from afterturn.pipeline.store.skills import skill_store
from afterturn.pipeline.store.skills.cues import drop_foreign_cues
from afterturn.pipeline.store.skills.mirror import refresh
from afterturn.pipeline.store.skills.owners import sessions_named, with_owners
from afterturn.pipeline.store.skills.registry import VersionRegistry
from afterturn.pipeline.store.store import Store


def record_owners(store: Store) -> bool:
    """Commit the missing owners. Returns whether there were any."""
    if not _with_new_owners(store):
        return False
    commit_draft(store, lambda draft: draft_owners(store, draft), stage="evolve")
    return True


def follow_sharing(store: Store, home: str) -> None:
    """Update the owners and the hosts' skill folders after a store's sharing mode changed."""
    record_owners(store)
    refresh(home, store.name)


def draft_owners(store: Store, draft: Draft) -> None:
    """As `record_owners`, for a caller that already holds the store's lock."""
    registry = VersionRegistry(store.layout, draft)
    for lineage in _with_new_owners(store):
        registry.save(lineage)
        draft.summary = "owners of skills recorded"
    drop_foreign_cues(store, draft)


def _with_new_owners(store: Store) -> list[Lineage]:
    if store.sharing == "team":
        return []  # What a team learns stays without an owner, in case the store becomes private.
    held = skill_store.lineages(store.layout)
    return [_recorded(store, one) for one in held if any(version.owner is None for version in one.versions)]


def _recorded(store: Store, lineage: Lineage) -> Lineage:
    """The lineage with owners, and with session keys that include the user."""
    versions = [
        old if old.owner else new.but(sessions=sorted(sessions_named(store, old.sessions) or old.sessions))
        for old, new in zip(lineage.versions, with_owners(store, lineage).versions, strict=True)
    ]
    return lineage.but(versions=versions)
