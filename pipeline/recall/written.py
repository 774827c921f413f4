"""Serving the session summaries and profiles that dreams wrote. Each sentence that still holds is one item."""

from collections.abc import Sequence

from afterturn.contracts.memories import Memory
from afterturn.contracts.results import Item
from afterturn.contracts.summaries import SummarySentence
from afterturn.pipeline.recall.freshness import reread_changed
from afterturn.pipeline.recall.search import Search
from afterturn.pipeline.recall.summary_evidence import SummaryEvidence, as_memory
from afterturn.pipeline.store import topics
from afterturn.pipeline.store.layout import message_key
from afterturn.pipeline.store.queries.ranking import message_with_ref
from afterturn.pipeline.store.store import Store
from afterturn.pipeline.store.summary_files import has_summaries, read_summary

_BEST = 3
"""So many of recall's best items keep their places, and the summaries of their sessions are read."""
_LEAST_MATCH = 0.5
"""A sentence must match more of the query than this share of what the best-matching item does."""
_MOST_RECALLED = 2
"""Sentences that recall adds to what it found."""
_LINE_OVERHEAD = 60
"""About the characters of a line of the block, apart from its text."""


def written_items(store: Store, user: str | None, session: str | None = None) -> list[Item]:
    """The summary of a user's session or, without one, their profile. `store` is from `Store.seen_by`."""
    return _current(store, user, session, read_summary(store.layout, user, session).sentences)


def profile_items(store: Store, user: str | None, shown: Sequence[Item], room: int) -> tuple[list[Item], int]:
    """The first sentences of the profile that fit whole into `room` characters, and the characters they take."""
    said = {topics.wording(item.text) for item in shown}
    kept, taken = [], 0
    for item in written_items(store, user):
        size = len(item.text) + _LINE_OVERHEAD
        if topics.wording(item.text) not in said and taken + size <= room:
            kept.append(item)
            taken += size
    return kept, taken


def with_matching_sentences(store: Store, search: Search, found: list[Item]) -> list[Item]:
    """What was found, and sentences on the query from the reader's profile and the best items' sessions.

    A sentence only retells. So it must rest on a message that was not found, and it takes a free place, or that
    of a last item which matches the query less.
    """
    if not (found and has_summaries(store.layout)):
        return found

    def weight(text: str) -> float:
        return search.postings.weight(search.postings.terms_in(text))

    best = [item.sources[0] for item in found[:_BEST] if item.sources]
    subjects = dict.fromkeys([*((cited.user, cited.session) for cited in best), (search.query.user, None)])
    shown = {message_key(cited) for item in found for cited in item.sources}
    matches = [
        (weight(sentence.text), user, session, sentence)
        for user, session in subjects
        for sentence in read_summary(store.layout, user, session).sentences
        if not shown.issuperset(map(message_key, sentence.sources))
    ]
    matches.sort(key=lambda match: -match[0])
    least = _LEAST_MATCH * max(weight(item.text) for item in found)
    said = {topics.wording(item.text) for item in found}
    kept = [*found]
    added: list[Item] = []
    for matched, user, session, sentence in matches:
        is_full = len(kept) + len(added) >= search.query.limit
        if len(added) == _MOST_RECALLED or matched <= least:
            break
        if is_full and (len(kept) <= _BEST or matched <= weight(kept[-1].text)):
            break
        # Checking the evidence costs the most, so it is done last and for as few as possible.
        wording = topics.wording(sentence.text)
        if wording not in said and (current := _current(store, user, session, [sentence])):
            said.add(wording)
            added += current
            if is_full:
                kept.pop()
    return [*kept, *added]


def sentence_with_ref(store: Store, ref: str) -> Memory | None:
    """The sentence that a block shows under this id, if it still holds."""
    message, dash, _ = ref.lower().partition("-")
    if not (dash and (source := message_with_ref(store.catalog, message))):
        return None
    items = [*written_items(store, source.user, source.session), *written_items(store, source.user)]
    return next(
        (
            Memory(id=i.ref, text=i.text, user=i.user, sources=i.sources)
            for i in items
            if i.ref == ref.lower()
        ),
        None,
    )


def _current(
    store: Store, user: str | None, session: str | None, sentences: Sequence[SummarySentence]
) -> list[Item]:
    view = store.catalog.view
    visible = [s for s in sentences if all(view.sees(cited.but(shared=False)) for cited in s.sources)]
    if not visible:
        return []
    reread_changed(store, [memory_id for sentence in visible for memory_id in sentence.memories])
    evidence = SummaryEvidence(store.catalog, user)
    return [_item(sentence, session) for sentence in visible if evidence.supports(sentence)]


def _item(sentence: SummarySentence, session: str | None) -> Item:
    memory = as_memory(sentence)
    return Item(
        type="summary" if session else "profile",
        id=memory.id,
        ref=memory.id,
        text=memory.text,
        score=0,
        user=memory.user,
        sources=memory.sources,
        at=max((cited.at for cited in memory.sources if cited.at), default=None),
    )
