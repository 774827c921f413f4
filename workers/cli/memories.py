"""Commands about single memories."""

from typing import Any, get_args

import click

from afterturn.contracts.candidates import Kind
from afterturn.contracts.memories import Memory, Status
from afterturn.pipeline.client.client import Client
from afterturn.pipeline.operations.owner_labels import owner_label
from afterturn.pipeline.store.ownership import read_reader
from afterturn.workers.cli.annotations import annotation_options, filter_options
from afterturn.workers.cli.output import json_option, print_json, say, store_option, timeout_option, warn
from afterturn.workers.cli.owners import (
    involves_users,
    memory_line,
    operator_audience,
    print_owned_table,
    user_options,
    warnings_printed,
)


@click.command()
@click.argument("text")
@click.option(
    "--kind",
    type=click.Choice(get_args(Kind), case_sensitive=False),
    help="The kind of memory. Default: inferred from the text.",
)
@click.option("--session", help="The session that the memory belongs to.")
@click.option("--pin", is_flag=True, help="Keep it in every prompt block, whatever the query.")
@annotation_options
@user_options(
    "The user who owns the memory. Default: the session's user; without one, it is shared with everyone.",
    "Share it with every user, even in a user's session.",
)
@store_option
@json_option
def remember(
    *,
    text: str,
    kind: Kind | None,
    session: str | None,
    pin: bool,
    user: str | None,
    all_users: bool,
    store: str | None,
    as_json: bool,
    **annotations: Any,
) -> None:
    """Store TEXT as one memory, word for word."""
    shared = read_reader(user, all_users).all_users or None
    memory = (
        Client()
        .store(store)
        .remember(text, kind=kind, session=session, user=user, shared=shared, pin=pin, **annotations)
    )
    _print_memory("Remembered", memory, as_json)
    if memory.shared and not as_json:
        say("It is shared with every user of the store.")


@click.command()
@click.argument("memory_id", metavar="ID")
@user_options("Archive it only if this user owns it.", "Archive it whoever owns it. This is the default.")
@store_option
@json_option
def forget(memory_id: str, user: str | None, all_users: bool, store: str | None, as_json: bool) -> None:
    """Archive a memory, so that it is not recalled again."""
    read_reader(user, all_users)  # Raises if both options are given.
    _print_memory("Archived", Client().store(store).forget(memory_id, user=user), as_json)


@click.command()
@click.argument("memory_id", metavar="ID")
@store_option
@json_option
def approve(memory_id: str, store: str | None, as_json: bool) -> None:
    """Let a quarantined instruction take effect. `afterturn list --status quarantined` shows them."""
    _print_memory("Approved", Client().store(store).approve(memory_id), as_json)


@click.command()
@click.argument("memory_id", metavar="ID")
@user_options("Pin it only if this user owns it.", "Pin it whoever owns it. This is the default.")
@store_option
@json_option
def pin(memory_id: str, user: str | None, all_users: bool, store: str | None, as_json: bool) -> None:
    """Keep a memory in every prompt block, whatever the query."""
    read_reader(user, all_users)  # Raises if both options are given.
    _print_memory("Pinned", Client().store(store).pin(memory_id, user=user), as_json)


@click.command()
@click.argument("memory_id", metavar="ID")
@user_options("Unpin it only if this user owns it.", "Unpin it whoever owns it. This is the default.")
@store_option
@json_option
def unpin(memory_id: str, user: str | None, all_users: bool, store: str | None, as_json: bool) -> None:
    """Make a pinned memory an ordinary one again."""
    read_reader(user, all_users)  # Raises if both options are given.
    _print_memory("Unpinned", Client().store(store).unpin(memory_id, user=user), as_json)


@click.command("list")
@click.option("--status", type=click.Choice(get_args(Status), case_sensitive=False), help="Only this status.")
@filter_options
@click.option("--all", "everything", is_flag=True, help="Include memories that are not active.")
@user_options()
@store_option
@timeout_option
@json_option
def list_memories(
    *,
    status: Status | None,
    kind: Kind | None,
    everything: bool,
    user: str | None,
    all_users: bool,
    store: str | None,
    timeout: float | None,
    as_json: bool,
    **filters: Any,
) -> None:
    """List memories, oldest first."""
    client = Client(timeout=timeout)
    chosen = client.store(store)
    audience = operator_audience(chosen, user, all_users)
    with warnings_printed():
        memories = chosen.list(all=everything, status=status, kind=kind, **filters, **audience)
    if as_json:
        print_json(memories)
    else:
        rows = [
            (
                owner_label(m),
                (m.id, m.kind, status_label(m), m.valid_from.date() if m.valid_from else "", m.text),
            )
            for m in memories
        ]
        wanted = filter(None, [status or (None if everything else "active"), kind, "memories"])
        narrowed = " that match" if any(filters.values()) else ""
        empty = f"Store {chosen.name} has no {' '.join(wanted)}{narrowed}{' for that user' if user else ''}."
        headings = ["id", "kind", "status", "since", "text"]
        print_owned_table(headings, rows, empty, with_users=involves_users(chosen, audience))
    report_store(client, chosen.name)


def status_label(memory: Memory) -> str:
    return "active, pinned" if memory.pinned and memory.status == "active" else memory.status


def _print_memory(verb: str, memory: Memory, as_json: bool) -> None:
    if as_json:
        print_json(memory)
    else:
        say(f"{verb} {memory_line(memory)}")


def report_store(client: Client, name: str) -> None:
    """Warn of a mistyped store name or a broken memory file, either of which makes results go missing."""
    if client.remote:
        return
    if store := client.stores.find(name):
        for path, fault in store.catalog.broken_files().items():
            warn(f"{store.layout.root / path} is left out: {fault}")
    elif others := client.stores.names():
        warn(f"there is no store named {name} yet; there are: {', '.join(others[:10])}")
