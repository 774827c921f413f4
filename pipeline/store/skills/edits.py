"""Recording what people did to the folders in `skills/` as versions, so that the log and the feed show it."""

import os
from contextlib import suppress

from afterturn.contracts.errors import LimitExceeded
from afterturn.pipeline.store.draft import Draft, commit_draft
from afterturn.pipeline.store.layout import Layout
from afterturn.pipeline.store.skills import skill_store
from afterturn.pipeline.store.skills.registry import VersionRegistry
from afterturn.pipeline.store.skills.serving import PUBLISHED
from afterturn.pipeline.store.store import Store


def skill_stamps(layout: Layout) -> dict[str, str | None]:
    """The stamp of every file in `skills/`, by path."""
    if not os.path.isdir(
        f"{layout.root}/{PUBLISHED}"
    ):  # Most stores have none, and `rglob` is slow to start.
        return {}
    paths = (str(path.relative_to(layout.root)) for path in (layout.root / PUBLISHED).rglob("*"))
    return {path: layout.stamp(path) for path in paths}


def adopt_skill_edits(store: Store) -> None:
    """The lock is taken only if a skill differs from its current version."""

    def record(draft: Draft) -> None:
        registry = VersionRegistry(store.layout, draft)
        for name in edited:
            with suppress(LimitExceeded):  # `skills list` reports it.
                registry.lineage(name)
        draft.summary = "Skills edited by hand"

    if edited := _edited(store.layout):
        commit_draft(store, record, stage="edit")


def _edited(layout: Layout) -> list[str]:
    recorded = {
        lineage.name: version.content
        for lineage in skill_store.lineages(layout)
        if (version := lineage.version(lineage.current))
    }
    on_disk = {
        name: skill_store.content_of(package)
        for name in skill_store.published_names(layout)
        if (package := skill_store.load_published(layout, name))
    }
    return sorted(name for name in recorded | on_disk if recorded.get(name) != on_disk.get(name))
