"""`afterturn schema`."""

import click

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.schemas import StoreSchema
from afterturn.pipeline.client.client import Client
from afterturn.pipeline.operations.schemas import text_of_preset_or_file
from afterturn.pipeline.reasoning.vocabulary import Vocabulary
from afterturn.pipeline.store.schema import PRESETS
from afterturn.workers.cli.output import json_option, print_json, say, store_option, timeout_option


@click.group()
def schema() -> None:
    """Choose the entities and properties that a store tracks."""


@schema.command()
@click.option("--text", is_flag=True, help="Print the YAML as it was written, even if it has an error.")
@store_option
@timeout_option
@json_option
def show(text: bool, store: str | None, timeout: float | None, as_json: bool) -> None:
    """Check a store's schema.yaml, and show how afterturn reads it."""
    found = Client().store(store).schema(timeout=timeout)
    if found.error and not text:
        raise InvalidInput(found.error)
    if text and not as_json:
        say("\n".join(found.text.splitlines()))
    else:
        _print(found, as_json)


@schema.command(help=f"Give a store a schema: a file, or one of {', '.join(PRESETS)}.")
@click.argument("name", metavar="PRESET|FILE")
@click.option("--force", is_flag=True, help="Replace the store's current schema.")
@store_option
@json_option
def use(name: str, force: bool, store: str | None, as_json: bool) -> None:
    text, target = text_of_preset_or_file(name), Client().store(store)
    current = target.schema()
    if not force and current.text not in ("", text):
        raise InvalidInput(f"store {target.name} has a schema already; replace it with --force")
    _print(target.set_schema(text, version=current.version), as_json)


@schema.command("set")
@click.option(
    "--guidance", required=True, help="Your own words for the model, on what to keep. Empty for none."
)
@store_option
@json_option
def set_guidance(guidance: str, store: str | None, as_json: bool) -> None:
    """Set a store's guidance, and keep the rest of its schema."""
    _print(Client().store(store).set_schema(guidance=guidance), as_json)


def _print(found: StoreSchema, as_json: bool) -> None:
    if as_json:
        print_json(found)
    else:
        say(Vocabulary(found).guidance() or "No schema: everything worth keeping is kept.")
