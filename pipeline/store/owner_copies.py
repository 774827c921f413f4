"""A memory that rests on several owners' words, as one copy for each of them.

No copy holds a word that only another owner gave.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import count

from afterturn.contracts.candidates import Statement, Window
from afterturn.contracts.events import THE_USER, Source
from afterturn.contracts.memories import Evidence, Memory
from afterturn.pipeline.reasoning.language.words import content_stems
from afterturn.pipeline.reasoning.reasoners.protocol import NothingKnown
from afterturn.pipeline.store import topics
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.conflicts import start_of
from afterturn.pipeline.store.inheritance import inherited_without
from afterturn.pipeline.store.layout import MessageKey, memory_path, message_key
from afterturn.pipeline.store.memory_file import id_from_words
from afterturn.pipeline.store.ownership import NOBODY, SHARED, owner_of, sole_user
from afterturn.pipeline.store.skills.cues import pointed_at


def owner_copies(catalog: Catalog, memory: Memory) -> list[Memory]:
    """The first has the memory's id. It is the memory itself where there is nothing to split."""
    groups = _evidence_by_owner(memory)
    if len(groups) < 2:
        return [memory]
    by_hand = memory.origin == "written"
    # Its id follows from the message that it was worded from, unless a person or a dream has reworded it.
    author = next((e for e in memory.sources if id_from_words(memory.text, e) == memory.id), None)
    if author:
        groups.sort(key=lambda own: author not in own)
    said = words_behind(catalog, memory.sources)
    copies: list[Memory] = []
    for own in groups:
        first = not copies
        if pointed_at(memory) or (first and by_hand):
            copy: Memory | None = memory  # Its words are a skill's name, or the owner's own.
        else:
            copy = _in_own_words(
                catalog, memory, own, said, first=first, authored=by_hand or author is not None
            )
        if copy:
            copy_id = memory.id if first else _free_id(catalog, copy.text, own[0], copies)
            copy = copy.but(**inherited_without(catalog, memory, own))
            copies.append(_owned(copy, memory, own, copy_id))
    return copies


def _evidence_by_owner(memory: Memory) -> list[list[Evidence]]:
    """Oldest first, after the owner that a hand-written file names, who may have given none."""
    groups: dict[str, list[Evidence]] = defaultdict(list)
    if memory.origin == "written":
        if memory.shared or memory.user:
            groups[_party(memory)] = []
    elif memory.shared and not any(cited.shared for cited in memory.sources):
        return [memory.sources]  # A person has marked it as shared, as it is.
    for cited in memory.sources:
        groups[_party(cited)].append(cited)
    return list(groups.values())


def _party(item: Memory | Evidence) -> str:
    """What is shared and what has no user confirm each other in any store, so they stay together."""
    return SHARED if item.shared or owner_of(item) == NOBODY else owner_of(item)


def _in_own_words(
    catalog: Catalog, memory: Memory, own: list[Evidence], said: set[str], *, first: bool, authored: bool
) -> Memory | None:
    """`said` is all the owners' words. `authored` says that the first owner is known to have given the wording."""
    ours = words_behind(catalog, own) | set(content_stems(THE_USER))
    foreign = said - ours

    def stays(text: str, *, strictly: bool) -> bool:
        """Strictly, for what a reasoner wrote from another's session: it may have drawn on all of that."""
        words = set(content_stems(text))
        return words <= ours if strictly else words.isdisjoint(foreign)

    worded = stays(f"{memory.text} {memory.value}", strictly=authored and not first)
    if not (worded and stays(memory.subject, strictly=False)):
        return _restated(catalog, memory, own, required=first)
    ours |= set(content_stems(memory.text))
    lists = {
        name: [text for text in getattr(memory, name) if stays(text, strictly=not first)]
        for name in ("terms", "aliases", "entities")
    }
    return memory.but(
        **lists,
        replaces=memory.replaces if stays(memory.replaces, strictly=not first) else "",
        findings=memory.findings if first else [],
    )


def _restated(catalog: Catalog, memory: Memory, own: list[Evidence], *, required: bool) -> Memory | None:
    """What the rules read in the owner's own quote, or else that quote. None for a bare "yes, that is right"."""
    from afterturn.pipeline.reasoning.reasoners.builtin import (
        BuiltinReasoner,  # Readers need not pay for the import.
    )

    held = set(content_stems(memory.text))
    cited = max(own, key=lambda one: len(held.intersection(content_stems(one.quote))))
    source = catalog.source(*message_key(cited))
    quote = cited.quote or (source.content if source else "")
    # An archived memory also keeps the words behind it out of recall, so its copy is needed all the same.
    needed = required or memory.status == "archived" or not held.isdisjoint(content_stems(quote))
    if not (needed and quote.strip()):
        return None
    said = Source(
        role="user",
        content=quote,
        id=cited.message,
        session=cited.session,
        at=cited.at or start_of(memory),
        user=cited.user,
        name=source.name if source else None,
    )
    found = BuiltinReasoner().extract(Window(new=[said]), NothingKnown())
    read = found[0] if len(found) == 1 else Statement(text=quote.strip(), label=memory.label)
    statement = {name: getattr(read, name) for name in Statement.model_fields if name != "kind"}
    return memory.but(**statement, key=topics.topic_key(read), findings=[])


def _free_id(catalog: Catalog, text: str, first: Evidence, copies: list[Memory]) -> str:
    """The id that a re-consolidation would give it. Two users' messages can have one id in sessions of one name."""
    user = first.user or ""
    ids = (id_from_words(text, first, *[user] * repeats) for repeats in count())
    return next(one for one in ids if not catalog.memory(one) and all(one != copy.id for copy in copies))


def _owned(copy: Memory, original: Memory, own: list[Evidence], copy_id: str) -> Memory:
    first = copy_id == original.id
    if first and original.origin == "written":
        # A user who only confirmed a shared file is not its owner.
        confirmer = original.shared and not own and original.user == sole_user(original.sources)
        return copy.but(sources=own, user=None if confirmer else original.user)
    if not first or copy.text != original.text:
        copy = copy.but(path=memory_path(copy.kind, copy.text, copy_id))
    return copy.but(
        id=copy_id,
        sources=own,
        user=sole_user(own),
        shared=any(cited.shared for cited in own),
        origin="extracted" if original.origin == "written" else original.origin,
        valid_from=original.valid_from if first and original.sources[0] in own else own[0].at,
    )


def words_behind(
    catalog: Catalog, evidence: Iterable[Evidence], waiting: Mapping[MessageKey, Source] | None = None
) -> set[str]:
    """The stems of the cited messages and their senders. `waiting` are messages that the index may lack."""
    words: set[str] = set()
    for cited in evidence:
        key = message_key(cited)
        source = (waiting or {}).get(key) or catalog.source(*key)
        said = [source.content, source.speaker, *(c.arguments for c in source.tool_calls)] if source else []
        words.update(content_stems(" ".join([cited.quote, cited.user or "", *said])))
    return words
