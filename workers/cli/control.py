"""Commands that pause and resume jobs, and show token use."""

import click

from afterturn.contracts.jobs import Stage
from afterturn.pipeline.client.client import Client
from afterturn.pipeline.client.jobs import JobsClient
from afterturn.pipeline.operations.job_control import MAX_SPENDING_DAYS, SPENDING_DAYS, Paused
from afterturn.workers.cli.output import json_option, print_json, print_table, say, store_filter_option

_stage_option = click.option(
    "--stage",
    type=click.Choice([stage.value for stage in Stage], case_sensitive=False),
    help="Only this stage.",
)


@click.command()
@store_filter_option
@_stage_option
@json_option
def pause(store: str | None, stage: str | None, as_json: bool) -> None:
    """Stop starting jobs, and wait for the running ones to end. Events are still accepted."""
    _print_pauses(JobsClient(Client()).pause(store, stage), "Paused", as_json)


@click.command()
@store_filter_option
@_stage_option
@json_option
def resume(store: str | None, stage: str | None, as_json: bool) -> None:
    """Lift the pause that has the same options. If there is none, lift the narrower ones that match."""
    _print_pauses(JobsClient(Client()).resume(store, stage), "Still paused", as_json)


@click.command()
@store_filter_option
@click.option(
    "--days",
    type=click.IntRange(1, MAX_SPENDING_DAYS),
    default=SPENDING_DAYS,
    show_default=True,
    help="How many days of use to show.",
)
@json_option
def budget(store: str | None, days: int, as_json: bool) -> None:
    """Show today's token budgets, and the tokens used on each UTC day."""
    result = JobsClient(Client()).budget(store, days)
    if as_json:
        print_json(result)
        return
    caps = [
        (
            b.store or "(all stores)",
            f"{b.spent:,}",
            "none" if b.cap is None else f"{b.cap:,}" + (" (used up)" if b.is_used_up() else ""),
        )
        for b in result.budgets
    ]
    print_table(["store", "tokens today", "cap"], caps, "")
    say()
    rows = [
        (s.day, s.store, f"{s.calls:,}", f"{s.input_tokens:,}", f"{s.output_tokens:,}") for s in result.spend
    ]
    print_table(["day", "store", "calls", "input", "output"], rows, "No model calls.")


def _print_pauses(result: Paused, label: str, as_json: bool) -> None:
    if as_json:
        print_json(result)
    else:
        say(f"{label}: {'; '.join(map(str, result.pauses))}." if result.pauses else "Nothing is paused.")
