"""Shows the model related stored memories, so that it reuses their subjects and attributes."""

from itertools import chain, zip_longest

from pydantic import BaseModel

from afterturn.contracts.memories import Memory
from afterturn.pipeline.reasoning.language.words import content_stems
from afterturn.pipeline.reasoning.models.questions import Tool
from afterturn.pipeline.reasoning.reasoners.model.chunks import Chunk
from afterturn.pipeline.reasoning.reasoners.model.transcript import clipped, quoted, section
from afterturn.pipeline.reasoning.reasoners.protocol import Known

_MAX_SEARCHES = 8
_RESULTS_PER_SEARCH = 5
_FULL_TEXTS_PER_SEARCH = 2
_MAX_MEMORIES_SHOWN = 12
_QUERY_CHARACTERS = 1_500
_TEXT_CHARACTERS = 200


class Search(BaseModel):
    query: str


class Read(BaseModel):
    id: str


def related_to(chunk: Chunk, known: Known) -> str:
    """Each stretch of the chunk is searched apart, so that one busy topic cannot crowd out the others.

    The best matches are shown with their text, unless it comes from a line that is shown anyway. Of the rest
    the model needs only the topic, which it is to reuse.
    """
    # A bare "yes" is about the line before it.
    texts = [line.text for line in chunk.new + chunk.context[-1:] if line.source.role != "tool"]
    texts = texts or [line.text for line in chunk.new]
    step = -(-len(texts) // _MAX_SEARCHES)
    queries = [clipped(" ".join(texts[i : i + step]), _QUERY_CHARACTERS) for i in range(0, len(texts), step)]
    found = [known.search(query, _RESULTS_PER_SEARCH) for query in queries]
    ranked = {memory.id: memory for memory in chain.from_iterable(zip_longest(*found)) if memory}
    memories = list(ranked.values())[:_MAX_MEMORIES_SHOWN]
    best = {m.id for matches in found for m in matches[:_FULL_TEXTS_PER_SEARCH] if not _comes_from(chunk, m)}
    with_text = [memory for memory in memories if memory.id in best]
    named = [_topic(memory) for memory in with_text]
    topics = [topic for topic in map(_topic, memories) if topic and topic not in named]
    return section("known", dict.fromkeys(map(quoted, [*map(_brief, with_text), *topics])))


def only_copied(text: str, related: str, chunk: Chunk) -> bool:
    """Whether the model only repeated a memory that it was shown, which must not gain a false source."""
    if quoted(clipped(text, _TEXT_CHARACTERS)) not in related:
        return False
    stems = set(content_stems(text))
    said = {stem for line in chunk.lines for stem in content_stems(f"{line.source.speaker} {line.text}")}
    return 2 * len(stems & said) < len(stems)


def store_tools(known: Known) -> list[Tool]:
    def search(arguments: Search) -> str:
        found = known.search(arguments.query[:_QUERY_CHARACTERS], _MAX_MEMORIES_SHOWN)
        return quoted([{"id": memory.id, **_brief(memory)} for memory in found])

    def read(arguments: Read) -> str:
        memory = known.read(arguments.id)
        if memory is None or memory.status == "quarantined":
            return "There is no such memory."
        hidden = {"path", "sources", "findings", "key", "model", "prompt"}
        return quoted(memory.model_dump(mode="json", exclude=hidden, exclude_defaults=True))

    return [
        Tool("search_memories", "Search the stored memories by keywords.", Search, search),
        Tool("read_memory", "Read a memory that a search found, in full.", Read, read),
    ]


def _comes_from(chunk: Chunk, memory: Memory) -> bool:
    shown = {(line.source.session, line.source.user, line.source.id) for line in chunk.context}
    return any((source.session, source.user, source.message) in shown for source in memory.sources)


def _brief(memory: Memory) -> dict[str, object]:
    return {"text": clipped(memory.text, _TEXT_CHARACTERS), **_topic(memory)}


def _topic(memory: Memory) -> dict[str, object]:
    return memory.model_dump(include={"subject", "attribute", "single"}, exclude_defaults=True)
