"""`afterturn backup` and `afterturn restore`."""

import sys
from pathlib import Path

import click

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.client.client import Client
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.portability.backups.backup import back_up, back_up_to_file
from afterturn.pipeline.reasoning.language.plurals import counted
from afterturn.workers.cli.output import json_option, print_json, say, warn


@click.command()
@click.argument("file")
@click.option("--force", is_flag=True, help="Replace FILE if it exists, once the new backup is whole.")
@json_option
def backup(file: str, force: bool, as_json: bool) -> None:
    """Write the whole home to FILE, while it keeps running. Use - for standard output."""
    settings = _local_settings()
    if file == "-":
        if as_json or sys.stdout.isatty():
            raise InvalidInput("a backup is not text; give a FILE, or redirect the output")
        result = back_up(settings, sys.stdout.buffer)
        sys.stdout.buffer.flush()
    else:
        result = back_up_to_file(settings, Path(file).expanduser().absolute(), replace=force)
        if as_json:
            print_json(result)
        else:
            say(f"Backed up {counted(result.stores, 'store')} to {result.path}")
    for skipped in result.skipped:
        warn(f"{skipped} is a link or a special file, and was left out")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@json_option
def restore(file: str, as_json: bool) -> None:
    """Fill an empty home from a backup. Use - for standard input."""
    from afterturn.pipeline.portability.backups.restore import restore as restore_home

    with click.open_file(file, "rb") as stream:
        result = restore_home(_local_settings(), stream)
    if as_json:
        print_json(result)
    else:
        say(f"Restored {counted(result.stores, 'store')} into {result.home}")
        say(f"The backup began at {result.at:%Y-%m-%dT%H:%M:%SZ}. Repeat any erasure that was made since.")
    for warning in result.warnings:
        warn(warning)


def _local_settings() -> Settings:
    client = Client()
    client.require_local()
    return client.settings
