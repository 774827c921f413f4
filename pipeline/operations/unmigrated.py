"""Homes that do not fit their settings: one with data from before the cluster, or a node with no database."""

from pathlib import Path

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger.copies import has_history
from afterturn.pipeline.ledger.ledger_file import LedgerFile
from afterturn.pipeline.store.layout import Layout

_SIGNS_OF_A_STORE = (".afterturn/format", ".afterturn-format", "memories", "skills")
"""A store that was cloned from Git lacks the first, and one that was written by hand the second too."""


def unmigrated_stores(home: Path) -> list[Path]:
    """The folders in `stores/` that are stores themselves, and not caches of the database's."""
    return [
        root
        for root in sorted(home.glob("stores/[!.]*"))
        if any((root / sign).exists() for sign in _SIGNS_OF_A_STORE) and not Layout(root).cached.exists()
    ]


def require_migrated(settings: Settings) -> None:
    """A node that ran on such a home would seem to have lost its data, and no erasure would reach that data."""
    home = settings.home
    if not settings.database_url:
        return
    ledger = LedgerFile(home, settings.lock_seconds).path
    if (
        unmigrated_stores(home)
        or any(home.glob("tokens/*.json"))
        or any(home.glob("webhooks/*/webhook.json"))
        or (ledger.exists() and has_history(ledger, settings.lock_seconds))
    ):
        raise InvalidInput(
            f"AFTERTURN_DATABASE_URL is set, and {home} holds data of its own. Run `afterturn migrate` to copy "
            "that into the database, or set AFTERTURN_HOME to an empty folder"
        )


def require_database_of_node(settings: Settings) -> None:
    """Without its database, a node would keep events and tokens where the cluster never sees them."""
    home = settings.home
    if not settings.database_url and any(Layout(root).cached.exists() for root in home.glob("stores/[!.]*")):
        raise InvalidInput(
            f"{home} is the home of a cluster's node; set AFTERTURN_DATABASE_URL, or set AFTERTURN_HOME to "
            "another folder"
        )
