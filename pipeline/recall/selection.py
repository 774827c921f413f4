"""Hits become items: only what holds, or is marked as history, and each thing said in one place."""

from dataclasses import replace

from afterturn.contracts.dreams import set_aside
from afterturn.contracts.events import Source
from afterturn.contracts.memories import Evidence, Memory
from afterturn.contracts.results import Item
from afterturn.pipeline.reasoning.language.orders import foreign_orders
from afterturn.pipeline.reasoning.language.smalltalk import says_nothing
from afterturn.pipeline.recall.channels import Channels, Hit
from afterturn.pipeline.recall.excerpts import excerpt, without
from afterturn.pipeline.recall.question import Grade
from afterturn.pipeline.recall.recency import Found
from afterturn.pipeline.recall.scope import Standing
from afterturn.pipeline.recall.withholding import Withholding
from afterturn.pipeline.store.layout import MessageKey, message_key
from afterturn.pipeline.store.queries.ranking import memory_numbered, message_numbered

_MOST_SOURCES = 3
_HISTORY = 0.25


class Selection:
    """Is offered hits best first."""

    def __init__(self, channels: Channels, memory_hits: list[Hit]) -> None:
        self.found: list[Found] = []
        self._catalog, self._scope = channels.catalog, channels.scope
        self._question, self._postings = channels.question, channels.postings
        self._memory_hits = {hit.number: hit for hit in memory_hits}
        self._shown: set[str] = set()
        self._texts: set[str] = set()
        self._told: dict[MessageKey, int] = {}
        """For each message behind an item, the terms that its items hold."""
        self._withholding = Withholding(self._catalog, self._scope)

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
        for later in self._scope.successors(memory):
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
        if history and self._question.past:
            hit = replace(hit, channels=hit.channels | {"history": _HISTORY * hit.score})
        for key in keys:
            self._told[key] = self._told.get(key, 0) | hit.terms
        at = cited[0].at if cited else memory.valid_from
        arrival = self._catalog.arrival(*keys[0]) if keys else 0
        if through:
            cited.sort(key=lambda source: message_key(source) != message_key(through))
        item = Item(
            type="memory",
            id=memory.id,
            text=memory.text,
            score=hit.score,
            user=memory.user,
            shared=memory.shared,
            sources=self._withholding.evidence(memory, cited[:_MOST_SOURCES]),
            kind=memory.kind,
            at=at,
            history=history,
            valid_to=memory.valid_to if history else None,
            channels=hit.channels,
        )
        topic = (
            (memory.subject.casefold(), memory.attribute) if memory.key and memory.kind != "event" else None
        )
        self.found.append(Found(item, hit, (at.timestamp() if at else 0, arrival), topic))

    def _offer_message(self, hit: Hit, source: Source) -> None:
        postings, key = self._postings, message_key(source)
        citing = self._withholding.citing(key)
        if any(memory.status == "quarantined" for _, memory in citing):
            return
        wanted = hit.terms & ~postings.graded[Grade.NAME]
        if not wanted and says_nothing(source.content):
            return  # It is here only as the neighbour of a hit.
        gone = []
        for number, memory in sorted(citing, key=lambda cites: -self._own_score(cites[0])):
            quotes = [cited.quote for cited in memory.sources if message_key(cited) == key]
            own = self._memory_hits.get(number)
            terms = postings.terms_in(" ".join([memory.text, *quotes])) | (own.terms if own else 0)
            whole = 2 * sum(map(len, quotes)) > len(source.content)
            if key not in self._told and not wanted & ~terms and (wanted or whole):
                self._offer_memory(_joined(hit, own), memory, source)
            if memory.id in self._shown or self._scope.standing(memory) is not Standing.HOLDS:
                gone += quotes
        if key in self._told and not wanted & ~self._told[key]:
            return
        cuts = [*foreign_orders(source), *self._withholding.spans_in(source)]
        text = without(source.content, gone, cuts)
        if (gone or cuts) and wanted:
            left = postings.terms_in(text) & wanted
            if not left & ~postings.graded[Grade.LIGHT]:
                return
            share = postings.weight(left) / postings.weight(wanted)
            hit = replace(
                hit, terms=left, channels={name: part * share for name, part in hit.channels.items()}
            )
        if not text or (text := excerpt(text, postings)) in self._texts:
            return
        self._texts.add(text)
        self._told[key] = self._told.get(key, 0) | hit.terms
        evidence = Evidence(
            session=source.session,
            message=source.id,
            quote=text.strip("…"),
            at=source.at,
            user=source.user,
            shared=source.shared,
            unattributed=source.unattributed,
            agent=source.agent,
        )
        item = Item(
            type="message",
            id=source.id,
            text=text,
            score=hit.score,
            user=source.user,
            shared=source.shared,
            sources=[evidence],
            speaker=source.speaker,
            at=source.at,
            channels=hit.channels,
        )
        self.found.append(Found(item, hit, (source.at.timestamp(), hit.number)))

    def _own_score(self, number: int) -> float:
        return hit.score if (hit := self._memory_hits.get(number)) else 0.0


def _joined(message: Hit, memory: Hit | None) -> Hit:
    """The memory takes the message's place. The words that both hold count once."""
    if memory is None:
        return message
    links = {name: memory.channels[name] for name in ("entity", "topic")}
    return replace(message, terms=message.terms | memory.terms, channels=message.channels | links)
