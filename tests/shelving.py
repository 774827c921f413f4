"""Publishing a version of a skill as it is given, with no mining and no trials."""

from afterturn.contracts.skills import Package, Version
from afterturn.pipeline.store.draft import commit_draft
from afterturn.pipeline.store.layout import name_key
from afterturn.pipeline.store.skills import mirror as mirrors
from afterturn.pipeline.store.skills import skill_store
from afterturn.pipeline.store.skills.registrations import Registration, reader_of
from afterturn.pipeline.store.skills.registry import VersionRegistry

RELEASE = """---
name: release
description: Release a new version.
---
1. Run `pytest -q`.
2. Run `git tag <version>`.
3. Run `git push --tags`.
"""


def shelve(
    client, text=RELEASE, sessions=(), author="builtin", extra=None, name="release", merged=(), owner=None
):
    store = client.stores.for_writing("default")
    package = Package(name=name, files={"SKILL.md": text.encode(), **(extra or {})})
    version = Version(
        number=0,
        status="staged",
        description="Release a new version.",
        content=skill_store.content_of(package),
        sessions=[name_key(session) for session in sessions],
        merged=list(merged),
        author=author,
        owner=owner,
        created_at="2026-01-01T00:00:00Z",
    )

    def plan(draft):
        book = VersionRegistry(store.layout, draft)
        book.publish(name, book.record(package, version).number)

    commit_draft(store, plan, stage="evolve")
    return store


def mirror(home, store, folder, user=None, several_users=False):
    """Keep a store's skills in a folder, as a host's hook does."""
    mirrors.mirror(home, Registration(store, folder, reader_of(folder, user, several_users), "pi"))
