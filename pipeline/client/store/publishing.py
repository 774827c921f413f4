"""Publishing events to a store."""

import builtins
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from afterturn.contracts.annotations import Metadata
from afterturn.pipeline.client.receipt import Receipt
from afterturn.pipeline.client.remote.routes import accepts_aliases
from afterturn.pipeline.client.store.base import StoreHandle
from afterturn.pipeline.events.fields import canonical_fields
from afterturn.pipeline.home import tracing

if TYPE_CHECKING:
    pass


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


class Publishing(StoreHandle):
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

    def _publish(self, kind: str, messages: Messages | None, fields: EventFields) -> Receipt:
        from afterturn.pipeline.events.envelope import seal

        canonical_fields(fields, EventFields.__annotations__, "an event")
        with tracing.publishing(self.name) as traceparent:
            envelope = seal(
                {**fields, "kind": kind, "messages": messages}, self.name, traceparent=traceparent
            )
            return self._client.put([envelope])
