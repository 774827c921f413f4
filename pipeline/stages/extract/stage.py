"""Extraction: the reasoner reads new messages, with earlier ones as context, and proposes candidates."""

from collections.abc import Iterator, Sequence

from afterturn.contracts.candidates import Candidate, Citation, Window
from afterturn.contracts.events import Source
from afterturn.contracts.jobs import Ending, Job, Stage
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.reasoning.checks import planted_instructions
from afterturn.pipeline.recall.known import KnownMemories
from afterturn.pipeline.stages.context import Context
from afterturn.pipeline.stages.extract.backlog import extract_in_order
from afterturn.pipeline.stages.feedback.cues import is_feedback, is_passing_wish
from afterturn.pipeline.stages.proposals import Proposal, save_proposals
from afterturn.pipeline.stages.windows import continues, window_of

# Limits on the planted instructions that go to quarantine, so that one hostile page cannot flood it.
_PLANTED_PER_MESSAGE = 3
_PLANTED_CHARACTERS = 500

_Turn = tuple[Job, Window]


def run(context: Context, jobs: Sequence[Job]) -> list[Ending]:
    endings: list[Ending] = []
    unsaved: list[tuple[Job, Proposal, Source]] = []
    for turns in _read(context, jobs):
        found = _candidates(context, jobs, turns, endings)
        for (job, window), proposal in zip(turns, _plan(context, turns, found), strict=True):
            if proposal is None:
                endings.append(Ending(job=job.id, skipped="nothing to remember"))
                continue
            validation = _follow_up(job, proposal)
            unsaved.append((validation, proposal, window.new[0]))
            endings.append(Ending(job=job.id, count=len(proposal.candidates), following=[validation]))
        if context.settings.model:  # It is shown these with the next turns.
            save_proposals(context.store, unsaved)
            unsaved.clear()
    # There is no `_commit`: the proposals wait in the store until validation commits them.
    save_proposals(context.store, unsaved)
    return endings


def _read(context: Context, jobs: Sequence[Job]) -> list[list[_Turn]]:
    """Load each job's messages, in groups of turns that the reasoner reads together."""
    context.store.refresh()
    groups: list[list[_Turn]] = []
    for job in jobs:
        window = window_of(context.store, job)
        # A model reads consecutive turns in one call. The rules read each alone, which costs them no more
        # and makes their result the same however the jobs were batched.
        if groups and context.settings.model and continues(groups[-1][-1][1], window):
            groups[-1].append((job, window))
        else:
            groups.append([(job, window)])
    return groups


def _joined(turns: list[_Turn]) -> Window:
    return Window(context=turns[0][1].context, new=[source for _, turn in turns for source in turn.new])


def _candidates(
    context: Context, batch: Sequence[Job], turns: list[_Turn], ended: list[Ending]
) -> list[Candidate]:
    """Ask the reasoner. `ended` are the endings of the batch's earlier turns."""
    if not (window := _joined(turns)).new:
        return []
    if context.settings.model:
        return extract_in_order(context, batch, window, [job for ending in ended for job in ending.following])
    return context.reasoner.extract(window, KnownMemories(context.store, window.new[0]))


def _plan(context: Context, turns: list[_Turn], found: list[Candidate]) -> Iterator[Proposal | None]:
    """Yields each turn's proposal, or None if it has nothing to validate."""
    reasoner, jobs = context.reasoner, [job for job, _ in turns]
    first, window = jobs[0].first, _joined(turns)
    places = {source.id: source.place for source in [*window.context, *window.new]}
    proposed: dict[str, list[Candidate]] = {job.id: [] for job in jobs}
    for candidate in found:
        # A candidate belongs to the turn of the last message that it cites.
        place = max((places.get(citation.message, first) for citation in candidate.citations), default=first)
        proposed[next(job for job in jobs if place <= job.last).id].append(candidate)
    for job, turn in turns:
        candidates = [candidate for candidate in proposed[job.id] if not is_passing_wish(candidate)]
        planted = [order for source in turn.new for order in _planted(source)]
        if candidates or planted or any(map(is_feedback, turn.new)):
            yield Proposal(
                candidates=candidates, planted=planted, model=reasoner.name, prompt=reasoner.prompt_version
            )
        else:
            yield None


def validate_job_id(extract_job: Job) -> str:
    """It is derived, so that a retry queues no second validation."""
    return digest(extract_job.id, Stage.VALIDATE, length=20)


def _follow_up(job: Job, proposal: Proposal) -> Job:
    """The job that validates the proposal."""
    return job.but(
        id=validate_job_id(job),
        stage=Stage.VALIDATE,
        size=sum(len(c.text) + sum(len(cited.quote) for cited in c.citations) for c in proposal.candidates),
        created=0,
        due=0,
    )


def _planted(source: Source) -> Iterator[Candidate]:
    """Instructions in a tool result or pasted text. One that ends in a colon only introduces another."""
    orders = [order for order in planted_instructions(source) if not order.endswith((":", "："))]
    for order in orders[:_PLANTED_PER_MESSAGE]:
        text = order[:_PLANTED_CHARACTERS]
        yield Candidate(text=text, kind="instruction", citations=[Citation(message=source.id, quote=text)])
