"""`afterturn recall`."""

import click

from afterturn.pipeline.client.client import Client
from afterturn.workers.cli.memories import report_store
from afterturn.workers.cli.output import json_option, print_json, say, store_option


@click.command()
@click.argument("query")
@click.option("--limit", type=click.IntRange(1), default=10, show_default=True, help="Most items.")
@click.option("--budget", type=click.IntRange(0), default=4000, show_default=True, help="Most characters.")
@store_option
@json_option
def recall(query: str, limit: int, budget: int, store: str | None, as_json: bool) -> None:
    """Find what the store knows about QUERY. With -, one query a line in and one result a line out."""
    client = Client()
    chosen = client.store(store)
    for line in click.open_file("-", encoding="utf-8-sig", errors="replace") if query == "-" else [query]:
        result = chosen.recall(line.strip(), limit=limit, budget=budget)
        if as_json or query == "-":
            print_json(result)
        else:
            say(result.context or "Nothing found.")
    report_store(client, chosen.name)


COMMANDS = (recall,)
