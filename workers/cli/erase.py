"""`afterturn erase`. Nothing is deleted without `--yes` or a confirmation on a terminal."""

import sys
from functools import partial

import click

from afterturn.contracts.erasure import ErasureReceipt
from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.client.client import Client
from afterturn.pipeline.reasoning.language.plurals import counted
from afterturn.workers.cli.output import json_option, print_json, say, store_option, warn


@click.command("erase")
@click.option("--session", help="Erase a session's messages, and what was learned from them.")
@click.option("--user", help="Erase all of a user's data. With --session, --memory or --message, its owner.")
@click.option("--memory", metavar="ID", help="Erase a memory, and the turns that it came from.")
@click.option(
    "--message", metavar="ID", help="Erase a message, the replies to it, and what was learned from them."
)
@click.option("--everything", is_flag=True, help="Erase everything in the store.")
@click.option("--yes", is_flag=True, help="Do not show a preview and ask for confirmation.")
@store_option
@json_option
def erase_command(
    session: str | None,
    user: str | None,
    memory: str | None,
    message: str | None,
    everything: bool,
    yes: bool,
    store: str | None,
    as_json: bool,
) -> None:
    """Permanently delete a session, a user, a memory, a message or everything in a store."""
    run = partial(
        Client().store(store).erase,
        session=session,
        user=user,
        memory=memory,
        message=message,
        everything=everything,
    )
    if not yes:
        preview = run(dry_run=True)
        warn(f"this would erase {_counts(preview)}")
        if not sys.stdin.isatty():
            if as_json:
                print_json(preview)
            raise InvalidInput("nothing was erased; add --yes to erase permanently")
        click.confirm("It cannot be undone. Erase?", abort=True, err=True)
    receipt = run()
    if receipt.nodes_behind:
        warn(f"{counted(receipt.nodes_behind, 'node')} may still hold a copy; see `afterturn status`")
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
