"""Reading on from a line of the block: a whole memory with its source messages, or a whole message."""

from afterturn.contracts.errors import InvalidInput, NotFound
from afterturn.contracts.events import Source
from afterturn.contracts.memories import Evidence, Memory
from afterturn.contracts.results import Reading
from afterturn.pipeline.recall.freshness import reread_changed
from afterturn.pipeline.recall.withholding import Withholding
from afterturn.pipeline.recall.written import sentence_with_ref
from afterturn.pipeline.store.layout import MessageKey, message_key
from afterturn.pipeline.store.lookup import as_id, find
from afterturn.pipeline.store.queries.ranking import message_with_ref, readable_messages
from afterturn.pipeline.store.retired import is_forgotten
from afterturn.pipeline.store.store import Store

_SOURCES = 5
"""How many of a memory's latest sources are shown."""


def read(store: Store, memory_id: str, around: int = 1) -> Reading:
    """`around` is how many messages to show on each side. `memory_id` may be the id of a message too, or
    of a sentence of a summary or profile.

    Agents read this, so it withholds what recall withholds: system prompts, text that tried to plant an
    instruction, others' orders, and what was forgotten or corrected.
    """
    try:
        reread_changed(store, [find(store, memory_id).id])
    except NotFound:
        if sentence := sentence_with_ref(store, as_id(memory_id)):
            return _read_sentence(store, sentence, around)
        if (source := message_with_ref(store.catalog, as_id(memory_id))) is None:
            raise
        return _read_message(store, source, around)
    memory = find(store, memory_id)
    if memory.status == "quarantined":
        raise InvalidInput(f"memory {memory.id} is quarantined; a person can see it with `afterturn why`")
    withholding = Withholding(store.catalog)
    if is_forgotten(memory) or withholding.hides(memory):
        raise InvalidInput(
            f"memory {memory.id} was forgotten or corrected; a person can see it with `afterturn why`"
        )
    lines = _messages_around(store, store.catalog.as_seen(memory).sources[-_SOURCES:], around)
    shown = [withholding.message(line, beside=memory) for line in lines]
    shown_memory = store.for_display(memory)
    return Reading(
        memory=shown_memory.but(sources=withholding.evidence(memory, shown_memory.sources)), messages=shown
    )


def _messages_around(store: Store, sources: list[Evidence], around: int) -> list[Source]:
    lines: dict[MessageKey, Source] = {}
    for session, message in map(message_key, sources):
        if source := store.catalog.source(session, message):
            near = readable_messages(store.catalog, session, source.place - around, source.place + around)
            lines |= {message_key(line): line for line in near}
    return [*lines.values()]


def _read_sentence(store: Store, sentence: Memory, around: int) -> Reading:
    withholding = Withholding(store.catalog)
    lines = _messages_around(store, sentence.sources, around)
    return Reading(memory=sentence, messages=[withholding.message(line) for line in lines])


def _read_message(store: Store, source: Source, around: int) -> Reading:
    near = readable_messages(
        store.catalog, message_key(source)[0], source.place - around, source.place + around
    )
    if source not in near:
        raise InvalidInput(
            "that message is a system prompt, or tried to plant an instruction, and is not shown"
        )
    withholding = Withholding(store.catalog)
    return Reading(memory=None, messages=[withholding.message(line) for line in near])
