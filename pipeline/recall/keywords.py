"""Keyword search over the index."""

from afterturn.contracts.memories import Memory
from afterturn.pipeline.reasoning.language.words import content_stems
from afterturn.pipeline.store.catalog import ACTIVE, Catalog

_MOST_TERMS = 64


def _match(query: str) -> str:
    """Each word in quotes, so that nothing in a query is taken for FTS5 syntax."""
    return " OR ".join(f'"{stem}"' for stem in list(dict.fromkeys(content_stems(query)))[:_MOST_TERMS])


def search_memories(catalog: Catalog, query: str, limit: int) -> list[tuple[Memory, float]]:
    sql = (
        "SELECT body, -rank FROM memory_words JOIN memories ON number = memory_words.rowid "
        f"WHERE memory_words MATCH ? AND {ACTIVE} ORDER BY rank LIMIT ?"
    )
    found = catalog.query(sql, match, limit) if (match := _match(query)) else ()
    return [(Memory.model_validate_json(body), score) for body, score in found]
