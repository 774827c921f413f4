"""Commands that show and manage the pipeline's jobs."""

from collections.abc import Sequence
from typing import get_args

import click

from afterturn.contracts.jobs import Stage, State
from afterturn.contracts.results import Status
from afterturn.pipeline.client.client import Client
from afterturn.pipeline.client.jobs import JobsClient
from afterturn.pipeline.home.short_ids import short_id
from afterturn.pipeline.operations.status import Watch
from afterturn.pipeline.reasoning.language.plurals import counted
from afterturn.workers.cli.output import (
    json_option,
    print_json,
    print_table,
    say,
    store_filter_option,
    timeout_option,
    warn,
)
from afterturn.workers.cli.progress import obstacle_reporter
from afterturn.workers.cli.whole_home import client_of_whole_home


@click.command()
@store_filter_option
@timeout_option
@json_option
def status(store: str | None, timeout: float | None, as_json: bool) -> None:
    """Show which processes run, and how many events are done, pending or dead."""
    _print_status(client_of_whole_home(timeout).status(store), as_json)


@click.command()
@click.option(
    "--timeout",
    type=click.FloatRange(0),
    metavar="SECONDS",
    help="Stop waiting after this long, with exit status 1.",
)
@store_filter_option
@json_option
def wait(timeout: float | None, store: str | None, as_json: bool) -> None:
    """Wait until no work is pending. If no workers are running, this starts its own."""
    with Client() as client:
        _wait(client, store, timeout)
    result = client.status(store)
    if as_json:
        print_json(result)
    for problem in result.problems:
        warn(problem)


def _wait(client: Client, store: str | None, timeout: float | None) -> None:
    if client.remote:
        client.wait(timeout, store)
    else:
        with Watch(client.settings) as watch:
            watch.wait_for_all(client.lease, store, timeout, obstacle_reporter(watch))


def _print_status(result: Status, as_json: bool) -> None:
    if as_json:
        print_json(result)
        return
    say(f"Pipeline: {'up' if result.up else 'down'}{_what_runs(result)}")
    events = result.events
    say(
        f"Events: {events.accepted:,} accepted, {events.done:,} done, {events.pending:,} pending, {events.dead:,} dead"
        + (f", {events.discarded:,} discarded" if events.discarded else "")
    )
    if result.nodes:
        say()
        nodes = [[one.name, one.state, ", ".join(one.roles) or "-"] for one in result.nodes]
        print_table(["node", "state", "runs"], nodes, "")
    if result.stages:
        say()
        stages = [
            [one.stage, one.state, f"{one.pending:,}", f"{one.background:,}", one.cause or ""]
            for one in result.stages
        ]
        print_table(["stage", "state", "pending events", "background jobs", "cause"], stages, "")
    if result.jobs:
        say()
        rows = [
            [stage.value, *(counts.get(state, 0) for state in get_args(State))]
            for stage in Stage
            if (counts := result.jobs.get(stage))
        ]
        print_table(["jobs", *get_args(State)], rows, "")
    for problem in result.problems:
        say(f"\n! {problem}")


def _what_runs(result: Status) -> str:
    if result.nodes:
        return f"; {counted(sum(node.state != 'down' for node in result.nodes), 'node')} running"
    running = ", ".join(f"{process.stage} ({process.pid})" for process in result.workers + result.services)
    return f"; running: {running}" if running else ""


@click.group()
def dead() -> None:
    """Manage dead letters: jobs that failed and will not be retried automatically."""


@dead.command("list")
@store_filter_option
@json_option
def list_dead(store: str | None, as_json: bool) -> None:
    """List dead letters, each with the cause of its failure."""
    jobs = JobsClient(Client()).dead(store)
    if as_json:
        print_json(jobs)
    else:
        rows = [
            (job.id, job.store, job.stage, job.attempts, short_id(job.event or "-"), job.reason)
            for job in jobs
        ]
        print_table(["job", "store", "stage", "attempts", "event", "cause"], rows, "No dead letters.")


@dead.command()
@click.argument("job_ids", metavar="[JOB]...", nargs=-1)
@store_filter_option
@click.option("--no-wait", is_flag=True, help="Queue the jobs and return.")
def retry(job_ids: Sequence[str], store: str | None, no_wait: bool) -> None:
    """Run the given dead letters again. With no JOB, run all of them."""
    with Client() as client:
        jobs = JobsClient(client)
        result = jobs.retry(job_ids, store)
        say(f"{counted(result.retried, 'job')} queued again")
        if not no_wait:
            _wait(client, store, None)
            if again := {job.id for job in jobs.dead(store)}.intersection(result.jobs):
                warn(f"{counted(len(again), 'job')} failed again")
                raise SystemExit(1)


@dead.command()
@click.argument("job_ids", metavar="[JOB]...", nargs=-1)
@store_filter_option
@click.option(
    "--all", "everything", is_flag=True, help="Every dead letter, or with --store every one in that store."
)
@json_option
def discard(job_ids: Sequence[str], store: str | None, everything: bool, as_json: bool) -> None:
    """Discard dead letters. They are marked as skipped, and cannot be retried."""
    result = JobsClient(Client()).discard(job_ids, store, all=everything)
    if as_json:
        print_json(result)
    else:
        say(f"{counted(result.discarded, 'job')} discarded")


@click.command()
@click.argument("name", metavar="EVENT_OR_RECEIPT")
@json_option
def trace(name: str, as_json: bool) -> None:
    """Show the jobs that an event has caused in each stage."""
    jobs = JobsClient(Client()).trace(name)
    if as_json:
        print_json(jobs)
        return
    rows = [
        (
            *(job.event, job.id, job.stage, job.shown_state, job.attempts, job.count),
            f"{job.finished - job.started:.3f}" if job.finished and job.started else "-",
            job.shown_reason or "",
        )
        for job in jobs
    ]
    print_table(["event", "job", "stage", "state", "attempts", "made", "seconds", "reason"], rows, "")
