"""`afterturn schema`."""

from pathlib import Path
from typing import TextIO

import click

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.schema_learning import MOST_MESSAGES, MOST_ROUNDS, ROUNDS, LearnedSchema
from afterturn.contracts.schemas import StoreSchema
from afterturn.pipeline.client.client import Client
from afterturn.pipeline.operations.schemas import text_of_preset_or_file
from afterturn.pipeline.reasoning.language.plurals import counted
from afterturn.pipeline.reasoning.vocabulary import Vocabulary
from afterturn.pipeline.store.schema import PRESETS
from afterturn.workers.cli.output import (
    json_option,
    print_json,
    print_table,
    say,
    store_option,
    timeout_option,
    warn,
)
from afterturn.workers.cli.progress import progress_bar

_EXAMPLES = 8
"""Memories shown for each kind of change. The JSON has them all."""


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


@schema.command()
@click.option(
    "--questions",
    "questions_file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A file as for `afterturn eval`. A change is kept only if it raises the score on a held-out half.",
)
@click.option(
    "--rounds",
    type=click.IntRange(0, MOST_ROUNDS),
    default=ROUNDS,
    help=f"How often to improve it from missed questions. Default: {ROUNDS}.",
)
@click.option(
    "--messages",
    type=click.IntRange(1, MOST_MESSAGES),
    help="How many messages to read. Default: 2000, or 200 with a model.",
)
@click.option(
    "--output",
    type=click.File("w", encoding="utf-8", lazy=True),
    help="Save the proposal in this file, for `afterturn schema use`.",
)
@click.option("--apply", is_flag=True, help="Make the proposal the store's schema.")
@store_option
@json_option
def learn(
    questions_file: Path | None,
    rounds: int,
    messages: int | None,
    output: TextIO | None,
    apply: bool,
    store: str | None,
    as_json: bool,
) -> None:
    """Propose a schema from a store's own messages, and show the difference that it would make."""
    from afterturn.pipeline.operations.evaluation.inputs import read_questions

    target, questions = Client().store(store), None
    if questions_file:
        read = read_questions(questions_file, target.name)
        questions = [record for question, record in read if question.store == target.name]
    with progress_bar("Learning"):
        learned = target.learn_schema(questions, rounds=rounds, messages=messages, apply=apply)
    if as_json:
        print_json(learned)
    else:
        _print_learned(learned)
    for line in learned.warnings:
        warn(line)
    if output:
        output.write(learned.text)


def _print_learned(learned: LearnedSchema) -> None:
    messages = counted(learned.messages, "message")
    say(learned.diff or f"No change to propose, from {messages}.")
    if learned.diff:
        groups = {"added": learned.added, "changed": learned.changed, "dropped": learned.dropped}
        counts = ", ".join(f"{len(group):,} {name}" for name, group in groups.items())
        say(f"\nMemories from {messages}: {counts}, {learned.unchanged:,} unchanged")
        rows = [(one.change, one.text) for group in groups.values() for one in group[:_EXAMPLES]]
        print_table(["change", "example"], rows, "No difference.")
    if learned.held_out:
        held_out = counted(learned.held_out, "held-out question")
        say(f"\nScore on {held_out}: {learned.score_before:.1%} before, {learned.score_after:.1%} after")
        for one in learned.rounds:
            say(f"  round {one.number}: {one.score:.1%}, {'kept' if one.kept else 'not kept'}")
    if (usage := learned.usage).calls:
        tokens = usage.input_tokens + usage.output_tokens
        say(f"\nIt took {counted(usage.calls, 'model call')}, with {tokens:,} tokens.")
    if learned.applied:
        say("\nApplied to new messages. `afterturn reconsolidate` applies it to those already stored.")
    elif learned.diff:
        say("\nRun it with --apply to use this, or save it with --output to edit it first.")


def _print(found: StoreSchema, as_json: bool) -> None:
    if as_json:
        print_json(found)
    else:
        say(Vocabulary(found).guidance() or "No schema: everything worth keeping is kept.")
