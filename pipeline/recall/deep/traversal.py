"""Multi-hop recall without a model: follows facts from the entities that a question names."""

import math
from collections.abc import Iterable
from itertools import zip_longest

from afterturn.contracts.queries import Query
from afterturn.contracts.results import Item
from afterturn.pipeline.reasoning.language.synonyms import senses
from afterturn.pipeline.reasoning.language.words import words
from afterturn.pipeline.recall.deep.chains import Chain, extend, initial_chains
from afterturn.pipeline.recall.deep.graph import Graph
from afterturn.pipeline.recall.deep.start_entities import start_entities
from afterturn.pipeline.recall.search import search
from afterturn.pipeline.store.layout import message_key
from afterturn.pipeline.store.store import Store

_LINKS_PER_ROUND = 2
"""Steps of the walk that are reported as one round of search."""
_MAX_CHAIN_LINKS = 4
_SEEDS = 3
"""How many of a search's best items are used to start or finish a chain."""


def follow(store: Store, query: Query, found: list[Item]) -> tuple[list[Item], int]:
    """Merges chains of facts into what the first search found. Returns the items and the total rounds."""
    unexplained = (senses(query.text) - senses(_words(found[0]) if found else "")).total()
    if not unexplained:
        return found, 1
    graph = Graph(store, query)
    chains, length = _walk(
        graph, initial_chains(start_entities(store.catalog, query, found[:_SEEDS]), query.text)
    )
    rounds = 1 + math.ceil(length / _LINKS_PER_ROUND)
    # Where search found nothing, a chain has to account for most of the question: "like" alone does not.
    if not chains or not (found or chains[0].unmatched.total() < chains[0].matched_links):
        return found, rounds

    def items_of(chosen: Iterable[Chain]) -> list[Item]:
        """A chain's last link holds the answer, so it comes first."""
        return deduplicated(
            graph.item(link, chain.score) for chain in chosen for link in reversed(chain.links)
        )

    best = chains[0]
    # A chain goes first only if it matches more of the question than the best search result does.
    leads = best.unmatched.total() < unexplained and (
        best.narrow or best.matched_links == len(best.links) > 1
    )
    head = items_of([best]) if leads else found[:1]
    # Where little is known of an entity, all that it leads to is likelier than what only shares a word.
    close = items_of(chain for chain in chains if chain.narrow and len(chain.links) > 1)
    name = senses(best.entities[0])
    naming = [item for item in found if name <= senses(_words(item))] if close else []
    mixed = [item for row in zip_longest(close[::2], close[1::2], naming) for item in row if item]
    further = items_of(chain for chain in chains if chain.matched_links > 1)
    beyond = _last_link_from_messages(store, query, best) if best.narrow or leads else []
    return deduplicated([*beyond, *head, *mixed, *found, *further]), rounds


def _last_link_from_messages(store: Store, query: Query, chain: Chain) -> list[Item]:
    """Messages that name the chain's last entity and its unmatched words, in case no memory holds the last link."""
    end = chain.entities[-1]
    left = [word for word in words(query.text) if senses(word) & chain.unmatched]
    if not (left and chain.matched_links and (name := senses(end))):
        return []
    return [
        item
        for item in search(store, query.but(text=" ".join([end, *left]), limit=_SEEDS))
        if item.type == "message"
        and name <= (said := senses(_words(item)))
        and 2 * (said & chain.unmatched).total() >= chain.unmatched.total()
    ]


def _walk(graph: Graph, growing: list[Chain]) -> tuple[list[Chain], int]:
    """The chains, best first, and how far it went. One that accounts for the whole question ends the walk."""
    chains: list[Chain] = []
    length = 0
    while growing and growing[0].unmatched and length < _MAX_CHAIN_LINKS:
        growing = extend(graph, growing)
        chains += growing
        length += 1
    return sorted(chains, key=lambda chain: -chain.score), length


def _words(item: Item) -> str:
    return f"{item.speaker or ''} {item.text}"


def identity(item: Item) -> tuple[str, ...]:
    """A message's id is its own only within its session."""
    return message_key(item.sources[0]) if item.type == "message" and item.sources else (item.id,)


def deduplicated(items: Iterable[Item]) -> list[Item]:
    """In order, without repeats, and without a message that is mostly the source of an earlier item."""
    kept: dict[tuple[str, ...], Item] = {}
    quotes: dict[tuple[str, ...], str] = {}
    for item in items:
        quote = quotes.get(identity(item), "")
        if not (quote in item.text and 2 * len(quote) > len(item.text)):
            kept.setdefault(identity(item), item)
            quotes |= {message_key(source): source.quote for source in item.sources}
    return [*kept.values()]
