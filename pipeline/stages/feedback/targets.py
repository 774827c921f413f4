"""Finds the memory that feedback refers to, among those that its author may change."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from afterturn.contracts.events import Source
from afterturn.contracts.memories import Memory
from afterturn.pipeline.reasoning.language.words import content_stems
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.draft import Draft
from afterturn.pipeline.store.layout import message_key
from afterturn.pipeline.store.ownership import NOBODY, View, for_context, may_take_back, owner_of
from afterturn.pipeline.store.queries.full_text import search_memories

_MAX_SEARCH_RESULTS = 50
_REPLY_CHARACTERS = 400
"""In a longer reply, "that" could be anything."""
_REPEATED_SHARE = 0.66
"""The share of a memory's words that a reply must hold to count as repeating it."""
_GENERIC_WORDS = frozenset(
    content_stems(
        "user memory note thing one fact info information part bit stuff rule said told anymore longer now "
        "still actually really please not no isn aren doesn wasn instead currently earlier"
    )
)
_GENERIC_CHINESE = re.compile(
    "用户|我们|我说过的|我说的|之前|关于|记忆|[这那][个条件]|已经|现在|的事情?|[我你您的了是在吧]"
)
_CHINESE_ALONE = re.compile(r"[\u4e00-\u9fff]")


def topic_words(text: str) -> set[str]:
    """The stems that identify what a text is about."""
    return set(content_stems(_GENERIC_CHINESE.sub(" ", text))) - _GENERIC_WORDS


def share(part: set[str], memory: Memory) -> float:
    """The share of the words in `part` that a memory holds. A Chinese character also counts inside a word."""
    held = topic_words(" ".join([memory.text, memory.attribute, *memory.terms])) | set(
        content_stems(memory.text)
    )
    found = [
        word for word in part if word in held or (_CHINESE_ALONE.fullmatch(word) and word in memory.text)
    ]
    return len(found) / len(part) if part else 0.0


@dataclass
class Targets:
    draft: Draft
    source: Source
    reply: str = ""
    """What the assistant said just before."""
    chosen: Memory | None = None
    """The memory that the person named by its id."""
    all_users: bool = False
    """An operator's feedback, which may mean any user's memory."""
    unclear: list[Memory] = field(default_factory=list)
    """Filled when several memories could be meant, so that the person can choose."""

    @cached_property
    def _catalog(self) -> Catalog:
        catalog, source = self.draft.catalog, self.source
        if self.all_users:
            return catalog
        if self.draft.sharing == "private" and source.shared:
            return catalog.within(for_context(source, "private"))
        # In a store with users, an anonymous turn must not take from them what was shared with them.
        if (
            self.draft.sharing == "private"
            and not source.aside
            and owner_of(source) == NOBODY
            and catalog.has_users()
        ):
            return catalog.within(View((NOBODY,)))
        return self.draft.changeable_by(source)

    def near(self, text: str) -> list[Memory]:
        """The active memories that match a text and may be changed."""
        if self.chosen:
            return [self.chosen]
        held = [memory.id for memory, _ in search_memories(self._catalog, text, _MAX_SEARCH_RESULTS)]
        drafted = [after.id for _, after in self.draft.changes() if after and share(topic_words(text), after)]
        found = filter(None, map(self.draft.get, dict.fromkeys(held + drafted)))
        return [memory for memory in found if memory.status == "active" and self.may_touch(memory)]

    def may_touch(self, memory: Memory) -> bool:
        """In a conversation, feedback changes only earlier memories, and not what others said of themselves."""
        source, arrival = self.source, self.draft.catalog.arrival
        own = self._catalog.view.sees(memory) and (
            self.all_users or may_take_back(source.user, memory, self.draft.sharing)
        )
        if source.aside or not own:
            return own
        if memory.subject and memory.subject != source.speaker and self._was_said_by_its_subject(memory):
            return False
        turn = (source.at, arrival(*message_key(source)))
        said = [(cited.at, arrival(*message_key(cited))) for cited in memory.sources if cited.at]
        return max(said, default=(memory.valid_from or source.at, 0)) < turn

    def _was_said_by_its_subject(self, memory: Memory) -> bool:
        """Several named speakers may share one user id, or have none."""
        said = (self.draft.catalog.source(*message_key(cited)) for cited in memory.sources[:1])
        return any(one and one.name == memory.subject for one in said)

    def stated(self) -> list[Memory]:
        """The memories that the assistant has just repeated."""
        if self.chosen or len(self.reply) > _REPLY_CHARACTERS:
            return [self.chosen] if self.chosen else []
        said = topic_words(self.reply)
        return [
            memory
            for memory in self.near(self.reply)
            for words in [topic_words(memory.text) - topic_words(self.source.speaker)]
            if words
            and len(words & said) >= _REPEATED_SHARE * len(words)
            and topic_words(memory.value) <= said
        ]

    def about(self, topic: str) -> list[Memory]:
        """The memories that hold every word of the topic. With no topic, those that "that" refers to."""
        if self.chosen or not (words := topic_words(topic)):
            return self.stated()
        return [memory for memory in self.near(topic) if share(words, memory) == 1]

    def only(self, memories: list[Memory]) -> Memory | None:
        """The one memory that is meant, or None. Several are recorded in `unclear`."""
        if len(memories) > 1 and len(stated := [m for m in self.stated() if m in memories]) == 1:
            return stated[0]
        if len(memories) > 1:
            self.unclear += [memory for memory in memories if memory not in self.unclear]
        return memories[0] if len(memories) == 1 else None
