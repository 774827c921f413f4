"""Commands that list stores, and a store's users and sessions."""

from datetime import datetime
from typing import get_args

import click

from afterturn.contracts.retention import FOREVER
from afterturn.contracts.stores import StoreFigures, StoreOrder
from afterturn.contracts.users import Sharing, StoreSummary
from afterturn.pipeline.client.client import Client
from afterturn.workers.cli.memories import report_store
from afterturn.workers.cli.output import (
    json_option,
    print_json,
    print_table,
    say,
    store_option,
    timeout_option,
    warn,
)
from afterturn.workers.cli.owners import operator_audience, user_options, warnings_printed
from afterturn.workers.cli.whole_home import client_of_whole_home

_SHARING_DESCRIPTIONS = {
    "private": "private: each user gets their own memories, and those that are shared",
    "team": "a team's: every user gets all that any user has said, and will say",
}


@click.group(invoke_without_command=True)
@click.option(
    "--q", "-q", "--search", "q", default="", metavar="TEXT", help="Only stores with this in their name."
)
@click.option(
    "--sort",
    type=click.Choice(get_args(StoreOrder), case_sensitive=False),
    default="name",
    help="By name, or the largest first: pending events, their wait, dead letters, memories or tokens today.",
)
@click.option("--limit", type=click.IntRange(1), help="Only the first so many.")
@timeout_option
@json_option
@click.pass_context
def stores(
    context: click.Context, q: str, sort: StoreOrder, limit: int | None, timeout: float | None, as_json: bool
) -> None:
    """List the stores, or change one's settings."""
    if context.invoked_subcommand:
        return
    found = client_of_whole_home(timeout).list_stores(q=q, sort=sort, limit=limit)
    if as_json:
        print_json(found)
    else:
        headings = [
            "store",
            "sharing",
            "memories",
            "messages",
            "sessions",
            "users",
            "backlog",
            "age",
            "dead",
            "spend",
        ]
        print_table(
            headings, [*map(_store_row, found)], "No store has that in its name." if q else "No stores yet."
        )
        for one in found:
            if (one.keep_sources, one.keep_history) != (FOREVER, FOREVER):
                say(f"{one.store} keeps sources: {one.keep_sources}, history: {one.keep_history}")
    for one in found:
        if one.error:
            warn(f"store {one.store} cannot be opened: {one.error}")


def _store_row(one: StoreFigures) -> list[str]:
    counts = (one.memories, one.messages, one.sessions, one.users, one.backlog)
    age = f"{one.age:,.0f}s" if one.backlog else "-"
    return [one.store, one.sharing, *(f"{n:,}" for n in counts), age, f"{one.dead:,}", f"{one.spend:,}"]


@stores.command("set")
@click.option(
    "--sharing",
    type=click.Choice(get_args(Sharing), case_sensitive=False),
    help="Private keeps users apart. Team gives them one common memory.",
)
@click.option(
    "--keep-sources", metavar="DURATION", help="Drop messages older than this, such as 90d. Default: forever."
)
@click.option(
    "--keep-history", metavar="DURATION", help="Drop what commits older than this changed. Default: forever."
)
@store_option
@json_option
def set_settings(
    sharing: Sharing | None,
    keep_sources: str | None,
    keep_history: str | None,
    store: str | None,
    as_json: bool,
) -> None:
    """Set whether a store's users share one memory, and how long it keeps its sources and history."""
    if sharing is None and keep_sources is None and keep_history is None:
        raise click.UsageError("Give --sharing, --keep-sources or --keep-history.")
    described = (
        Client().store(store).configure(sharing=sharing, keep_sources=keep_sources, keep_history=keep_history)
    )
    if as_json:
        print_json(described)
        return
    if sharing:
        say(f"Store {described.store} is {_SHARING_DESCRIPTIONS[described.sharing]}.")
    if keep_sources or keep_history:
        _print_retention(described)


def _print_retention(store: StoreSummary) -> None:
    sources, history = (
        "ever" if kept == FOREVER else kept for kept in (store.keep_sources, store.keep_history)
    )
    say(f"Store {store.store} keeps its sources for {sources}, and its history for {history}.")
    if store.keep_sources != FOREVER:
        say(
            "Older messages will be dropped for good. Their memories stay, with quotes, but cannot be rebuilt."
        )
    if store.keep_history != FOREVER:
        say("Older commits can then no longer be shown or reverted, and --known-at reaches back no further.")


@click.command()
@store_option
@timeout_option
@json_option
def users(store: str | None, timeout: float | None, as_json: bool) -> None:
    """List a store's users, by name."""
    client = Client(timeout=timeout)
    chosen = client.store(store)
    found = chosen.users()
    if as_json:
        print_json(found)
    else:
        rows = [(one.user, f"{one.memories:,}", f"{one.sessions:,}", _time(one.last_seen)) for one in found]
        print_table(["user", "memories", "sessions", "last seen"], rows, f"Store {chosen.name} has no users.")
    report_store(client, chosen.name)


@click.command()
@user_options()
@store_option
@timeout_option
@json_option
def sessions(
    user: str | None, all_users: bool, store: str | None, timeout: float | None, as_json: bool
) -> None:
    """List a store's sessions, the most recently active first."""
    client = Client(timeout=timeout)
    chosen = client.store(store)
    with warnings_printed():
        found = chosen.sessions(**operator_audience(chosen, user, all_users))
    if as_json:
        print_json(found)
    else:
        headings = ["last active", "messages", "memories", "session"]
        rows = [[_time(s.last_at), f"{s.messages:,}", f"{s.memories:,}", s.session] for s in found]
        if any(session.user for session in found):
            headings.insert(-1, "user")
            for row, session in zip(rows, found, strict=True):
                row.insert(-1, session.user or "-")
        print_table(headings, rows, "No sessions.")
    report_store(client, chosen.name)


def _time(moment: datetime | None) -> str:
    return moment.isoformat(timespec="seconds") if moment else ""
