"""Building a change set. Lookups on a draft see the store as it would be with the changes applied."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import cached_property
from typing import TypeVar

from afterturn.contracts.changes import ChangeSet, Dropped, Entry
from afterturn.contracts.errors import Conflict
from afterturn.contracts.events import Source, SourceOutcome
from afterturn.contracts.memories import Evidence, Memory
from afterturn.contracts.users import Sharing
from afterturn.pipeline.reasoning.language.normal_forms import normal, normal_name
from afterturn.pipeline.store import topics
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.entities import AliasPair, names_of
from afterturn.pipeline.store.layout import message_key
from afterturn.pipeline.store.ownership import Owned, for_changes, owner_of
from afterturn.pipeline.store.store import Store

T = TypeVar("T")

_LookupKey = tuple[str, ...]

_UNENDED = (
    "key = ?1 AND valid_to IS NULL UNION ALL SELECT id, body FROM memories WHERE key = ?1 AND valid_to > ?2"
)
_KEYED_FROM = (
    "SELECT id FROM memories WHERE key > ?1 AND key < ?1 || char(1114111) AND valid_to IS NULL LIMIT ?2"
)


class Draft:
    """Uncommitted changes to memories and files, with the file hashes that the commit must still find."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.now = datetime.now(UTC)
        self.sources: list[Source | SourceOutcome] = []
        self.dropped: list[Dropped] = []
        self.summary = ""
        """In place of the counts of what changed."""
        self.model: str | None = None
        self.prompt: str | None = None
        self._memories: dict[str, Memory] = {}
        self._before: dict[str, Memory | None] = {}
        self._expected: dict[str, str | None] = {}
        self._removed: set[str] = set()
        self._files: dict[str, bytes | None] = {}
        self._aliases: set[tuple[str, str, str]] = set()
        """The drafted memories' aliases, each with its entity and its owner."""
        self._ended_aliases: set[tuple[str, str, str]] = set()
        self._by_lookup_key: dict[_LookupKey, dict[str, None]] = defaultdict(dict)
        self._lookup_keys: dict[str, set[_LookupKey]] = {}
        """By id, the keys under which each drafted memory is filed."""
        self._messages: dict[str, set[str]] = {}
        """By id, the ids of the messages that each drafted memory cites."""
        self._latest_end: dict[str, datetime] = {}
        """By topic key, a time after which no drafted memory ended."""

    @cached_property
    def sharing(self) -> Sharing:
        return self.catalog.sharing

    def changeable_by(self, item: Owned) -> Catalog:
        """The committed memories that `item` may confirm, replace or be merged with."""
        return self.catalog.within(for_changes(item, self.sharing))

    def get(self, memory_id: str) -> Memory | None:
        if memory_id in self._removed:
            return None
        return self._memories.get(memory_id) or self.catalog.memory(memory_id)

    def remove(self, memory_id: str) -> None:
        """Delete its file. History keeps it."""
        self._keep_original(memory_id)
        self._memories.pop(memory_id, None)
        self._removed.add(memory_id)
        self._file(memory_id, set())

    def write(self, path: str, data: bytes | None, expected: str | None) -> None:
        """Write or delete a file that is no memory, given the hash that it has now."""
        self._files[path] = data
        self._expected.setdefault(path, expected)

    def changes(self) -> list[tuple[Memory | None, Memory | None]]:
        """Each memory that the draft changes, as it was before and as it is after."""
        pairs = ((before, self._memories.get(memory_id)) for memory_id, before in self._before.items())
        return [(before, after) for before, after in pairs if before != after]

    def _keep_original(self, memory_id: str) -> None:
        if memory_id not in self._before:
            self._before[memory_id] = before = self.catalog.memory(memory_id)
            if before:
                self._expected[before.path] = self.catalog.file_hash(before.path)

    def put(self, memory: Memory) -> Memory:
        """Add or change a memory. Under a new path, its file moves."""
        self._keep_original(memory.id)
        self._removed.discard(memory.id)
        self._memories[memory.id] = memory
        self._aliases.update((*pair, owner_of(memory)) for pair in topics.alias_pairs(memory))
        self._file(memory.id, _lookup_keys(memory))
        # These entries stay, since a much repeated memory has hundreds and nearly all are unchanged.
        messages = {cited.message for cited in memory.sources}
        for message in messages - self._messages.get(memory.id, set()):
            self._by_lookup_key["message", message][memory.id] = None
        self._messages[memory.id] = messages
        if memory.valid_to:
            latest = self._latest_end.get(memory.key, memory.valid_to)
            self._latest_end[memory.key] = max(latest, memory.valid_to)
        return memory

    def _file(self, memory_id: str, lookup_keys: set[_LookupKey]) -> None:
        """File a drafted memory under these keys and no others, so that no lookup reads a topic's whole past."""
        filed = self._lookup_keys.get(memory_id, set())
        for lookup_key in filed - lookup_keys:
            del self._by_lookup_key[lookup_key][memory_id]
        for lookup_key in lookup_keys - filed:
            self._by_lookup_key[lookup_key][memory_id] = None
        self._lookup_keys[memory_id] = lookup_keys

    # The lookups below give only memories that `new` may change, so nothing joins two users' words.

    def on_topic(self, new: Memory, after: datetime) -> list[Memory]:
        """The memories with `new`'s topic key, under any name of its subject, that had not ended by `after`."""
        catalog, found = self.changeable_by(new), []
        for key in self._topic_keys(catalog, new):
            held = self._unchanged(catalog, _UNENDED, key, after.timestamp())
            found += self._with_drafted(catalog, ("open", key), held)
            if self._latest_end.get(key, after) > after:
                ended = self._with_drafted(catalog, ("ended", key), [])
                found += [memory for memory in ended if memory.valid_to and memory.valid_to > after]
        return found

    def ended_on_topic(self, new: Memory, at: datetime) -> list[Memory]:
        """As `on_topic`, but those that ended at this very time."""
        catalog, found = self.changeable_by(new), []
        for key in self._topic_keys(catalog, new):
            held = self._unchanged(catalog, "key = ? AND valid_to = ?", key, at.timestamp())
            found += self._with_drafted(catalog, ("ended", key), held)
        return [memory for memory in found if memory.valid_to == at]

    def _topic_keys(self, catalog: Catalog, new: Memory) -> list[str]:
        subject, _, rest = new.key.partition("/")
        return [f"{name}/{rest}" for name in self.names_of(catalog, subject)]

    def worded_like(self, new: Memory, status: str | None = None) -> list[Memory]:
        """The memories with the same text, apart from case and punctuation. With `status`, only those in it."""
        catalog, wording = self.changeable_by(new), topics.wording(new.text)
        if status:
            held = self._unchanged(catalog, "wording = ? AND status = ?", wording, status)
        else:
            held = self._unchanged(catalog, "wording = ?", wording)
        return self._with_drafted(catalog, ("wording", wording, status or ""), held)

    def drawn_from(self, new: Memory, cited: Evidence) -> list[Memory]:
        """The memories with the same text that cite this message, and perhaps a few that do not."""
        catalog, wording = self.changeable_by(new), topics.wording(new.text)
        held = [memory for memory in catalog.citing(*message_key(cited)) if memory.id not in self._before]
        found = self._with_drafted(catalog, ("message", cited.message), held)
        return [memory for memory in found if topics.wording(memory.text) == wording]

    def valued(self, new: Memory, value: str) -> list[Memory]:
        """The active memories that give `new`'s subject this value."""
        catalog, value, found = self.changeable_by(new), normal(value), []
        for name in self.names_of(catalog, new.subject):
            held = self._unchanged(catalog, "subject = ? AND value = ? AND status = 'active'", name, value)
            found += self._with_drafted(catalog, ("value", f"{name}/{value}"), held)
        return found

    def opening_with(self, new: Memory, attribute: str, opening: str, most: int) -> list[Memory]:
        """The current memories whose key starts with `attribute + opening`. None at all if there are over `most`."""
        catalog, start = self.changeable_by(new), attribute + opening
        ids = {row[0] for row in catalog.query(_KEYED_FROM, start, most + 1)}
        drafted = self._with_drafted(catalog, ("attribute", attribute), [])
        ids.update(memory.id for memory in drafted if memory.key.startswith(start))
        found = filter(None, map(self.get, sorted(ids) if len(ids) <= most else ()))
        return [memory for memory in found if memory.valid_to is None]

    def change_set(self, stage: str, jobs: Iterable[str] = ()) -> ChangeSet:
        changes = self.changes()
        vacated = {old.path: None for old, new in changes if old and not (new and new.path == old.path)}
        return ChangeSet(
            stage=stage,
            jobs=list(jobs),
            summary=self.summary or self._summary_of(changes),
            memories=[after for _, after in changes if after],
            files={**vacated, **self._files},
            expected=self._expected,
            sources=self.sources,
            dropped=self.dropped,
            model=self.model,
            prompt=self.prompt,
        )

    def names_of(self, catalog: Catalog, name: str) -> list[str]:
        """An entity's names within the catalog's view, its main one first, with the draft's changes to aliases."""
        owners = catalog.view.owners
        added, removed = (
            {(alias, entity) for alias, entity, owner in aliases if owners is None or owner in owners}
            for aliases in (self._aliases, self._ended_aliases)
        )
        return names_of(catalog, name, added, removed)

    def end_aliases(self, memory: Memory, pairs: Iterable[AliasPair]) -> None:
        """Note that no memory of this one's owner gives these aliases any more."""
        self._ended_aliases.update((*pair, owner_of(memory)) for pair in pairs)

    def _unchanged(self, catalog: Catalog, where: str, *parameters: object) -> list[Memory]:
        """The committed memories that match and that the draft has not changed. The others are not even parsed."""
        rows = catalog.query(f"SELECT id, body FROM memories WHERE {where}", *parameters)
        return [Memory.model_validate_json(body) for memory_id, body in rows if memory_id not in self._before]

    def _with_drafted(self, catalog: Catalog, lookup_key: _LookupKey, held: Iterable[Memory]) -> list[Memory]:
        filed = filter(None, map(self._memories.get, self._by_lookup_key.get(lookup_key, ())))
        drafted = [m for m in filed if catalog.view.sees(m)]
        return [*held, *drafted]

    def _summary_of(self, changes: list[tuple[Memory | None, Memory | None]]) -> str:
        counts = Counter(name_change(before, after) for before, after in changes)
        counts["dropped"] = len(self.dropped)
        return ", ".join(f"{count} {change}" for change, count in counts.items() if count)


def commit_draft(store: Store, plan: Callable[[Draft], T], *, stage: str, jobs: Iterable[str] = ()) -> T:
    """Plan under the lock and commit. For plans that take milliseconds: none may call a model.

    Only a person can change a file meanwhile. Their edit is then adopted, and the plan is made again.
    """
    return commit_with_entry(store, plan, stage=stage, jobs=jobs)[0]


def commit_with_entry(
    store: Store, plan: Callable[[Draft], T], *, stage: str, jobs: Iterable[str] = ()
) -> tuple[T, Entry | None]:
    """As `commit_draft`, with the commit's entry. There is none if the plan changed nothing."""
    from tenacity import Retrying, retry_if_exception_type, stop_after_attempt  # Only writers pay for it.

    covered = list(jobs)

    def attempt() -> tuple[T, Entry | None]:
        draft = Draft(store.catalog)
        result = plan(draft)
        return result, writer.commit(draft.change_set(stage, covered), last=True)

    with store.writing() as writer:
        return Retrying(retry=retry_if_exception_type(Conflict), stop=stop_after_attempt(3), reraise=True)(
            attempt
        )


def _lookup_keys(memory: Memory) -> set[_LookupKey]:
    """The keys under which the lookups above can find a drafted memory."""
    wording = topics.wording(memory.text)
    keys: set[_LookupKey] = {("wording", wording, ""), ("wording", wording, memory.status)}
    if memory.valid_to:
        keys.add(("ended", memory.key))
    else:
        keys |= {("open", memory.key), ("attribute", memory.key.rpartition("/")[0] + "/")}
    if memory.status == "active":
        keys.add(("value", f"{normal_name(memory.subject)}/{normal(memory.value)}"))
    return keys


def name_change(before: Memory | None, after: Memory | None) -> str:
    """One word for what happened to a memory, as summaries and reports show it."""
    if after is None:
        return "deleted"
    if before is None:
        return "quarantined" if after.status == "quarantined" else "added"
    if before.status != after.status:
        return "restored" if after.status == "active" else after.status
    return "confirmed" if len(after.sources) > len(before.sources) else "changed"
