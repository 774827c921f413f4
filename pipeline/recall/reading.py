"""The last step of progressive recall: a cue's whole memory, with the lines that it came from."""

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.events import Source
from afterturn.contracts.results import Reading
from afterturn.pipeline.language.orders import foreign_orders
from afterturn.pipeline.recall.excerpts import without
from afterturn.pipeline.recall.freshness import reread_changed
from afterturn.pipeline.store.curation import find
from afterturn.pipeline.store.layout import MessageKey, message_key
from afterturn.pipeline.store.store import Store

_SOURCES = 5
_AROUND = "session = ? AND place BETWEEN ? AND ? AND role != 'system' AND NOT planted ORDER BY place"


def read(store: Store, memory_id: str, around: int = 1) -> Reading:
    """`around` is how many messages to show on each side of a cited one. Agents read this, so it withholds
    what recall withholds: system prompts, text that tried to plant an instruction, and others' orders."""
    reread_changed(store, [find(store, memory_id).id])
    memory = find(store, memory_id)
    if memory.status == "quarantined":
        raise InvalidInput(f"memory {memory.id} is quarantined; a person can see it with `afterturn why`")
    lines: dict[MessageKey, Source] = {}
    for cited in store.catalog.as_seen(memory).sources[-_SOURCES:]:
        session, message = message_key(cited)
        if source := store.catalog.source(session, message):
            near = store.catalog.sources(_AROUND, session, source.place - around, source.place + around)
            lines |= {message_key(line): line for line in near}
    shown = [line.but(content=without(line.content, [], foreign_orders(line))) for line in lines.values()]
    return Reading(memory=store.located(memory), messages=shown)
