"""Requesting a dream, and approving or discarding one that is held for review."""

from afterturn.contracts.dreams import DreamReport, Occasion
from afterturn.contracts.errors import Conflict, DeadLettered, NotFound
from afterturn.contracts.jobs import Stage
from afterturn.pipeline.home.disk import read_file
from afterturn.pipeline.ledger.internal_jobs import internal_job, request
from afterturn.pipeline.operations.local_home import LocalHome
from afterturn.pipeline.operations.repair.previews import id_of_preview, out_of_date
from afterturn.pipeline.operations.status import Watch
from afterturn.pipeline.stages.dream.bookmark import read_bookmark, write_bookmark
from afterturn.pipeline.stages.dream.plan import DreamPlan
from afterturn.pipeline.stages.dream.stage import apply
from afterturn.pipeline.store.dream_files import held_path, report_path
from afterturn.pipeline.store.store import Store


def dream(
    home: LocalHome,
    name: str,
    *,
    dry_run: bool = False,
    wait: bool = True,
    timeout: float | None = None,
) -> DreamReport:
    """Dream now, after the store's pending turns. While a dream is held, this returns that one instead."""
    if held := held_dream(home, name):
        return held
    settings = home.settings
    occasion = Occasion.DRY_RUN if dry_run else Occasion.NOW
    with Watch(settings) as watch:
        if not (home.stores.find(name) or watch.status(name).events.pending):
            return DreamReport(store=name, outcome="unchanged")
        job_id = request(settings, watch.ledger, internal_job(name, Stage.DREAM, occasion))
        if not wait:
            return DreamReport(store=name, outcome="queued", job=job_id)
        job = watch.wait_for_job(job_id, home.lease, timeout)
    if job and job.state == "dead":
        raise DeadLettered(f"the dream failed, and changed nothing: {job.reason}")
    if held := held_dream(home, name):
        return held
    store = home.stores.find(name)
    if store and (written := read_file(report_path(store.layout, occasion))):
        return DreamReport.model_validate_json(written)
    return DreamReport(store=name, outcome="unchanged")


def report_of_job(store: Store, job_id: str) -> DreamReport | None:
    """None before the dream ends, and once a later one's report has replaced it or an erasure has removed it."""
    written = read_file(report_path(store.layout, Occasion.NOW))
    report = DreamReport.model_validate_json(written) if written else None
    return report if report and report.job == job_id else None


def held_dream(home: LocalHome, name: str) -> DreamReport | None:
    store = home.stores.find(name)
    held = read_file(held_path(store.layout)) if store else None
    return DreamPlan.model_validate_json(held).shown("held") if held else None


def id_of_held(report: DreamReport) -> str:
    return id_of_preview([report.diff])


def approve_dream(home: LocalHome, name: str, preview_id: str | None = None) -> DreamReport:
    """With `preview_id`, only if the held dream is still the one that has this id."""
    store = home.stores.existing(name)
    with store.writing() as writer:
        plan = _held_plan(store)
        if preview_id is not None and preview_id != id_of_held(plan.shown("held")):
            raise out_of_date(name)
        try:
            report = apply(store, writer, plan)
        except Conflict:
            store.layout.keep(held_path(store.layout), None)
            raise Conflict(
                "a memory has changed since the dream was held, so it was dropped; run `afterturn dream` again"
            ) from None
        store.layout.keep(held_path(store.layout), None)
    return report


def discard_dream(home: LocalHome, name: str) -> DreamReport:
    """Drop the held dream. Its input is marked as processed, so that the same plan is not proposed again."""
    store = home.stores.existing(name)
    with store.writing():
        plan = _held_plan(store)
        # The summaries in it were not at fault, so the next dream writes them again.
        summarised = read_bookmark(store.layout).summarised
        write_bookmark(store.layout, plan.bookmark.but(summarised=summarised))
        store.layout.keep(held_path(store.layout), None)
    return plan.report.but(outcome="discarded")


def _held_plan(store: Store) -> DreamPlan:
    if (held := read_file(held_path(store.layout))) is None:
        raise NotFound(f"store {store.name} has no dream that is held for review")
    return DreamPlan.model_validate_json(held)
