"""Working out every file change of one erasure, under the store's lock. Nothing here writes."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from afterturn.contracts.changes import Change, Record
from afterturn.contracts.erasure import Target
from afterturn.contracts.events import Source
from afterturn.contracts.memories import Evidence
from afterturn.pipeline.events.outbox import Outbox
from afterturn.pipeline.home.disk import read_file
from afterturn.pipeline.home.ids import random_id
from afterturn.pipeline.ledger.erased_jobs import ErasedJobs
from afterturn.pipeline.operations.erasure import selection
from afterturn.pipeline.operations.erasure.feed import FeedEraser
from afterturn.pipeline.operations.erasure.queued import QueuedEvents
from afterturn.pipeline.operations.erasure.quotes import QuotedMessages
from afterturn.pipeline.operations.erasure.records import HistoryEraser, identity
from afterturn.pipeline.operations.erasure.scope import Scope
from afterturn.pipeline.operations.erasure.selection import Item
from afterturn.pipeline.operations.erasure.skills import FOLDERS, SkillEraser
from afterturn.pipeline.operations.erasure.target import require_one_user
from afterturn.pipeline.operations.erasure.versions import FileEraser
from afterturn.pipeline.store import memory_file, traces
from afterturn.pipeline.store.draft import Draft
from afterturn.pipeline.store.entity_splits import split_entities
from afterturn.pipeline.store.history_keys import Name
from afterturn.pipeline.store.layout import is_memory_path, message_key, name_key, session_key, source_path
from afterturn.pipeline.store.links import unlink
from afterturn.pipeline.store.lookup import find_own_message, no_such_memory
from afterturn.pipeline.store.memory_file import parsed
from afterturn.pipeline.store.ownership import with_owner
from afterturn.pipeline.store.queries import personal_data
from afterturn.pipeline.store.store import Store
from afterturn.pipeline.store.summary_files import SUMMARIES, summary_path
from afterturn.pipeline.store.tombstones import Tombstones


class ErasurePlan:
    """The files to rewrite or delete, the erasure's own commit record, and the counts for its receipt."""

    def __init__(self, store: Store, outbox: Outbox, target: Target, number: int) -> None:
        self._store = store
        self._target = target
        self.files: dict[str, bytes | None] = {}
        """New contents, by path from the store's root. None deletes the file."""
        self.sessions: set[str] = set()
        self.memories = 0
        self.memories_changed = 0
        self._emptied: list[str] = []
        self.scope = scope = Scope(store)

        queued = QueuedEvents(outbox, store)
        erased, waiting = self._select(queued)
        self.erased = erased
        messages = {message_key(item): item for item in erased if isinstance(item, Source)}
        self.messages = len(messages)
        for folder in FOLDERS:
            scope.add_folder(folder)
        skill_paths = {path for path in scope.paths if path.startswith(FOLDERS)}
        skills = SkillEraser(store, self.sessions, messages.values(), scope.versions(skill_paths), target)
        self._widen_scope(skills)
        versions = FileEraser(store.catalog, target, self.sessions, messages, skills)
        if not target.everything:
            versions.scan_history(scope.versions(scope.paths))
        changes = [*self._memory_files(versions), *self._skill_files(skills)]
        burial = Tombstones(store.catalog).burial(erased)
        feed = FeedEraser(store, scope, target, dict(self.files), versions, skills, burial.salt)
        self.history = HistoryEraser(store, scope, target, self.sessions, erased)
        self.history.rewrite(versions, feed)

        salt = random_id(32)
        self.record = Record(
            number=number,
            id=random_id(),
            salt=salt,
            changes=changes,
            appends=[self.history.append(path, data, salt) for path, data in traces.render(waiting).items()],
            burial=burial,
            feed=feed.of_erasure(),
        )
        for path in scope.paths:
            data = read_file(store.layout.root / path) if path.startswith(SUMMARIES) else None
            if data is not None and versions.after_erasure(path, data) is None:
                self.files[path] = None
        cleared = queued.clear(target, self.sessions)
        self.queued_events = cleared.events
        self.leftovers = ErasedJobs(sessions=self._emptied, intakes=cleared.jobs)
        if target.everything:
            self.files |= dict.fromkeys(self._all_files())
        for path, trace in self.history.traces.items():
            if trace or (store.layout.root / path).exists():
                self.files[path] = bytes(trace) or None
        self.files |= self.history.records | cleared.files

    def _widen_scope(self, skills: SkillEraser) -> None:
        """Add all that names the target, one of its sessions, or a skill that goes with it."""
        target = self._target
        if target.everything:
            self.scope.add_everything()
            return
        names: list[Name] = [("user", target.whole_user), ("session", target.session)]
        names += [("session", session) for session in self.sessions]
        names += [("trace", source_path(session)) for session in self.sessions]
        names += [("skill", name) for name in skills.gone]
        summaries = {summary_path(one.user, of) for one in self.erased for of in (one.session, None)}
        self.scope.add(names, summaries)

    def _select(self, queued: QueuedEvents) -> tuple[list[Item], list[Item]]:
        """Returns the items to erase, and the queued items of the same session names that are kept."""
        catalog, target, evidence = self._store.catalog, self._target, self._evidence()
        arriving: dict[str, list[Item]] = defaultdict(list)
        for item in queued.items():
            arriving[item.session].append(item)
        if target.session and not target.user:
            require_one_user(catalog, target.session, (item.user for item in arriving[target.session]))
        named = queued.sessions(target)
        erased: list[Item] = []
        waiting: list[Item] = []
        quoted = QuotedMessages(catalog, self.scope, target)
        for session in sorted(
            selection.sessions_to_search(catalog, target, evidence) | named | quoted.sessions()
        ):
            held = personal_data.items_of_session_name(catalog, session)
            items = [*quoted.of_session(session), *held, *arriving[session]]
            to_erase = selection.select(items, target, evidence)
            if to_erase or session in named or not (items or target.is_single_item):
                self.sessions.add(session)
                erased += to_erase
                gone = set(map(identity, to_erase))
                waiting += [item for item in arriving[session] if identity(item) not in gone]
                self._emptied += _emptied(session, items, [i for i in items if identity(i) not in gone])
        return erased, waiting

    def _evidence(self) -> list[Evidence]:
        """The messages to erase, if the target is one message or memory."""
        if self._target.message:
            said = find_own_message(self._store, self._target.message, self._target.user)
            return [Evidence(session=said.session, message=said.id, user=said.user)]
        return self._evidence_of_memory(self._target.memory) if self._target.memory else []

    def _evidence_of_memory(self, wanted: str) -> list[Evidence]:
        """All that the memory has ever cited, except what went to other owners when it was split."""
        current = self._store.catalog.memory(wanted)
        self.scope.add([("memory", wanted)], [current.path] if current else [])
        found = chain((parsed(*version) for version in self.scope.versions(self.scope.paths)), [current])
        if not (versions := [memory for memory in found if memory and memory.id == wanted]):
            return []
        latest = with_owner(versions[-1])
        if self._target.user not in (None, latest.user):
            raise no_such_memory(self._store)
        users = {latest.user} if self._target.user else {latest.user, *(e.user for e in latest.sources)}
        return [cited for memory in versions for cited in memory.sources if cited.user in users]

    def _memory_files(self, versions: FileEraser) -> list[Change]:
        """Plan the changes to memory files. Returns only the link repairs: the record must not hold erased text."""
        root, draft = self._store.layout.root, Draft(self._store.catalog)
        ids = personal_data.memory_ids_by_path(self._store.catalog, self.scope.paths)
        for path in sorted(filter(is_memory_path, self.scope.paths)):
            if (data := read_file(root / path)) is None:
                continue
            left = None if ids.get(path, "") == self._target.memory else versions.after_erasure(path, data)
            if left != data:
                self.files[path] = left
            if left is None and (memory := draft.get(ids.get(path, ""))):
                draft.remove(unlink(draft, memory).id)
        split_entities(draft, [before for before, after in draft.changes() if before and not after])
        repairs = []
        for _, repaired in draft.changes():
            if repaired and (data := read_file(root / repaired.path)):
                own = parsed(repaired.path, data)
                rendered = memory_file.render(repaired.but(extra=own.extra if own else {}))
                before, after = (
                    versions.after_erasure(repaired.path, version) for version in (data, rendered)
                )
                repairs.append(Change(path=repaired.path, before=before, after=after))
                self.files[repaired.path] = after
        self.memories = sum(data is None for data in self.files.values())
        self.memories_changed = len(self.files) - self.memories
        return repairs

    def _skill_files(self, skills: SkillEraser) -> Iterator[Change]:
        """Plan the changes to skill files. Yields those that restore a parent version, for the record."""
        for path, before, after in () if self._target.everything else skills.changes():
            self.files[path] = after
            if before != after:
                yield Change(path=path, before=before, after=after)

    def _all_files(self) -> Iterator[str]:
        root = self._store.layout.root
        for folder in ("memories", "skills", ".afterturn/skills", SUMMARIES, "sources"):
            yield from (
                str(path.relative_to(root)) for path in (root / folder).rglob("*") if not path.is_dir()
            )


def _emptied(session: str, before: list[Item], after: list[Item]) -> list[str]:
    """The keys of the sessions of this name of which nothing is left, whose jobs can therefore end."""
    users = {item.user for item in before} - {item.user for item in after}
    keys = [session_key(session, user) for user in users if user]
    # Jobs that were queued for store format 1 have the name's key, whoever's they are.
    return keys if after else [*keys, name_key(session)]
