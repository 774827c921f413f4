"""`afterturn schema`."""

import click

from afterturn.pipeline.client.client import Client
from afterturn.pipeline.operations.store_setup import use_schema
from afterturn.pipeline.reasoning.vocabulary import Vocabulary
from afterturn.pipeline.store.schema import PRESETS, load_vocabulary
from afterturn.workers.cli.output import json_option, print_json, say, store_option


@click.group()
def schema() -> None:
    """Choose the entities and properties that a store tracks."""


@schema.command()
@store_option
@json_option
def show(store: str | None, as_json: bool) -> None:
    """Check a store's schema.yaml, and show how afterturn reads it."""
    client = Client()
    _print(load_vocabulary(client.stores.open_as_is(client.store(store).name).layout), as_json)


@schema.command(help=f"Give a store a schema: a file, or one of {', '.join(PRESETS)}.")
@click.argument("name", metavar="PRESET|FILE")
@click.option("--force", is_flag=True, help="Replace the store's current schema.")
@store_option
@json_option
def use(name: str, force: bool, store: str | None, as_json: bool) -> None:
    client = Client()
    _print(use_schema(client.stores, client.store(store).name, name, replace=force), as_json)


def _print(vocabulary: Vocabulary, as_json: bool) -> None:
    if as_json:
        print_json(vocabulary.schema)
    else:
        say(vocabulary.guidance() or "No schema: everything worth keeping is kept.")
