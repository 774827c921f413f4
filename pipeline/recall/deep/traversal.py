"""The rounds that need no model: from what a question names, values are followed from fact to fact."""

import math
from collections.abc import Iterable
from itertools import zip_longest

from afterturn.contracts.queries import Query
from afterturn.contracts.results import Item
from afterturn.pipeline.reasoning.language.synonyms import senses
from afterturn.pipeline.reasoning.language.words import words
from afterturn.pipeline.recall.deep.chains import Chain, beginnings, extend
from afterturn.pipeline.recall.deep.graph import Graph
from afterturn.pipeline.recall.deep.start_entities import starts
from afterturn.pipeline.recall.search import search
from afterturn.pipeline.store.layout import message_key
from afterturn.pipeline.store.store import Store

_LINKS_A_ROUND = 2
_LONGEST = 4
_SEEDS = 3


def follow(store: Store, query: Query, found: list[Item]) -> tuple[list[Item], int]:
    """What the first round found with the chains worked in, and the rounds used, that one included."""
    unexplained = (senses(query.text) - senses(_words(found[0]) if found else "")).total()
    if not unexplained:
        return found, 1
    graph = Graph(store, query)
    chains, length = _walk(graph, beginnings(starts(store.catalog, query, found[:_SEEDS]), query.text))
    rounds = 1 + math.ceil(length / _LINKS_A_ROUND)
    # Where search found nothing, a chain has to account for most of the question: "like" alone does not.
    if not chains or not (found or chains[0].left.total() < chains[0].fitting):
        return found, rounds

    def items_of(chosen: Iterable[Chain]) -> list[Item]:
        """A chain's last link holds the answer, so it comes first."""
        return once_each(graph.item(link, chain.score) for chain in chosen for link in reversed(chain.links))

    best = chains[0]
    leads = best.left.total() < unexplained and (best.narrow or best.fitting == len(best.links) > 1)
    head = items_of([best]) if leads else found[:1]
    # Where little is known of an entity, all that it leads to is likelier than what only shares a word.
    close = items_of(chain for chain in chains if chain.narrow and len(chain.links) > 1)
    name = senses(best.entities[0])
    naming = [item for item in found if name <= senses(_words(item))] if close else []
    mixed = [item for row in zip_longest(close[::2], close[1::2], naming) for item in row if item]
    further = items_of(chain for chain in chains if chain.fitting > 1)
    beyond = _said_beyond(store, query, best) if best.narrow or leads else []
    return once_each([*beyond, *head, *mixed, *found, *further]), rounds


def _said_beyond(store: Store, query: Query, chain: Chain) -> list[Item]:
    """The last link may be in a message that gave no memory: one that names the chain's end and what is left."""
    end = chain.entities[-1]
    left = [word for word in words(query.text) if senses(word) & chain.left]
    if not (left and chain.fitting and (name := senses(end))):
        return []
    return [
        item
        for item in search(store, query.but(text=" ".join([end, *left]), limit=_SEEDS))
        if item.type == "message"
        and name <= (said := senses(_words(item)))
        and 2 * (said & chain.left).total() >= chain.left.total()
    ]


def _walk(graph: Graph, growing: list[Chain]) -> tuple[list[Chain], int]:
    """The chains, best first, and how far it went. One that accounts for the whole question ends the walk."""
    chains: list[Chain] = []
    length = 0
    while growing and growing[0].left and length < _LONGEST:
        growing = extend(graph, growing)
        chains += growing
        length += 1
    return sorted(chains, key=lambda chain: -chain.score), length


def _words(item: Item) -> str:
    return f"{item.speaker or ''} {item.text}"


def identity(item: Item) -> tuple[str, ...]:
    """A message's id is its own only within its session."""
    return message_key(item.sources[0]) if item.type == "message" and item.sources else (item.id,)


def once_each(items: Iterable[Item]) -> list[Item]:
    """In order, without repeats, and without a message that is mostly the source of an earlier item."""
    kept: dict[tuple[str, ...], Item] = {}
    quotes: dict[tuple[str, ...], str] = {}
    for item in items:
        quote = quotes.get(identity(item), "")
        if not (quote in item.text and 2 * len(quote) > len(item.text)):
            kept.setdefault(identity(item), item)
            quotes |= {message_key(source): source.quote for source in item.sources}
    return [*kept.values()]
