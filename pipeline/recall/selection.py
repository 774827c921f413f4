"""Turning hits into items: only what holds or is marked as history, and nothing twice."""

from dataclasses import replace

from afterturn.contracts.dreams import set_aside
from afterturn.contracts.events import Source
from afterturn.contracts.memories import Memory
from afterturn.contracts.results import Item
from afterturn.pipeline.reasoning.language.common_words import LIGHT, Grade
from afterturn.pipeline.reasoning.language.dates import find_dates
from afterturn.pipeline.reasoning.language.orders import foreign_orders
from afterturn.pipeline.reasoning.language.smalltalk import says_nothing
from afterturn.pipeline.reasoning.language.words import content_stems
from afterturn.pipeline.recall.channels import Channels, Hit
from afterturn.pipeline.recall.excerpts import without
from afterturn.pipeline.recall.items import message_before, message_item, question_answered, question_in
from afterturn.pipeline.recall.recency import Found
from afterturn.pipeline.recall.scope import Standing
from afterturn.pipeline.recall.twins import Twins
from afterturn.pipeline.recall.withholding import Withholding
from afterturn.pipeline.store.layout import MessageKey, message_key
from afterturn.pipeline.store.queries.ranking import memory_numbered, message_numbered
from afterturn.pipeline.store.retired import is_denied_by

_MOST_SOURCES = 3
"""Sources that an item lists. `why` gives them all."""
_HISTORY = 0.25
"""The share that a superseded memory gains when the question is about the past."""
_ACKNOWLEDGEMENT_CHARACTERS = 240
"""A longer reply is taken to say something of its own."""
_NEW_WORDS_IN_A_REPLY = 4
"""A reply to a statement needs this many words of its own to be more than an acknowledgement."""
_LONG_SENTENCE = 120
"""Characters. Showing such a sentence beside a memory made from it would cost too much of the budget."""
_MORE_WORDS = 2
"""A message needs this many words that its memories lack, or a number, to be shown beside them."""
_DENIALS = frozenset(("never", "not", "no", "without"))
_ACKNOWLEDGING = frozenset(
    content_stems(
        "noted understood got mind updated saved recorded account notes reference future letting sorry glad"
    )
)


class Selection:
    """Collects items from hits, which must be offered best first."""

    def __init__(self, channels: Channels, memory_hits: list[Hit], withholding: Withholding) -> None:
        self.found: list[Found] = []
        self.places = 0
        """How many of them count toward the limit. A message that is shown beside its own memory does not."""
        self._catalog, self._scope = channels.catalog, channels.scope
        self._question, self._postings = channels.question, channels.postings
        self._memory_hits = {hit.number: hit for hit in memory_hits}
        self._shown: set[str] = set()
        self._texts: set[str] = set()
        self._twins = Twins()
        self._told: dict[MessageKey, int] = {}
        """For each message behind an item, the terms that its items hold."""
        self._scores: dict[MessageKey, float] = {}
        self._withholding = withholding

    def offer(self, hit: Hit) -> None:
        if hit.table == "messages" and (source := message_numbered(self._catalog, hit.number)):
            self._offer_message(hit, source)
        elif hit.table == "memories" and (memory := memory_numbered(self._catalog, hit.number)):
            self._offer_memory(hit, memory)

    def _offer_memory(self, hit: Hit, memory: Memory, through: Source | None = None) -> None:
        standing = self._scope.standing(memory)
        if standing is Standing.HOLDS or self._is_asked_for(memory, standing):
            self._show(hit, memory, through, history=standing is not Standing.HOLDS)
        if (standing is Standing.SUPERSEDED or set_aside(memory)) and (successor := self._successor(memory)):
            self._show(replace(hit, channels={"successor": hit.score}), successor, None, history=False)

    def _is_asked_for(self, memory: Memory, standing: Standing) -> bool:
        question = self._question
        if standing is Standing.EXPIRED:
            return question.past or question.bygone
        if standing is not Standing.SUPERSEDED:
            return False
        if question.periods and memory.valid_to and memory.valid_to.timestamp() < min(question.periods)[0]:
            return False
        named = self._postings.terms_in(memory.value)
        return question.past or (question.bygone and question.timing and bool(named))

    def _successor(self, memory: Memory) -> Memory | None:
        for later in self._scope.toward_current(memory):
            standing = self._scope.standing(later)
            if standing is Standing.HOLDS:
                return later
            if standing not in (Standing.SUPERSEDED, Standing.UNSEEN) and not set_aside(later):
                break
        return None

    def _show(self, hit: Hit, memory: Memory, through: Source | None, *, history: bool) -> None:
        if memory.id in self._shown or self._withholding.hides(memory):
            return
        cited = self._scope.evidence(memory)
        keys = [*map(message_key, cited)]
        told = [self._told[key] for key in keys if key in self._told]
        if any(source.quote in text for source in cited[:1] for text in self._texts if told):
            return
        self._shown.add(memory.id)
        if self._twins.has_seen(memory):
            return
        if history and self._question.past:
            hit = replace(hit, channels=hit.channels | {"history": _HISTORY * hit.score})
        at = cited[0].at if cited else memory.valid_from
        arrival = self._catalog.arrival(*keys[0]) if keys else 0
        if through:
            cited.sort(key=lambda source: message_key(source) != message_key(through))
        item = Item(
            type="memory",
            id=memory.id,
            ref=memory.id,
            text=memory.text,
            score=hit.score,
            user=memory.user,
            shared=memory.shared,
            sources=self._withholding.evidence(memory, cited[:_MOST_SOURCES]),
            kind=memory.kind,
            **memory.annotations(),
            at=at,
            history=history,
            valid_to=memory.valid_to if history else None,
            channels=hit.channels,
        )
        topic = (
            (memory.subject.casefold(), memory.attribute) if memory.key and memory.kind != "event" else None
        )
        self._add(Found(item, hit, (at.timestamp() if at else 0, arrival), topic), keys)

    def _offer_message(self, hit: Hit, source: Source) -> None:
        postings, key = self._postings, message_key(source)
        citing = self._withholding.citing(key)
        if any(memory.status == "quarantined" for _, memory in citing):
            return
        wanted = hit.terms & ~postings.graded[Grade.NAME]
        question = question_answered(self._catalog, self._withholding, source)
        if not wanted and says_nothing(source.content, asked=question is not None):
            return  # It is here only as the neighbour of a hit.
        if source.role != "user" and not self._reply_adds_something(source, wanted):
            return
        gone, shown_words = [], set()
        for number, memory in sorted(citing, key=lambda cites: -self._own_score(cites[0])):
            quotes = [cited.quote for cited in memory.sources if message_key(cited) == key]
            own = self._memory_hits.get(number)
            terms = postings.terms_in(" ".join([memory.text, *quotes])) | (own.terms if own else 0)
            whole = 2 * sum(map(len, quotes)) > len(source.content)
            if key not in self._told and not wanted & ~terms and (wanted or whole):
                self._offer_memory(_joined(hit, own), memory, source)
            if memory.id in self._shown:
                shown_words |= _words_that_count(f"{memory.text} {memory.attribute} {memory.replaces}")
            # A sentence that says more than its memory stays, unless that memory no longer holds.
            if self._scope.standing(memory) is not Standing.HOLDS:
                gone += [] if is_denied_by(memory, key) else quotes
            elif memory.id in self._shown:
                gone += [quote for quote in quotes if not _says_more(quote, shown_words, memory)]
        cuts = [*foreign_orders(source), *self._withholding.spans_in(source)]
        text = without(source.content, gone, cuts)
        if self._replace_fragments(key, text, source, hit):
            return
        if key in self._told and not wanted & ~self._told[key]:
            # A memory from this message answers already. The rest is shown beside it if it says more.
            if not (shown_words and _says_more(text, shown_words)):
                return
            hit = replace(hit, channels={"rest": min(hit.score, self._scores[key])})
        elif (gone or cuts) and wanted:
            left = postings.terms_in(text) & wanted
            if not left & ~postings.graded[Grade.LIGHT]:
                return
            share = postings.weight(left) / postings.weight(wanted)
            hit = replace(
                hit, terms=left, channels={name: part * share for name, part in hit.channels.items()}
            )
        if not text or text in self._texts:
            return
        self._texts.add(text)
        item = message_item(source, text, hit.score).but(channels=hit.channels, in_reply_to=question)
        self._add(Found(item, hit, (source.at.timestamp(), hit.number)), [key])

    def _replace_fragments(self, key: MessageKey, text: str, source: Source, hit: Hit) -> bool:
        """A memory that is one clause of a long sentence gives its place to the message, which says it all."""
        fragments = [
            found
            for found in self.found
            if found.item.type == "memory" and not found.item.history
            for cited in found.item.sources[:1]
            if message_key(cited) == key and len(cited.quote) > _LONG_SENTENCE and cited.quote in text
        ]
        if not fragments:
            return False
        best = max([hit, *(found.hit for found in fragments)], key=lambda one: one.score)
        self.found = [found for found in self.found if not any(found is other for other in fragments)]
        self.places -= len(fragments)
        self._texts.add(text)
        del self._told[key]
        item = message_item(source, text, best.score).but(channels=best.channels)
        joined = replace(best, terms=best.terms | hit.terms)
        self._add(Found(item, joined, (source.at.timestamp(), hit.number)), [key])
        return True

    def _add(self, found: Found, keys: list[MessageKey]) -> None:
        found.beside = found.item.type == "message" and keys[0] in self._told
        self.found.append(found)
        self.places += not found.beside
        for key in keys:
            self._told[key] = self._told.get(key, 0) | found.hit.terms
            self._scores.setdefault(key, found.item.score)

    def _reply_adds_something(self, reply: Source, wanted: int) -> bool:
        """False for a reply that only acknowledges or repeats what the user had just said."""
        if reply.role != "assistant" or len(reply.content) > _ACKNOWLEDGEMENT_CHARACTERS:
            return True
        if (before := message_before(self._catalog, reply)) is None or before.role != "user":
            return True
        if self._question.about_replies or question_in(before):
            return True
        new_terms = wanted & ~self._postings.terms_in(before.content) & ~self._postings.graded[Grade.LIGHT]
        new_words = _telling_words(reply.content) - _telling_words(before.content) - _ACKNOWLEDGING
        return bool(new_terms) or len(new_words) >= _NEW_WORDS_IN_A_REPLY or any(map(str.isdigit, new_words))

    def _own_score(self, number: int) -> float:
        return hit.score if (hit := self._memory_hits.get(number)) else 0.0


def _joined(message: Hit, memory: Hit | None) -> Hit:
    """The memory takes the message's place. The words that both hold count once."""
    if memory is None:
        return message
    links = {name: memory.channels[name] for name in ("entity", "topic")}
    return replace(message, terms=message.terms | memory.terms, channels=message.channels | links)


def _telling_words(text: str) -> set[str]:
    return set(content_stems(text)) - LIGHT


def _words_that_count(text: str) -> set[str]:
    """A denial is a light word, and yet a memory that lacks it lacks what matters most."""
    return set(content_stems(text)) - (LIGHT - _DENIALS)


def _says_more(text: str, shown_words: set[str], memory: Memory | None = None) -> bool:
    """A memory words its dates anew, so the words of a date are no more than it says."""
    if says_nothing(text):
        return False
    more = _words_that_count(text) - shown_words
    if memory and memory.occurred_on and memory.valid_from:
        for date in find_dates(text, memory.valid_from):
            more -= _telling_words(text[date.start : date.end])
    return len(more) >= _MORE_WORDS or any(map(str.isdigit, more))
