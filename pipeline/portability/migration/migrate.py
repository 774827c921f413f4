"""Copying a home into the cluster's database. A run that is killed at any point can be repeated.

1. Every store is checked. If one cannot be copied, nothing is.
2. Each store is copied in a transaction of its own, and all the rest in one more.
3. The home becomes a node: its stores are marked as caches, and all else that was copied is removed.

Until the last step ends, `require_migrated` keeps a node from starting in the home.
"""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from afterturn.contracts.errors import InvalidInput, NotFound
from afterturn.contracts.migration import Migrated
from afterturn.pipeline.home import locks
from afterturn.pipeline.home.disk import writing_to
from afterturn.pipeline.home.postgres import database_of
from afterturn.pipeline.home.processes import ProcessRegistry
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger.home_copy import long_transaction
from afterturn.pipeline.operations.unmigrated import unmigrated_stores
from afterturn.pipeline.portability.migration import access, stores, work
from afterturn.pipeline.portability.scratch import clear_abandoned


def migrate_home(settings: Settings) -> Migrated:
    home = settings.home
    if (database := database_of(settings)) is None:
        raise InvalidInput("set AFTERTURN_DATABASE_URL to the database that this home is to be copied into")
    if not home.is_dir():
        raise NotFound(f"there is no home at {home}; check AFTERTURN_HOME")
    database.query("SELECT 1")  # So that a wrong address is reported before any store is upgraded.
    with writing_to(home), _keeping_workers_out(settings), ExitStack() as opened:
        planned = stores.plan_stores(settings, database, unmigrated_stores(home))
        # Before any store is copied, since a ledger that must be rebuilt needs their history.
        if old := work.open_old_ledger(settings, has_stores=bool(planned)):
            opened.enter_context(closing(old))
        warnings = [warning for store in planned for warning in stores.copy_store(store)]
        unchanged = {store.rows.name for store in planned if stores.is_unchanged(store)}
        deliveries = work.pending_deliveries(home)
        with long_transaction(database):
            result = work.copy_work(settings, database, old, deliveries, unchanged)
            tokens, webhooks = (
                access.copy_tokens(settings, database),
                access.copy_webhooks(settings, database),
            )
            warnings += result.warnings + access.copy_admin_token(settings, database)
        opened.close()

        for store in planned:
            stores.mark_as_cache(store)
        clear_abandoned(home / "stores", ".")  # What a killed import or backup left holds text too.
        access.remove_access(settings)
        work.remove_work(settings, deliveries)
    copied = [store.result() for store in planned]
    return result.but(stores=copied, tokens=tokens, webhooks=webhooks, warnings=warnings)


@contextmanager
def _keeping_workers_out(settings: Settings) -> Iterator[None]:
    """Holds the supervisors' locks, so that neither `up` nor a hook starts workers meanwhile."""
    registry = ProcessRegistry(settings.home)
    with ExitStack() as held:
        for path in (registry.up, registry.on_demand):
            if (lock := locks.acquire(path, 0.2)) is None:
                raise _is_running(settings, locks.holder(path))
            held.enter_context(lock).record_holder()
        if running := registry.processes():
            raise _is_running(settings, running[0].pid)
        yield


def _is_running(settings: Settings, pid: int | None) -> InvalidInput:
    return InvalidInput(
        f"afterturn is running in {settings.home}, as process {pid}, so nothing was copied; stop it and migrate again"
    )
