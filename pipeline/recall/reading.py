"""The last step of progressive recall: a cue's whole memory, with the lines that it came from."""

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.events import Source
from afterturn.contracts.results import Reading
from afterturn.pipeline.recall.freshness import reread_changed
from afterturn.pipeline.recall.withholding import Withholding
from afterturn.pipeline.store.layout import MessageKey, message_key
from afterturn.pipeline.store.lookup import find
from afterturn.pipeline.store.queries.ranking import readable_messages
from afterturn.pipeline.store.retired import is_forgotten
from afterturn.pipeline.store.store import Store

_SOURCES = 5
"""How many of a memory's latest sources are shown."""


def read(store: Store, memory_id: str, around: int = 1) -> Reading:
    """`around` is how many messages to show on each side of a cited one. Agents read this, so it withholds
    what recall withholds: system prompts, text that tried to plant an instruction, others' orders, and what
    was forgotten or corrected."""
    reread_changed(store, [find(store, memory_id).id])
    memory = find(store, memory_id)
    if memory.status == "quarantined":
        raise InvalidInput(f"memory {memory.id} is quarantined; a person can see it with `afterturn why`")
    withholding = Withholding(store.catalog)
    if is_forgotten(memory) or withholding.hides(memory):
        raise InvalidInput(
            f"memory {memory.id} was forgotten or corrected; a person can see it with `afterturn why`"
        )
    lines: dict[MessageKey, Source] = {}
    for cited in store.catalog.as_seen(memory).sources[-_SOURCES:]:
        session, message = message_key(cited)
        if source := store.catalog.source(session, message):
            near = readable_messages(store.catalog, session, source.place - around, source.place + around)
            lines |= {message_key(line): line for line in near}
    shown = [withholding.message(line, beside=memory) for line in lines.values()]
    located = store.for_display(memory)
    return Reading(memory=located.but(sources=withholding.evidence(memory, located.sources)), messages=shown)
