"""The dream stage. A dream is one commit or nothing, and whatever changed while it thought stands."""

import json
import time
from collections.abc import Sequence

from tenacity import retry, retry_if_exception_type, stop_after_attempt

from afterturn.contracts.dreams import DreamReport, Occasion
from afterturn.contracts.errors import Conflict
from afterturn.contracts.jobs import Ending, Job
from afterturn.pipeline.home.disk import read_file, replace_file
from afterturn.pipeline.stages.context import Context
from afterturn.pipeline.stages.dream.bookmark import read_bookmark, write_bookmark
from afterturn.pipeline.stages.dream.gate import due_at
from afterturn.pipeline.stages.dream.plan import Plan, make_plan
from afterturn.pipeline.stages.dream.survey import Survey
from afterturn.pipeline.store.catalog import IN_LIST
from afterturn.pipeline.store.dream_files import held_path, report_path
from afterturn.pipeline.store.edits import adopt_edits, notice_edits
from afterturn.pipeline.store.store import Store, Writer

_COMMIT_OF = "SELECT id FROM covered JOIN commits USING (number) WHERE job = ?"
_SINCE_A_DREAM = (
    "SELECT 1 FROM commits WHERE number > (SELECT max(number) FROM commits WHERE stage = 'dream')"
)


def dream(context: Context, jobs: Sequence[Job]) -> list[Ending]:
    return [_ending(context, job) for job in jobs]


def apply(store: Store, writer: Writer, plan: Plan, *jobs: str) -> DreamReport:
    entry = writer.commit(plan.change_set(*jobs)) if plan.files else None
    write_bookmark(store.layout, plan.bookmark)
    return plan.report.but(outcome="applied", commit=entry.id) if entry else plan.report


def _ending(context: Context, job: Job) -> Ending:
    store = context.store
    if not store.exists():
        return Ending(job=job.id, skipped="the store is gone")
    store.refresh()
    cut_short = store.catalog.query(_COMMIT_OF, job.id).fetchone()
    if cut_short:
        _complete_report(store, job, cut_short["id"])
        # The job may have been asked for again, after further turns.
        if not store.catalog.query(_SINCE_A_DREAM).fetchone():
            return Ending(job=job.id)
    if held_path(store.layout).exists():
        return Ending(job=job.id, skipped="an earlier dream is held for review")
    if job.argument == Occasion.IF_DUE and due_at(store) > time.time():
        return Ending(job=job.id, skipped="no dream is due")
    report = _dream(context, job)
    return Ending(job=job.id, count=len(report.changes))


@retry(retry=retry_if_exception_type(Conflict), stop=stop_after_attempt(3), reraise=True)
def _dream(context: Context, job: Job) -> DreamReport:
    store, dry_run = context.store, job.argument == Occasion.DRY_RUN
    store.refresh()
    if not dry_run:
        adopt_edits(store)
    unadopted = notice_edits(store) if dry_run else []
    plan = make_plan(context, Survey(store, context.vocabulary, read_bookmark(store.layout), unadopted))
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
            replace_file(held_path(store.layout), plan.model_dump_json().encode())
        else:
            covered = store.catalog.covered([job.id])
            if plan.files:
                _leave_report(store, job, plan.report)
            report = apply(store, writer, plan, *{job.id} - covered)
            if covered and not report.commit:
                return report  # The earlier run's report has more to tell.
        _leave_report(store, job, report)
    return report


def _leave_report(store: Store, job: Job, report: DreamReport) -> None:
    if job.argument != Occasion.IF_DUE:
        replace_file(report_path(store.layout, str(job.argument)), report.model_dump_json().encode())


def _complete_report(store: Store, job: Job, commit: str) -> None:
    """The run that committed left its report beforehand, when the commit had no id yet."""
    if left := read_file(report_path(store.layout, str(job.argument))):
        report = DreamReport.model_validate_json(left)
        _leave_report(store, job, report.but(outcome="applied", commit=report.commit or commit))


def _check_current(store: Store, plan: Plan) -> None:
    """By the journal, since the index may have taken in an edit between the dream's reading and its writing."""
    paths = json.dumps([change.path for change in plan.files])
    # An erasure leaves no path behind, and the plan may hold what it erased.
    since = (
        f"SELECT 1 FROM touched WHERE path {IN_LIST} AND number > ?2 "
        "UNION ALL SELECT 1 FROM commits WHERE number > ?2 AND stage = 'erase'"
    )
    if store.catalog.query(since, paths, plan.bookmark.through).fetchone() or any(
        read_file(store.layout.root / change.path) != change.before for change in plan.files
    ):
        raise Conflict("a memory changed during the dream")
