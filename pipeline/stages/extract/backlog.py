"""Extraction with a model, such that a turn in a backlog is shown what it would be shown live."""

from collections.abc import Sequence

from afterturn.contracts.candidates import Candidate, Window
from afterturn.contracts.jobs import Job, Stage
from afterturn.contracts.memories import Memory
from afterturn.pipeline.reasoning.language.normal_forms import normal, normal_name
from afterturn.pipeline.reasoning.relatedness import is_changeable
from afterturn.pipeline.recall.known import KnownMemories
from afterturn.pipeline.stages.context import Context
from afterturn.pipeline.stages.earlier_turns import EarlierTurns
from afterturn.pipeline.store.layout import message_key
from afterturn.pipeline.store.queries.changeable import memories_citing


def extract_in_order(
    context: Context, batch: Sequence[Job], window: Window, validations: Sequence[Job]
) -> list[Candidate]:
    """The window's candidates. `validations` are the jobs that hold the batch's proposals so far.

    The model is asked at once, so that a backlog keeps many calls in flight. It is asked a second time only if
    a turn that was being extracted meanwhile gave a memory which one of these candidates might end.
    """
    turn = window.new[0]
    earlier = EarlierTurns(context, batch, turn)

    def extract(proposed: list[Memory]) -> list[Candidate]:
        found = context.reasoner.extract(window, KnownMemories(context.store, turn, proposed))
        texts = {memory.id: memory.text for memory in proposed}
        # Validation may store a proposal under another id, so its text is passed on too.
        return [
            c.but(ends_candidates=c.ends_candidates + [texts[id_] for id_ in c.ends_memories if id_ in texts])
            for c in found
        ]

    unread = set(map(message_key, earlier.being_extracted()))
    candidates = extract(earlier.proposed(validations))
    if not unread or not any(candidate.subject for candidate in candidates):
        return candidates
    earlier.wait_for(Stage.EXTRACT)
    proposed = earlier.proposed(validations)
    missed = [memory for memory in proposed if not unread.isdisjoint(map(message_key, memory.sources))]
    missed += [memory for message in unread for memory in memories_citing(context.store.catalog, message)]
    if any(_might_end(candidate, memory) for candidate in candidates for memory in missed):
        return extract(proposed)
    return candidates


def _might_end(candidate: Candidate, memory: Memory) -> bool:
    if not candidate.subject or normal_name(candidate.subject) != normal_name(memory.subject):
        return False
    return is_changeable(memory) or normal(candidate.attribute) == normal(memory.attribute)
