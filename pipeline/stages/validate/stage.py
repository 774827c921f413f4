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
from afterturn.pipeline.stages import proposals
from afterturn.pipeline.stages.context import Context
from afterturn.pipeline.stages.earlier_turns import EarlierTurns
from afterturn.pipeline.stages.feedback.implicit import apply_turn, feedback_in, plan_feedback
from afterturn.pipeline.stages.validate.endings import ended_ids, stated_end
from afterturn.pipeline.stages.validate.grounding import grounded, without_secrets
from afterturn.pipeline.stages.windows import window_of
from afterturn.pipeline.store.draft import Draft, commit_draft
from afterturn.pipeline.store.inheritance import derived_from
from afterturn.pipeline.store.layout import session_key
from afterturn.pipeline.store.ownership import for_context
from afterturn.pipeline.store.supersession import new_memory

_REFERENCE_MESSAGES = 2
"""Messages before the first cited one that the checks may read, to resolve "it" or "she"."""
_PLANTED = "This instruction comes from a tool result or pasted text, not from the user's own words."


def run(context: Context, jobs: Sequence[Job]) -> list[Ending]:
    store = context.store
    store.refresh()
    # A job is covered if an earlier attempt committed, and its worker died before it told the ledger.
    endings = {job_id: Ending(job=job_id) for job_id in store.catalog.covered(job.id for job in jobs)}
    cases: list[_Case] = []
    uncovered = [job for job in jobs if job.id not in endings]
    proposed = proposals.load_proposals(store, uncovered)
    for job in uncovered:
        if job.id not in proposed:
            endings[job.id] = Ending(
                job=job.id, skipped="its candidates were lost", following=[_follow_up(job)]
            )
        else:
            cases += _read(context, job, proposed[job.id])

    decisions = _plan(context, cases)
    if ending := next((case for case in cases if case.claim.candidate.ends_candidates), None):
        # What it ends may be in another session's batch, which has to be stored first.
        EarlierTurns(context, jobs, ending.turn).wait_for(Stage.VALIDATE)
        store.refresh()
    fresh = [job for job in jobs if job.id not in endings]
    counts = Counter(d.case.job.id for d in decisions if isinstance(d.result, Memory))
    for job_ids, feedback in _commit_groups(context, fresh):
        counts[job_ids[0]] += _commit(
            context, job_ids, feedback, [d for d in decisions if d.case.job.id in job_ids]
        )

    for decision in decisions:
        quarantined = isinstance(decision.result, Memory) and decision.result.status == "quarantined"
        metrics.count("verdicts", "quarantine" if quarantined else decision.verdict.verdict)
    store.handovers.delete(job.id for job in jobs)
    judged = {case.job.id for case in cases}
    for job in fresh:
        why = (
            "every candidate was dropped"
            if job.id in judged
            else "it looked like feedback, and changed nothing"
        )
        endings[job.id] = Ending(job=job.id, count=counts[job.id], skipped=None if counts[job.id] else why)
    return list(endings.values())


@dataclass(frozen=True)
class _Case:
    """One candidate to judge, and where it came from."""

    job: Job
    turn: Source
    """The job's first message, which says whose session it is."""
    claim: Claim
    proposal: proposals.Proposal
    planted: bool


@dataclass(frozen=True)
class _Decision:
    case: _Case
    verdict: Verdict
    result: Memory | Dropped


def _read(context: Context, job: Job, proposal: proposals.Proposal) -> list[_Case]:
    """Pair the job's candidates with the messages that they cite."""
    window = window_of(context.store, job)
    if not window.new:
        return []
    turn, sources = window.new[0], [*window.context, *window.new]
    by_id = {source.id: source for source in sources}
    by_place = {source.place: source for source in sources}
    # A model may cite further back, but never what those who get the memory may not see.
    catalog = context.store.catalog.within(for_context(turn, context.store.sharing)).unexpired()
    session = session_key(turn.session, turn.user)
    cases = []
    for number, candidate in enumerate([*proposal.planted, *proposal.candidates]):
        ids = dict.fromkeys(citation.message for citation in candidate.citations)
        cited = [source for id_ in ids if (source := by_id.get(id_) or catalog.source(session, id_))]
        start = min((source.place for source in cited), default=job.first)
        before = [by_place[place] for place in range(start - _REFERENCE_MESSAGES, start) if place in by_place]
        claim = Claim(candidate=without_secrets(candidate), cited=cited, context=before)
        cases.append(_Case(job, turn, claim, proposal, planted=number < len(proposal.planted)))
    return cases


def _plan(context: Context, cases: list[_Case]) -> list[_Decision]:
    """Judge each candidate, and make it a memory or a record of why it was dropped."""
    # What needs no judging is decided first, so that no model is paid to read it.
    decided = {}
    for number, case in enumerate(cases):
        candidate = case.claim.candidate
        if case.planted:
            decided[number] = Verdict(verdict="pass", candidate=candidate)
        elif context.vocabulary.excludes(candidate):
            finding = Finding(
                check="support", reason="The store's schema keeps no such property.", by="schema"
            )
            decided[number] = Verdict(verdict="drop", candidate=candidate, findings=[finding])
    judged = iter(judge([case.claim for n, case in enumerate(cases) if n not in decided], context.reasoner))
    verdicts = [(case, decided.get(n) or next(judged)) for n, case in enumerate(cases)]
    return [_Decision(case, verdict, _result(context, case, verdict)) for case, verdict in verdicts]


def _commit(context: Context, job_ids: list[str], feedback: list[Source], decisions: list[_Decision]) -> int:
    """Commit the jobs' memories and apply their feedback. Returns how many feedback steps were applied."""
    kept = [(d.case.claim.candidate, d.result) for d in decisions if isinstance(d.result, Memory)]
    memories = [
        memory.but(supersedes=ended_ids(context.store, candidate, memory, kept)) for candidate, memory in kept
    ]
    # Feedback depends on the commits before it, so it is planned here, just before the lock is taken.
    steps = plan_feedback(context.store, context.model, feedback, memories)

    def write(draft: Draft) -> int:
        draft.model = context.reasoner.name
        if decisions:
            proposal = decisions[-1].case.proposal
            draft.model, draft.prompt = proposal.model, proposal.prompt
        draft.dropped += [decision.result for decision in decisions if isinstance(decision.result, Dropped)]
        return apply_turn(draft, feedback, memories, lambda source: steps[source.id])

    return commit_draft(context.store, write, stage=Stage.VALIDATE, jobs=job_ids)


def _follow_up(job: Job) -> Job:
    """The job that extracts the same messages again, after their candidates were lost."""
    return job.but(id=digest(job.id, Stage.EXTRACT, length=20), stage=Stage.EXTRACT, created=0, due=0)


def _result(context: Context, case: _Case, verdict: Verdict) -> Memory | Dropped:
    if verdict.verdict == "drop":
        whose = case.turn.model_dump(include={"session", "user", "shared", "unattributed"})
        # The record must hold nothing of other memories, which may be erased without it.
        dropped = case.claim.candidate.but(ends_memories=[], ends_candidates=[])
        expires = derived_from([case.turn, *case.claim.cited])["expires"]
        return Dropped(candidate=dropped, findings=verdict.findings, expires=expires, **whose)
    candidate = context.vocabulary.conform(grounded(verdict.candidate, case.claim.cited))
    memory = new_memory(candidate.but(until=stated_end(candidate, case.turn.at)), case.claim.cited)
    # What was drawn from a private turn stays private, even if it cites only a shared one before it.
    memory = memory.but(shared=memory.shared and case.turn.shared)
    memory = memory.but(model=case.proposal.model, prompt=case.proposal.prompt, findings=verdict.findings)
    reason = _PLANTED if case.planted else quarantine_reason(case.claim.but(candidate=candidate))
    return memory.but(status="quarantined", reason=reason) if reason else memory


def _commit_groups(context: Context, jobs: list[Job]) -> Iterator[tuple[list[str], list[Source]]]:
    """The job ids and feedback messages of each commit.

    A turn with feedback is committed alone, so that its effect does not depend on how jobs were batched.
    """
    group: list[str] = []
    for job in jobs:
        if feedback := feedback_in(context.store, job):
            if group:
                yield group, []
            yield [job.id], feedback
            group = []
        else:
            group.append(job.id)
    if group:
        yield group, []
