"""Undoing commits field by field, so that later changes to the same memories are kept. Sources are not changed."""

from collections.abc import Iterator

from afterturn.contracts.changes import Change, Record
from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.memories import Memory
from afterturn.contracts.repairs import Clash, Reverted, Undo
from afterturn.pipeline.home.disk import read_file
from afterturn.pipeline.home.ids import content_hash
from afterturn.pipeline.operations.erasure.target import require_one_user
from afterturn.pipeline.operations.repair.previews import commit_as_previewed, id_of_preview
from afterturn.pipeline.operations.repair.withdrawal import cited, withdraw
from afterturn.pipeline.reasoning.language.plurals import counted
from afterturn.pipeline.store import journal, topics
from afterturn.pipeline.store.diffs import commit_number, describe, memory_versions
from afterturn.pipeline.store.draft import Draft
from afterturn.pipeline.store.dropped_sources import dropped_evidence
from afterturn.pipeline.store.edits import adopt_edits, notice_edits
from afterturn.pipeline.store.entity_splits import follow_retractions
from afterturn.pipeline.store.layout import MessageKey, message_key, session_key
from afterturn.pipeline.store.migrations import UPGRADE_STAGE
from afterturn.pipeline.store.queries import commit_log, personal_data
from afterturn.pipeline.store.retention import history_horizon
from afterturn.pipeline.store.rewrite import RETENTION_STAGE
from afterturn.pipeline.store.separation import SEPARATE_STAGE, separate_users
from afterturn.pipeline.store.store import Store
from afterturn.pipeline.store.supersession import add_to_timeline

STAGE = "revert"

_IRREVERSIBLE = {
    "erase": "an erasure",
    RETENTION_STAGE: "retention",
    UPGRADE_STAGE: "an upgrade",
    SEPARATE_STAGE: "the separation of users",
}
_CLAIMING_STAGES = ("validate", "remember", "feedback")
"""A revert marks the memories that these added as rejected. Other stages only rearrange, so theirs are removed."""
_STATUS_FIELDS = ("status", "superseded_by", "valid_to", "retired_at", "reason")
"""These change together. If a later commit changed them again, its values are kept, and that is no conflict."""
_BOOKKEEPING_FIELDS = (
    "valid_from",
    "learned_at",
    "expires_on",
    "decided",
    "reinforced",
    "model",
    "prompt",
    "findings",
)
_CONTENT_FIELDS = Memory.model_fields.keys() - {
    *_STATUS_FIELDS,
    *_BOOKKEEPING_FIELDS,
    "sources",
    "supersedes",
    "extra",
}


def revert(store: Store, undo: Undo, *, dry_run: bool = False, preview_id: str | None = None) -> Reverted:
    """Undo the commits or the session that `undo` selects, in one new commit.

    With `preview_id`, only if that would still do what the dry run with this id showed.
    """
    given = [name for name, value in undo if value]
    if not given:
        raise InvalidInput(
            "say what to revert: commits, a time range, a session, a model or a prompt version"
        )
    if undo.user and not undo.session:
        raise InvalidInput("a user only says whose session to revert; name the session too")
    if undo.session and set(given) - {"session", "user"}:
        raise InvalidInput("a session is reverted whole, so it takes no further condition")
    if dry_run:
        notice_edits(store)
        return _RevertPlanner(store, undo, Draft(store.catalog)).plan()
    adopt_edits(store)
    result, entry = commit_as_previewed(
        store, lambda draft: _RevertPlanner(store, undo, draft).plan(), preview_id, stage=STAGE
    )
    return result.but(commit=entry and entry.id)


class _RevertPlanner:
    def __init__(self, store: Store, undo: Undo, draft: Draft) -> None:
        self._store = store
        self._undo = undo
        self._draft = draft
        # Reverting a model or a prompt blames the extraction, so the same messages may be extracted again.
        self._permanent = not (undo.model or undo.prompt)
        self._conflicts: dict[str, str] = {}
        self._files: dict[str, bytes | None] = {}
        self._horizon = history_horizon(store.catalog)

    def plan(self) -> Reverted:
        reverted = []
        if self._undo.session:
            self._undo_session(self._undo.session)
        else:
            for stage, record in self._records():
                self._undo_commit(record, reject=self._permanent and stage in _CLAIMING_STAGES)
                reverted.append(record.id)
        follow_retractions(self._draft)
        # What comes back may be from before the store kept its users apart.
        if self._store.sharing == "private" and self._store.catalog.has_users() and self._draft.changes():
            separate_users(self._draft)
        named = ", ".join(reverted) if len(reverted) <= 3 else f"{len(reverted)} commits"
        self._draft.summary = f"Reverted {named or 'a session'}"
        result = Reverted(
            reverted=reverted,
            changes=[describe(*pair) for pair in self._draft.changes()],
            files=list(self._files),
            conflicts=[Clash(path=path, reason=reason) for path, reason in self._conflicts.items()],
            warnings=list(self._warnings()),
        )
        return result.but(preview_id=id_of_preview([*result.changes, *result.files, *result.conflicts]))

    def _warnings(self) -> Iterator[str]:
        undo, horizon = self._undo, self._horizon
        if horizon and not (undo.commits or undo.session) and not (undo.since and undo.since > horizon.at):
            yield f"{horizon}, so no commit up to then is reverted"
        removed = [before for before, after in self._draft.changes() if before and not after]
        lost = sum(bool(dropped_evidence(self._store.catalog, memory)) for memory in removed)
        if lost and not self._permanent:
            yield (
                f"{counted(lost, 'removed memory', 'removed memories')} cannot be extracted again, because the "
                "messages are no longer kept (keep-sources); reverting this revert is the only way back"
            )

    def _records(self) -> Iterator[tuple[str, Record]]:
        """The selected commits, newest first. Hand edits are selected only by id; erasures and upgrades never."""
        undo, catalog = self._undo, self._store.catalog
        numbers = [commit_number(self._store, commit) for commit in undo.commits]
        for row in commit_log.commits_to_revert(catalog, numbers, undo.since, undo.until):
            if row.stage in _IRREVERSIBLE:
                if numbers:
                    raise InvalidInput(f"{_IRREVERSIBLE[row.stage]} cannot be reverted")
                continue
            if self._horizon and row.number <= self._horizon.number:
                if numbers:
                    raise InvalidInput(f"commit {row.id} cannot be reverted: {self._horizon}")
                continue
            if not (record := journal.record(self._store.layout, row.number)):
                continue
            model = record.model or ""
            if undo.model in (None, model, model.partition(":")[2]) and undo.prompt in (None, record.prompt):
                yield row.stage, record

    def _undo_session(self, session: str) -> None:
        if not self._undo.user:
            require_one_user(self._store.catalog, session)
        users = (
            [self._undo.user]
            if self._undo.user
            else [None, *personal_data.users_of_session(self._store.catalog, session)]
        )
        keys = [session_key(session, user) for user in users]
        for found in personal_data.memories_citing_sessions(self._store.catalog, keys):
            memory = self._draft.get(found.id) or found
            if commit_log.was_edited_by_hand(self._store.catalog, memory.path):
                self._conflicts[memory.path] = "a person has edited it"
            else:
                withdraw(self._draft, memory, {key for key in cited(memory) if key[0] in keys}, reject=True)

    def _undo_commit(self, record: Record, *, reject: bool) -> None:
        before: dict[str, Memory] = {}
        after: dict[str, Memory] = {}
        for change in record.changes:
            if (versions := memory_versions(change)) is None:
                self._undo_file(change)
                continue
            for side, memory in zip((before, after), versions, strict=True):
                if memory:
                    side[memory.id] = memory
        added = [memory for memory in reversed(after.values()) if memory.id not in before]
        for memory in added:
            self._undo_addition(memory, reject)
        surviving = {m.id for m in added if (now := self._draft.get(m.id)) and now.status != "archived"}
        for memory in before.values():
            if memory.id in after:
                self._undo_change(memory, after[memory.id], surviving, reject)
            elif self._draft.get(memory.id) is None and not (self._store.layout.root / memory.path).exists():
                self._draft.put(memory)
        if reject:
            for memory in before.values():
                self._resolve_reactivated(memory.id)
        elif len(before) == 1:
            self._resolve_reactivated(next(iter(before)))

    def _undo_addition(self, added: Memory, reject: bool) -> None:
        now = self._draft.get(added.id)
        if now and now.text != added.text:
            self._conflicts[now.path] = "its text was changed since"
        elif now and now.decided and not added.decided:
            if now.status != "archived":
                self._conflicts[now.path] = "a person has confirmed it since"
        elif now and now.status == "archived" and now == added and not reject:
            self._draft.remove(now.id)
        else:
            self._withdraw_evidence(added, cited(added), reject)

    def _withdraw_evidence(self, memory: Memory, messages: set[MessageKey], reject: bool) -> None:
        """Withdraw the messages from the memory, and from any that it was later merged or split into."""
        descendants = [
            other.id
            for key in messages
            for other in self._store.catalog.citing(*key)
            if reject or not self._permanent
            if memory.id in other.supersedes or topics.wording(other.text) == topics.wording(memory.text)
        ]
        for memory_id in dict.fromkeys([memory.id, *descendants]):
            if now := self._draft.get(memory_id):
                withdraw(self._draft, now, messages, reject=reject)

    def _undo_change(self, before: Memory, after: Memory, surviving: set[str], reject: bool) -> None:
        confirmations = cited(after) - cited(before)
        # A hand-written memory stood without evidence, so it does not fall with its confirmations.
        if confirmations and before.sources and (reject or not self._permanent):
            self._withdraw_evidence(after, confirmations, reject)
        if (now := self._draft.get(before.id)) is None:
            return
        changed = [name for name in Memory.model_fields if getattr(before, name) != getattr(after, name)]
        if any(
            getattr(now, name) not in (getattr(before, name), getattr(after, name))
            for name in _CONTENT_FIELDS & {*changed}
        ):
            self._conflicts[now.path] = "it was changed again since"
            return
        restored = {
            n: getattr(before, n)
            for n in changed
            if n not in _STATUS_FIELDS and getattr(now, n) == getattr(after, n)
        }
        still_replaced = after.superseded_by in surviving
        if not still_replaced and all(getattr(now, name) == getattr(after, name) for name in _STATUS_FIELDS):
            restored |= {name: getattr(before, name) for name in _STATUS_FIELDS}
        if "sources" in changed and "sources" not in restored:
            lost = [e for e in before.sources if message_key(e) not in cited(after) | cited(now)]
            restored["sources"] = lost + [e for e in now.sources if message_key(e) not in confirmations]
        self._draft.put(now.but(**restored))

    def _resolve_reactivated(self, memory_id: str) -> None:
        """Check a reactivated memory against those that were learned on its topic while it was archived."""
        memory, was = self._draft.get(memory_id), self._store.catalog.memory(memory_id)
        if memory and was and memory.key and (was.status, memory.status) == ("archived", "active"):
            self._draft.put(was)
            add_to_timeline(self._draft, memory)

    def _undo_file(self, change: Change) -> None:
        on_disk = read_file(self._store.layout.root / change.path)
        now = self._files.get(change.path, on_disk)
        if now == change.after:
            self._files[change.path] = change.before
            self._draft.write(change.path, change.before, None if on_disk is None else content_hash(on_disk))
        elif now != change.before:
            self._conflicts[change.path] = "it was changed again since"
