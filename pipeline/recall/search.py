"""One round of search: the items that bear on a question, the current truth first, or none."""

from afterturn.contracts.queries import Query
from afterturn.contracts.results import Item
from afterturn.pipeline.recall.channels import Channels
from afterturn.pipeline.recall.links import find_links
from afterturn.pipeline.recall.postings import Postings
from afterturn.pipeline.recall.question import read_question
from afterturn.pipeline.recall.recency import newer_first
from afterturn.pipeline.recall.relevance import bears_on, is_near
from afterturn.pipeline.recall.scope import Scope
from afterturn.pipeline.recall.selection import Selection
from afterturn.pipeline.recall.similarity import Nearness
from afterturn.pipeline.store.store import Store

_FEWEST_COMPARED = 10
_TAIL = 0.25
"""A hit that does not bear on the question by its own words needs this share of the best score."""


def search(store: Store, query: Query, near: Nearness | None = None) -> list[Item]:
    """At most `query.limit` items, best first."""
    catalog, scope = store.catalog, Scope(store.catalog, query)
    question = read_question(catalog, query.text, scope.now)
    postings = Postings(catalog, question, scope)
    channels = Channels(catalog, question, scope, postings, find_links(catalog, query.text, postings), near)
    wanted = max(query.limit, _FEWEST_COMPARED)
    memories = channels.memories(2 * wanted)
    hits = sorted(memories + channels.messages(3 * wanted), key=lambda hit: (-hit.score, -hit.number))
    selection = Selection(channels, memories)
    for hit in hits:
        if len(selection.found) >= wanted:
            break
        if hit.score > _TAIL * hits[0].score or bears_on(channels, hit):
            selection.offer(hit)
    # Asked of what is left, so that a forgotten sentence does not bring its neighbours.
    if not any(bears_on(channels, found.hit) or is_near(channels, found.hit) for found in selection.found):
        return []
    ranked = newer_first(sorted(selection.found, key=lambda found: -found.item.score))
    return [_explained(found.item, query.explain) for found in ranked[: query.limit]]


def _explained(item: Item, explain: bool) -> Item:
    shares = {name: round(share, 3) for name, share in item.channels.items() if share} if explain else {}
    return item.but(score=round(item.score, 3), channels=shares)
