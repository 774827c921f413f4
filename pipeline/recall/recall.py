"""A query becomes the items that answer it, and the block to put in a prompt."""

from afterturn.contracts.errors import InvalidInput, LimitExceeded
from afterturn.contracts.limits import QUERY_BYTES
from afterturn.contracts.memories import Evidence
from afterturn.contracts.results import Item, Recall
from afterturn.pipeline import marker
from afterturn.pipeline.client.fields import storable
from afterturn.pipeline.recall.keywords import search_memories, search_messages
from afterturn.pipeline.store.store import Store

_ITEM_CHARACTERS = 600


def recall(store: Store | None, query: str, *, limit: int = 10, budget: int = 4000) -> Recall:
    query = storable(query)
    if len(query.encode()) > QUERY_BYTES:
        raise LimitExceeded(f"the query is past the limit of {QUERY_BYTES // 1024} kB")
    if limit < 1 or budget < 0:
        raise InvalidInput("limit must be at least 1, and budget at least 0")
    items: list[Item] = []
    lines: list[str] = []
    for item in _ranked(store, query, limit) if store else ():
        line = "- " + marker.defuse(" ".join(item.text.split()))
        if len(items) < limit and len(marker.wrap("\n".join([*lines, line]))) <= budget:
            items.append(item)
            lines.append(line)
    return Recall(context=marker.wrap("\n".join(lines)) if lines else "", items=items)


def _ranked(store: Store, query: str, limit: int) -> list[Item]:
    scores = {}
    messages = search_messages(store.catalog, query, 2 * limit)
    for source, score in messages:
        scores[source.session, source.id] = score
    items, cited = [], set()
    for memory, score in search_memories(store.catalog, query, 2 * limit):
        keys = {(evidence.session, evidence.message) for evidence in memory.sources}
        cited |= keys
        best = max([score, *(scores.get(key, 0) for key in keys)])
        items.append(Item(type="memory", id=memory.id, text=memory.text, score=best, sources=memory.sources))
    for source, score in messages:
        if (source.session, source.id) not in cited:
            quote = source.content[:_ITEM_CHARACTERS]
            evidence = Evidence(session=source.session, message=source.id, quote=quote, at=source.at)
            items.append(Item(type="message", id=source.id, text=quote, score=score, sources=[evidence]))
    return sorted(items, key=lambda item: -item.score)
