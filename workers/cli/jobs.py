"""Commands about the pipeline's work."""

from collections.abc import Sequence
from typing import get_args

import click

from afterturn.contracts.base import Contract
from afterturn.contracts.errors import NotFound
from afterturn.contracts.jobs import Job, State
from afterturn.contracts.results import Status
from afterturn.pipeline.client.client import Client
from afterturn.pipeline.home.paths import store_name
from afterturn.pipeline.ledger import control
from afterturn.pipeline.ledger import counts as tally
from afterturn.pipeline.operations.status import Watch
from afterturn.pipeline.reasoning.language.plurals import counted
from afterturn.workers.cli.output import json_option, print_json, print_table, say, warn
from afterturn.workers.cli.progress import obstacle_teller

only_store = click.option(
    "--store", metavar="NAME", callback=lambda _, __, name: name and store_name(name), help="Only this store."
)


@click.command()
@only_store
@json_option
def status(store: str | None, as_json: bool) -> None:
    """Show what runs, and how far the events have got."""
    _print_status(Client().status(store), as_json)


@click.command()
@click.option("--timeout", type=click.FloatRange(0), metavar="SECONDS", help="Give up, with exit status 1.")
@only_store
@json_option
def wait(timeout: float | None, store: str | None, as_json: bool) -> None:
    """Return when nothing is pending. Runs workers meanwhile, if none are up."""
    with Client() as client:
        if client.server_of(store):
            client.wait(timeout, store)
        else:
            with Watch(client.settings) as watch:
                watch.wait_for_all(client.lease, store, timeout, obstacle_teller(watch))
    result = client.status(store)
    if as_json:
        print_json(result)
    for problem in result.problems:
        warn(problem)


def _print_status(result: Status, as_json: bool) -> None:
    if as_json:
        print_json(result)
        return
    running = ", ".join(f"{process.stage} ({process.pid})" for process in result.workers + result.services)
    say(f"Pipeline: {'up' if result.up else 'down'}" + (f"; running: {running}" if running else ""))
    events = result.events
    say(
        f"Events: {events.accepted:,} accepted, {events.done:,} done, {events.pending:,} pending, {events.dead:,} dead"
    )
    if result.jobs:
        say()
        rows = [
            [stage, *(counts.get(state, 0) for state in get_args(State))]
            for stage, counts in result.jobs.items()
        ]
        print_table(["jobs", *get_args(State)], rows, "")
    for problem in result.problems:
        say(f"\n! {problem}")


@click.group()
def dead() -> None:
    """Jobs that failed for good."""
    Client().require_local()


@dead.command("list")
@only_store
@json_option
def list_dead(store: str | None, as_json: bool) -> None:
    """Show dead letters with their cause."""
    with Watch(Client().settings) as watch:
        jobs = _dead(watch, store)
    if as_json:
        print_json(jobs)
    else:
        rows = [(job.id, job.store, job.stage, job.attempts, job.reason) for job in jobs]
        print_table(["job", "store", "stage", "attempts", "cause"], rows, "No dead letters.")


@dead.command()
@click.argument("job_ids", metavar="[JOB]...", nargs=-1)
@only_store
@click.option("--no-wait", is_flag=True, help="Only queue.")
def retry(job_ids: Sequence[str], store: str | None, no_wait: bool) -> None:
    """Run dead letters again: those named, else all."""
    with Client() as client, Watch(client.settings) as watch:
        chosen = _chosen(watch, store, job_ids)
        say(f"{counted(watch.ledger.revive(chosen), 'job')} queued again")
        if not no_wait:
            watch.wait_for_all(client.lease, store, None, obstacle_teller(watch))
            if again := {job.id for job in _dead(watch, store)}.intersection(chosen):
                warn(f"{counted(len(again), 'job')} failed again")
                raise SystemExit(1)


class Discarded(Contract):
    discarded: int


@dead.command()
@click.argument("job_ids", metavar="[JOB]...", nargs=-1)
@only_store
@click.option("--all", "everything", is_flag=True, help="All dead letters, or all of the store's.")
@json_option
def discard(job_ids: Sequence[str], store: str | None, everything: bool, as_json: bool) -> None:
    """Give dead letters up. They end as skipped, and cannot be retried."""
    if bool(job_ids) == everything:
        raise click.UsageError("give either the jobs to discard, or --all")
    with Watch(Client().settings) as watch:
        count = control.discard(watch.ledger, watch.outbox, _chosen(watch, store, job_ids))
    if as_json:
        print_json(Discarded(discarded=count))
    else:
        say(f"{counted(count, 'job')} discarded")


@click.command()
@click.argument("name", metavar="EVENT_OR_RECEIPT")
@json_option
def trace(name: str, as_json: bool) -> None:
    """Show an event's jobs through the stages."""
    client = Client()
    client.require_local()
    with Watch(client.settings) as watch:
        watch.ledger.register(watch.outbox, watch.outbox.deliveries())
        jobs = tally.trace(watch.ledger, name.strip())
    if not jobs:
        days = client.settings.keep_jobs_days
        raise NotFound(f"no job has that event key or receipt id; finished jobs are kept for {days:g} days")
    if as_json:
        print_json(jobs)
        return
    rows = [
        (
            *(job.event, job.id, job.stage, job.state, job.attempts, job.count),
            f"{job.finished - job.started:.3f}" if job.finished and job.started else "-",
            job.reason or "",
        )
        for job in jobs
    ]
    print_table(["event", "job", "stage", "state", "attempts", "made", "seconds", "reason"], rows, "")


def _chosen(watch: Watch, store: str | None, job_ids: Sequence[str]) -> Sequence[str]:
    """The dead letters named, else all."""
    known = [job.id for job in _dead(watch, store)]
    if unknown := set(job_ids) - set(known):
        raise NotFound(f"{min(unknown)} is no dead letter; `afterturn dead list` shows them")
    return job_ids or known


def _dead(watch: Watch, store: str | None) -> list[Job]:
    return watch.ledger.jobs("state = 'dead' AND (?1 IS NULL OR store = ?1) ORDER BY +number", store)
