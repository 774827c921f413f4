"""Finding memories by the entities that they name. Names are in normal form."""

import json

from afterturn.contracts.memories import Memory
from afterturn.pipeline.store.catalog import IN_LIST, Catalog

_ACCEPTED = "status NOT IN ('archived', 'quarantined')"


def known_entities(catalog: Catalog, phrases: list[str]) -> list[tuple[str, bool]]:
    """Those of the phrases that name an entity, each with whether that entity has other names."""
    sql = (
        "SELECT value, EXISTS (SELECT 1 FROM aliases WHERE alias = phrase.value OR entity = phrase.value) "
        "FROM json_each(?) AS phrase WHERE EXISTS (SELECT 1 FROM memories WHERE subject = phrase.value) "
        "OR EXISTS (SELECT 1 FROM mentions WHERE entity = phrase.value) "
        "OR EXISTS (SELECT 1 FROM aliases WHERE alias = phrase.value)"
    )
    return [(phrase, bool(aliased)) for phrase, aliased in catalog.query(sql, json.dumps(phrases))]


def numbers_naming(catalog: Catalog, name: str, limit: int) -> list[int]:
    """Of each owner, up to `limit` memories that have it as their subject, and as many that mention it."""
    sql = (
        "SELECT * FROM (SELECT number FROM memories WHERE subject = ?1 LIMIT ?2) UNION "
        "SELECT * FROM (SELECT memory FROM mentions WHERE entity = ?1 ORDER BY memory DESC LIMIT ?2)"
    )
    return [row[0] for part in catalog.by_owner() for row in part.query(sql, name, limit)]


def numbers_on_topics(catalog: Catalog, keys: list[str], limit: int) -> set[int]:
    sql = f"SELECT number FROM memories WHERE key {IN_LIST} LIMIT ?"
    return {row[0] for row in catalog.query(sql, json.dumps(keys), limit)}


def memories_naming(catalog: Catalog, names: list[str]) -> list[Memory]:
    """Past and present memories about an entity, or that mention it, oldest first."""
    about = f"(subject {IN_LIST} OR number IN (SELECT memory FROM mentions WHERE entity {IN_LIST}))"
    where = f"{about} AND {_ACCEPTED} ORDER BY valid_from, number"
    return list(catalog.memories(where, json.dumps(names), json.dumps(names)))


def subjects_containing(catalog: Catalog, words: str, limit: int) -> list[str]:
    sql = f"SELECT subject FROM memories WHERE {_ACCEPTED} AND instr(' ' || subject || ' ', ?) GROUP BY subject LIMIT ?"
    return [row[0] for row in catalog.query(sql, f" {words} ", limit)]


def is_a_subject(catalog: Catalog, name: str) -> bool:
    return catalog.query("SELECT 1 FROM memories WHERE subject = ?", name).fetchone() is not None
