"""One round of search."""

from afterturn.contracts.memories import Evidence
from afterturn.contracts.queries import Query
from afterturn.contracts.results import Item
from afterturn.pipeline.recall.keywords import search_memories, search_messages
from afterturn.pipeline.recall.nearness import Nearness
from afterturn.pipeline.store.store import Store


def search(store: Store, query: Query, near: Nearness | None = None) -> list[Item]:
    """At most `query.limit` items, best first."""
    items = [
        Item(type="memory", id=memory.id, text=memory.text, score=score, sources=memory.sources)
        for memory, score in search_memories(store.catalog, query.text, query.limit)
    ]
    cited = {(source.session, source.message) for item in items for source in item.sources}
    for source, score in search_messages(store.catalog, query.text, query.limit):
        if (source.session, source.id) not in cited:
            evidence = Evidence(session=source.session, message=source.id, quote=source.content[:600])
            items.append(
                Item(type="message", id=source.id, text=evidence.quote, score=score, sources=[evidence])
            )
    return sorted(items, key=lambda item: -item.score)[: query.limit]
