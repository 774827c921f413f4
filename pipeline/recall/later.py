"""Never the old without the new: finding what a person said later about what the block is going to show.

Rules cannot parse every change of mind, so nothing here decides what still holds. It only chooses sentences to
show, marked as later, so that the agent's own model can decide. It chooses those that share words with an older
entry, and also the person's latest reports of a change, since "im in denver now" shares none with "i live in austin".
"""

from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass, field
from functools import lru_cache

from afterturn.contracts.results import Item
from afterturn.pipeline.reasoning.language.changes import ChangeHint, statements_in, strength
from afterturn.pipeline.reasoning.language.common_words import LIGHT
from afterturn.pipeline.reasoning.language.pasted import pasted_spans
from afterturn.pipeline.reasoning.language.search_terms import search_word_set
from afterturn.pipeline.recall.excerpts import without
from afterturn.pipeline.recall.items import message_item, question_answered
from afterturn.pipeline.recall.scope import Standing
from afterturn.pipeline.recall.search import Search
from afterturn.pipeline.store.layout import message_key, message_ref
from afterturn.pipeline.store.queries import later_messages
from afterturn.pipeline.store.queries.later_messages import LaterRow
from afterturn.pipeline.store.queries.ranking import message_numbered
from afterturn.pipeline.store.queries.versions import messages_that_replaced
from afterturn.pipeline.store.retired import is_denied_by

_LONGEST_ENTRY = 300
"""Characters. A longer text has a word in common with anything, so its words are not looked for."""
_LONGEST_MESSAGE = 2_000
"""Characters of a later message that are read."""
_CACHED_TEXTS = 512
"""A user's latest changes are the same for each query, so their analysis is kept."""
_MOST_WORDS = 32
"""Words of the older entries that are looked for, those of the best entries first."""
_ROWS_READ = 30
"""The newest messages with any of those words that are compared."""
_MOST_RELATED = 3
"""Statements that are added for sharing words with an older entry."""
_FEWEST_CHANGES = 2
_MOST_CHANGES = 8
"""Latest changes that are added though they share none: as many as there is room for, within these."""
_USUAL_PLACES = 10
"""A block with fewer lines than this has room."""
_PER_NEWER_CHANGE = 0.1
"""What a report of a change loses, in signs of a change, for each newer one."""
_LONGER = 2.5
"""A later statement may have this many times the words of an entry, and still be about the same thing."""
_OVERLAP = {ChangeHint.LIKELY: 0.2, ChangeHint.POSSIBLE: 0.3, ChangeHint.STATEMENT: 0.5}
"""The share of an entry's words that a later statement needs. The surer the sign of a change, the fewer."""


@dataclass
class Later:
    items: list[Item] = field(default_factory=list)
    """The statements to add, most likely first."""
    replaces: dict[str, set[str]] = field(default_factory=dict)
    """By the ref of a later statement, added or shown already: the refs of the entries it shares words with."""


@dataclass
class _Entry:
    """Something that the block shows, with who said it and when."""

    ref: str
    said: LaterRow
    words: frozenset[str]
    weight: float

    def precedes(self, row: LaterRow) -> bool:
        said = self.said
        # What a person wrote in a file, or told `remember`, has no speaker's name.
        same_person = row.user == said.user and (not said.speaker or row.speaker == said.speaker)
        return same_person and (row.at, row.number) > (said.at, said.number)

    def overlap(self, words: Set[str]) -> float:
        """The share of its words that are in the other text, and less if that text is much longer."""
        shared = self.words & words
        return _weight(shared) / max(self.weight, len(words) / _LONGER) if shared else 0.0


def later_statements(search: Search, shown: Sequence[Item], found: int) -> Later:
    """`shown` is the `found` ranked items and then the standing entries, the most relevant first."""
    entries, later = _entries(search, shown), Later()
    if not entries:
        return later
    catalog, bounds = search.catalog, search.scope.bounds
    since = min(entry.said.at for entry in entries)
    by_number = {entry.said.number: entry for entry in reversed(entries)}
    words = [*dict.fromkeys(word for entry in entries for word in sorted(entry.words - LIGHT or entry.words))]
    rows = later_messages.statements_with_words(catalog, words[:_MOST_WORDS], since, bounds, _ROWS_READ)
    places_with = defaultdict(list)
    for place, entry in enumerate(entries):
        for word in entry.words:
            places_with[word].append(place)
    related = []
    for row in rows:
        said, needed = set(row.words.split()), _OVERLAP[ChangeHint(row.change)]
        sharing = {place for word in places_with.keys() & said for place in places_with[word]}
        # Counting the words first rules out most pairs cheaply.
        older = [
            entry
            for entry in map(entries.__getitem__, sorted(sharing))
            if len(entry.words & said) >= needed * entry.weight > 0
            and entry.precedes(row)
            and entry.overlap(said) >= needed
        ]
        if older and row.number in by_number:
            later.replaces[by_number[row.number].ref] = {entry.ref for entry in older}
        elif older:
            related.append((max(entry.overlap(said) for entry in older) / needed, row, older))
    related.sort(key=lambda found: -found[0])
    done = set(by_number)
    for _, row, older in related[:_MOST_RELATED]:
        if item := _related_statement(search, row, older):
            done.add(row.number)
            later.items.append(item)
            later.replaces[item.ref] = {entry.ref for entry in older}

    wanted = min(max(_USUAL_PLACES - found - len(later.items), _FEWEST_CHANGES), _MOST_CHANGES)
    changes: list[tuple[float, Item]] = []
    for hint in (ChangeHint.LIKELY, ChangeHint.POSSIBLE):
        if hint is ChangeHint.POSSIBLE and len(changes) >= wanted == _FEWEST_CHANGES:
            break  # The block is full, and the likely ones take the few places.
        # Some are another speaker's or are shown already, so more are read than are wanted.
        rows = later_messages.latest_changes(catalog, hint, since, bounds, 3 * wanted)
        rows.sort(key=lambda row: (row.at, row.number), reverse=True)
        rows = [row for row in rows if any(entry.precedes(row) for entry in entries)]
        # A change that superseded a memory is in the block as that memory, if it bears on the question.
        done |= messages_that_replaced(catalog, [row.number for row in rows]) if rows else set()
        for age, row in enumerate(rows):
            if row.number in by_number and hint is ChangeHint.LIKELY:
                later.replaces.setdefault(by_number[row.number].ref, set())
            elif (
                row.number not in done and age <= 2 * wanted and (item := _reported_change(search, row, hint))
            ):
                changes.append((strength(item.text) - _PER_NEWER_CHANGE * age, item))
    changes.sort(key=lambda change: -change[0])
    later.items += [item for _, item in changes[:wanted]]
    return later


def _entries(search: Search, shown: Sequence[Item]) -> list[_Entry]:
    """Those that a user said, and that are given as holding."""
    current = [item for item in shown if item.type != "skill" and not item.history]
    latest = {
        item.ref: message_ref(
            message_key(max(item.sources, key=lambda cited: cited.at.timestamp() if cited.at else 0))
        )
        for item in current
        if item.sources
    }
    rows = later_messages.rows_with_refs(search.catalog, latest.values())
    entries = []
    for item in current:
        said = rows.get(latest.get(item.ref, ""))
        if item.type == "memory" and not item.sources:
            said = LaterRow(
                0, item.user, "", item.at.timestamp() if item.at else 0.0, ChangeHint.STATEMENT, ""
            )
        # A mere question or request states nothing that could change, unless it gave a memory.
        if said and (said.change or item.type != "message"):
            text = f"{item.in_reply_to or ''} {item.text}" if len(item.text) <= _LONGEST_ENTRY else ""
            words = search_word_set(text) - search_word_set(f"user {said.speaker} {said.user or ''}")
            entries.append(_Entry(item.ref, said, words, _weight(words)))
    return entries


def _related_statement(search: Search, row: LaterRow, older: list[_Entry]) -> Item | None:
    """The words in common must be in a sentence that states something, or in the one before a change."""
    item, statements = _statements(search, row)
    words = [search_word_set(sentence) for sentence, _ in statements]
    kept = [
        sentence
        for number, (sentence, hint) in enumerate(statements)
        if hint is ChangeHint.LIKELY
        or any(entry.overlap(words[number]) >= _OVERLAP[ChangeHint(row.change)] for entry in older)
    ]
    bears = any(entry.words & said for entry in older for said in words)
    return _with_sentences(item, kept) if item and kept and bears else None


def _reported_change(search: Search, row: LaterRow, hint: ChangeHint) -> Item | None:
    item, statements = _statements(search, row)
    kept = [sentence for sentence, own in statements if own >= hint]
    return _with_sentences(item, kept) if item and kept else None


def _statements(search: Search, row: LaterRow) -> tuple[Item | None, list[tuple[str, ChangeHint]]]:
    """The message, and its sentences that may be shown."""
    if (source := message_numbered(search.catalog, row.number)) is None:
        return None, []
    key, gone = message_key(source), []
    for _, memory in search.withholding.citing(key):
        if memory.status == "quarantined":
            return None, []
        if search.scope.standing(memory) is not Standing.HOLDS and not is_denied_by(memory, key):
            gone += [cited.quote for cited in memory.sources if message_key(cited) == key]
    text, statements = _own_words(
        without(source.content, gone, search.withholding.spans_in(source))[:_LONGEST_MESSAGE]
    )
    item = message_item(source, text)
    if question := question_answered(search.catalog, search.withholding, source):
        item = item.but(in_reply_to=question)
    return item, statements


@lru_cache(maxsize=_CACHED_TEXTS)
def _own_words(text: str) -> tuple[str, list[tuple[str, ChangeHint]]]:
    """The text without what was pasted into it, and its statements."""
    own = without(text, [], pasted_spans(text))
    return own, statements_in(own)


def _with_sentences(item: Item, sentences: list[str]) -> Item:
    """A short message is shown whole, since its other sentence may hold the new value."""
    text = item.text if len(item.text) <= _LONGEST_ENTRY // 2 else " … ".join(sentences)
    return item.but(text=text, later=True, sources=[item.sources[0].but(quote=text)])


def _weight(words: Set[str]) -> float:
    """A word such as "prefer" or "use" shapes a sentence and names no subject, so it counts half."""
    return len(words) - len(words & LIGHT) / 2
