"""The command that consolidates a store."""

import click

from afterturn.contracts.dreams import DreamReport
from afterturn.pipeline.client.client import Client
from afterturn.pipeline.reasoning.language.plurals import counted
from afterturn.workers.cli.output import json_option, print_json, print_table, say, store_option

_OUTCOME_MESSAGES = {
    "unchanged": "Nothing to change.",
    "planned": "This would retire {retired} of {active}. Nothing was changed.",
    "held": "Held for review: it would retire {retired} of {active}. Use `afterturn dream --approve` or `--discard`.",
    "applied": "Retired {retired} of {active}, in commit {commit}.",
    "discarded": "Discarded the held dream. Nothing was changed.",
}


@click.command()
@click.option("--dry-run", is_flag=True, help="Show the diff, and change nothing.")
@click.option("--approve", is_flag=True, help="Apply the dream that is held for review.")
@click.option("--discard", is_flag=True, help="Discard the dream that is held for review.")
@click.option(
    "--timeout",
    type=click.FloatRange(0),
    metavar="SECONDS",
    help="Stop waiting after this long. The dream stays queued.",
)
@store_option
@json_option
def dream(
    dry_run: bool, approve: bool, discard: bool, timeout: float | None, store: str | None, as_json: bool
) -> None:
    """Consolidate a store now: merge duplicates, resolve conflicts and repair links."""
    from afterturn.pipeline.operations import dreams

    if dry_run + approve + discard > 1:
        raise click.UsageError("Give only one of --dry-run, --approve and --discard.")
    with Client() as client:
        name = client.store(store).name
        if approve:
            report = dreams.approve_dream(client, name)
        elif discard:
            report = dreams.discard_dream(client, name)
        elif client.remote and timeout is None:
            report = client.store(name).dream(dry_run=dry_run)
        else:
            report = dreams.dream(client, name, dry_run=dry_run, timeout=timeout)
    if as_json:
        print_json(report)
    else:
        _print_report(report)


def _print_report(report: DreamReport) -> None:
    if report.diff:
        say(report.diff)
    if report.changes and report.outcome != "discarded":
        rows = [(change.action, change.memory, change.by or "", change.text) for change in report.changes]
        print_table(["change", "memory", "by", "text"], rows, "")
        say()
    for problem in report.health:
        say(f"{problem.path}: {problem.fault}")
    if (report.summaries or report.profiles) and report.outcome != "discarded":
        summaries = counted(report.summaries, "session summary", "session summaries")
        verb = "Updated" if report.outcome == "applied" else "It would update"
        say(f"{verb} {summaries} and {counted(report.profiles, 'profile', 'profiles')}.")
    active = counted(report.active, "active memory", "active memories")
    say(_OUTCOME_MESSAGES[report.outcome].format(retired=report.retired, active=active, commit=report.commit))
    if report.left:
        say(f"The model has yet to read {counted(report.left, 'memory', 'memories')}; dream again to go on.")
    if report.summaries_left:
        say("Some summaries or profiles have yet to be written; dream again to go on.")
