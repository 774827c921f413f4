"""Adding, correcting and forgetting memories."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Literal, TypedDict, Unpack

from afterturn.contracts.annotations import Metadata
from afterturn.contracts.candidates import Kind
from afterturn.contracts.feedback import FeedbackResult
from afterturn.contracts.memories import Memory
from afterturn.pipeline.client.remote.routes import accepts_aliases, served
from afterturn.pipeline.client.store.base import StoreHandle
from afterturn.pipeline.events.fields import parse_name

if TYPE_CHECKING:
    pass


class MemoryChanges(TypedDict, total=False):
    text: str | None
    tags: Sequence[str] | None
    metadata: Mapping[str, str | bool | int | float] | None
    expires: str | datetime | timedelta | float | None
    user: str | None


def _acting_user(user: str | None) -> str | None:
    """None may change anyone's memory. A blank name, as from an unset variable, only those with no user."""
    return None if user is None else parse_name(user, "user") or ""


class Changing(StoreHandle):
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

    def _waiting_users(self, session: str | None, user: str | None) -> set[str]:
        """The users of unprocessed events in this session. A session belongs to a user as soon as their event
        is accepted.
        """
        session = parse_name(session, "session")
        if user or not session:
            return set()
        from afterturn.pipeline.ledger.accepted import accepted_events

        return accepted_events(self._client.settings).waiting_users(self.name, session)
