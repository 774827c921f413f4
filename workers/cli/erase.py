"""Removing for good. Nothing goes without `--yes` or an answer on a terminal."""

import sys
from functools import partial

import click

from afterturn.contracts.erasure import ErasureReceipt
from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.client.client import Client
from afterturn.pipeline.reasoning.language.plurals import counted
from afterturn.workers.cli.output import json_option, print_json, say, store_option, warn


@click.command("erase")
@click.option("--session", help="A session's messages, and what was learned from them.")
@click.option("--user", help="All of a user's data. With --session or --memory, whose that is.")
@click.option("--memory", metavar="ID", help="A memory, and the turns that it came from.")
@click.option("--everything", is_flag=True, help="All that the store holds.")
@click.option("--yes", is_flag=True, help="Do not ask. Without it, what would go is shown first.")
@store_option
@json_option
def erase_command(
    session: str | None,
    user: str | None,
    memory: str | None,
    everything: bool,
    yes: bool,
    store: str | None,
    as_json: bool,
) -> None:
    """Remove a session, a user, a memory or everything, for good."""
    run = partial(
        Client().store(store).erase, session=session, user=user, memory=memory, everything=everything
    )
    if not yes:
        preview = run(dry_run=True)
        warn(f"this would erase {_counts(preview)}")
        if not sys.stdin.isatty():
            if as_json:
                print_json(preview)
            raise InvalidInput("nothing was erased; add --yes to erase for good")
        click.confirm("It cannot be undone. Erase?", abort=True, err=True)
    receipt = run()
    if as_json:
        print_json(receipt)
    elif receipt.commit:
        say(f"Erased {_counts(receipt)}.\nCommit {receipt.commit}, at {receipt.at:%Y-%m-%dT%H:%M:%SZ}.")
    else:
        say(f"Nothing in store {receipt.store} matches, so nothing was erased.")


def _counts(receipt: ErasureReceipt) -> str:
    return (
        f"{counted(receipt.messages, 'message')} in {counted(receipt.sessions, 'session')}, "
        f"{counted(receipt.memories, 'memory', 'memories')} and "
        f"{counted(receipt.queued_events, 'queued event')} from store {receipt.store}, "
        f"changing {counted(receipt.memories_changed, 'other memory', 'other memories')}"
    )
