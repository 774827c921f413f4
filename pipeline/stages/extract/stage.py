"""Extraction: the reasoner reads new messages, with earlier ones as context, and proposes candidates."""

from collections.abc import Iterator, Sequence

from afterturn.contracts.candidates import Candidate, Citation, Window
from afterturn.contracts.events import Source
from afterturn.contracts.jobs import Ending, Job, Stage
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.reasoning.checks import planted_instructions
from afterturn.pipeline.recall.known import KnownMemories
from afterturn.pipeline.stages.context import Context
from afterturn.pipeline.stages.feedback.cues import is_feedback, is_passing_wish
from afterturn.pipeline.stages.handover import Proposal, hand_over
from afterturn.pipeline.stages.windows import continues, window_of

_PLANTED_PER_MESSAGE = 3
_PLANTED_CHARACTERS = 500


def extract(context: Context, jobs: Sequence[Job]) -> list[Ending]:
    context.store.refresh()
    runs: list[list[tuple[Job, Window]]] = []
    for job in jobs:
        window = window_of(context.store, job)
        # A model reads consecutive turns in one call. The rules read each alone, which costs them no more
        # and makes their result the same however the jobs were batched.
        if runs and context.settings.model and continues(runs[-1][-1][1], window):
            runs[-1].append((job, window))
        else:
            runs.append([(job, window)])
    return [ending for run in runs for ending in _extract_run(context, run)]


def _extract_run(context: Context, turns: list[tuple[Job, Window]]) -> Iterator[Ending]:
    store, reasoner = context.store, context.reasoner
    run = [job for job, _ in turns]
    first = run[0].first
    window = Window(context=turns[0][1].context, new=[source for _, turn in turns for source in turn.new])
    sources = [*window.context, *window.new]
    places = {source.id: source.place for source in sources}
    proposed: dict[str, list[Candidate]] = {job.id: [] for job in run}
    for candidate in reasoner.extract(window, KnownMemories(store, window.new[0])) if window.new else ():
        # It belongs to the turn that completed it.
        place = max((places.get(citation.message, first) for citation in candidate.citations), default=first)
        proposed[next(job for job in run if place <= job.last).id].append(candidate)
    for job in run:
        candidates = [candidate for candidate in proposed[job.id] if not is_passing_wish(candidate)]
        said = [source for source in window.new if job.first <= source.place <= job.last]
        planted = [order for source in said for order in _planted(source)]
        if not (candidates or planted or any(map(is_feedback, said))):
            yield Ending(job=job.id, skipped="nothing to remember")
            continue
        validation = job.but(
            id=digest(job.id, Stage.VALIDATE, length=20),
            stage=Stage.VALIDATE,
            size=sum(len(c.text) + sum(len(cited.quote) for cited in c.citations) for c in candidates),
            created=0,
            due=0,
        )
        proposal = Proposal(
            candidates=candidates, planted=planted, model=reasoner.name, prompt=reasoner.prompt_version
        )
        hand_over(store, validation, proposal, window.new[0])
        yield Ending(job=job.id, count=len(candidates), following=[validation])


def _planted(source: Source) -> Iterator[Candidate]:
    orders = [order for order in planted_instructions(source) if not order.endswith((":", "："))]
    for order in orders[:_PLANTED_PER_MESSAGE]:
        text = order[:_PLANTED_CHARACTERS]
        yield Candidate(text=text, kind="instruction", citations=[Citation(message=source.id, quote=text)])
