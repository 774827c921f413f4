"""Memories that a question reaches by an entity's name or alias, or by their exact topic."""

from dataclasses import dataclass, field

from afterturn.contracts.candidates import WE
from afterturn.pipeline.reasoning.language.common_words import Grade
from afterturn.pipeline.reasoning.language.words import STOP_WORDS, stem, tokens
from afterturn.pipeline.recall.postings import Postings
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.entities import names_of
from afterturn.pipeline.store.queries import entity_links

_MOST_WORDS = 48
"""Words of a question that are searched for names. A long prompt says what it wants early."""
_MOST_PHRASES = 8
"""Phrases of a question that are followed as entities."""
_PER_ENTITY = 8
"""Memories for a name that the question spells out. Keyword search finds the others."""
_PER_ALIAS = 64
"""Memories for another name of that entity, which keyword search cannot find."""
_MOST_ON_TOPICS = 32
"""Memories that are found by their exact topic."""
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
    for phrase, aliased in entity_links.known_entities(catalog, phrases)[:_MOST_PHRASES]:
        terms = postings.terms_in(phrase)
        if not terms & ~links.names & ~postings.graded[Grade.LIGHT]:
            continue
        links.names |= terms
        names = names_of(catalog, phrase) if aliased else [phrase]
        subjects.update(names)
        for name in names:
            # A speaker is the subject of too much for the link to single anything out.
            if name != phrase or terms & ~postings.graded[Grade.NAME]:
                for number in entity_links.numbers_naming(
                    catalog, name, _PER_ENTITY if name == phrase else _PER_ALIAS
                ):
                    links.entities[number] = links.entities.get(number, 0) | terms
    attributes = {" ".join(map(stem, phrase.split())) for phrase in phrases if phrase.count(" ") < 3}
    keys = [f"{subject}/{attribute}" for subject in subjects for attribute in attributes]
    links.topics = entity_links.numbers_on_topics(catalog, keys, _MOST_ON_TOPICS)
    return links
