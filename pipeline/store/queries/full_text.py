"""Full-text lookups. Every word is quoted, so nothing that a user typed is read as FTS5 syntax."""

import json
from collections.abc import Collection, Iterable, Iterator
from typing import Literal

from afterturn.contracts.memories import Memory
from afterturn.pipeline.reasoning.language.search_terms import searchable
from afterturn.pipeline.reasoning.language.words import content_stems
from afterturn.pipeline.store.catalog import ACTIVE, BY_OWNER, IN_LIST, Catalog
from afterturn.pipeline.store.owner_words import of_owners
from afterturn.pipeline.store.ownership import EVERYTHING
from afterturn.pipeline.store.queries.time_bounds import Table, TimeBounds

Corpus = Literal["user", "reply", "memory"]
"""A group of texts that is searched and counted apart: users' messages, assistants' and tools', and memories."""

TABLE_OF: dict[Corpus, Table] = {"user": "messages", "reply": "messages", "memory": "memories"}
_WORD_TABLES: dict[Corpus, str] = {"user": "message_words", "reply": "reply_words", "memory": "memory_words"}
_FEW_ROWS = 100
"""Up to this many rows, reading them all is quicker than skipping the other owners' in the list of each word."""
_MOST_TERMS = 64
"""Words of a query that `search_memories` uses. More would only make a pasted page slow."""


def rows_with_terms(
    catalog: Catalog, corpus: Corpus, terms: Iterable[Collection[str]], bounds: TimeBounds, limit: int
) -> list[int]:
    """The numbers of the newest rows that contain every term, each in any of its forms."""
    match = in_view(catalog, " AND ".join(f"({_any_of(forms)})" for forms in terms))
    table = TABLE_OF[corpus]
    numbers: list[int] = []
    for words in _word_tables(catalog, corpus):
        numbers += _matching(catalog, words, table, match, bounds, limit)
    return numbers[:limit]


def shows_few_rows(catalog: Catalog) -> bool:
    return catalog.hides_owners and sum(catalog.row_counts.values()) <= _FEW_ROWS


def visible_words(catalog: Catalog, corpus: Corpus, bounds: TimeBounds) -> list[tuple[int, set[str]]]:
    """The number and the search words of each row that the catalog shows, newest first."""
    table = TABLE_OF[corpus]
    condition, values = bounds.condition(table)
    sql = f"SELECT number FROM {table} WHERE {BY_OWNER}{condition}"
    numbers = [number for (number,) in catalog.query(sql, *values)]
    rows = [(number, set(words)) for number, words in indexed_words(catalog, corpus, numbers)]
    return sorted(rows, key=lambda row: -row[0])


def in_view(catalog: Catalog, match: str) -> str:
    """The FTS5 expression, made to skip the rows of owners whom the catalog hides."""
    return of_owners(match, catalog.owners_with_rows()) if catalog.hides_owners else match


def _word_tables(catalog: Catalog, corpus: Corpus) -> tuple[str, ...]:
    return catalog.memory_word_tables if corpus == "memory" else (_WORD_TABLES[corpus],)


def _matching(
    catalog: Catalog, words: str, table: Table, match: str, bounds: TimeBounds, limit: int
) -> list[int]:
    condition, values = bounds.condition(table)
    # It is the join that applies the view and the bounds.
    narrowed = condition or catalog.hides_rows
    joined = f"CROSS JOIN {table} ON number = {words}.rowid" if narrowed else ""
    # One JSON array is several times faster to fetch than hundreds of rows.
    sql = (
        f"SELECT json_group_array(found) FROM (SELECT {words}.rowid AS found FROM {words} {joined} "
        f"WHERE {words} MATCH ?{condition} ORDER BY {words}.rowid DESC LIMIT ?)"
    )
    numbers: list[int] = json.loads(catalog.query(sql, match, *values, limit).fetchone()[0])
    return numbers


def indexed_words(
    catalog: Catalog, corpus: Corpus, numbers: Iterable[int]
) -> Iterator[tuple[int, list[str]]]:
    """The search words of each of these rows."""
    listed = json.dumps([*numbers])
    for table in _word_tables(catalog, corpus):
        for number, words in catalog.query(f"SELECT rowid, words FROM {table} WHERE rowid {IN_LIST}", listed):
            yield number, words.split()


def highest_number(catalog: Catalog, table: Table) -> int:
    """Row numbers run through all owners' rows."""
    return int(
        catalog.within(EVERYTHING)
        .of_owners()
        .query(f"SELECT coalesce(max(number), 0) FROM main.{table}")
        .fetchone()[0]
    )


def is_empty(catalog: Catalog, corpus: Corpus) -> bool:
    return catalog.query(f"SELECT 1 FROM {_WORD_TABLES[corpus]}_docsize LIMIT 1").fetchone() is None


def speaker_words(catalog: Catalog, words: Iterable[str]) -> frozenset[str]:
    """Those of the words that are part of a speaker's name."""
    return frozenset(
        row[0]
        for row in catalog.query(f"SELECT word FROM speakers WHERE word {IN_LIST}", json.dumps([*words]))
    )


def search_memories(catalog: Catalog, query: str, limit: int) -> list[tuple[Memory, float]]:
    """Active memories that share any word with the query, with their BM25 scores, best first."""
    sql = (
        "SELECT body, -bm25(memory_words, 1, 0) AS score "
        "FROM memory_words CROSS JOIN memories ON number = memory_words.rowid "
        f"WHERE memory_words MATCH ? AND {ACTIVE} ORDER BY score DESC LIMIT ?"
    )
    # A single character of Chinese is in too many memories, unless the query has it as a word.
    terms = content_stems(query) + [term for term in searchable(query) if len(term) > 1]
    match = _any_of(list(dict.fromkeys(terms))[:_MOST_TERMS])
    found = catalog.query(sql, in_view(catalog, match), limit) if match else ()
    return [(Memory.model_validate_json(body), score) for body, score in found]


def memories_with_any_word(catalog: Catalog, words: Iterable[str]) -> Iterator[Memory]:
    """Memories of any status that contain at least one of these stems."""
    matching = "number IN (SELECT rowid FROM memory_words WHERE memory_words MATCH ?)"
    return catalog.memories(matching, _any_of(words))


def _any_of(words: Iterable[str]) -> str:
    return " OR ".join(f'"{word}"' for word in words)
