"""`StoreClient`: every operation on one store, in the local home or on a server.

Each method imports its own implementation, so that a short command such as `afterturn list` does not
spend most of its time importing code that it never runs.

A read's `timeout` is its deadline in seconds on a server, which `served` applies. Locally it has no effect.
"""

import builtins
import os
import warnings
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Literal, TypedDict, Unpack, get_args

from afterturn.contracts import memories
from afterturn.contracts.annotations import Metadata
from afterturn.contracts.candidates import Kind
from afterturn.contracts.dreams import DreamReport
from afterturn.contracts.erasure import ErasureReceipt
from afterturn.contracts.errors import InvalidInput, UsersLeftOut
from afterturn.contracts.feed import FEED_ITEMS, Feed
from afterturn.contracts.feedback import FeedbackResult
from afterturn.contracts.memories import Memory
from afterturn.contracts.portability import Exported, ExportFormat
from afterturn.contracts.repairs import Rebuild, Reverted, ShownCommit, Undo
from afterturn.contracts.results import (
    Commit,
    Explanation,
    Profile,
    Reading,
    Recall,
    Refusal,
    Summary,
    Timeline,
    Verification,
)
from afterturn.contracts.schema_learning import ROUNDS, LearnedSchema
from afterturn.contracts.schemas import Entity, StoreSchema
from afterturn.contracts.users import SessionSummary, Sharing, StoreSummary, UserSummary
from afterturn.pipeline.client.receipt import Receipt
from afterturn.pipeline.client.remote.routes import accepts_aliases, served
from afterturn.pipeline.events.fields import canonical_fields, parse_name, parse_time, storable
from afterturn.pipeline.home import tracing
from afterturn.pipeline.store import users
from afterturn.pipeline.store.filters import read_filter
from afterturn.pipeline.store.ownership import read_reader
from afterturn.pipeline.store.store import Store
from afterturn.pipeline.store.stores import Stores

if TYPE_CHECKING:
    from afterturn.pipeline.client.client import Client
    from afterturn.pipeline.client.remote.remote import Remote
    from afterturn.pipeline.client.remote.skills import ServedSkills
    from afterturn.pipeline.client.webhooks import StoreWebhooks

Messages = Sequence[object]
"""In any format that `events/formats` knows, as objects or as JSON."""


class EventFields(TypedDict, total=False):
    id: str | None
    session: str | None
    at: str | datetime | float | None
    agent: str | None
    user: str | None
    shared: bool
    outcome: Mapping[str, Any] | None
    tags: Sequence[str] | None
    metadata: Metadata | None
    expires: str | datetime | timedelta | None


class RecallOptions(TypedDict, total=False):
    limit: int
    budget: int
    as_of: str | datetime | None
    known_at: str | datetime | None
    since: str | datetime | None
    until: str | datetime | None
    effort: Literal["low", "high"]
    answer: bool
    user: str | None
    all_users: bool
    explain: bool
    tags: Sequence[str] | None
    metadata: Metadata | None
    kind: Kind | None
    agent: str | None
    session: str | None
    timeout: float | None


class RevertConditions(TypedDict, total=False):
    since: str | datetime | None
    until: str | datetime | None
    session: str | None
    user: str | None
    model: str | None
    prompt: str | None


class MemoryChanges(TypedDict, total=False):
    text: str | None
    tags: Sequence[str] | None
    metadata: Mapping[str, str | bool | int | float] | None
    expires: str | datetime | timedelta | float | None
    user: str | None


def _acting_user(user: str | None) -> str | None:
    """None may change anyone's memory. A blank name, as from an unset variable, only those with no user."""
    return None if user is None else parse_name(user, "user") or ""


class StoreClient:
    def __init__(self, client: "Client", name: str) -> None:
        self.name = name
        self.timeout = client.timeout
        self._client = client

    @property
    def remote(self) -> "Remote | None":
        return self._client.server_of(self.name)

    @property
    def _stores(self) -> Stores:
        return self._client.stores

    @property
    def skills(self) -> "ServedSkills":
        from afterturn.pipeline.client.remote.skills import ServedSkills

        return ServedSkills(self._client, self.name)

    @property
    def webhooks(self) -> "StoreWebhooks":
        from afterturn.pipeline.client.webhooks import StoreWebhooks

        return StoreWebhooks(self._client, self.name)

    def turn_end(self, messages: Messages, **fields: Unpack[EventFields]) -> Receipt:
        """Publish a finished turn: its messages, or the whole transcript so far."""
        return self._publish("turn_end", messages, fields)

    def compaction(self, messages: Messages, **fields: Unpack[EventFields]) -> Receipt:
        """Publish the messages that the host is about to discard from its context."""
        return self._publish("compaction", messages, fields)

    def idle(self, messages: Messages | None = None, **fields: Unpack[EventFields]) -> Receipt:
        """Publish that the session has gone idle, with any last messages."""
        return self._publish("idle", messages, fields)

    @accepts_aliases
    def ingest(self, messages: Messages, **fields: Unpack[EventFields]) -> Receipt:
        """Publish a past conversation of any length. Live turns are processed first."""
        from afterturn.pipeline.events.files import Conversation

        if not isinstance(messages, builtins.list | tuple) or not messages:
            return self._publish("turn_end", messages, fields)
        conversation = Conversation({**fields, "store": self.name})
        parts = [part for message in messages for part in conversation.add(message)] + [*conversation.rest()]
        return self._client.put(parts, backfill=True)

    @served("POST", "remember", text="content")
    def remember(
        self,
        text: str,
        *,
        kind: Kind | None = None,
        session: str | None = None,
        user: str | None = None,
        shared: bool | None = None,
        pin: bool = False,
        agent: str | None = None,
        tags: Sequence[str] | None = None,
        metadata: Metadata | None = None,
        expires: str | datetime | timedelta | None = None,
    ) -> Memory:
        """Store one memory, in these words, at once.

        With no user and no user's session it is shared with every user, unless `shared` is False.
        """
        from afterturn.pipeline.operations import memories as memory_operations

        store = self._stores.for_writing(self.name)
        waiting = self._waiting_users(session, user)
        memory = memory_operations.remember(
            store,
            text,
            kind=kind,
            session=session,
            user=user,
            shared=shared,
            pin=pin,
            agent=agent,
            tags=tags,
            metadata=metadata,
            expires=expires,
            waiting_users=waiting,
        )
        return store.for_display(memory)

    @accepts_aliases
    def update(self, memory_id: str, **changes: Unpack[MemoryChanges]) -> Memory:
        """Replace a memory's text, tags, metadata or expiry. It keeps its id. With `user`, only one of theirs.

        What is left out stays as it is. None, or an empty value, removes the tags, the metadata or the expiry.
        """
        from afterturn.pipeline.operations.updates import sendable

        return self._update(memory_id, user=changes.get("user"), **sendable(changes))

    @served("PATCH", "memories/{memory_id}")
    def _update(self, memory_id: str, **changes: Unpack[MemoryChanges]) -> Memory:
        from afterturn.pipeline.operations.updates import update

        store = self._stores.existing(self.name)
        return store.for_display(update(store, memory_id, changes, _acting_user(changes.get("user"))))

    @served("DELETE", "memories/{memory_id}")
    def forget(self, memory_id: str, *, user: str | None = None) -> Memory:
        """Archive a memory, so that neither it nor its words are recalled again. With `user`, only theirs."""
        from afterturn.pipeline.operations import memories as memory_operations

        store = self._stores.existing(self.name)
        return store.for_display(memory_operations.forget(store, memory_id, _acting_user(user)))

    @served("POST", "memories/{memory_id}/pin")
    def pin(self, memory_id: str, *, user: str | None = None) -> Memory:
        """Keep a memory in every prompt block, whatever the query. With `user`, only one of theirs."""
        from afterturn.pipeline.operations.memories import set_pin

        store = self._stores.existing(self.name)
        return store.for_display(set_pin(store, memory_id, _acting_user(user), pin=True))

    @served("POST", "memories/{memory_id}/unpin")
    def unpin(self, memory_id: str, *, user: str | None = None) -> Memory:
        """Make a pinned memory an ordinary one again. With `user`, only one of theirs."""
        from afterturn.pipeline.operations.memories import set_pin

        store = self._stores.existing(self.name)
        return store.for_display(set_pin(store, memory_id, _acting_user(user), pin=False))

    @served("POST", "memories/{memory_id}/approve")
    def approve(self, memory_id: str) -> Memory:
        """Let a quarantined instruction take effect."""
        from afterturn.pipeline.operations import memories as memory_operations

        store = self._stores.existing(self.name)
        return store.for_display(memory_operations.approve(store, memory_id))

    @accepts_aliases
    def list(
        self,
        *,
        all: bool = False,
        status: memories.Status | None = None,
        kind: Kind | None = None,
        tags: Sequence[str] | None = None,
        metadata: Metadata | None = None,
        agent: str | None = None,
        session: str | None = None,
        user: str | None = None,
        all_users: bool = False,
        timeout: float | None = None,
    ) -> builtins.list[Memory]:
        """Active memories, oldest first; with `all`, those of every status."""
        if status not in (None, *get_args(memories.Status)):
            raise InvalidInput(f"status must be one of {', '.join(get_args(memories.Status))}")
        only = read_filter(tags, metadata, kind, agent, session).model_dump(exclude_defaults=True)
        found = self._listed(all, status, user, all_users, timeout=timeout, **only)
        if self.remote:  # A server returns them in the order of their ids.
            found.sort(key=lambda m: (m.valid_from is not None, m.valid_from, str(m.learned_at)))
        return found

    @served("GET", "memories")
    def _listed(
        self,
        all: bool,
        status: memories.Status | None,
        user: str | None,
        all_users: bool,
        *,
        tags: Sequence[str] | None = None,
        metadata: Metadata | None = None,
        kind: Kind | None = None,
        agent: str | None = None,
        session: str | None = None,
        timeout: float | None = None,
    ) -> builtins.list[Memory]:
        from afterturn.pipeline.operations import memories as memory_operations

        store = self._view_if_exists(user, all_users)
        only = read_filter(tags, metadata, kind, agent, session)
        return (
            [*memory_operations.listed(store, status or (None if all else "active"), only)] if store else []
        )

    @served("GET", "memories/{memory_id}/why")
    def why(
        self,
        memory_id: str,
        *,
        user: str | None = None,
        all_users: bool = False,
        timeout: float | None = None,
    ) -> Explanation:
        """A memory's evidence, checks and history."""
        from afterturn.pipeline.operations import explain

        return explain.why(self._view(user, all_users), memory_id)

    @served("GET", "timeline")
    def timeline(
        self, entity: str, *, user: str | None = None, all_users: bool = False, timeout: float | None = None
    ) -> Timeline:
        """How the facts about an entity have changed."""
        from afterturn.pipeline.recall.timeline import timeline

        return timeline(self._view(user, all_users), storable(entity))

    @served("GET", "dropped")
    def dropped(
        self,
        *,
        limit: int = 50,
        user: str | None = None,
        all_users: bool = False,
        timeout: float | None = None,
    ) -> builtins.list[Refusal]:
        """What validation refused, newest first."""
        from afterturn.pipeline.operations import explain

        store = self._view_if_exists(user, all_users)
        return explain.refusals(store, limit) if store else []

    @served("POST", "recall")
    def recall(self, query: str, **options: Unpack[RecallOptions]) -> Recall:
        """Search the store, and build a block of context for an agent."""
        from afterturn.pipeline.recall.recall import read_query, recall

        parsed = read_query(query, **options)
        return recall(self._stores.find(self.name), self._client.settings, parsed)

    @served("GET", "profile")
    def profile(
        self,
        *,
        user: str | None = None,
        all_users: bool = False,
        budget: int = 4000,
        cues: bool = False,
        timeout: float | None = None,
    ) -> Profile:
        """Who a user is and what they want, without a query. `cues` adds their part of `MEMORY.md`."""
        from afterturn.pipeline.recall.recall import profile
        from afterturn.pipeline.recall.session_start import profile_with_cues

        if isinstance(budget, bool) or not isinstance(budget, int) or budget < 0:
            raise InvalidInput("budget must be a whole number of characters, 0 or more")
        reader = read_reader(user, all_users)
        return (profile_with_cues if cues else profile)(self._stores.find(self.name), reader, budget)

    @served("GET", "memories/{memory_id}/source")
    def read(
        self,
        memory_id: str,
        *,
        around: int = 1,
        user: str | None = None,
        all_users: bool = False,
        timeout: float | None = None,
    ) -> Reading:
        """A memory in full with the lines that it came from, or a message by its id in the block."""
        from afterturn.pipeline.recall import reading

        return reading.read(self._view(user, all_users), memory_id, around)

    @served("GET", "summary")
    def summary(
        self,
        *,
        session: str | None = None,
        user: str | None = None,
        all_users: bool = False,
        timeout: float | None = None,
    ) -> Summary:
        from afterturn.pipeline.recall.summary import summarise

        return summarise(self._view(user, all_users), parse_name(session, "session"))

    @served("GET", "sessions")
    def sessions(
        self, *, user: str | None = None, all_users: bool = False, timeout: float | None = None
    ) -> builtins.list[SessionSummary]:
        """The store's sessions, the most recently active first."""
        store = self._view_if_exists(user, all_users)
        return users.list_sessions(store) if store else []

    @served("GET", "users")
    def users(self, *, timeout: float | None = None) -> builtins.list[UserSummary]:
        """Everyone who has a message or a memory in the store, by name."""
        store = self._stores.find(self.name)
        return users.list_users(store) if store else []

    @served("GET", "settings")
    def describe(self, *, timeout: float | None = None) -> StoreSummary:
        """Whether the store is private or a team's, and how much it holds."""
        return users.describe_store(self._stores.existing(self.name))

    @served("POST", "settings")
    def configure(self, *, sharing: Sharing) -> StoreSummary:
        """Set the sharing: `team` gives all users one common memory, past data included; `private` keeps them
        apart.
        """
        from afterturn.pipeline.store.separation import change_sharing

        if sharing not in get_args(Sharing):
            raise InvalidInput("sharing must be private or team")
        store = self._stores.for_writing(self.name)
        change_sharing(store, sharing)
        from afterturn.pipeline.store.skills.upgrade import follow_sharing

        follow_sharing(store, str(self._client.settings.home))
        return users.describe_store(store)

    @served("GET", "schema")
    def schema(self, *, timeout: float | None = None) -> StoreSchema:
        """The store's schema and guidance, as YAML text and as fields."""
        from afterturn.pipeline.operations.schemas import get_schema

        return get_schema(self._stores.find(self.name))

    @served("PUT", "schema")
    def set_schema(
        self,
        text: str | None = None,
        *,
        entities: Mapping[str, Entity | Mapping[str, Any]] | None = None,
        only: bool | None = None,
        guidance: str | None = None,
        version: str | None = None,
    ) -> StoreSchema:
        """Replace the schema's YAML text, or only the fields that are given.

        With the `version` that was read, it raises `Conflict` if the schema has changed since.
        """
        from afterturn.pipeline.operations.schemas import set_schema

        if not isinstance(text, str | None):
            raise InvalidInput("text must be YAML text; give fields by name, such as entities=")
        fields = {"entities": entities, "only": only, "guidance": guidance}
        return set_schema(self._stores.for_writing(self.name), text, fields, version)

    @served("POST", "schema/learn")
    def learn_schema(
        self,
        questions: Sequence[Mapping[str, Any]] | None = None,
        *,
        rounds: int = ROUNDS,
        messages: int | None = None,
        apply: bool = False,
    ) -> LearnedSchema:
        """Propose a schema from the store's messages, and give the difference that it would make.

        With `questions`, as for `afterturn eval`, a change is kept only if it raises the score on the half
        of them that is held out. The store changes only with `apply`.
        """
        from afterturn.pipeline.operations.schema_learning.learning import learn_schema

        store, settings = self._stores.existing(self.name), self._client.settings
        return learn_schema(settings, store, questions, rounds=rounds, messages=messages, apply=apply)

    @served("GET", "changes")
    def changes(
        self,
        cursor: str | None = None,
        *,
        limit: int = FEED_ITEMS,
        user: str | None = None,
        all_users: bool = False,
        timeout: float | None = None,
    ) -> Feed:
        """What happened to memories and skills after `cursor`, oldest first. `"now"` skips all that is past."""
        from afterturn.pipeline.store.feed.reading import read_feed

        reader = read_reader(user, all_users)
        if (store := self._stores.find(self.name)) is None:
            return read_feed(None, cursor, limit)
        seen = store.seen_by(reader)
        warning = users.left_out_warning(seen)
        return read_feed(seen.catalog, cursor, limit).but(warnings=[warning] if warning else [])

    @served("GET", "log")
    def log(
        self, *, all: bool = False, limit: int | None = None, timeout: float | None = None
    ) -> builtins.list[Commit]:
        """The store's commits, newest first. With `all`, also those that changed no memory."""
        from afterturn.pipeline.store import history

        store = self._stores.find(self.name)
        return [*history.log(store, everything=all, limit=limit)] if store else []

    @served("GET", "commits/{commit}")
    def show(self, commit: str, *, timeout: float | None = None) -> ShownCommit:
        """A commit, with the difference that it made to each file."""
        from afterturn.pipeline.store import diffs

        return diffs.show(self._stores.existing(self.name), commit)

    @served("POST", "revert")
    def revert(
        self, *commits: str, dry_run: bool = False, **conditions: Unpack[RevertConditions]
    ) -> Reverted:
        """Undo the commits that meet every condition, and keep later work. `user` narrows `session`."""
        from afterturn.pipeline.operations.erasure.target import given_name
        from afterturn.pipeline.operations.repair.revert import revert

        times = {field: parse_time(conditions.get(field), field) for field in ("since", "until")}
        names = {field: parse_name(conditions.get(field), field) for field in ("session", "model", "prompt")}
        user = given_name(conditions.get("user"), "user")
        undo = Undo.model_validate({**conditions, **times, **names, "user": user, "commits": commits})
        return revert(self._stores.existing(self.name), undo, dry_run=dry_run)

    @served("POST", "reconsolidate")
    def reconsolidate(self, *, apply: bool = False, wait: bool = True) -> Rebuild:
        """Rebuild from the sources in a shadow store, and give the difference. `apply` swaps it in."""
        from afterturn.pipeline.operations.repair.reconsolidation import reconsolidate

        lease = self._client.lease if wait else None
        return reconsolidate(self._client.settings, self._stores, lease, [self.name], apply=apply)[0]

    @served("POST", "feedback")
    def feedback(
        self,
        text: str,
        *,
        memory: str | None = None,
        session: str | None = None,
        user: str | None = None,
        all_users: bool = False,
        shared: Literal[False] | None = None,
    ) -> FeedbackResult:
        """Apply a correction at once: to `user`'s memories, else to those with no user or to the given
        `memory`.

        The correction keeps the memory's owner. With `shared=False` it writes nothing that is shared.
        """
        from afterturn.pipeline.operations.feedback import give_feedback

        return give_feedback(
            self._stores.for_writing(self.name),
            self._client.settings,
            text,
            memory=memory,
            session=session,
            user=user,
            all_users=all_users,
            shared=shared,
            waiting_users=self._waiting_users(session, user),
        )

    @served("POST", "dream")
    def dream(self, *, dry_run: bool = False, wait: bool = True) -> DreamReport:
        """Consolidate the store now: merge duplicates, resolve conflicts and repair links."""
        from afterturn.pipeline.operations.dreams import dream

        return dream(self._client, self.name, dry_run=dry_run, wait=wait)

    @accepts_aliases
    def erase(
        self,
        *,
        session: str | None = None,
        user: str | None = None,
        memory: str | None = None,
        everything: bool = False,
        dry_run: bool = False,
        by_name: bool = True,
    ) -> ErasureReceipt:
        """Remove a session, a user, a memory or everything, for good. `user` also narrows a session or a memory.

        With `by_name`, erasing a user also takes the messages that have no user and bear that `name`.
        A server decides this itself, by whether the token is bound to a user.
        """
        return self._erase(session, user, memory, everything, dry_run, None if by_name else False)

    @served("POST", "erase")
    def _erase(
        self,
        session: str | None,
        user: str | None,
        memory: str | None,
        everything: bool,
        dry_run: bool,
        by_name: Literal[False] | None,
    ) -> ErasureReceipt:
        from afterturn.pipeline.operations.erasure.erase import erase

        return erase(
            self._client,
            self.name,
            session=session,
            user=user,
            memory=memory,
            everything=everything,
            dry_run=dry_run,
            by_name=by_name is None,
        )

    @accepts_aliases
    def export(
        self,
        stream: BinaryIO | str | os.PathLike[str],
        format: ExportFormat | None = None,
        user: str | None = None,
    ) -> Exported:
        """The whole store, or only `user`'s data, to a binary stream or to a new file.

        It is an archive unless `format` or the file's suffix says `jsonl`.
        """
        from afterturn.pipeline.portability import exports

        format = format or (exports.format_of(stream) if isinstance(stream, str | os.PathLike) else "archive")
        if self.remote:
            from afterturn.pipeline.client.remote.transfers import download_export

            download = partial(download_export, self.remote.server, self.name, format, user)
            if isinstance(stream, str | os.PathLike):
                return exports.write_new_file(Path(stream).absolute(), download)
            return download(stream)
        store = self._stores.open_as_is(self.name)
        if isinstance(stream, str | os.PathLike):
            return exports.export_to_file(store, Path(stream).absolute(), format, user)
        return exports.export_store(store, stream, format, user)

    @served("GET", "verify")
    def verify(self, *, timeout: float | None = None) -> Verification:
        """Check that the files, the journal and the index agree."""
        from afterturn.pipeline.operations.verify import verify

        return verify(self._stores.open_as_is(self.name))

    def _view(self, user: str | None, all_users: bool) -> Store:
        """The store, restricted to what this reader may see."""
        reader = read_reader(user, all_users)
        return self._stores.existing(self.name).seen_by(reader)

    def _view_if_exists(self, user: str | None, all_users: bool) -> Store | None:
        """Like `_view`, for reads that return a plain list. Data that is left out is reported as a Python
        warning.
        """
        reader = read_reader(user, all_users)
        if (store := self._stores.find(self.name)) is None:
            return None
        seen = store.seen_by(reader)
        if warning := users.left_out_warning(seen):
            warnings.warn(warning, UsersLeftOut, stacklevel=2)
        return seen

    def _waiting_users(self, session: str | None, user: str | None) -> set[str]:
        """The users of unprocessed events in this session. A session belongs to a user as soon as their event
        is accepted.
        """
        session = parse_name(session, "session")
        return self._client.outbox.waiting_users(self.name, session) if session and not user else set()

    def _publish(self, kind: str, messages: Messages | None, fields: EventFields) -> Receipt:
        from afterturn.pipeline.events.envelope import seal

        canonical_fields(fields, EventFields.__annotations__, "an event")
        with tracing.publishing(self.name) as traceparent:
            envelope = seal(
                {**fields, "kind": kind, "messages": messages}, self.name, traceparent=traceparent
            )
            return self._client.put([envelope])
