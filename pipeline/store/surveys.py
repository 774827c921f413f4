"""Questions about all stores at once. None of them opens a store, or fetches one into a node's cache."""

from pathlib import Path

from afterturn.pipeline.home import locks
from afterturn.pipeline.home.postgres import database_of
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.store.cluster.rows import StoreRows
from afterturn.pipeline.store.cluster.sizes import ClusterSizes
from afterturn.pipeline.store.dream_files import HELD_DREAM, is_held
from afterturn.pipeline.store.layout import Layout
from afterturn.pipeline.store.sizes import StoreSizes
from afterturn.pipeline.store.stores import Stores

Sizes = StoreSizes | ClusterSizes


def open_sizes(settings: Settings, stores: Stores) -> Sizes:
    database = database_of(settings)
    return ClusterSizes(database, stores) if database else StoreSizes(stores)


def with_held_dreams(settings: Settings, stores: Stores, only: str | None = None) -> list[str]:
    """The stores in which a dream waits for review."""
    if database := database_of(settings):
        # The path is spelled out, so that the index `held_dreams` is used.
        sql = f"SELECT store FROM files WHERE path = '{HELD_DREAM}' AND data IS NOT NULL AND strpos(store, '@') = 0"
        return sorted(name for (name,) in database.query(sql) if only in (None, name))
    return [name for name in ([only] if only else stores.names()) if is_held(stores.folder, name)]


def lock_holders(settings: Settings, stores: Stores) -> list[tuple[str, str]]:
    """Each store whose lock is held, with a description of the holder."""
    if database := database_of(settings):
        by_lock = {StoreRows(database, name).lock_name: name for name in stores.names()}
        sessions = database.lock_holders(by_lock)
        return [(by_lock[lock], session.removeprefix("afterturn ")) for lock, session in sessions.items()]
    lock = Layout(Path()).lock  # A layout for each store would cost more than looking at its lock.
    held = ((name, locks.holder(stores.folder.joinpath(name, lock))) for name in stores.names())
    return [(name, f"process {pid}") for name, pid in held if pid is not None]
