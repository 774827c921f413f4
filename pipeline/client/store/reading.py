"""Reading a store as one user, no user or all users see it."""

import builtins
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Literal, TypedDict, Unpack, get_args

from afterturn.contracts import memories
from afterturn.contracts.annotations import Metadata
from afterturn.contracts.candidates import Kind
from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.feed import FEED_ITEMS, Feed
from afterturn.contracts.memories import Memory
from afterturn.contracts.results import (
    Explanation,
    Profile,
    Reading,
    Recall,
    Refusal,
    Summary,
    Timeline,
)
from afterturn.contracts.users import SessionSummary, UserSummary
from afterturn.pipeline.client.remote.routes import accepts_aliases, served
from afterturn.pipeline.client.store.base import StoreHandle
from afterturn.pipeline.events.fields import parse_name, storable
from afterturn.pipeline.store import users
from afterturn.pipeline.store.filters import read_filter
from afterturn.pipeline.store.ownership import read_reader

if TYPE_CHECKING:
    pass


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


class Reads(StoreHandle):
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
