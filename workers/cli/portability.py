"""`afterturn export` and `afterturn import`."""

import os
import sys
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

import click

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.portability import ExportFormat
from afterturn.pipeline.client.client import Client
from afterturn.pipeline.reasoning.language.plurals import counted
from afterturn.workers.cli.output import json_option, print_json, say, store_option, warn

_SUFFIXES = {"archive": ".tar.gz", "jsonl": ".jsonl"}


@click.command()
@click.argument("path", required=False)
@click.option(
    "--format",
    "chosen",
    type=click.Choice(list(_SUFFIXES), case_sensitive=False),
    help="Default: jsonl if PATH ends in .jsonl or .ndjson, else archive (tar.gz).",
)
@click.option("--user", help="Only this user's messages, memories and skills.")
@store_option
@json_option
def export(
    path: str | None, chosen: ExportFormat | None, user: str | None, store: str | None, as_json: bool
) -> None:
    """Write a store, or one user's data, to a new file. Use - for standard output."""
    from afterturn.pipeline.portability.exports import format_of

    source = Client().store(store)
    format = chosen or format_of(path or "")
    if path == "-" or (path is None and format == "jsonl"):
        if format == "archive" and (as_json or sys.stdout.isatty()):
            raise InvalidInput("an archive is not text; give a PATH, or use --format jsonl")
        result = source.export(sys.stdout.buffer, format, user)
        sys.stdout.buffer.flush()
    else:
        target = Path(path or ".").absolute()
        if target.is_dir():
            stem = f"{source.name}-{datetime.now(UTC):%Y%m%d-%H%M%S}"
            names = (target / f"{stem}{f'-{n}' if n > 1 else ''}{_SUFFIXES[format]}" for n in count(1))
            target = next(name for name in names if not os.path.lexists(name))
        result = source.export(target, format, user)
        if as_json:
            print_json(result)
        else:
            say(f"Exported {result.store} ({counted(result.files, 'file')}) to {result.path}")
    for skipped in result.skipped:
        warn(f"{skipped} is a link or a special file, and was left out")


@click.command("import")
@click.argument("path")
@click.option(
    "--store",
    metavar="NAME",
    help="The store to load into. Default: the exported store's name, or else the default store.",
)
@click.option("--user", help="The owner of a file's instructions, and of mem0's memories that name no user.")
@json_option
def import_(path: str, store: str | None, user: str | None, as_json: bool) -> None:
    """Create a store from an export, or add another tool's memories to a store.

    Also reads mem0's memories as JSON, a MemFlywheel folder, and an AGENTS.md or CLAUDE.md as instructions to
    review. Use - for standard input.
    """
    result = Client().import_store(sys.stdin.buffer if path == "-" else path, store, user=user)
    for line in result.unreadable:
        warn(line)
    if as_json:
        print_json(result)
    else:
        memories = counted(result.memories, "memory", "memories")
        counts = f"{memories}, {counted(result.messages, 'message')} and {counted(result.skills, 'skill')}"
        say(
            f"Imported {counts} into {result.store}"
            + (
                f" as commit{'s' * (len(result.commits) > 1)} {', '.join(result.commits)}."
                if result.commits
                else "."
            )
        )
        if result.duplicates:
            say(f"Already held: {result.duplicates:,}.")
        if result.quarantined:
            say(
                f"Not in effect until approved: {result.quarantined:,}. "
                "See `afterturn list --status quarantined`, then `afterturn approve ID`."
            )
    raise SystemExit(2 if result.unreadable else 0)
