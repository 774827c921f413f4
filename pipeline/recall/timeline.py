"""An entity's timeline: each of its properties, with the values that it has had."""

from afterturn.contracts.candidates import WE
from afterturn.contracts.errors import NotFound
from afterturn.contracts.memories import Memory
from afterturn.contracts.results import Span, Timeline
from afterturn.pipeline.reasoning.language.normal_forms import normal, normal_name
from afterturn.pipeline.recall.withholding import Withholding
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.entities import names_of
from afterturn.pipeline.store.queries import entity_links
from afterturn.pipeline.store.schema import load_vocabulary
from afterturn.pipeline.store.store import Store

_MOST_SUGGESTED = 6
"""Entities that the error for an ambiguous name lists."""
_SPAN_FIELDS = Span.model_fields.keys() - {"memory"}


def timeline(store: Store, name: str) -> Timeline:
    catalog = store.catalog
    listed = load_vocabulary(store.layout).conform(Memory(id="", text="", subject=name)).subject
    names = names_of(catalog, listed)
    memories = _about(catalog, names)
    if not memories:
        names = names_of(catalog, _full_name(catalog, name))
        memories = _about(catalog, names)
    properties: dict[str, list[Span]] = {}
    headings: dict[str, str] = {}
    spellings: dict[str, str] = {}
    relations, mentions = [], []
    for memory in map(store.for_display, memories):
        span = Span(memory=memory.id, **{field: getattr(memory, field) for field in _SPAN_FIELDS})
        subject, value = normal_name(memory.subject), normal_name(memory.value)
        spellings |= {normal_name(written): written for written in [*memory.aliases, memory.subject]}
        # A team's "CI is Jenkins" is a property of "we", and is what someone who asks for CI wants.
        own = subject in names or (memory.subject == WE and normal_name(memory.attribute) in names)
        if own and memory.attribute:
            properties.setdefault(headings.setdefault(normal(memory.attribute), memory.attribute), []).append(
                span
            )
        elif value not in names:
            mentions.append(span)
        if (value in names and not own) or (own and _is_entity(catalog, memory)):
            relations.append(span)
    written = [spellings.get(known, known) for known in names]
    entity = spellings.get(names[0], name)
    return Timeline(
        entity=entity, aliases=written[1:], properties=properties, relations=relations, mentions=mentions
    )


def _about(catalog: Catalog, names: list[str]) -> list[Memory]:
    return list(Withholding(catalog).kept(entity_links.memories_naming(catalog, names)))


def _full_name(catalog: Catalog, name: str) -> str:
    """The one entity whose name holds these words: Ada for Ada Lovelace."""
    words = normal_name(name)
    found = entity_links.subjects_containing(catalog, words, _MOST_SUGGESTED) if words else []
    if len(found) != 1:
        raise NotFound(
            f"several entities have that name: {', '.join(found)}" if found else "no memory names that entity"
        )
    return found[0]


def _is_entity(catalog: Catalog, memory: Memory) -> bool:
    """Whether its value is a named thing, or has memories of its own."""
    if memory.value in memory.entities:
        return True
    return bool(memory.value) and entity_links.is_a_subject(catalog, normal_name(memory.value))
