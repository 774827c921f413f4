"""The working state of one dream: the changed memories, the draft, and what people have decided."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property

from afterturn.contracts.events import Source
from afterturn.contracts.memories import Memory
from afterturn.pipeline.reasoning.vocabulary import Vocabulary
from afterturn.pipeline.stages.dream.bookmark import Bookmark
from afterturn.pipeline.stages.extract.statements import parse_statement
from afterturn.pipeline.store import topics
from afterturn.pipeline.store.conflicts import comparable
from afterturn.pipeline.store.draft import Draft
from afterturn.pipeline.store.ownership import EVERYTHING, WITHOUT_USER, View, for_changes
from afterturn.pipeline.store.queries import activity, dream_candidates
from afterturn.pipeline.store.store import Store

TOPIC_FIELDS = ("subject", "attribute", "value", "single", "negated")


class DreamState:
    """`unadopted` holds the paths of hand edits that are not committed yet, as in a dry run."""

    def __init__(
        self, store: Store, vocabulary: Vocabulary, bookmark: Bookmark, unadopted: Sequence[str] = ()
    ) -> None:
        self.store, self.vocabulary, self.catalog = store, vocabulary, store.catalog
        self.draft = Draft(store.catalog)
        self.through = self.catalog.last_commit()
        self.since = bookmark.through
        self._unadopted = set(unadopted)
        self.changed = dream_candidates.changed_ids(self.catalog, bookmark.through, bookmark.left, unadopted)
        self.revisited = bookmark.unfinished
        self.unfinished: list[str] = []
        """The ids of memories whose links are to be looked at again, once no file is broken."""
        self.warnings: dict[str, str] = {}
        """By path, why a memory was left as it is. They appear in the report."""

    def active(self, ids: Sequence[str]) -> list[Memory]:
        """Those of the memories that are active in the draft, and not past their expiry."""
        found = filter(None, map(self.draft.get, dict.fromkeys(ids)))
        return [m for m in found if m.status == "active" and not m.has_expired(self.draft.now)]

    def reparsed(self, memory: Memory) -> Memory:
        """With topic fields parsed from its text, if a person wrote it. For comparing only: never commit it."""
        return memory.but(**self._parsed.get(memory.id, {}))

    def topic_groups(self) -> list[list[str]]:
        """The ids on each topic that a changed memory is on, or that a new alias joins to another."""
        changed = self.active(self.changed)
        added = [after for before, after in self.draft.changes() if after and not before]
        aliases = {(self._view(m), alias) for m in changed + added for alias, _ in topics.alias_pairs(m)}
        for view, alias in aliases:
            catalog = self.catalog.within(view)
            for name in self.draft.names_of(catalog, alias)[1:]:
                changed += dream_candidates.active_about(catalog, name)
        groups: dict[tuple[View, str], list[str]] = {
            (self._view(m), self._topic(self._view(m), key)): []
            for m in changed
            if (key := self.reparsed(m).key)
        }
        for (view, topic), ids in groups.items():
            subject, _, rest = topic.partition("/")
            catalog = self.catalog.within(view)
            keys = [f"{name}/{rest}" for name in self.draft.names_of(catalog, subject)]
            held = dream_candidates.active_ids_with_keys(catalog, keys)
            ids += [memory_id for memory_id in held if memory_id not in self._parsed]
        for memory in self.active([*self._parsed]) if groups else ():
            view, key = self._view(memory), self.reparsed(memory).key
            groups.get((view, self._topic(view, key)), []).append(memory.id)
        return [ids for ids in groups.values() if len(ids) > 1]

    def may_compare(self, one: Memory, other: Memory) -> bool:
        """Whether the two may be merged or supersede each other without changing who sees what."""
        return for_changes(one, self.draft.sharing).sees(other) and comparable(one, other)

    def history(self, memory: Memory) -> list[tuple[str, datetime]]:
        """The stage and time of each commit to its file, oldest first."""
        found = activity.commits_to_path(self.catalog, memory.path)
        return [*found, ("edit", self.draft.now)] if memory.path in self._unadopted else found

    def decided_by_person_at(self, memory: Memory) -> datetime | None:
        """When a person last chose its words or status, if one ever did."""
        history = self.history(memory)
        chosen = [at for stage, at in history if stage in ("edit", "revert")]
        if memory.decided or memory.origin != "extracted":
            chosen += [at for stage, at in history if stage not in ("dream", "validate")] or [self.draft.now]
        return max(chosen, default=None)

    def restored(self, memory: Memory) -> bool:
        """Whether a person reverted or edited it after a dream changed it. Later dreams then leave it alone."""
        stages = [stage for stage, _ in self.history(memory)]
        return "dream" in stages and not {"edit", "revert"}.isdisjoint(stages[stages.index("dream") :])

    def _view(self, memory: Memory) -> View:
        """The memories that can share a topic with it. Those without a user form one group, shared or not."""
        view = for_changes(memory, self.draft.sharing)
        return WITHOUT_USER if view != EVERYTHING and WITHOUT_USER.sees(memory) else view

    def _topic(self, view: View, key: str) -> str:
        """The topic key with its subject's canonical name, so that aliases share a topic."""
        subject, _, rest = key.partition("/")
        return f"{self.draft.names_of(self.catalog.within(view), subject)[0]}/{rest}"

    @cached_property
    def _parsed(self) -> dict[str, dict[str, object]]:
        """By id, the topic fields of hand-written memories, whose stored fields may not match their text."""
        parsed = {}
        for memory in dream_candidates.active_written_by_hand(self.catalog):
            statement = memory
            if memory.sources or not topics.topic_key(memory):
                at = memory.valid_from or self.draft.now
                said = Source(
                    role="user", content=memory.text, id=memory.id, session="", at=at, user=memory.user
                )
                found = self.vocabulary.conform(parse_statement(self.store, said))
                statement = memory.but(**{name: getattr(found, name) for name in TOPIC_FIELDS})
            triple = {name: getattr(statement, name) for name in TOPIC_FIELDS}
            parsed[memory.id] = triple | {"key": topics.topic_key(statement)}
        return parsed


def users_of(memory: Memory) -> frozenset[str | None]:
    """The users whose messages the memory cites."""
    return frozenset([cited.user for cited in memory.sources] or [None])
