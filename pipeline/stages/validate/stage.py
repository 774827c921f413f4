"""Validation: candidates are judged against the messages they cite, and what stands is committed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from afterturn.contracts.candidates import Claim, Finding, Verdict
from afterturn.contracts.changes import Dropped
from afterturn.contracts.events import Source
from afterturn.contracts.jobs import Ending, Job, Stage
from afterturn.contracts.memories import Memory
from afterturn.pipeline.home import metrics
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.reasoning.checks import quarantine_reason
from afterturn.pipeline.reasoning.judgement import judge
from afterturn.pipeline.stages import handover
from afterturn.pipeline.stages.context import Context
from afterturn.pipeline.stages.feedback.implicit import apply_turn, feedback_in, plan_feedback
from afterturn.pipeline.stages.validate.grounding import grounded, without_secrets
from afterturn.pipeline.stages.windows import window_of
from afterturn.pipeline.store.draft import Draft, commit_draft
from afterturn.pipeline.store.layout import session_key
from afterturn.pipeline.store.ownership import for_context
from afterturn.pipeline.store.supersession import observed

_REFERENCE_MESSAGES = 2
_PLANTED = "This instruction comes from a tool result or pasted text, not from the user's own words."


@dataclass(frozen=True)
class _Case:
    job: Job
    turn: Source
    """The job's first message, which says whose session it is."""
    claim: Claim
    proposal: handover.Proposal
    planted: bool


def validate(context: Context, jobs: Sequence[Job]) -> list[Ending]:
    store = context.store
    store.refresh()
    covered = store.catalog.covered(job.id for job in jobs)
    endings = {job_id: Ending(job=job_id) for job_id in covered}
    cases: list[_Case] = []
    for job in (job for job in jobs if job.id not in covered):
        if proposal := handover.take_over(store, job):
            cases += _cases(context, job, proposal)
        else:
            again = job.but(
                id=digest(job.id, Stage.EXTRACT, length=20), stage=Stage.EXTRACT, created=0, due=0
            )
            endings[job.id] = Ending(job=job.id, skipped="its candidates were lost", following=[again])

    verdicts = _verdicts(context, cases)
    outcomes = [(case, _outcome(context, case, verdict)) for case, verdict in verdicts]
    fresh = [job for job in jobs if job.id not in endings]
    counts = Counter(case.job.id for case, outcome in outcomes if isinstance(outcome, Memory))
    for run, feedback in _runs(context, fresh):
        counts[run[0]] += _commit(
            context, run, feedback, [pair for pair in outcomes if pair[0].job.id in run]
        )

    for (_, verdict), (_, outcome) in zip(verdicts, outcomes, strict=True):
        held = isinstance(outcome, Memory) and outcome.status == "quarantined"
        metrics.count("verdicts", "quarantine" if held else verdict.verdict)
    for job in jobs:
        handover.clear(store, job)
    judged = {case.job.id for case, _ in outcomes}
    for job_id in (job.id for job in fresh):
        kept = counts[job_id]
        why = (
            "every candidate was dropped"
            if job_id in judged
            else "it looked like feedback, and changed nothing"
        )
        endings[job_id] = Ending(job=job_id, count=kept, skipped=None if kept else why)
    return list(endings.values())


def _cases(context: Context, job: Job, proposal: handover.Proposal) -> list[_Case]:
    window = window_of(context.store, job)
    if not window.new:
        return []
    turn, sources = window.new[0], [*window.context, *window.new]
    by_id = {source.id: source for source in sources}
    # A model may cite further back, but never what those who get the memory may not see.
    catalog = context.store.catalog.within(for_context(turn, context.store.sharing))
    session = session_key(turn.session, turn.user)
    cases = []
    for number, candidate in enumerate([*proposal.planted, *proposal.candidates]):
        ids = dict.fromkeys(citation.message for citation in candidate.citations)
        cited = [source for id_ in ids if (source := by_id.get(id_) or catalog.source(session, id_))]
        start = min((source.place for source in cited), default=job.first)
        before = [source for source in sources if start - _REFERENCE_MESSAGES <= source.place < start]
        claim = Claim(candidate=without_secrets(candidate), cited=cited, context=before)
        cases.append(_Case(job, turn, claim, proposal, planted=number < len(proposal.planted)))
    return cases


def _verdicts(context: Context, cases: list[_Case]) -> list[tuple[_Case, Verdict]]:
    """What needs no judging is settled first, so that no model is paid to read it."""
    settled = {}
    for number, case in enumerate(cases):
        candidate = case.claim.candidate
        if case.planted:
            settled[number] = Verdict(verdict="pass", candidate=candidate)
        elif context.vocabulary.excludes(candidate):
            finding = Finding(
                check="support", reason="The store's schema keeps no such property.", by="schema"
            )
            settled[number] = Verdict(verdict="drop", candidate=candidate, findings=[finding])
    judged = iter(judge([case.claim for n, case in enumerate(cases) if n not in settled], context.reasoner))
    return [(case, settled.get(n) or next(judged)) for n, case in enumerate(cases)]


def _outcome(context: Context, case: _Case, verdict: Verdict) -> Memory | Dropped:
    if verdict.verdict == "drop":
        whose = case.turn.model_dump(include={"session", "user", "shared", "unattributed"})
        return Dropped(candidate=case.claim.candidate, findings=verdict.findings, **whose)
    candidate = context.vocabulary.conform(grounded(verdict.candidate, case.claim.cited))
    memory = observed(candidate, case.claim.cited)
    # What was drawn from a private turn stays private, even if it cites only a shared one before it.
    memory = memory.but(shared=memory.shared and case.turn.shared)
    memory = memory.but(model=case.proposal.model, prompt=case.proposal.prompt, findings=verdict.findings)
    reason = _PLANTED if case.planted else quarantine_reason(case.claim.but(candidate=candidate))
    return memory.but(status="quarantined", reason=reason) if reason else memory


def _runs(context: Context, jobs: list[Job]) -> Iterator[tuple[list[str], list[Source]]]:
    """A turn with feedback is a commit of its own, so that it meets the same store however jobs were batched."""
    run: list[str] = []
    for job in jobs:
        if feedback := feedback_in(context.store, job):
            if run:
                yield run, []
            yield [job.id], feedback
            run = []
        else:
            run.append(job.id)
    if run:
        yield run, []


def _commit(
    context: Context, jobs: list[str], feedback: list[Source], outcomes: list[tuple[_Case, Memory | Dropped]]
) -> int:
    """Returns how many steps of feedback were taken."""
    memories = [outcome for _, outcome in outcomes if isinstance(outcome, Memory)]
    steps = plan_feedback(context.store, context.model, feedback, memories)

    def plan(draft: Draft) -> int:
        draft.model = context.reasoner.name
        for case, _ in outcomes[-1:]:
            draft.model, draft.prompt = case.proposal.model, case.proposal.prompt
        draft.dropped += [outcome for _, outcome in outcomes if isinstance(outcome, Dropped)]
        return apply_turn(draft, feedback, memories, lambda source: steps[source.id])

    return commit_draft(context.store, plan, stage=Stage.VALIDATE, jobs=jobs)
