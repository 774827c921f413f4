"""Adding statements from another tool's file to a store. Each is also stored as a source, to be its evidence."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import count, islice

from afterturn.contracts.candidates import Citation
from afterturn.contracts.errors import InvalidInput, LimitExceeded
from afterturn.contracts.events import Source
from afterturn.contracts.limits import MEMORY_CHARACTERS
from afterturn.contracts.memories import Memory
from afterturn.contracts.portability import Imported
from afterturn.pipeline.events.fields import sanitize_text
from afterturn.pipeline.stages.extract.statements import parse_statement
from afterturn.pipeline.store.draft import Draft, commit_with_entry
from afterturn.pipeline.store.layout import message_key
from afterturn.pipeline.store.schema import load_vocabulary
from afterturn.pipeline.store.store import Store
from afterturn.pipeline.store.supersession import new_memory, place
from afterturn.pipeline.store.tombstones import Tombstones

_PER_COMMIT = 1_000
"""It bounds the memory that an import takes, and how long other writers wait for the store."""
_MOST_NAMED = 100
"""How many unreadable records are named. The rest are counted."""


@dataclass(frozen=True)
class ImportedStatement:
    source: Source
    """Its id is the same in every copy of the file. The same id with other words is a new version."""
    as_said: str | None = None
    """The words as the user would say them, if they differ. The rules find its topic from these."""
    last_day: date | None = None
    review: str | None = None
    """If set, it is an instruction that stays in quarantine until it is approved, for this reason."""


def statement_text(text: str) -> str:
    if len(text) > MEMORY_CHARACTERS:
        raise LimitExceeded(f"the text is past the limit of {MEMORY_CHARACTERS:,} characters")
    if not (text := sanitize_text(text).replace("\r\n", "\n").replace("\r", "\n").strip()):
        raise InvalidInput("it has no text")
    return text


def import_statements(store: Store, found: Iterable[ImportedStatement | str], origin: str) -> Imported:
    """Add what the store does not hold yet. A string among `found` says why a record could not be read."""
    result, unnamed = Imported(store=store.name), 0

    def readable() -> Iterator[ImportedStatement]:
        nonlocal unnamed
        for item in found:
            if isinstance(item, ImportedStatement):
                yield item
            elif len(result.unreadable) < _MOST_NAMED:
                result.unreadable.append(item)
            else:
                unnamed += 1

    statements = readable()
    while batch := list(islice(statements, _PER_COMMIT)):
        added, entry = commit_with_entry(store, partial(_plan, store, batch, origin), stage="import")
        result = result.but(
            memories=result.memories + len(added),
            quarantined=result.quarantined + sum(memory.status == "quarantined" for memory in added),
            duplicates=result.duplicates + len(batch) - len(added),
            commit=entry.id if entry else result.commit,
            commits=[*result.commits, entry.id] if entry else result.commits,
        )
    if unnamed:
        result.unreadable.append(f"and {unnamed:,} more")
    return result


def _plan(store: Store, batch: Sequence[ImportedStatement], origin: str, draft: Draft) -> list[Memory]:
    """Returns the memories that are new."""
    plan = _Plan(store, draft)
    for statement in sorted(batch, key=lambda statement: statement.source.at):
        plan.add(statement)
    added = [after for before, after in draft.changes() if after and not before]
    draft.summary = f"From {origin}: memories: {len(added)}"
    return added


class _Plan:
    def __init__(self, store: Store, draft: Draft) -> None:
        self._store = store
        self._draft = draft
        self._vocabulary = load_vocabulary(store.layout)
        self._tombstones = Tombstones(draft.catalog)
        self._next_places: dict[str, int] = {}
        self._added: dict[tuple[str, str], Source] = {}
        self._added_memories: dict[tuple[str, str], Memory] = {}

    def add(self, statement: ImportedStatement) -> None:
        source = statement.source
        earlier: list[Memory] = []
        # Each version of a statement is a source, with the id `ID`, `ID#2` and so on.
        for version in count(2):
            key = message_key(source)
            if self._tombstones.any and self._tombstones.cover(source):
                return
            held = self._added.get(key) or self._draft.catalog.source(*key)
            if held is None:
                source = self._append(source)
                break
            cited_by = [self._added_memories[key]] if key in self._added else self._draft.catalog.citing(*key)
            if held.content == source.content:
                if cited_by:
                    return
                source = held  # Its import was reverted, which leaves the sources.
                break
            earlier += cited_by
            source = source.but(id=f"{statement.source.id}#{version}")
        memory = self._memory(statement, source).but(supersedes=[old.id for old in earlier])
        self._added_memories[key] = place(self._draft, memory)

    def _append(self, source: Source) -> Source:
        session = (key := message_key(source))[0]
        next_place = self._next_places.get(session) or self._draft.catalog.next_place(session)
        self._next_places[session] = next_place + 1
        self._added[key] = source = source.but(place=next_place, aside=True)
        self._draft.sources.append(source)
        return source

    def _memory(self, statement: ImportedStatement, source: Source) -> Memory:
        parsed = parse_statement(self._store, source.but(content=statement.as_said or source.content))
        citation = Citation(message=source.id, quote=source.content)
        candidate = self._vocabulary.conform(parsed.but(text=source.content, citations=[citation]))
        if statement.review:
            memory = new_memory(candidate.but(kind="instruction"), [source])
            return memory.but(origin="remembered", status="quarantined", reason=statement.review)
        memory = new_memory(candidate, [source])
        return memory.but(
            origin="remembered", decided=True, expires_on=statement.last_day or memory.expires_on
        )
