"""Comparing two versions of a memory or a skill, to say in the feed what happened to it."""

from collections.abc import Iterator

from pydantic import ValidationError

from afterturn.contracts.feed import ChangeType, FeedEntry
from afterturn.contracts.memories import Memory
from afterturn.contracts.skills import Lineage, Owner, Version
from afterturn.pipeline.store.ownership import owner_of
from afterturn.pipeline.store.skills.serving import VERSIONS, lineage_path


def memory_entry(change: ChangeType, memory: Memory) -> FeedEntry:
    return FeedEntry(type=change, memory=memory.id, user=memory.user, owner=owner_of(memory))


def memory_entries(before: Memory | None, after: Memory | None) -> Iterator[FeedEntry]:
    """`added` and `updated` mean that the memory is now active, and `retired` that it is not."""
    if before and after:
        if owner_of(before) != owner_of(after) and before.status == "active":
            yield memory_entry("retired", before).but(owner_only=True)
        if after.status == "active":
            yield memory_entry("updated" if before.status == "active" else "added", after)
        elif (before.status, before.text) != (after.status, after.text):
            yield memory_entry("retired", after)
    elif after:
        yield memory_entry("added", after)
        if after.status != "active":
            yield memory_entry("retired", after)
    elif before:
        yield memory_entry("retired", before)


def skill_entries(path: str, before: bytes | None, after: bytes | None) -> Iterator[FeedEntry]:
    """Every change to a skill is recorded in its list of versions, so any other file gives no entry."""
    name = path.removeprefix(f"{VERSIONS}/").partition("/")[0]
    if path != lineage_path(name):
        return
    old, new = _lineage(name, before), _lineage(name, after)
    was, now = old.version(old.current), new.version(new.current)
    if was and now and was.owner != now.owner and was.owner:
        # What the former owner is served may have changed too.
        yield _skill_entry("skill_updated", name, was).but(owner_only=True)
    if now and (not was or (was.number, was.content, was.owner) != (now.number, now.content, now.owner)):
        yield _skill_entry("skill_updated" if was else "skill_added", name, now)
    elif was and not now:
        yield _skill_entry("skill_retired", name, was)
    known = {(version.content, version.status) for version in old.versions}
    for version in new.versions:
        if version.status in ("staged", "rejected") and (version.content, version.status) not in known:
            yield _skill_entry(
                "skill_staged" if version.status == "staged" else "skill_rejected", name, version
            )


def _skill_entry(change: ChangeType, name: str, version: Version) -> FeedEntry:
    owner = version.owner or Owner(unattributed=True)
    return FeedEntry(type=change, skill=name, user=owner.user, owner=owner_of(owner))


def _lineage(name: str, data: bytes | None) -> Lineage:
    try:
        return Lineage.model_validate_json(data or b"")
    except ValidationError:
        return Lineage(name=name, versions=[])
