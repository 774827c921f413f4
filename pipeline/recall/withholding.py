"""What a read leaves out because it says again what was forgotten or corrected.

Nothing is stored about restatements. Each text that is about to be shown looks up, by its own words, the
memories that were taken back. So it does not matter what the query found, a rebuilt index gives the same, and
reverting a commit needs no repair.
"""

from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cached_property
from itertools import islice

from afterturn.contracts.dreams import set_aside
from afterturn.contracts.events import Source
from afterturn.contracts.memories import Evidence, Memory
from afterturn.contracts.queries import Query
from afterturn.pipeline.reasoning.language.clause_words import TextRange
from afterturn.pipeline.reasoning.language.normal_forms import normal
from afterturn.pipeline.reasoning.language.orders import foreign_orders
from afterturn.pipeline.reasoning.language.restatements import RestatementMatcher, is_conversation_summary
from afterturn.pipeline.reasoning.language.search_terms import searchable
from afterturn.pipeline.recall.excerpts import without
from afterturn.pipeline.recall.scope import Scope, Standing
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.dropped_sources import source_or_quote
from afterturn.pipeline.store.layout import MessageKey, message_key, session_key
from afterturn.pipeline.store.ownership import SHARED, SHARED_BY_A_USER, UNATTRIBUTED, owner_of
from afterturn.pipeline.store.queries import retractions
from afterturn.pipeline.store.queries.ranking import memory_numbered
from afterturn.pipeline.store.retired import DELETED_BY_FEEDBACK, DENIED_BY_FEEDBACK, REWORDED, is_forgotten


def has_same_user(memory: Memory, user: str | None) -> bool:
    """Whether that user's words can restate it. Even in a team's store, another user's words are their own."""
    return user == memory.user or any(cited.user == user for cited in memory.sources)


class Withholding:
    """Filters the results of one read. Without a scope, the read is about the present."""

    def __init__(self, catalog: Catalog, scope: Scope | None = None) -> None:
        # What was taken back stays so, whether or not it matches the read's filter or has expired.
        self._catalog = catalog.of_owners()
        self._scope = scope or Scope(catalog, Query(text=""))
        self._by_number: dict[int, list[Memory]] = {}
        self._matchers: dict[tuple[str, str], RestatementMatcher] = {}

    def citing(self, key: MessageKey) -> list[tuple[int, Memory]]:
        """The memories that rest on a message, by their numbers. One that a person rewrote or deleted has 0."""
        citing = retractions.citing_now_or_before_an_edit(self._catalog, key)
        return [(number, memory) for number, memory in citing if not set_aside(memory)]

    def spans_in(self, source: Source, *, apart_from: str = "") -> list[TextRange]:
        """The parts of a message that restate what no longer holds, `apart_from` the memory with that id."""
        spans = self._spans_beyond_quotes(source)
        for memory in self._answered_by(source):
            if not _is_itself(memory, apart_from) and self._has_ended(memory):
                spans += self._matcher(memory).spans_in(source, in_reply=True)
        for memory in self._retracted_matching(source.content, source):
            if _is_itself(memory, apart_from):
                continue
            # What was shared with everyone, the assistant may have repeated to anyone.
            if not (has_same_user(memory, source.user) or (memory.shared and source.role != "user")):
                continue
            repeats_old_value = source.role != "user" and not is_forgotten(memory)
            is_earlier = self._was_said_before_the_end(memory, source.at, message_key(source))
            if repeats_old_value or is_earlier or is_conversation_summary(source):
                spans += self._matcher(memory).spans_in(source)
        return spans

    def _spans_beyond_quotes(self, source: Source) -> list[TextRange]:
        """A forgotten memory may have been drawn from more of its message than it quotes."""
        citing = [memory for _, memory in self.citing(message_key(source))] if self._any_retracted else []
        standing = [memory for memory in citing if memory.status == "active"]
        return [
            span
            for memory in citing
            if is_forgotten(memory) and self._has_ended(memory)
            for span in self._matcher(memory).spans_beyond_quotes(source, standing)
        ]

    def hides(self, memory: Memory) -> bool:
        """Whether a memory is left out of reads because it restates one that was forgotten or corrected."""
        return any(
            self._is_hidden_by(memory, ended) for ended in self._retracted_matching(memory.text, memory)
        )

    def _is_hidden_by(self, memory: Memory, ended: Memory) -> bool:
        if ended.id == memory.id or not memory.sources or not has_same_user(ended, memory.user):
            return False
        if ended.reason == REWORDED and ended.superseded_by:
            return False  # The new wording has been replaced in turn, perhaps by this very memory.
        if is_forgotten(ended):
            restates = self._matcher(ended).is_contained_in(memory)
        else:
            # A corrected value may still appear in history, in a dated event, and in a memory that says more.
            is_present_fact = memory.status == "active" and memory.kind == "fact"
            restates = is_present_fact and self._matcher(ended).is_equivalent_to(memory)
        return restates and not any(self._is_said_anew(ended, cited) for cited in memory.sources)

    def _is_said_anew(self, ended: Memory, cited: Evidence) -> bool:
        """Whether the evidence is later than the memory's end, and is not a summary of earlier turns."""
        if self._was_said_before_the_end(ended, cited.at, message_key(cited)):
            return False
        source = self._catalog.source(*message_key(cited))
        return not (source and is_conversation_summary(source))

    def kept(self, memories: Iterable[Memory]) -> Iterator[Memory]:
        return (memory for memory in memories if not self.hides(memory))

    def evidence(self, memory: Memory, cited: Iterable[Evidence]) -> list[Evidence]:
        """The sources with restatements cut from their quotes, since one sentence may give two memories."""
        return [one.but(quote=self._quote(memory, one)) for one in self.without_old_wording(memory, cited)]

    def without_old_wording(self, memory: Memory, cited: Iterable[Evidence]) -> list[Evidence]:
        """The sources without the quotes that gave an updated memory its earlier text."""

        def gave_old_wording(one: Evidence) -> bool:
            citing = self.citing(message_key(one)) if memory.edited_at else []
            return any(other.id == memory.id and other.reason == REWORDED for _, other in citing)

        return [one.but(quote="") if gave_old_wording(one) else one for one in cited]

    def message(self, source: Source, beside: Memory | None = None) -> Source:
        """A message as `read` shows it. The words of the memory it is shown `beside` stay, even if that is history."""
        key, beside_id = message_key(source), beside.id if beside else ""
        own = {one.quote for one in (beside.sources if beside else ()) if message_key(one) == key}
        quotes: list[str] = []
        spans = [*self.spans_in(source, apart_from=beside_id), *foreign_orders(source)]
        for _, other in self.citing(key):
            if _is_itself(other, beside_id) or not self._has_ended(other):
                continue
            theirs = {one.quote for one in other.sources if message_key(one) == key}
            # Of a sentence that gave both memories, only the other's clause goes, if it can be told.
            if theirs <= own and (clauses := self._matcher(other).spans_in(source, in_reply=True)):
                spans += clauses
            else:
                quotes += theirs
        calls = [
            call
            for call in source.tool_calls
            if not self.spans_in(source.but(role="user", content=str(call.arguments)), apart_from=beside_id)
        ]
        return source.but(content=without(source.content, quotes, spans), tool_calls=calls)

    def _quote(self, memory: Memory, cited: Evidence) -> str:
        if not (self._any_retracted and (source := source_or_quote(self._catalog, cited))):
            return cited.quote
        quoted = source.but(content=cited.quote)
        spans = self.spans_in(quoted, apart_from=memory.id)
        for _, other in self.citing(message_key(cited)):
            # Only if one sentence gave both memories does the bare value belong to the forgotten one.
            shares_quote = any(one.quote in cited.quote or cited.quote in one.quote for one in other.sources)
            if other.id != memory.id and is_forgotten(other) and shares_quote:
                spans += self._matcher(other).spans_in(quoted, in_reply=True)
        return without(cited.quote, [], spans)

    @cached_property
    def _any_retracted(self) -> bool:
        return retractions.any_retracted(self._catalog)

    def _retracted_matching(self, text: str, item: Source | Memory) -> list[Memory]:
        """The forgotten or corrected memories whose value shares a word with the text."""
        if not self._any_retracted:
            return []
        owners = {owner_of(item), owner_of(item.but(shared=False)), SHARED, SHARED_BY_A_USER, UNATTRIBUTED}
        numbers = retractions.retracted_with_words(self._catalog, set(searchable(text)), owners)
        return [memory for number in numbers for memory in self._ended(number)]

    def _ended(self, number: int) -> list[Memory]:
        """The memory if it has ended, and what it no longer says since it was reworded."""
        if number not in self._by_number:
            memory = memory_numbered(self._catalog, number)
            ended = [memory] if memory and self._has_ended(memory) else []
            self._by_number[number] = ended + (self._given_up_wordings(memory) if memory else [])
        return self._by_number[number]

    def _given_up_wordings(self, memory: Memory) -> list[Memory]:
        earlier = retractions.earlier_wordings(self._catalog, memory)
        later = [memory, *self._scope.successors(memory)] if earlier else []
        return [
            old.but(retired_at=memory.edited_at, superseded_by=memory.superseded_by)
            for old in earlier
            if not any(_has_same_value(old, one) or self._matcher(old).is_contained_in(one) for one in later)
        ]

    def _has_ended(self, memory: Memory) -> bool:
        # A corrected value stays corrected, even if the correction lies outside the range that is asked for.
        standing_of = self._scope.standing_whatever_the_range
        standing = standing_of(memory)
        if standing is Standing.SUPERSEDED:
            # Someone who moved back to Paris lives there again.
            holding = (m for m in self._scope.toward_current(memory) if standing_of(m) is Standing.HOLDS)
            return not any(_has_same_value(memory, later) for later in islice(holding, 1))
        return standing not in (Standing.HOLDS, Standing.UNSEEN)

    def _answered_by(self, source: Source) -> list[Memory]:
        if source.role == "user":
            return []
        session = session_key(source.session, source.user)
        prompt = retractions.user_message_before(self._catalog, session, source.place)
        return [memory for _, memory in self.citing((session, prompt))] if prompt else []

    def _was_said_before_the_end(self, ended: Memory, at: datetime | None, key: MessageKey) -> bool:
        """Compares the messages' own times, so that the order of processing does not matter."""
        ending: list[Evidence] = []
        if ended.status == "superseded":
            ending = later.sources[:1] if (later := self._scope.successor(ended)) else []
        elif ended.reason in (DELETED_BY_FEEDBACK, DENIED_BY_FEEDBACK):
            ending = ended.sources[-1:]
        end = ending[0].at if ending else ended.retired_at
        if at is None or end is None:
            return True
        if at == end and ending:  # The messages of one event may all bear its time.
            return self._catalog.arrival(*key) < self._catalog.arrival(*message_key(ending[0]))
        return at <= end

    def _matcher(self, memory: Memory) -> RestatementMatcher:
        if (key := (memory.id, memory.text)) not in self._matchers:
            self._matchers[key] = RestatementMatcher(memory)
        return self._matchers[key]


def _is_itself(memory: Memory, memory_id: str) -> bool:
    """An earlier wording has its memory's id, but is withheld even beside that memory."""
    return memory.id == memory_id and memory.reason != REWORDED


def _has_same_value(one: Memory, other: Memory) -> bool:
    return bool(one.value) and (normal(one.value), one.negated) == (
        normal(other.value),
        other.negated,
    )
