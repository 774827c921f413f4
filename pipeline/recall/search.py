"""One round of search: the items that bear on a question, the current truth first, or none."""

from functools import cached_property

from afterturn.contracts.queries import Query
from afterturn.contracts.results import Item
from afterturn.pipeline.recall.channels import Channels, Hit
from afterturn.pipeline.recall.excerpts import excerpt
from afterturn.pipeline.recall.items import with_text
from afterturn.pipeline.recall.links import find_links
from afterturn.pipeline.recall.named_range import held_to, range_first
from afterturn.pipeline.recall.postings import Postings
from afterturn.pipeline.recall.question import read_question
from afterturn.pipeline.recall.recency import newer_first
from afterturn.pipeline.recall.relevance import bears_on, is_near
from afterturn.pipeline.recall.scope import Scope
from afterturn.pipeline.recall.selection import Selection
from afterturn.pipeline.recall.similarity import Nearness
from afterturn.pipeline.recall.withholding import Withholding
from afterturn.pipeline.store.store import Store

_FEWEST_COMPARED = 10
"""Even for a lower limit so many are selected, because a newer statement may then move ahead of the best."""
_TAIL = 0.25
"""A hit that does not bear on the question by its own words needs this share of the best score."""
_EXCERPT_CHARACTERS = 500
"""The length of an item where no block decides it, as in the rounds of a high-effort search."""


class Search:
    """One question put to one store. `store` is from `Store.seen_by`."""

    def __init__(self, store: Store, query: Query, near: Nearness | None = None) -> None:
        self.catalog, self.query = store.catalog, query
        self._store, self._near = store, near
        self.scope = Scope(self.catalog, query)
        self.question = read_question(self.catalog, query.text, self.scope.now, self.scope.bounds)
        self.postings = Postings(self.catalog, self.question, self.scope.bounds)
        self.withholding = Withholding(self.catalog, self.scope)
        links = find_links(self.catalog, query.text, self.postings)
        self._channels = Channels(self.catalog, self.question, self.scope, self.postings, links, near)
        self._wanted = max(query.limit, _FEWEST_COMPARED)

    @cached_property
    def memory_hits(self) -> list[Hit]:
        return self._channels.memories(2 * self._wanted)

    @cached_property
    def within_range(self) -> "Search | None":
        """The same search, held to the range that the question names. `since` and `until` take its place."""
        named = self.question.named_range
        if named is None or self.scope.bounds.has_range:
            return None
        return Search(self._store, held_to(self.query, named), self._near)

    def items(self) -> list[Item]:
        """The best `query.limit`, at their full length. The rest of a message follows its memory uncounted."""
        named = self.question.named_range
        if not (named and self.within_range):
            return self._ranked()
        return range_first(self.within_range.items(), self._ranked(), named, self.postings, self.query.limit)

    def _ranked(self) -> list[Item]:
        channels = self._channels
        hits = self.memory_hits + channels.messages(3 * self._wanted)
        hits.sort(key=lambda hit: (-hit.score, -hit.number))
        selection = Selection(channels, self.memory_hits, self.withholding)
        for hit in hits:
            if selection.places >= self._wanted:
                break
            if hit.score > _TAIL * hits[0].score or bears_on(channels, hit):
                selection.offer(hit)
        # Asked of what is left, so that a forgotten sentence does not bring its neighbours.
        if not any(
            bears_on(channels, found.hit) or is_near(channels, found.hit) for found in selection.found
        ):
            return []
        items, places = [], 0
        for found in newer_first(sorted(selection.found, key=lambda found: -found.item.score)):
            if (places := places + (not found.beside)) > self.query.limit:
                break
            items.append(_rounded(found.item, self.query.explain))
        return items

    def shortened(self, item: Item, width: int) -> Item:
        return with_text(item, excerpt(item.text, width, self.postings))


def search(store: Store, query: Query, near: Nearness | None = None) -> list[Item]:
    """The best items, each shortened to the sentences that answer."""
    asked = Search(store, query, near)
    return [asked.shortened(item, _EXCERPT_CHARACTERS) for item in asked.items()]


def _rounded(item: Item, explain: bool) -> Item:
    shares = {name: round(share, 3) for name, share in item.channels.items() if share} if explain else {}
    return item.but(score=round(item.score, 3), channels=shares)
