"""The cluster's PostgreSQL database. psycopg is an extra and slow to import, so only `database_of` loads it."""

from typing import TYPE_CHECKING

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.home.settings import Settings

if TYPE_CHECKING:
    from afterturn.pipeline.home.postgres.database import Database


def database_of(settings: Settings) -> "Database | None":
    """This process's handle on the cluster's database, or None on one machine. It connects at its first use."""
    if not settings.database_url:
        return None
    try:
        from afterturn.pipeline.home.postgres.database import shared_handle
    except ImportError:
        raise InvalidInput(
            "AFTERTURN_DATABASE_URL needs psycopg; run `pip install 'afterturn[postgres]'`"
        ) from None
    return shared_handle(settings.database_url, settings.database_connections)
