"""A change set in the making. It reads like the store would with the changes applied."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import TypeVar

from tenacity import Retrying, retry_if_exception_type, stop_after_attempt

from afterturn.contracts.changes import ChangeSet, Dropped
from afterturn.contracts.errors import Conflict
from afterturn.contracts.events import Source, SourceOutcome
from afterturn.contracts.memories import Memory
from afterturn.pipeline.store import topics
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.entities import names_of
from afterturn.pipeline.store.store import Store

T = TypeVar("T")

_UNENDED = (
    "key = ?1 AND valid_to IS NULL UNION ALL SELECT body FROM memories WHERE key = ?1 AND valid_to >= ?2"
)


class Draft:
    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.now = datetime.now(UTC)
        self.sources: list[Source | SourceOutcome] = []
        self.dropped: list[Dropped] = []
        self.model: str | None = None
        self.prompt: str | None = None
        self._memories: dict[str, Memory] = {}
        self._before: dict[str, Memory | None] = {}
        self._expected: dict[str, str | None] = {}
        self._aliases: dict[str, set[str]] = {}
        self._filed: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)

    def get(self, memory_id: str) -> Memory | None:
        return self._memories.get(memory_id) or self.catalog.memory(memory_id)

    def put(self, memory: Memory) -> Memory:
        if memory.id not in self._memories:
            self._before[memory.id] = self.catalog.memory(memory.id)
            self._expected[memory.path] = self.catalog.file_hash(memory.path)
        self._memories[memory.id] = memory
        for alias, entity in topics.alias_pairs(memory):
            self._aliases.setdefault(alias, set()).add(entity)
        for heading in _headings(memory):
            self._filed[heading][memory.id] = None
        return memory

    def on_topic(self, key: str, since: datetime) -> list[Memory]:
        """Those with this key, under any of its subject's names, that had not ended before `since`."""
        subject, _, rest = key.partition("/")
        found = []
        for named in (f"{name}/{rest}" for name in names_of(self.catalog, subject, self._aliases)):
            found += self._merged(("key", named), self.catalog.memories(_UNENDED, named, since.timestamp()))
        return [memory for memory in found if memory.valid_to is None or memory.valid_to >= since]

    def worded(self, text: str) -> list[Memory]:
        wording = topics.wording(text)
        return self._merged(("wording", wording), self.catalog.memories("wording = ?", wording))

    def valued(self, subject: str, value: str) -> list[Memory]:
        value, found = topics.normal(value), []
        for name in names_of(self.catalog, subject, self._aliases):
            held = self.catalog.memories("subject = ? AND value = ?", name, value)
            found += self._merged(("value", f"{name}/{value}"), held)
        return found

    def change_set(self, stage: str, jobs: Iterable[str] = ()) -> ChangeSet:
        changed = [memory for memory in self._memories.values() if memory != self._before[memory.id]]
        return ChangeSet(
            stage=stage,
            jobs=list(jobs),
            summary=self._summary(changed),
            memories=changed,
            expected=self._expected,
            sources=self.sources,
            dropped=self.dropped,
            model=self.model,
            prompt=self.prompt,
        )

    def _merged(self, heading: tuple[str, str], held: Iterable[Memory]) -> list[Memory]:
        drafted = (self._memories[memory_id] for memory_id in self._filed.get(heading, ()))
        return [m for m in held if m.id not in self._memories] + [
            m for m in drafted if heading in _headings(m)
        ]

    def _summary(self, changed: list[Memory]) -> str:
        counts = Counter(_change(self._before[memory.id], memory) for memory in changed)
        counts["dropped"] = len(self.dropped)
        return ", ".join(f"{count} {change}" for change, count in counts.items() if count)


def commit_draft(store: Store, plan: Callable[[Draft], T], *, stage: str, jobs: Iterable[str] = ()) -> T:
    """Plan under the lock and commit. For plans that take milliseconds: none may call a model.

    Only a person can change a file meanwhile. Their edit is then adopted, and the plan is made again.
    """
    covered = list(jobs)

    def attempt() -> T:
        draft = Draft(store.catalog)
        result = plan(draft)
        writer.commit(draft.change_set(stage, covered))
        return result

    with store.writing() as writer:
        return Retrying(retry=retry_if_exception_type(Conflict), stop=stop_after_attempt(3), reraise=True)(
            attempt
        )


def _headings(memory: Memory) -> list[tuple[str, str]]:
    value = f"{topics.normal_name(memory.subject)}/{topics.normal(memory.value)}"
    return [("key", memory.key), ("wording", topics.wording(memory.text)), ("value", value)]


def _change(before: Memory | None, after: Memory) -> str:
    if before is None:
        return "quarantined" if after.status == "quarantined" else "added"
    if before.status != after.status:
        return "restored" if after.status == "active" else after.status
    return "confirmed" if len(after.sources) > len(before.sources) else "changed"
