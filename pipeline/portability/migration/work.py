"""Copying a home's pending events and its ledger, and removing them from the home afterwards."""

import json
import shutil
from collections.abc import Set
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from afterturn.contracts.migration import Migrated
from afterturn.pipeline.events.outbox import Outbox
from afterturn.pipeline.home.disk import replace_file, sync
from afterturn.pipeline.home.paths import make_folder
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger import home_copy
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.ledger_file import LedgerFile
from afterturn.pipeline.operations.ledger_recovery import recover_jobs

if TYPE_CHECKING:
    from afterturn.pipeline.home.postgres.database import Database

_FORWARDING = "nodes"
"""Where a node of a placement file kept its notes on forwarding to the others."""


def open_old_ledger(settings: Settings, *, has_stores: bool) -> Ledger | None:
    """The home's own ledger, upgraded, and rebuilt if it was damaged or lost. None if there never was one."""
    file = LedgerFile(settings.home, settings.lock_seconds)
    if not (file.path.exists() or has_stores):
        return None
    ledger = Ledger(settings.model_copy(update={"database_url": None}))
    ledger.check()
    ledger.reopen_if_outdated()
    recover_jobs(ledger)
    return ledger


def pending_deliveries(home: Path) -> list[str]:
    """All of the outbox. Events that another node refused go back into it, to be stored or become dead letters."""
    outbox = Outbox(home)
    for refused in home.glob(f"{_FORWARDING}/couriers/*/refused/[0-9]*"):
        if not outbox.holds(refused.name):
            lines = refused.read_bytes().splitlines()
            keys = [_key(line) or f"{refused.name}:{number}" for number, line in enumerate(lines)]
            header = json.dumps({"version": 1, "events": keys}).encode()
            replace_file(Path(make_folder(home, "outbox"), refused.name), b"\n".join([header, *lines, b""]))
        refused.unlink()
    return outbox.deliveries()


def copy_work(
    settings: Settings, database: "Database", old: Ledger | None, deliveries: list[str], unchanged: Set[str]
) -> Migrated:
    result = Migrated(home=str(settings.home))
    if old:
        jobs = home_copy.copy_jobs(old, database, unchanged)
        home_copy.copy_totals(old, database)
        warnings = [
            "a pause of all stores was copied, and now holds for the whole cluster; `afterturn status` shows it"
            for store, _ in home_copy.copy_pauses(old, database)
            if not store
        ]
        result = result.but(jobs=jobs.total(), dead_letters=jobs["dead"], warnings=warnings[:1])
    with closing(Ledger(settings)) as cluster:
        return result.but(
            events=home_copy.copy_deliveries(cluster, database, Outbox(settings.home), deliveries)
        )


def remove_work(settings: Settings, deliveries: list[str]) -> None:
    """Deliveries that hooks have written since stay, for the node to relay."""
    home, outbox = settings.home, Outbox(settings.home)
    outbox.remove(*deliveries)
    outbox.clear_drafts()
    if deliveries:
        sync(outbox.folder)
    if (home / _FORWARDING).exists():
        shutil.rmtree(home / _FORWARDING)
    # With its logs and damaged copies. The ledger itself goes last: while it is there, no node starts.
    for path in sorted(home.glob(f"{LedgerFile(home, settings.lock_seconds).path.name}*"), reverse=True):
        path.unlink()
    sync(home)


def _key(line: bytes) -> str | None:
    with suppress(ValueError, KeyError, TypeError):
        return str(json.loads(line)["key"])
    return None
