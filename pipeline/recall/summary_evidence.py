"""A written sentence never outlives its evidence.

Nothing marks a sentence as stale. Each read compares its messages and memories with what they were when it was
written, so that forgetting, correcting, expiry and a revert all take effect at once, without a dream.
"""

from collections.abc import Iterable

from afterturn.contracts.events import Source
from afterturn.contracts.memories import Evidence, Memory
from afterturn.contracts.queries import Query
from afterturn.contracts.summaries import SummarySentence
from afterturn.contracts.users import Reader
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.recall.scope import Scope, Standing
from afterturn.pipeline.recall.withholding import Withholding
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.dropped_sources import source_or_quote
from afterturn.pipeline.store.layout import MessageKey, message_key, message_ref
from afterturn.pipeline.store.ownership import for_reader


class SummaryEvidence:
    """The messages and memories of one user as they stand now, for one read or one dream."""

    def __init__(self, catalog: Catalog, user: str | None) -> None:
        self.user = user
        self.catalog = catalog.within(for_reader(Reader(user=user), catalog.sharing)).unexpired()
        self._scope = Scope(self.catalog, Query(text=""))
        self.withholding = Withholding(self.catalog, self._scope)
        self._messages: dict[MessageKey, Source | None] = {}

    def message(self, cited: Source | Evidence) -> Source | None:
        """Without what was forgotten or corrected. None if it is gone, or is not this user's own."""
        if (key := message_key(cited)) not in self._messages:
            if isinstance(cited, Evidence) and cited.quote:
                source = source_or_quote(self.catalog, cited)
            else:
                source = self.catalog.source(*key)
            is_own = source and source.user == self.user and not source.unattributed
            self._messages[key] = self.withholding.message(source) if source and is_own else None
        return self._messages[key]

    def hash_of(self, sources: Iterable[Evidence]) -> str:
        return digest([message and message.content for message in map(self.message, sources)])

    def supports(self, sentence: SummarySentence) -> bool:
        return (
            sentence.sources_hash == self.hash_of(sentence.sources)
            and all(self._holds(memory_id, text) for memory_id, text in sentence.memories.items())
            and not self.withholding.hides(as_memory(sentence))
        )

    def _holds(self, memory_id: str, text: str) -> bool:
        memory = self.catalog.memory(memory_id)
        return (
            memory is not None
            and memory.text == text
            and self._scope.standing(memory) is Standing.HOLDS
            and not self.withholding.hides(memory)
        )


def as_memory(sentence: SummarySentence) -> Memory:
    """The sentence in a memory's form. Its id starts with that of a message, by which `read` finds its file."""
    first = sentence.sources[0]
    return Memory(
        id=f"{message_ref(message_key(first))}-{digest(sentence.text, length=4)}",
        text=sentence.text,
        user=first.user,
        sources=sentence.sources,
    )
