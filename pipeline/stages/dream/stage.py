"""Dream: consolidate what changed since the last dream, in one commit that overwrites no newer change."""

import time
from collections.abc import Sequence

from tenacity import retry, retry_if_exception_type, stop_after_attempt

from afterturn.contracts.dreams import DreamReport, Occasion
from afterturn.contracts.errors import Conflict
from afterturn.contracts.jobs import Ending, Job
from afterturn.pipeline.home.disk import read_file
from afterturn.pipeline.stages.context import Context
from afterturn.pipeline.stages.dream import maintenance, skill_cues
from afterturn.pipeline.stages.dream.bookmark import read_bookmark, write_bookmark
from afterturn.pipeline.stages.dream.conflicts import close_conflicts
from afterturn.pipeline.stages.dream.duplicates import merge_duplicates
from afterturn.pipeline.stages.dream.gate import due_at
from afterturn.pipeline.stages.dream.plan import DreamPlan, plan_from
from afterturn.pipeline.stages.dream.state import DreamState
from afterturn.pipeline.store.dream_files import held_path, report_path
from afterturn.pipeline.store.edits import adopt_edits, notice_edits
from afterturn.pipeline.store.queries import activity
from afterturn.pipeline.store.store import Store, Writer


def run(context: Context, jobs: Sequence[Job]) -> list[Ending]:
    return [_run_job(context, job) for job in jobs]


def _run_job(context: Context, job: Job) -> Ending:
    store = context.store
    if not store.exists():
        return Ending(job=job.id, skipped="the store is gone")
    store.refresh()
    if commit := activity.commit_of_job(store.catalog, job.id):
        # An earlier attempt committed, and its worker died before it told the ledger.
        _complete_report(store, job, commit)
        # The job may have been asked for again, after further turns.
        if not activity.has_commit_after_last_dream(store.catalog):
            return Ending(job=job.id)
    if held_path(store.layout).exists():
        return Ending(job=job.id, skipped="an earlier dream is held for review")
    if job.argument == Occasion.IF_DUE and due_at(store, uses_model=context.model is not None) > time.time():
        return Ending(job=job.id, skipped="no dream is due")
    return Ending(job=job.id, count=len(_dream(context, job).changes))


@retry(retry=retry_if_exception_type(Conflict), stop=stop_after_attempt(3), reraise=True)
def _dream(context: Context, job: Job) -> DreamReport:
    """Starts again if a memory changes between reading and committing. A dream has no follow-up jobs."""
    return _commit(context, job, _plan(context, _read(context, job)))


def _read(context: Context, job: Job) -> DreamState:
    """Find the memories that changed since the last dream, including those edited by hand."""
    store, dry_run = context.store, job.argument == Occasion.DRY_RUN
    store.refresh()
    if not dry_run:
        adopt_edits(store)
    unadopted = notice_edits(store) if dry_run else []
    return DreamState(store, context.vocabulary, read_bookmark(store.layout), unadopted)


def _plan(context: Context, state: DreamState) -> DreamPlan:
    """Apply the rules to the survey's draft, and then the model if there is one."""
    maintenance.separate_entities(state)
    maintenance.repair_links(state)
    skill_cues.restore_uncovered(state)
    maintenance.expire_tasks(state)
    # Before merging, which would otherwise join the two ends of Paris, Berlin, Paris.
    close_conflicts(state)
    merge_duplicates(state)
    maintenance.move_misfiled(state)
    postponed = []
    if context.model:
        # Imported late, because it loads the providers' libraries.
        from afterturn.pipeline.stages.dream.consolidation import consolidate

        postponed = consolidate(state, context.model, context.reasoner)
    # Last, since a skill may cover what the model wrote.
    skill_cues.point_at_skills(state)
    summarised = read_bookmark(state.store.layout).summarised
    # A shadow store gives only its memories to the live one, so summaries there would be paid for in vain.
    if context.model and state.store.live is state.store:
        from afterturn.pipeline.stages.dream.summaries.update import SummaryUpdate

        update = SummaryUpdate(state, context.model, context.reasoner, summarised)
        update.write_to_draft()
        return update.recorded_in(plan_from(state, postponed))
    plan = plan_from(state, postponed)
    return plan.but(bookmark=plan.bookmark.but(summarised=summarised))


def _commit(context: Context, job: Job, plan: DreamPlan) -> DreamReport:
    """Commit the plan, unless this is a dry run or the plan retires so much that a person must review it."""
    store, dry_run = context.store, job.argument == Occasion.DRY_RUN
    if not store.exists():
        return plan.report
    with store.writing() as writer:
        if not dry_run:
            writer.adopt_edits(plan.expected)
        _check_current(store, plan)
        store.layout.staging.mkdir(0o700, exist_ok=True)
        if dry_run:
            report = plan.shown("planned") if plan.files else plan.report
        elif plan.unusual:
            report = plan.report.but(outcome="held")
            store.layout.keep(held_path(store.layout), plan.model_dump_json().encode())
        else:
            covered = store.catalog.covered([job.id])
            if plan.files:
                # Saved first, so that the report survives a crash just after the commit.
                _save_report(store, job, plan.report)
            report = apply(store, writer, plan, *{job.id} - covered)
            if covered and not report.commit:
                return report  # Keep the earlier attempt's report, which lists the changes.
        _save_report(store, job, report)
    return report


def apply(store: Store, writer: Writer, plan: DreamPlan, *jobs: str) -> DreamReport:
    """Write the plan's files and move the bookmark. Approving a held dream calls this too."""
    entry = writer.commit(plan.change_set(*jobs)) if plan.files else None
    write_bookmark(store.layout, plan.bookmark)
    return plan.report.but(outcome="applied", commit=entry.id) if entry else plan.report


def _save_report(store: Store, job: Job, report: DreamReport) -> None:
    """For the caller who asked for the dream. Nobody waits for an automatic one."""
    if job.argument != Occasion.IF_DUE:
        store.layout.keep(
            report_path(store.layout, str(job.argument)), report.but(job=job.id).model_dump_json().encode()
        )


def _complete_report(store: Store, job: Job, commit: str) -> None:
    """Add the commit's id to the report that an interrupted attempt saved before it committed."""
    if saved := read_file(report_path(store.layout, str(job.argument))):
        report = DreamReport.model_validate_json(saved)
        _save_report(store, job, report.but(outcome="applied", commit=report.commit or commit))


def _check_current(store: Store, plan: DreamPlan) -> None:
    """Raise `Conflict` if a commit, an erasure or a hand edit may have changed a file since it was read."""
    # The index's hashes cannot tell: it may have taken in an edit since the dream read the file.
    paths = [change.path for change in plan.files]
    if activity.touched_or_erased_after(store.catalog, paths, plan.bookmark.through) or any(
        read_file(store.layout.root / change.path) != change.before for change in plan.files
    ):
        raise Conflict("a memory changed during the dream")
