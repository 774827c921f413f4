"""Commands that pause and resume jobs, and show token use."""

from contextlib import AbstractContextManager, closing

import click

from afterturn.contracts.base import Contract
from afterturn.contracts.jobs import Stage
from afterturn.pipeline.client.client import Client
from afterturn.pipeline.ledger import control
from afterturn.pipeline.ledger.budget import Budget, Budgets
from afterturn.pipeline.ledger.control import Pause, Spend
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.operations.job_control import pause_and_wait
from afterturn.workers.cli.output import json_option, print_json, print_table, say, store_filter_option

_stage_option = click.option(
    "--stage",
    type=click.Choice([stage.value for stage in Stage], case_sensitive=False),
    help="Only this stage.",
)


class Paused(Contract):
    pauses: list[Pause]


class Spending(Contract):
    budgets: list[Budget]
    spend: list[Spend]


@click.command()
@store_filter_option
@_stage_option
@json_option
def pause(store: str | None, stage: str | None, as_json: bool) -> None:
    """Stop starting jobs, and wait for the running ones to end. Events are still accepted."""
    with _ledger() as ledger:
        pause_and_wait(ledger, store, stage)
        _print_pauses(ledger, "Paused", as_json)


@click.command()
@store_filter_option
@_stage_option
@json_option
def resume(store: str | None, stage: str | None, as_json: bool) -> None:
    """Remove the pauses for this store and stage. With neither option, remove all pauses."""
    with _ledger() as ledger:
        control.resume(ledger, store=store, stage=stage)
        _print_pauses(ledger, "Still paused", as_json)


@click.command()
@store_filter_option
@click.option(
    "--days",
    type=click.IntRange(1, 36_500),
    default=7,
    show_default=True,
    help="How many days of use to show.",
)
@json_option
def budget(store: str | None, days: int, as_json: bool) -> None:
    """Show today's token budgets, and the tokens used on each UTC day."""
    with _ledger() as ledger:
        result = Spending(
            budgets=Budgets(ledger).over(store) if store else Budgets(ledger).today(),
            spend=[day for day in control.spend(ledger, days) if store in (None, day.store)],
        )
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


def _ledger() -> AbstractContextManager[Ledger]:
    client = Client()
    client.require_local()
    return closing(Ledger(client.settings))


def _print_pauses(ledger: Ledger, label: str, as_json: bool) -> None:
    pauses = control.pauses(ledger)
    if as_json:
        print_json(Paused(pauses=pauses))
    else:
        say(f"{label}: {'; '.join(map(str, pauses))}." if pauses else "Nothing is paused.")
