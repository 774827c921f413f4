"""`afterturn schema`."""

from pathlib import Path

import click

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.client.client import Client
from afterturn.pipeline.home.disk import replace_file
from afterturn.pipeline.reasoning.vocabulary import Vocabulary
from afterturn.pipeline.store.schema import PRESETS, load_vocabulary, parse_vocabulary, read_schema
from afterturn.workers.cli.output import json_option, print_json, say, store_option


@click.group()
def schema() -> None:
    """Which entities and properties matter to a store."""


@schema.command()
@store_option
@json_option
def show(store: str | None, as_json: bool) -> None:
    """Check a store's schema.yaml, and show it as it is understood."""
    client = Client()
    _print(load_vocabulary(client.stores.unread(client.store(store).name).layout), as_json)


@schema.command(help=f"Give a store a schema: a file, or one of {', '.join(PRESETS)}.")
@click.argument("name", metavar="PRESET|FILE")
@click.option("--force", is_flag=True, help="Replace the schema that it has.")
@store_option
@json_option
def use(name: str, force: bool, store: str | None, as_json: bool) -> None:
    if not (path := PRESETS.get(name.lower(), Path(name))).is_file():
        raise InvalidInput(f"{name} is no file, nor one of {', '.join(PRESETS)}")
    data = read_schema(path)
    vocabulary = parse_vocabulary(data, str(path))
    client = Client()
    chosen = client.stores.for_writing(client.store(store).name)
    with chosen.writing():
        if not force and chosen.layout.schema.exists() and read_schema(chosen.layout.schema) != data:
            raise InvalidInput(f"{chosen.layout.schema} exists; edit it, or replace it with --force")
        replace_file(chosen.layout.schema, data)
    _print(vocabulary, as_json)


def _print(vocabulary: Vocabulary, as_json: bool) -> None:
    if as_json:
        print_json(vocabulary.schema)
    else:
        say(vocabulary.guidance() or "No schema: everything worth keeping is kept.")
