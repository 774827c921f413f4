"""Memories that a question reaches by an entity's name or alias, or by their exact topic."""

import json
from dataclasses import dataclass, field

from afterturn.contracts.candidates import WE
from afterturn.pipeline.reasoning.language.words import STOP_WORDS, stem, tokens
from afterturn.pipeline.recall.postings import Postings
from afterturn.pipeline.recall.question import Grade
from afterturn.pipeline.store.catalog import IN_LIST, Catalog
from afterturn.pipeline.store.entities import names_of

_MOST_WORDS = 48
_MOST_ENTITIES = 4
_PER_ENTITY = 8
_KNOWN = (
    "SELECT value, EXISTS (SELECT 1 FROM aliases WHERE alias = phrase.value OR entity = phrase.value) "
    "FROM json_each(?) AS phrase WHERE EXISTS (SELECT 1 FROM memories WHERE subject = phrase.value) "
    "OR EXISTS (SELECT 1 FROM mentions WHERE entity = phrase.value) "
    "OR EXISTS (SELECT 1 FROM aliases WHERE alias = phrase.value)"
)
_ABOUT = (
    "SELECT * FROM (SELECT number FROM memories WHERE subject = ?1 LIMIT ?2) UNION "
    "SELECT * FROM (SELECT memory FROM mentions WHERE entity = ?1 ORDER BY memory DESC LIMIT ?2)"
)
_SPEAKING = {"we": WE, "our": WE, "us": WE, "i": "user", "my": "user"}


@dataclass(slots=True)
class Links:
    topics: set[int] = field(default_factory=set)
    entities: dict[int, int] = field(default_factory=dict)
    """For each memory, the terms that name an entity of it."""
    names: int = 0
    """The terms that name any entity."""


def find_links(catalog: Catalog, text: str, postings: Postings) -> Links:
    words = tokens(text)[:_MOST_WORDS]
    spans = [words[n : n + size] for size in (4, 3, 2, 1) for n in range(len(words) - size + 1)]
    phrases = [" ".join(span) for span in spans if STOP_WORDS.isdisjoint((span[0], span[-1]))]
    links = Links()
    subjects = {_SPEAKING[word] for word in words if word in _SPEAKING}
    for phrase, aliased in catalog.query(_KNOWN, json.dumps(phrases)).fetchall()[: 2 * _MOST_ENTITIES]:
        terms = postings.terms_in(phrase)
        if not terms & ~links.names & ~postings.graded[Grade.LIGHT]:
            continue
        links.names |= terms
        names = names_of(catalog, phrase) if aliased else [phrase]
        subjects.update(names)
        for name in names:
            # A speaker is the subject of too much for the link to single anything out.
            if name != phrase or terms & ~postings.graded[Grade.NAME]:
                for (number,) in catalog.query(_ABOUT, name, _PER_ENTITY * (1 if name == phrase else 8)):
                    links.entities[number] = links.entities.get(number, 0) | terms
    attributes = {" ".join(map(stem, phrase.split())) for phrase in phrases if phrase.count(" ") < 3}
    keys = [f"{subject}/{attribute}" for subject in subjects for attribute in attributes]
    sql = f"SELECT number FROM memories WHERE key {IN_LIST} LIMIT 32"
    links.topics = {row[0] for row in catalog.query(sql, json.dumps(keys))}
    return links
