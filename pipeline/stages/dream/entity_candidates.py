"""Choose the entities that the model compares, and the messages that it may cite. No group spans owners."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

from afterturn.contracts.candidates import WE
from afterturn.contracts.events import THE_USER, Source
from afterturn.contracts.memories import Memory
from afterturn.pipeline.reasoning.language.normal_forms import normal_name
from afterturn.pipeline.reasoning.language.words import content_stems, has_cjk
from afterturn.pipeline.recall.withholding import Withholding
from afterturn.pipeline.stages.dream.state import DreamState
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.entities import names_of
from afterturn.pipeline.store.layout import message_key
from afterturn.pipeline.store.ownership import WITHOUT_USER, Owned, View, owner_of
from afterturn.pipeline.store.queries import entity_candidates as queries

# These keep a group small enough for one prompt.
_CHANGED_PER_GROUP = 10
_OLDER_PER_GROUP = 14
_MESSAGES_PER_ENTITY = 3
# These bound what is read of a large store, the newest first.
_MEMORIES_SEARCHED = 5000
_MESSAGES_SEARCHED = 2000
_MESSAGES_PER_NAME = 20
_NAME_CHARACTERS = 80
_NO_NAMES = {"", WE, normal_name(THE_USER)}


@dataclass(eq=False)
class Entity:
    spellings: dict[str, str] = field(default_factory=dict)
    """Its names as they were written, by their normal forms."""
    memories: list[Memory] = field(default_factory=list)
    """Those that are about it or mention it."""

    @cached_property
    def words(self) -> set[str]:
        return {stem for memory in self.memories for stem in content_stems(memory.text)}

    def is_named_in(self, normal_text: str) -> bool:
        return any(has_name(normal_text, name) for name in self.spellings)


@dataclass(frozen=True)
class Group:
    catalog: Catalog
    """The part of the store that belongs to the group's owner."""
    entities: list[Entity]
    messages: list[Source]
    """Without the words that were forgotten or corrected."""


def has_name(normal_text: str, name: str) -> bool:
    """Both are given in normal form."""
    if has_cjk(name):  # Chinese has no spaces between words.
        return name.replace(" ", "") in normal_text.replace(" ", "")
    return f" {name} " in f" {normal_text} "


def entity_groups(state: DreamState, most: int) -> tuple[list[Group], list[str]]:
    """Up to `most` groups, and the ids of the changed memories whose entities found no room in them."""
    changed: dict[View | None, list[Memory]] = {}
    said: dict[View | None, list[Source]] = {}
    for memory in state.active(state.changed):
        changed.setdefault(_view_of(memory), []).append(memory)
    for message in queries.user_messages_after(state.catalog.unexpired(), state.since, _MESSAGES_SEARCHED):
        said.setdefault(_view_of(message), []).append(message)
    groups: list[Group] = []
    left: list[Memory] = []
    for view in filter(None, dict.fromkeys([*changed, *said])):
        memories = changed.get(view, [])
        if len(groups) == most:
            left += [memory for memory in memories if _names_in(memory)]
            continue
        known = _KnownEntities(state, view, memories)
        waiting = known.touched_by(memories, said.get(view, []))
        while waiting and len(groups) < most:
            groups.append(known.group_around(waiting[:_CHANGED_PER_GROUP]))
            del waiting[:_CHANGED_PER_GROUP]
        unread = {memory.id for entity in waiting for memory in entity.memories}
        left += [memory for memory in memories if memory.id in unread]
    return groups, [memory.id for memory in left]


def _view_of(item: Owned) -> View | None:
    """None for what is not one owner's: a merge made from it would rename other users' entities."""
    if WITHOUT_USER.sees(item):
        return WITHOUT_USER
    return View((owner_of(item),)) if item.user and not item.shared else None


def _names_in(memory: Memory) -> dict[str, str]:
    written = [memory.subject, *memory.entities, *memory.aliases]
    names = {normal_name(name): name for name in written if len(name) <= _NAME_CHARACTERS}
    return {normal: name for normal, name in names.items() if normal not in _NO_NAMES}


class _KnownEntities:
    """One owner's entities. Names that are already known to be one entity's are taken together."""

    def __init__(self, state: DreamState, view: View, changed: list[Memory]) -> None:
        self._catalog = state.catalog.within(view).unexpired()
        self._withholding = Withholding(self._catalog)
        self._by_name: dict[str, Entity] = {}
        by_main_name: dict[str, Entity] = {}
        held = {
            m.id: m for m in [*reversed(changed), *queries.newest_active(self._catalog, _MEMORIES_SEARCHED)]
        }
        for memory in self._withholding.kept(held.values()):
            for name, written in _names_in(memory).items():
                if name not in self._by_name:
                    self._by_name[name] = by_main_name.setdefault(names_of(self._catalog, name)[0], Entity())
                self._by_name[name].spellings.setdefault(name, written)
                self._by_name[name].memories.append(memory)
        self._entities = list(by_main_name.values())

    def touched_by(self, changed: list[Memory], said: list[Source]) -> list[Entity]:
        """Those that a changed memory names, or that a new message names together, which may link them."""
        if len(self._entities) < 2:
            return []
        found = [self._by_name.get(name) for memory in changed for name in _names_in(memory)]
        for message in said:
            if len(named := self._named_in(message)) > 1:
                found += named
        return list(dict.fromkeys(filter(None, found)))

    def group_around(self, changed: list[Entity]) -> Group:
        """The changed entities with the likeliest others. In a small store, that is all of them."""
        rankings = [self._likeliest(entity, changed) for entity in changed]
        in_turn = dict.fromkeys(entity for rank in zip(*rankings, strict=True) for entity in rank)
        entities = [*changed, *islice(in_turn, _OLDER_PER_GROUP)]
        messages = {message_key(m): m for entity in entities for m in self._evidence(entity, entities)}
        shown = map(self._withholding.message, sorted(messages.values(), key=lambda m: (m.at, m.place)))
        return Group(self._catalog, entities, [message for message in shown if message.content.strip()])

    def _likeliest(self, entity: Entity, excluded: list[Entity]) -> list[Entity]:
        """The others, by the rare words that their memories or names share with its memories and messages."""
        words = entity.words.union(*(content_stems(message.content) for message in self._naming(entity)))
        others = [other for other in self._entities if other not in excluded]
        return sorted(others, key=lambda other: -self._rarity(words & other.words))

    def _evidence(self, entity: Entity, group: list[Entity]) -> list[Source]:
        """The messages that name it or lie behind its memories, first those that have most of another's words."""
        keys = [
            message_key(memory.sources[-1])
            for memory in entity.memories[:_MESSAGES_PER_NAME]
            if memory.sources
        ]
        behind = filter(None, (self._catalog.source(*key) for key in keys))
        messages = {message_key(m): m for m in [*self._naming(entity), *behind] if m.role != "system"}
        foreign = set[str]().union(*(other.words for other in group if other is not entity))
        ranked = sorted(
            messages.values(), key=lambda m: -self._rarity(foreign & set(content_stems(m.content)))
        )
        return ranked[:_MESSAGES_PER_ENTITY]

    def _naming(self, entity: Entity) -> Iterator[Source]:
        for written in entity.spellings.values():
            yield from queries.user_messages_with(self._catalog, written, _MESSAGES_PER_NAME)

    def _named_in(self, message: Source) -> list[Entity]:
        text = normal_name(message.content)
        names = (name for word in ["", *text.split()] for name in self._names_by_first_word.get(word, ()))
        return list(dict.fromkeys(self._by_name[name] for name in names if has_name(text, name)))

    @cached_property
    def _names_by_first_word(self) -> dict[str, list[str]]:
        """It saves trying every name on every message. Chinese names may start anywhere, and go under ""."""
        found: dict[str, list[str]] = {}
        for name in self._by_name:
            found.setdefault("" if has_cjk(name) else name.partition(" ")[0], []).append(name)
        return found

    def _rarity(self, words: set[str]) -> float:
        return sum(1 / self._entities_with_word[word] for word in words)

    @cached_property
    def _entities_with_word(self) -> Counter[str]:
        return Counter(word for entity in self._entities for word in entity.words)
