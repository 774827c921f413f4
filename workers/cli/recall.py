"""Commands that read a store as an agent does."""

from collections.abc import Iterator
from typing import Any

import click

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.limits import QUERY_BYTES
from afterturn.contracts.results import Recall
from afterturn.pipeline.client.client import Client
from afterturn.workers.cli.memories import report_store
from afterturn.workers.cli.output import json_option, print_json, print_table, say, store_option, warn


@click.command()
@click.argument("query")
@click.option("--limit", type=click.IntRange(1), default=10, show_default=True, help="Most items.")
@click.option("--budget", type=click.IntRange(0), default=4000, show_default=True, help="Most characters.")
@click.option("--as-of", metavar="TIME", help="What was true then.")
@click.option("--known-at", metavar="TIME", help="What the store believed then.")
@click.option(
    "--effort", type=click.Choice(["low", "high"], case_sensitive=False), help="High follows links."
)
@click.option("--answer", is_flag=True, help="Also write an answer.")
@click.option("--user", help="Leave out what only other users said.")
@click.option("--explain", is_flag=True, help="Show each item's score by channel.")
@store_option
@json_option
def recall(query: str, store: str | None, as_json: bool, **options: Any) -> None:
    """Find what the store knows about QUERY. With -, one query a line in and one JSON result a line out."""
    client = Client()
    chosen = client.store(store)
    told: set[str] = set()
    refused = False
    for line in _lines() if query == "-" else [query]:
        try:
            result = chosen.recall(line.strip(), **options)
        except InvalidInput as error:
            if query != "-":
                raise
            # Each line gets its line, so that the results after it stay in step.
            result, refused = Recall(context="", warnings=[str(error)]), True
        if as_json or query == "-":
            print_json(result)
        else:
            _print(result, explain=options["explain"])
        for warning in set(result.warnings) - told:
            told.add(warning)
            warn(warning)
    report_store(client, chosen.name)
    raise SystemExit(2 if refused else 0)


def _lines() -> Iterator[str]:
    """Of a line that is too long, only enough to refuse it."""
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
        print_table(["type", "score", *channels, "item"], rows, "Nothing found.")
    else:
        say(result.context or "Nothing found.")


@click.command()
@click.argument("memory_id", metavar="ID")
@click.option(
    "--around", type=click.IntRange(0, 50), default=1, show_default=True, help="Messages on each side."
)
@store_option
@json_option
def read(memory_id: str, around: int, store: str | None, as_json: bool) -> None:
    """Show a memory in full, with the lines that it came from."""
    found = Client().store(store).read(memory_id, around=around)
    if as_json:
        print_json(found)
    else:
        say(found.render())


@click.command()
@click.option("--session", help="Only this session.")
@store_option
@json_option
def summary(session: str | None, store: str | None, as_json: bool) -> None:
    """Give a digest of a store or a session."""
    found = Client().store(store).summary(session=session)
    if as_json:
        print_json(found)
    else:
        say(found.summary)


COMMANDS = (recall, read, summary)
