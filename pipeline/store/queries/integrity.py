"""What the index claims about a store, for `verify` to compare with the journal and the files."""

from typing import Literal

from afterturn.pipeline.store.catalog import Catalog


def is_readable(catalog: Catalog) -> bool:
    return bool(catalog.query("PRAGMA quick_check").fetchone()[0] == "ok")


def count_rows(catalog: Catalog, table: Literal["memories", "messages"]) -> int:
    return int(catalog.query(f"SELECT count(*) FROM {table}").fetchone()[0])


def committed_hashes(catalog: Catalog) -> dict[str, str]:
    """By path, the hash of each file as the last commit to it left it."""
    return dict(catalog.query("SELECT path, hash FROM committed"))


def indexed_hashes(catalog: Catalog) -> dict[str, str | None]:
    """By path, the hash of each readable memory file as it was indexed. None if its memory's row is missing."""
    sql = "SELECT path, iif(number IS NULL, NULL, hash) FROM files LEFT JOIN memories USING (path) WHERE fault IS NULL"
    return dict(catalog.query(sql))


def paths_citing_missing_messages(catalog: Catalog) -> list[str]:
    """Memories that cite a missing message of a stored session. Hand edits may cite anything, and are left out."""
    rows = catalog.query(
        "SELECT DISTINCT path FROM evidence JOIN memories ON memories.number = evidence.memory "
        "JOIN committed USING (path) JOIN commits ON commits.number = committed.number "
        "WHERE commits.stage != 'edit' AND evidence.session IN (SELECT session FROM messages) AND NOT EXISTS "
        "(SELECT 1 FROM messages WHERE session = evidence.session AND id = evidence.message)"
    )
    return [path for (path,) in rows]
