"""Finds the entities in a question from which chains of facts can start."""

from collections.abc import Iterable

from afterturn.contracts.candidates import WE
from afterturn.contracts.events import THE_USER
from afterturn.contracts.queries import Query
from afterturn.contracts.results import Item
from afterturn.pipeline.reasoning.language.normal_forms import normal_name
from afterturn.pipeline.reasoning.language.words import STOP_WORDS, has_cjk, tokens
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.queries.entity_facts import known_entities

# Every run of words is looked up as a name, so both lengths are bounded.
_QUESTION_WORDS = 80
_NAME_WORDS = 12


def start_entities(catalog: Catalog, query: Query, found: Iterable[Item]) -> list[str]:
    """The normal names of what the question names, in full or in part, and of its asker after "my" or "our"."""
    asked = tokens(query.text)[:_QUESTION_WORDS]
    phrases = _phrases(asked)
    names = known_entities(catalog, phrases)
    # "New York Times" does not name New York.
    names = [name for name in names if not any(phrases[name] < phrases[other] for other in names)]
    # Ada is Ada Lovelace, if the first round found a memory about her and no other name holds the word.
    loose = set(tokens(" ".join(word for word in query.text.split() if not word.islower()))) - STOP_WORDS
    loose -= {word for name in names if " " in name for word in name.split()}
    memories = (catalog.memory(item.id) for item in found if item.type == "memory")
    names += [normal_name(m.subject) for m in memories if m and loose.intersection(tokens(m.subject))]
    if {"i", "my", "me"}.intersection(asked) or "我" in query.text.replace("我们", ""):
        names.append(normal_name(query.user or THE_USER))
    if {"we", "our"}.intersection(asked) or "我们" in query.text:
        names.append(WE)
    return list(dict.fromkeys(names))


def _phrases(found: list[str]) -> dict[str, set[tuple[int, int]]]:
    """Each run of words that could be a name, with the places of its parts. Chinese runs by characters."""
    parts = [
        (number, part) for number, word in enumerate(found) for part in (word if has_cjk(word) else [word])
    ][: 2 * _QUESTION_WORDS]
    phrases: dict[str, set[tuple[int, int]]] = {}
    for first in range(len(parts)):
        phrase, places = "", set()
        for place, (number, part) in enumerate(parts[first : first + _NAME_WORDS], first):
            phrase += part if not phrase or parts[place - 1][0] == number else f" {part}"
            places.add((number, place))
            if phrase not in STOP_WORDS:
                phrases.setdefault(phrase, set()).update(places)
    return phrases
