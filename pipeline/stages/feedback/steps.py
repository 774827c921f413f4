"""Finds the steps that feedback asks for, and applies them to a draft. Applying one twice changes nothing."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from afterturn.contracts.candidates import Candidate, Citation
from afterturn.contracts.events import Source
from afterturn.contracts.feedback import Applied, Step
from afterturn.contracts.memories import Memory
from afterturn.pipeline.recall.known import KnownMemories
from afterturn.pipeline.stages.feedback.forgetting import forget_in
from afterturn.pipeline.stages.feedback.rules import steps_by_rule
from afterturn.pipeline.stages.feedback.targets import Targets, topic_words
from afterturn.pipeline.store.draft import Draft
from afterturn.pipeline.store.layout import message_key
from afterturn.pipeline.store.ownership import with_sources
from afterturn.pipeline.store.pins import with_pin_of
from afterturn.pipeline.store.retired import DELETED_BY_FEEDBACK, DENIED_BY_FEEDBACK
from afterturn.pipeline.store.schema import load_vocabulary
from afterturn.pipeline.store.store import Store
from afterturn.pipeline.store.supersession import MOST_SOURCES, new_memory, place

if TYPE_CHECKING:
    from afterturn.pipeline.reasoning.models.model import Model


def find_steps(store: Store, targets: Targets, model: "Model | None") -> list[Step]:
    """It may call a model, so the store's lock must not be held."""
    if model is None:
        steps = steps_by_rule(targets, KnownMemories(store, targets.source))
    else:
        from afterturn.pipeline.stages.feedback.model import (
            steps_by_model,  # The providers' libraries are large.
        )

        steps = steps_by_model(targets, model)
    vocabulary = load_vocabulary(store.layout)
    return [step.but(candidate=step.candidate and vocabulary.conform(step.candidate)) for step in steps]


def apply_step(draft: Draft, step: Step, source: Source, extracted: Sequence[Memory] = ()) -> Applied | None:
    """`extracted` is what the same message has given already, which is not stored a second time."""
    old = draft.get(step.target)
    if step.action != "add" and not (old and old.status == "active"):
        return None
    cited = [Citation(message=source.id, quote=step.quote)]
    said = new_memory((step.candidate or Candidate(text=step.quote)).but(citations=cited), [source])
    if step.candidate:
        # A turn whose instruction was quarantined must not give it again in other words.
        doubted = any(memory.status == "quarantined" for memory in extracted)
        if doubted and step.candidate.kind == "instruction":
            return None
        said = said.but(
            model=step.model, prompt=step.prompt, origin="remembered" if source.aside else "extracted"
        )
        if old and source.aside:
            said = said.but(**old.annotations())  # A direct correction changes only the words.
        return _store_statement(draft, said, old, source, extracted)
    if old is None or any(message_key(one) == message_key(source) for one in old.sources):
        if old and step.action == "reinforce" and old in extracted and not old.reinforced:
            return Applied(action=step.action, memory=draft.put(old.but(reinforced=1)))
        return None
    # As a source of an archived memory, "forget that I live in Paris" is not recalled either.
    sources = [*old.sources[: MOST_SOURCES - 1], *said.sources]
    if step.action == "reinforce":
        changed = with_sources(old, sources).but(
            reinforced=old.reinforced + 1, decided=old.decided or source.aside
        )
    elif step.action == "delete":
        return Applied(
            action=step.action, memory=forget_in(draft, with_sources(old, sources), DELETED_BY_FEEDBACK)
        )
    else:
        changed = with_sources(old, sources).but(
            status="archived",
            reason=DENIED_BY_FEEDBACK,
            decided=True,
            retired_at=draft.now,
        )
    return Applied(action=step.action, memory=draft.put(changed))


def _store_statement(
    draft: Draft, said: Memory, old: Memory | None, source: Source, extracted: Sequence[Memory]
) -> Applied | None:
    """Store what the feedback states, superseding `old` if there is one."""
    new_words = topic_words(said.text) - topic_words(old.text if old else "")
    duplicates = (
        draft.get(m.id) for m in extracted if m.id != (old and old.id) and new_words <= topic_words(m.text)
    )
    new = next(
        (duplicate for duplicate in duplicates if duplicate and duplicate.status == "active"), None
    ) or place(draft, said)
    if old and new.id == old.id and topic_words(said.text) != topic_words(old.text):
        # `place` merged it as a near-duplicate, but here the one changed word is the correction.
        draft.put(old)
        new = draft.put(said.but(learned_at=draft.now))
    if new.status != "active":
        return None
    if old and old.id != new.id and (old := draft.get(old.id)) and old.status == "active":
        ended = max(source.at, old.valid_from or source.at)
        draft.put(old.but(status="superseded", superseded_by=new.id, valid_to=ended, retired_at=draft.now))
        new = with_pin_of(old, new).but(supersedes=[*new.supersedes, old.id])
    closed = (draft.get(id_) for id_ in new.supersedes)
    replaced = [memory for memory in closed if memory and memory.retired_at == draft.now]
    if source.aside:
        replaced = [draft.put(memory.but(decided=True)) for memory in replaced]
    if repeats := source.aside and not replaced and new.id != said.id:
        new = new.but(reinforced=new.reinforced + 1)
    new = draft.put(new.but(decided=new.decided or source.aside))
    return Applied(
        action="update" if replaced else "reinforce" if repeats else "add", memory=new, replaced=replaced
    )
