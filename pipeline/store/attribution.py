"""Whose the messages of a format 1 store are, where they name no user. Nothing here writes.

Every version of a memory is treated alike, on disk and in history, so earlier commits can still be reverted.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import Any

from afterturn.contracts.changes import Append, Dropped, Record
from afterturn.contracts.events import Source
from afterturn.contracts.memories import Evidence, Memory
from afterturn.pipeline.home.disk import read_file
from afterturn.pipeline.home.ids import content_hash
from afterturn.pipeline.store import journal, memory_file, traces
from afterturn.pipeline.store.conflicts import start_of
from afterturn.pipeline.store.journal import past_versions
from afterturn.pipeline.store.layout import Layout
from afterturn.pipeline.store.memory_file import parsed

# What format 1 wrote. They are spelled out here, so that no later change alters how it is read.
_DEFAULT_SESSIONS = ("remembered", "feedback")
_REMEMBERED_ID = re.compile(r"remembered-[0-9a-f]{12}")
_FEEDBACK_ID = re.compile(r"feedback-[0-9a-f]{12}")

_Owner = dict[str, Any]
"""The fields that say whose something is. Empty for what is nobody's."""


class Attribution:
    def __init__(self, layout: Layout) -> None:
        self.files: dict[str, bytes] = {}
        """All that must be rewritten, by path from the store's root."""
        self.record_hashes: dict[int, str] = {}
        """Of the rewritten records, by number."""
        self._layout = layout
        self._owners = _Owners(layout)
        self._offsets: dict[str, dict[int, int]] = {}
        for path in _trace_paths(layout):
            self._rewrite_trace(path)
        for path in layout.memory_files():
            data = read_file(layout.root / path)
            if (attributed := self._version(path, data)) and attributed != data:
                self.files[path] = attributed
        for number, expected in journal.record_hashes(layout).items():
            self._rewrite_record(number, expected)

    def _rewrite_trace(self, path: str) -> None:
        """Also notes where each line now begins, for the records that point into the trace."""
        before = read_file(self._layout.root / path) or b""
        after, offsets, read = bytearray(), {0: 0}, 0
        for line in re.findall(rb"[^\n]*\n|[^\n]+", before):
            item = next(traces.parse(line), None)
            message = item.id if isinstance(item, Source) else ""
            if item and not item.user and (owner := self._owners.of(item.session, message)):
                after += b"".join(traces.render([item.but(**owner)]).values())
            else:
                after += line
            read += len(line)
            offsets[read] = len(after)
        if after != before:
            self.files[path], self._offsets[path] = bytes(after), offsets

    def _rewrite_record(self, number: int, expected: str) -> None:
        if (record := journal.record(self._layout, number)) is None:
            return
        attributed = record.but(
            changes=[
                c.but(before=self._version(c.path, c.before), after=self._version(c.path, c.after))
                for c in record.changes
            ],
            appends=[self._append(append, record) for append in record.appends],
            dropped=[refused.but(**self._owners.of_dropped(refused)) for refused in record.dropped],
        )
        if attributed == record:
            return
        path, recorded = self._layout.record(number), journal.recorded(attributed)
        self.files[str(path.relative_to(self._layout.root))] = recorded
        # Damage that was there before stays visible to `verify`.
        if content_hash(read_file(path) or b"") == expected:
            self.record_hashes[number] = content_hash(recorded)

    def _append(self, append: Append, record: Record) -> Append:
        offsets = self._offsets.get(append.path, {})
        start, end = offsets.get(append.offset), offsets.get(append.offset + append.length)
        if start is None or end is None:
            return append
        intact = content_hash(traces.appended(self._layout, append), record.salt) == append.hash
        rehashed = content_hash(self.files[append.path][start:end], record.salt)
        return append.but(offset=start, length=end - start, hash=rehashed if intact else append.hash)

    def _version(self, path: str, data: bytes | None) -> bytes | None:
        if data is None or (memory := parsed(path, data)) is None or not memory.sources:
            return data
        sources = [cited.but(**self._owners.of_evidence(cited)) for cited in memory.sources]
        # One that also rests on users' words is split afterwards. Until then it is shared with nobody.
        from_users = any(cited.user or cited.unattributed for cited in sources)
        shared = self._owners.written_for_everyone(memory) or (
            not from_users and any(cited.shared for cited in sources)
        )
        attributed = memory.but(sources=sources, shared=memory.shared or shared)
        return data if attributed == memory else memory_file.render(attributed)


class _Owners:
    """It reads memories as well as traces, since a store that was cloned from Git has no traces."""

    def __init__(self, layout: Layout) -> None:
        self._users: dict[str, set[str]] = defaultdict(set)
        self._senders: dict[tuple[str, str], str] = {}
        self._feedback: dict[tuple[str, str], _Owner] = {}
        self._written: set[str] = set()
        for path in _trace_paths(layout):
            for item in traces.parse(read_file(layout.root / path) or b""):
                self._note(item.session, item.id if isinstance(item, Source) else "", item.user)
        on_disk = ((path, read_file(layout.root / path) or b"") for path in layout.memory_files())
        latest: dict[str, Memory] = {}
        for memory in filter(None, (parsed(*version) for version in chain(past_versions(layout), on_disk))):
            if latest.setdefault(memory.id, memory) is memory and not memory.sources:
                self._written.add(memory.id)
            latest[memory.id] = memory
            for cited in memory.sources:
                self._note(cited.session, cited.message, cited.user)
        # Oldest first, since a correction may itself have been corrected.
        for memory in sorted(latest.values(), key=start_of):
            self._follow_feedback(memory, latest)

    def of(self, session: str, message: str) -> _Owner:
        """Of a message that names no user or, with no id, an outcome."""
        users = self._users.get(session, set())
        if len(users) > 1:
            return {"unattributed": True}
        if users:
            return {"user": min(users)}
        if _REMEMBERED_ID.fullmatch(message):
            return {"shared": True}
        return self._feedback.get((session, message), {})

    def of_evidence(self, cited: Evidence) -> _Owner:
        return {"user": cited.user} if cited.user else self.of(cited.session, cited.message)

    def of_dropped(self, refused: Dropped) -> _Owner:
        cited = [(refused.session, citation.message) for citation in refused.candidate.citations]
        senders = {self._senders.get(message) for message in cited}
        if len(senders) == 1 and (sender := senders.pop()):
            return {"user": sender}
        return self.of(refused.session, "")

    def written_for_everyone(self, memory: Memory) -> bool:
        """Whether it is a hand-written file that names no user, though feedback may have given it evidence."""
        if memory.origin != "written" or memory.user:
            return False
        return memory.id in self._written or all(_FEEDBACK_ID.fullmatch(e.message) for e in memory.sources)

    def _note(self, session: str, message: str, user: str | None) -> None:
        if user:
            self._senders[session, message] = user
            if session not in _DEFAULT_SESSIONS:
                self._users[session].add(user)

    def _follow_feedback(self, memory: Memory, memories: dict[str, Memory]) -> None:
        """Feedback belongs to the owner of the memory that it confirmed, archived or corrected.

        Otherwise a correction would count as another owner's, and the wrong value would hold again.
        """
        for number, cited in enumerate(memory.sources):
            if _FEEDBACK_ID.fullmatch(cited.message):
                corrects = number == 0 and memory.origin != "written"
                subject = (
                    next(filter(None, map(memories.get, memory.supersedes)), None) if corrects else memory
                )
                if subject:
                    self._feedback[cited.session, cited.message] = self._of_memory(subject)

    def _of_memory(self, memory: Memory) -> _Owner:
        if self.written_for_everyone(memory):
            return {"shared": True}
        return self.of_evidence(memory.sources[0]) if memory.sources else {"user": memory.user}


def _trace_paths(layout: Layout) -> Iterator[str]:
    return (f"sources/{path.name}" for path in sorted(layout.root.glob("sources/*.jsonl")))
