"""Extraction: the reasoner reads new messages, with earlier ones as context, and proposes candidates."""

from collections.abc import Iterator, Sequence

from afterturn.contracts.candidates import Candidate, Citation, Window
from afterturn.contracts.events import Source
from afterturn.contracts.jobs import Ending, Job, Stage
from afterturn.pipeline.checks import planted_instructions
from afterturn.pipeline.feedback.cues import is_feedback, is_passing_wish
from afterturn.pipeline.ids import digest
from afterturn.pipeline.recall.known import KnownMemories
from afterturn.pipeline.stages.context import Context
from afterturn.pipeline.stages.handover import Proposal, hand_over

CONTEXT_MESSAGES = 6
_PLANTED_PER_MESSAGE = 3
_PLANTED_CHARACTERS = 500


def extract(context: Context, jobs: Sequence[Job]) -> list[Ending]:
    context.store.refresh()
    # A model reads consecutive turns in one call. The rules read each alone, which costs them no more and
    # makes their result the same however the jobs were batched.
    runs = _consecutive(jobs) if context.settings.model else ([job] for job in jobs)
    return [ending for run in runs for ending in _extract_run(context, run)]


def _consecutive(jobs: Sequence[Job]) -> Iterator[list[Job]]:
    run: list[Job] = []
    for job in jobs:
        if run and (job.session, job.first) != (run[-1].session, run[-1].last + 1):
            yield run
            run = []
        run.append(job)
    yield run


def _extract_run(context: Context, run: list[Job]) -> Iterator[Ending]:
    store, reasoner, first = context.store, context.reasoner, run[0].first
    sources = store.catalog.span(run[0].session or "", first - CONTEXT_MESSAGES, run[-1].last)
    window = Window(
        context=[s for s in sources if s.place < first], new=[s for s in sources if s.place >= first]
    )
    places = {source.id: source.place for source in sources}
    proposed: dict[str, list[Candidate]] = {job.id: [] for job in run}
    for candidate in reasoner.extract(window, KnownMemories(store)) if window.new else ():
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
        hand_over(store, validation, proposal)
        yield Ending(job=job.id, count=len(candidates), following=[validation])


def _planted(source: Source) -> Iterator[Candidate]:
    orders = [order for order in planted_instructions(source) if not order.endswith((":", "："))]
    for order in orders[:_PLANTED_PER_MESSAGE]:
        text = order[:_PLANTED_CHARACTERS]
        yield Candidate(text=text, kind="instruction", citations=[Citation(message=source.id, quote=text)])
