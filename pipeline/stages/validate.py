"""Validation: candidates are judged against the messages they cite, and what stands is committed."""

from collections.abc import Sequence
from dataclasses import dataclass

from afterturn.contracts.candidates import Candidate, Claim, Verdict
from afterturn.contracts.changes import Dropped
from afterturn.contracts.events import Source
from afterturn.contracts.jobs import Ending, Job, Stage
from afterturn.pipeline.checks import distrust
from afterturn.pipeline.ids import digest
from afterturn.pipeline.privacy import redact
from afterturn.pipeline.stages import handover
from afterturn.pipeline.stages.context import Context
from afterturn.pipeline.stages.extract import CONTEXT_MESSAGES
from afterturn.pipeline.stages.judgement import judge
from afterturn.pipeline.store.draft import Draft, commit_draft
from afterturn.pipeline.store.supersession import observed, place

_REFERENCE_MESSAGES = 2


@dataclass(frozen=True)
class _Case:
    job: Job
    session: str
    claim: Claim
    proposal: handover.Proposal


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

    verdicts = judge([case.claim for case in cases], context.reasoner)
    judged = list(zip(cases, verdicts, strict=True))
    fresh = [job.id for job in jobs if job.id not in endings]
    commit_draft(store, lambda draft: _plan(draft, judged), stage=Stage.VALIDATE, jobs=fresh)

    for job in jobs:
        handover.clear(store, job)
    for job_id in fresh:
        kept = sum(verdict.verdict != "drop" for case, verdict in judged if case.job.id == job_id)
        endings[job_id] = Ending(
            job=job_id, count=kept, skipped=None if kept else "every candidate was dropped"
        )
    return list(endings.values())


def _cases(context: Context, job: Job, proposal: handover.Proposal) -> list[_Case]:
    catalog, key = context.store.catalog, job.session or ""
    sources = catalog.span(key, job.first - CONTEXT_MESSAGES, job.last)
    if not sources:
        return []
    session = sources[0].session
    by_id: dict[str, Source | None] = {source.id: source for source in sources}
    cases = []
    for candidate in proposal.candidates:
        ids = dict.fromkeys(citation.message for citation in candidate.citations)
        cited = [source for id_ in ids if (source := by_id.get(id_) or catalog.source(session, id_))]
        start = min((source.place for source in cited), default=job.first)
        before = [source for source in sources if start - _REFERENCE_MESSAGES <= source.place < start]
        claim = Claim(candidate=_without_secrets(candidate), cited=cited, context=before)
        cases.append(_Case(job, session, claim, proposal))
    return cases


def _without_secrets(candidate: Candidate) -> Candidate:
    """A secret that two messages gave away between them shows only once they are put together."""
    text = redact(candidate.text)
    return candidate if text == candidate.text else candidate.but(text=text, value="", terms=[], entities=[])


def _plan(draft: Draft, judged: list[tuple[_Case, Verdict]]) -> None:
    for case, verdict in judged:
        draft.model, draft.prompt = case.proposal.model, case.proposal.prompt
        if verdict.verdict == "drop":
            draft.dropped.append(
                Dropped(candidate=case.claim.candidate, session=case.session, findings=verdict.findings)
            )
            continue
        claim = case.claim.but(candidate=verdict.candidate)
        memory = observed(verdict.candidate, claim.cited)
        memory = memory.but(model=case.proposal.model, prompt=case.proposal.prompt, findings=verdict.findings)
        if reason := distrust(claim):
            memory = memory.but(status="quarantined", reason=reason)
        place(draft, memory)
