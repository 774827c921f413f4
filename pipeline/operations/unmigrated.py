"""What a home holds from before it joined a cluster."""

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
