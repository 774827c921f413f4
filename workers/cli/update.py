"""`afterturn update`."""

from typing import Any

import click

from afterturn.pipeline.client.client import Client
from afterturn.pipeline.store.ownership import read_reader
from afterturn.workers.cli.annotations import annotation_options
from afterturn.workers.cli.output import json_option, print_json, say, store_option
from afterturn.workers.cli.owners import memory_line, user_options


@click.command()
@click.argument("memory_id", metavar="ID")
@click.option("--text", help="Its new text.")
@annotation_options
@click.option("--no-tags", is_flag=True, help="Remove all its tags.")
@click.option("--no-meta", is_flag=True, help="Remove all its metadata.")
@user_options("Update it only if this user owns it.", "Update it whoever owns it. This is the default.")
@store_option
@json_option
def update(
    *,
    memory_id: str,
    text: str | None,
    tags: list[str] | None,
    metadata: dict[str, str] | None,
    expires: str | None,
    no_tags: bool,
    no_meta: bool,
    user: str | None,
    all_users: bool,
    store: str | None,
    as_json: bool,
) -> None:
    """Change a memory's text, tags, metadata or expiry. It keeps its id and history.

    --tag and --meta replace all that it has. `--expires never` removes its expiry.
    """
    read_reader(user, all_users)  # Raises if both options are given.
    if (tags and no_tags) or (metadata and no_meta):
        raise click.UsageError("give --tag or --no-tags, and --meta or --no-meta, not both")
    changes: dict[str, Any] = {"text": text}
    if tags or no_tags:
        changes["tags"] = tags
    if metadata or no_meta:
        changes["metadata"] = metadata
    if expires is not None:
        changes["expires"] = expires
    memory = Client().store(store).update(memory_id, user=user, **changes)
    if as_json:
        print_json(memory)
    else:
        say(f"Updated {memory_line(memory)}")
