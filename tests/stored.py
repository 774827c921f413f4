"""Searching all that afterturn has stored, for tests of erasure."""

from afterturn.pipeline.home.postgres import database_of
from afterturn.pipeline.home.settings import load_settings


def places_with(home, word):
    """The files of the home and, in a cluster, the tables that have the word in any letter case."""
    sought = word.lower().encode()
    return [place for place, data in _everything(home) if sought in data.lower()]


def _everything(home):
    for path in home.rglob("*"):
        yield str(path.relative_to(home)), path.name.encode() + (path.read_bytes() if path.is_file() else b"")
    if database := database_of(load_settings(home)):
        for (table,) in database.query(
            "SELECT tablename::text FROM pg_tables WHERE schemaname = 'afterturn'"
        ):
            values = (value for row in database.query(f"SELECT * FROM {table}") for value in row)
            yield f"table {table}", b" ".join(v if isinstance(v, bytes) else str(v).encode() for v in values)
