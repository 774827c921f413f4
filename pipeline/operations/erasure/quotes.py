"""Finding what is left of messages that retention has dropped, so that an erasure selects among them too."""

from collections.abc import Iterator

from afterturn.contracts.erasure import Target
from afterturn.contracts.events import Source
from afterturn.contracts.memories import Evidence
from afterturn.pipeline.operations.erasure.scope import Scope
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.dropped_sources import quote_as_message
from afterturn.pipeline.store.layout import MessageKey, message_key
from afterturn.pipeline.store.memory_file import parsed
from afterturn.pipeline.store.queries import past_records
from afterturn.pipeline.store.tombstones import Tombstones


class QuotedMessages:
    def __init__(self, catalog: Catalog, scope: Scope, target: Target) -> None:
        self._catalog, self._scope, self._target = catalog, scope, target
        self._tombstones = Tombstones(catalog)

    def sessions(self) -> set[str]:
        """The sessions in which a user who is to be erased has such messages."""
        if not ((user := self._target.whole_user) and self._tombstones.any):
            return set()
        paths = past_records.paths_naming(self._catalog, [("user", user)])
        if self._target.by_name and self._tombstones.has_speaker(user):
            paths |= past_records.paths_under(self._catalog, "memories/")  # No memory has a speaker's name.
        return {one.session for one in self._messages(paths) if user in (one.user, one.name)}

    def of_session(self, session: str) -> list[Source]:
        if not self._tombstones.of(session, None):
            return []
        paths = past_records.paths_naming(self._catalog, [("session", session)])
        return [one for one in self._messages(paths) if one.session == session]

    def _messages(self, paths: set[str]) -> Iterator[Source]:
        """Each dropped message that any version of these files quotes. Only the target's name is known."""
        quoted: dict[MessageKey, Evidence] = {}
        for version in self._scope.versions(paths):
            if memory := parsed(*version):
                quoted |= {message_key(cited): cited for cited in memory.sources}
        user = self._target.user
        for cited in quoted.values():
            if (stone := self._tombstones.of_dropped(cited)) and not self._tombstones.cover(cited):
                is_speaker = user and stone["speaker"] == self._tombstones.speaker(user)
                yield quote_as_message(cited, stone).but(name=user if is_speaker else None)
