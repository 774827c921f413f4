"""Commands that stop and start the pipeline's work, and show what it costs."""

import time
from contextlib import AbstractContextManager, closing

import click

from afterturn.contracts.base import Contract
from afterturn.contracts.jobs import Stage
from afterturn.pipeline.client.client import Client
from afterturn.pipeline.home import locks
from afterturn.pipeline.home.processes import ProcessRegistry
from afterturn.pipeline.ledger import control
from afterturn.pipeline.ledger.budget import Budget, Budgets
from afterturn.pipeline.ledger.control import Pause, Spend
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.workers.cli.jobs import only_store
from afterturn.workers.cli.output import json_option, print_json, print_table, say

only_stage = click.option(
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
@only_store
@only_stage
@json_option
def pause(store: str | None, stage: str | None, as_json: bool) -> None:
    """Start no more jobs, and return when those that run have ended. Events are still accepted."""
    with _ledger() as ledger:
        control.pause(ledger, store=store, stage=stage)
        claim = ProcessRegistry(ledger.settings.home).claim
        # A batch whose worker died stays `running` until a reconciler sees it, and none may be up.
        while any(
            locks.holder(claim(b)) is not None for b in control.running(ledger, store=store, stage=stage)
        ):
            time.sleep(0.05)
        _print_pauses(ledger, "Paused", as_json)


@click.command()
@only_store
@only_stage
@json_option
def resume(store: str | None, stage: str | None, as_json: bool) -> None:
    """Lift the pauses that name this store and stage; with neither, all."""
    with _ledger() as ledger:
        control.resume(ledger, store=store, stage=stage)
        _print_pauses(ledger, "Still paused", as_json)


@click.command()
@only_store
@click.option("--days", type=click.IntRange(1, 36_500), default=7, show_default=True, help="Days of spend.")
@json_option
def budget(store: str | None, days: int, as_json: bool) -> None:
    """Show today's token budgets, and the spend of each UTC day."""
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


def _print_pauses(ledger: Ledger, opening: str, as_json: bool) -> None:
    pauses = control.pauses(ledger)
    if as_json:
        print_json(Paused(pauses=pauses))
    else:
        say(f"{opening}: {'; '.join(map(str, pauses))}." if pauses else "Nothing is paused.")
