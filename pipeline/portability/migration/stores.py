"""Copying a home's stores. The database may have a copy of one already, from this home or from another."""

import os
import shutil
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from afterturn.contracts.changes import Entry
from afterturn.contracts.errors import Conflict, InvalidInput, StoreDamaged
from afterturn.contracts.migration import MigratedStore, StoreOutcome
from afterturn.pipeline.home.disk import read_file, sync
from afterturn.pipeline.home.paths import SHADOW, store_name
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger.home_copy import delete_shadow_jobs, long_transaction
from afterturn.pipeline.operations.verify import verify
from afterturn.pipeline.portability.contents import is_excluded, is_storable, walk
from afterturn.pipeline.store import journal
from afterturn.pipeline.store.cluster.rows import State, StoreRows
from afterturn.pipeline.store.cluster.whole_stores import add_handovers, entries_backwards, upload
from afterturn.pipeline.store.edits import adopt_edits
from afterturn.pipeline.store.layout import SCHEMA_FILE, Layout
from afterturn.pipeline.store.migrations import UPGRADE_STAGE
from afterturn.pipeline.store.separation import SEPARATE_STAGE
from afterturn.pipeline.store.skills.edits import adopt_skill_edits
from afterturn.pipeline.store.store import Store

if TYPE_CHECKING:
    from afterturn.pipeline.home.postgres.database import Database

_GIT_FOLDER = "git-of-migrated-stores"
_SETTINGS_FILES = (SCHEMA_FILE, ".afterturn/settings.json")


@dataclass(frozen=True)
class PlannedStore:
    layout: Layout
    last: Entry | None
    rows: StoreRows
    found: State | None
    """The database's copy, when the plan was made."""
    outcome: StoreOutcome

    @property
    def shadow(self) -> Layout:
        return Layout(self.layout.private / "shadow")

    def result(self) -> MigratedStore:
        commits = self.last.number if self.last else 0
        return MigratedStore(store=self.rows.name, commits=commits, outcome=self.outcome)


def plan_stores(settings: Settings, database: "Database", roots: list[Path]) -> list[PlannedStore]:
    """Make each store ready, and decide what becomes of it. One error names all that cannot be copied."""
    planned, refusals = [], []
    for root in roots:
        try:
            _make_ready(Store(root, settings.lock_seconds))
            layout, rows = Layout(root), StoreRows(database, root.name)
            last, found = journal.head(layout)[0], rows.state()
            planned.append(PlannedStore(layout, last, rows, found, _compare(layout, rows, found)))
        except (InvalidInput, StoreDamaged) as error:
            refusals.append(f"store {root.name}: {error}")
    if refusals:
        raise InvalidInput("\n".join(["nothing was copied, because of these stores:", *refusals]))
    return planned


def copy_store(planned: PlannedStore) -> list[str]:
    """Returns warnings. The store and its shadow arrive in one transaction."""
    layout, rows = planned.layout, planned.rows
    # First, because any command may replace the folder as soon as the database has its last commit.
    warnings = _move_git_aside(layout)
    if layout.root.is_symlink():
        warnings.append(
            f"{layout.root} is a link; no erasure will reach {layout.root.resolve()}, so delete that"
        )
    warnings += _differing_settings(planned) if planned.found else []
    if planned.outcome == "present":
        return warnings
    with long_transaction(rows.database):
        _upload(rows, planned.found, layout)
        shadow = StoreRows(rows.database, rows.name + SHADOW)
        delete_shadow_jobs(rows.database, shadow.name)  # The shadow of a shorter copy has gone with it.
        if planned.shadow.journal.exists():
            _upload(shadow, None, planned.shadow)
    return warnings


def is_unchanged(planned: PlannedStore) -> bool:
    """Whether the database's copy has no commit beyond the home's."""
    state = planned.rows.state()
    return state is not None and state.head_hash == (planned.last.hash if planned.last else journal.ORIGIN)


def mark_as_cache(planned: PlannedStore) -> None:
    """A marker with no position makes the folder a void cache, which the node replaces or drops.

    Without its format file, it is no longer opened as a store of one machine, whose commits would then be lost.
    """
    layout = planned.layout
    if layout.cached.exists():
        return
    if journal.head(layout)[0] != planned.last:
        raise Conflict(
            f"store {planned.rows.name} was written to meanwhile; stop what uses it, and migrate again"
        )
    layout.format.rename(layout.cached)
    sync(layout.private)


def _make_ready(store: Store) -> None:
    """Upgrade it, end an interrupted commit, commit hand edits, and verify it."""
    root = store.layout.root
    if store_name(store.name) != store.name:
        raise InvalidInput(f"rename {root} to lower case")
    for path, is_regular in walk(root, is_excluded):
        if not (is_regular and is_storable(path)):
            raise InvalidInput(
                f"{path!r} is a link, a special file or has a name that is not UTF-8; replace it or remove it"
            )
    with closing(store.index):
        if not (damage := verify(store).damage):
            adopt_edits(store)
            adopt_skill_edits(store)
    if damage:
        raise InvalidInput(
            f"{damage[0]}. Mend it with AFTERTURN_DATABASE_URL unset, until `afterturn verify` passes"
        )
    if (root / ".afterturn" / "shadow" / ".afterturn").is_dir():
        shadow = Store(root / ".afterturn" / "shadow")
        with closing(shadow.index), closing(shadow.live.index), shadow.writing():
            pass  # Taking the lock ends an interrupted commit.


def _compare(layout: Layout, rows: StoreRows, found: State | None) -> StoreOutcome:
    """Each copy of an older store was upgraded by commits of its own, so those at the end do not count."""
    if found is None:
        return "copied"
    theirs = next(filter(_is_work, entries_backwards(rows, found.head)), None)
    ours, has_theirs = None, theirs is None
    for entry, _ in journal.entries(layout):
        ours = entry if _is_work(entry) else ours
        has_theirs = has_theirs or (theirs is not None and entry.hash == theirs.hash)
    if ours is None or rows.holds(ours):
        return "present"
    if has_theirs:
        return "extended" if theirs else "copied"
    name = rows.name
    raise InvalidInput(
        "it and the database's store of that name each have commits that the other lacks. To keep both, run "
        f"`afterturn export {name}.tar.gz --store {name}` with AFTERTURN_DATABASE_URL unset, and "
        f"`afterturn import {name}.tar.gz --store NEW-NAME` with it set. Then delete {layout.root}, and migrate again"
    )


def _is_work(entry: Entry) -> bool:
    return entry.stage not in (UPGRADE_STAGE, SEPARATE_STAGE)


def _upload(rows: StoreRows, expected: State | None, layout: Layout) -> None:
    """Staging holds dreams, which are files of the store, and handovers, which are named after their jobs."""
    staged = sorted(layout.staging.glob("*.json"))
    dreams = [path for path in staged if path.name.startswith("dream-")]
    paths = [path for path, _ in walk(layout.root, is_excluded)]
    upload(rows, expected, layout, [*paths, *(str(path.relative_to(layout.root)) for path in dreams)])
    add_handovers(rows, ((path.stem, path.read_bytes()) for path in staged if path not in dreams))


def _differing_settings(planned: PlannedStore) -> list[str]:
    """These files may change without a commit, so neither copy can be shown to be the later one."""
    stored = planned.rows.whole_files(_SETTINGS_FILES)
    winner = "the database's" if planned.outcome == "present" else "this home's"
    return [
        f"store {planned.rows.name}: the two copies had different {path}; {winner} was kept"
        for path in _SETTINGS_FILES
        if read_file(planned.layout.root / path) != stored.get(path)
    ]


def _move_git_aside(layout: Layout) -> list[str]:
    """A person's Git history is no part of the store, and must not be deleted with a cache."""
    warnings = []
    for found in list(_git_folders(layout.root)):
        target = layout.root.parent.parent / _GIT_FOLDER / found.relative_to(layout.root.parent)
        os.makedirs(target.parent, 0o700, exist_ok=True)
        shutil.move(found, target)
        sync(target.parent)
        warnings.append(f"{found} was moved to {target}, where no erasure reaches it")
    return warnings


def _git_folders(root: Path) -> Iterator[Path]:
    for folder, inner, files in os.walk(root):
        if ".git" in inner or ".git" in files:
            yield Path(folder, ".git")
        inner[:] = [name for name in inner if name not in (".git", ".afterturn")]
