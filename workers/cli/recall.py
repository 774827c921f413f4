"""Commands that read a store as an agent does."""

from collections.abc import Iterator
from typing import Any

import click

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.limits import QUERY_BYTES
from afterturn.contracts.results import Recall
from afterturn.pipeline.client.client import Client
from afterturn.pipeline.operations.owner_labels import owner_label
from afterturn.pipeline.store.ownership import read_reader
from afterturn.workers.cli.annotations import filter_options
from afterturn.workers.cli.memories import report_store
from afterturn.workers.cli.output import json_option, print_json, say, store_option, timeout_option, warn
from afterturn.workers.cli.owners import operator_audience, print_owned_table, print_owner, user_options


@click.command()
@click.argument("query")
@click.option(
    "--limit", type=click.IntRange(1), default=10, show_default=True, help="Return at most this many items."
)
@click.option(
    "--budget",
    type=click.IntRange(0),
    default=4000,
    show_default=True,
    help="Return at most this many characters.",
)
@click.option("--as-of", metavar="TIME", help="Recall what was true at this time.")
@click.option("--known-at", metavar="TIME", help="Recall what the store knew at this time.")
@click.option("--since", metavar="TIME", help="Only what happened, or else was said, at or after this time.")
@click.option("--until", metavar="TIME", help="Only what happened, or else was said, at or before this time.")
@click.option(
    "--effort",
    type=click.Choice(["low", "high"], case_sensitive=False),
    help="With high, also follow links between memories.",
)
@click.option("--answer", is_flag=True, help="Also write an answer to the query.")
@user_options(
    "Search this user's memories and shared ones. Default: only memories that belong to no user.",
    "Search every user's memories.",
)
@filter_options
@click.option("--explain", is_flag=True, help="Show how each search method scored each item.")
@store_option
@timeout_option
@json_option
def recall(query: str, store: str | None, timeout: float | None, as_json: bool, **options: Any) -> None:
    """Search a store for what is relevant to QUERY.

    With - as QUERY, read one query from each line of standard input and print one line of JSON for each.
    """
    read_reader(options["user"], options["all_users"])  # Raises if both are given, before any input is read.
    client = Client(timeout=timeout)
    chosen = client.store(store)
    warned: set[str] = set()
    refused = False
    for line in _query_lines() if query == "-" else [query]:
        try:
            result = chosen.recall(line.strip(), **options)
        except InvalidInput as error:
            if query != "-":
                raise
            # A bad query still gets an output line, so that later results line up with their queries.
            result, refused = Recall(context="", warnings=[str(error)]), True
        if as_json or query == "-":
            print_json(result)
        else:
            _print(result, explain=options["explain"])
        for warning in set(result.warnings) - warned:
            warned.add(warning)
            warn(warning)
    report_store(client, chosen.name)
    raise SystemExit(2 if refused else 0)


def _query_lines() -> Iterator[str]:
    """The lines of standard input. An overlong line is cut, but stays long enough to be refused."""
    stream = click.open_file("-", encoding="utf-8-sig", errors="replace")
    while line := stream.readline(2 * QUERY_BYTES):
        yield line
        while line and not line.endswith("\n"):
            line = stream.readline(1 << 20)


def _print(result: Recall, *, explain: bool) -> None:
    if result.answer:
        say(f"{result.answer}\n")
    if explain:
        channels = list(dict.fromkeys(name for item in result.items for name in item.channels))
        rows = [
            (
                item.type,
                f"{item.score:.2f}",
                *(f"{item.channels.get(name, 0):.2f}" for name in channels),
                item.text,
            )
            for item in result.items
        ]
        owned = zip(map(owner_label, result.items), rows, strict=True)
        print_owned_table(["type", "score", *channels, "item"], owned, "Nothing found.", with_users=False)
    else:
        say(result.context or "Nothing found.")


@click.command()
@click.option(
    "--budget",
    type=click.IntRange(0),
    default=4000,
    show_default=True,
    help="Return at most this many characters.",
)
@click.option(
    "--cues", is_flag=True, help="Add the user's part of MEMORY.md, as at the start of a host's session."
)
@user_options(
    "This user's memories and shared ones. Default: only memories that belong to no user.",
    "Every user's memories.",
)
@store_option
@timeout_option
@json_option
def profile(store: str | None, timeout: float | None, as_json: bool, **options: Any) -> None:
    """Show who a user is and what they want, as a block to put in a prompt."""
    client = Client(timeout=timeout)
    chosen = client.store(store)
    found = chosen.profile(**options)
    if as_json:
        print_json(found)
    else:
        say(found.context or "Nothing found.")
    for warning in found.warnings:
        warn(warning)
    report_store(client, chosen.name)


@click.command()
@click.argument("memory_id", metavar="ID")
@click.option(
    "--around",
    type=click.IntRange(0, 50),
    default=1,
    show_default=True,
    help="How many messages to show before and after each source.",
)
@user_options()
@store_option
@timeout_option
@json_option
def read(
    *,
    memory_id: str,
    around: int,
    user: str | None,
    all_users: bool,
    store: str | None,
    timeout: float | None,
    as_json: bool,
) -> None:
    """Show a memory in full with the messages that it came from, or a message by its id in the block."""
    chosen = Client(timeout=timeout).store(store)
    audience = operator_audience(chosen, user, all_users)
    found = chosen.read(memory_id, around=around, **audience)
    if as_json:
        print_json(found)
    else:
        say(found.render())
        if found.memory:
            print_owner(chosen, audience, found.memory)


@click.command()
@click.option("--session", help="Only this session.")
@user_options()
@store_option
@timeout_option
@json_option
def summary(
    *,
    session: str | None,
    user: str | None,
    all_users: bool,
    store: str | None,
    timeout: float | None,
    as_json: bool,
) -> None:
    """Summarise a store or a session."""
    chosen = Client(timeout=timeout).store(store)
    found = chosen.summary(session=session, **operator_audience(chosen, user, all_users))
    if as_json:
        print_json(found)
    else:
        say(found.summary)
    for warning in found.warnings:
        warn(warning)
