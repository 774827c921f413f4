"""Commands about single memories."""

from typing import get_args

import click

from afterturn.contracts.candidates import Kind
from afterturn.contracts.memories import Memory, Status
from afterturn.pipeline.client.client import Client
from afterturn.workers.cli.output import json_option, print_json, print_table, say, store_option, warn


@click.command()
@click.argument("text")
@click.option(
    "--kind", type=click.Choice(get_args(Kind), case_sensitive=False), help="Default: what it reads as."
)
@click.option("--session", help="The session that it belongs to.")
@click.option("--user", help="Who says it.")
@store_option
@json_option
def remember(
    text: str, kind: Kind | None, session: str | None, user: str | None, store: str | None, as_json: bool
) -> None:
    """Store one memory, in these words."""
    print_memory(
        "Remembered", Client().store(store).remember(text, kind=kind, session=session, user=user), as_json
    )


@click.command()
@click.argument("memory_id", metavar="ID")
@store_option
@json_option
def forget(memory_id: str, store: str | None, as_json: bool) -> None:
    """Archive a memory, so that it is not recalled again."""
    print_memory("Archived", Client().store(store).forget(memory_id), as_json)


@click.command()
@click.argument("memory_id", metavar="ID")
@store_option
@json_option
def approve(memory_id: str, store: str | None, as_json: bool) -> None:
    """Let a quarantined instruction take effect. `list --status quarantined` shows those that wait."""
    print_memory("Approved", Client().store(store).approve(memory_id), as_json)


@click.command("list")
@click.option("--status", type=click.Choice(get_args(Status), case_sensitive=False), help="Only this status.")
@click.option("--kind", type=click.Choice(get_args(Kind), case_sensitive=False), help="Only this kind.")
@click.option("--all", "everything", is_flag=True, help="Every status, not only active.")
@store_option
@json_option
def list_memories(
    status: Status | None, kind: Kind | None, everything: bool, store: str | None, as_json: bool
) -> None:
    """List memories, oldest first."""
    client = Client()
    chosen = client.store(store)
    memories = chosen.list(all=everything, status=status, kind=kind)
    if as_json:
        print_json(memories)
    else:
        rows = [
            (m.id, m.kind, m.status, m.valid_from.date() if m.valid_from else "", m.text) for m in memories
        ]
        sought = filter(None, [status or (None if everything else "active"), kind, "memories"])
        empty = f"Store {chosen.name} has no {' '.join(sought)}."
        print_table(["id", "kind", "status", "since", "text"], rows, empty)
    report_store(client, chosen.name)


def print_memory(verb: str, memory: Memory, as_json: bool) -> None:
    if as_json:
        print_json(memory)
    else:
        say(f"{verb} {memory.id} ({memory.kind}): {memory.text}")


def report_store(client: Client, name: str) -> None:
    """Says why a result may be emptier than expected: a mistyped store, or a broken file."""
    if client.server_of(name):
        return
    if store := client.stores.find(name):
        for path, fault in store.catalog.broken_files().items():
            warn(f"{store.layout.root / path} is left out: {fault}")
    elif others := client.stores.names():
        warn(f"there is no store named {name} yet; there are: {', '.join(others[:10])}")


COMMANDS = (remember, forget, approve, list_memories)
