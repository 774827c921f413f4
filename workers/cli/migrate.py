"""`afterturn migrate`."""

import click

from afterturn.pipeline.client.client import Client
from afterturn.pipeline.portability.migration.migrate import migrate_home
from afterturn.pipeline.reasoning.language.plurals import counted
from afterturn.workers.cli.output import json_option, print_json, print_table, say, warn

_OUTCOMES = {
    "copied": "copied",
    "extended": "copied, in place of a shorter copy",
    "present": "already in the database",
}


@click.command()
@json_option
def migrate(as_json: bool) -> None:
    """Copy this home into the database at AFTERTURN_DATABASE_URL, and make it a node of that cluster.

    Stop its workers first. It is safe to repeat. To merge several homes, run it in each.
    """
    client = Client()
    client.require_local()
    result = migrate_home(client.settings)
    if as_json:
        print_json(result)
        return
    rows = [(one.store, f"{one.commits:,}", _OUTCOMES[one.outcome]) for one in result.stores]
    print_table(["store", "commits", "result"], rows, "No store was left to copy.")
    added = [
        counted(result.events, "pending event"),
        f"{counted(result.jobs, 'job')} ({counted(result.dead_letters, 'dead letter')})",
        counted(result.tokens, "token"),
        counted(result.webhooks, "webhook"),
    ]
    say(f"Added {', '.join(added)}.")
    say(
        f"Start {result.home} as a node with `afterturn up`, or delete it: erasures reach only nodes that run."
    )
    for warning in result.warnings:
        warn(warning)
