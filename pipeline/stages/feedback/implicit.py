"""Applies feedback given within a conversation, to the memories as they were when it was said."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from afterturn.contracts.events import Source
from afterturn.contracts.feedback import Step
from afterturn.contracts.jobs import Job
from afterturn.contracts.memories import Memory
from afterturn.pipeline.stages.feedback.cues import is_feedback
from afterturn.pipeline.stages.feedback.steps import apply_step, find_steps
from afterturn.pipeline.stages.feedback.targets import Targets
from afterturn.pipeline.stages.host_summaries import is_headed_as_summary, place_extracted
from afterturn.pipeline.store.draft import Draft
from afterturn.pipeline.store.layout import message_key, session_key
from afterturn.pipeline.store.ownership import for_context
from afterturn.pipeline.store.store import Store

if TYPE_CHECKING:
    from afterturn.pipeline.reasoning.models.model import Model


def feedback_in(store: Store, job: Job) -> list[Source]:
    """The job's messages that give feedback. A correction that a host's summary retells is not given again."""
    sources = store.catalog.span(store.catalog.job_session(job), job.first, job.last)
    return [source for source in sources if is_feedback(source) and not is_headed_as_summary(source)]


def plan_feedback(
    store: Store, model: "Model | None", messages: Sequence[Source], memories: Sequence[Memory]
) -> dict[str, list[Step]]:
    """Each message's steps, found on a throwaway draft so that no model is called under the store's lock."""
    draft, steps = Draft(store.catalog), dict[str, list[Step]]()

    def find(source: Source) -> list[Step]:
        context = store.catalog.within(for_context(source, draft.sharing)).unexpired()
        before = context.span(session_key(source.session, source.user), source.place - 1, source.place - 1)
        reply = "".join(message.content for message in before if message.role == "assistant")
        steps[source.id] = find_steps(store, Targets(draft, source, reply), model)
        return steps[source.id]

    if messages:
        apply_turn(draft, messages, memories, find)
    return steps


def apply_turn(
    draft: Draft,
    messages: Sequence[Source],
    memories: Sequence[Memory],
    steps_of: Callable[[Source], list[Step]],
) -> int:
    """Store a turn's memories and apply its feedback, in the order said. Returns the steps applied."""
    waiting, taken = [(_last_cited(draft, memory) if messages else 0, memory) for memory in memories], 0
    for source in messages:
        for memory in (memory for at, memory in waiting if at < source.place):
            place_extracted(draft, memory)
        steps = steps_of(source)
        own = [
            memory for at, memory in waiting if at == source.place and not _is_forget_request(memory, steps)
        ]
        extracted = [placed for memory in own if (placed := place_extracted(draft, memory))]
        taken += sum(apply_step(draft, step, source, extracted) is not None for step in steps)
        waiting = [(at, memory) for at, memory in waiting if at > source.place]
    for _, memory in waiting:
        place_extracted(draft, memory)
    return taken


def _last_cited(draft: Draft, memory: Memory) -> int:
    last = draft.catalog.source(*message_key(memory.sources[-1]))
    return last.place if last else 0


def _is_forget_request(memory: Memory, steps: list[Step]) -> bool:
    """Whether a memory was extracted from a request such as "Forget that I live in Paris"."""
    quote = memory.sources[-1].quote
    return any(step.action == "delete" and (quote in step.quote or step.quote in quote) for step in steps)
