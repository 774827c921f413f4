"""`afterturn ingest`."""

import io
import os
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

import click

from afterturn.contracts.results import Ingested
from afterturn.pipeline.client.bulk_ingestion import BulkIngestion
from afterturn.pipeline.client.client import Client
from afterturn.pipeline.events.annotations import parse_metadata, parse_tags
from afterturn.pipeline.events.envelope import Envelope
from afterturn.pipeline.events.expiry import parse_expiry
from afterturn.pipeline.events.fields import Json, shown_name, user_name
from afterturn.pipeline.events.file_kinds import INGEST_READS
from afterturn.pipeline.events.files import UNKNOWN_RECORD, Rejection
from afterturn.pipeline.hosts.backfill import read_transcript
from afterturn.pipeline.hosts.identity import store_for
from afterturn.pipeline.hosts.input_files import PassedOver, Transcript, find_input_files
from afterturn.pipeline.hosts.json_files import JsonFile, read_json_file
from afterturn.pipeline.hosts.zip_files import buffered
from afterturn.pipeline.operations.status import Watch
from afterturn.pipeline.reasoning.language.plurals import counted
from afterturn.workers.cli.annotations import annotation_options
from afterturn.workers.cli.output import json_option, print_json, say, store_option, warn
from afterturn.workers.cli.progress import obstacle_reporter, progress_bar

_MOST_NAMED_FIELDS = 100
"""How many unknown fields get a warning. A file that uses its data as keys would flood the terminal."""
_MOST_NAMED_RECORDS = 10
"""The same, for a file's records that are of no known kind."""
_MOST_NAMED_FILES = 5


@click.command()
@click.argument(
    "paths", nargs=-1, required=True, type=click.Path(exists=True, allow_dash=True, path_type=Path)
)
@store_option
@click.option(
    "--session", help="The session for records that name none. Default: derived from the first messages."
)
@click.option("--user", help="The user for records that name none.")
@click.option(
    "--shared", is_flag=True, help="Share with every user of the store, unless a record says otherwise."
)
@annotation_options
@click.option("--no-wait", is_flag=True, help="Queue the events and return. Duplicates are then not counted.")
@json_option
def ingest(
    paths: Sequence[Path],
    store: str | None,
    session: str | None,
    user: str | None,
    shared: bool,
    tags: list[str] | None,
    metadata: dict[str, str] | None,
    expires: str | None,
    no_wait: bool,
    as_json: bool,
) -> None:
    """Learn from files or folders of events, chat messages or agent hosts' transcripts.

    Also reads exports of ChatGPT and Claude.ai, zipped or not, Gemini CLI sessions and ShareGPT data.
    Use - to read standard input.
    """
    with Client() as client:
        defaults: Json = {
            "store": client.store(store).name,
            "session": session,
            "user": user_name(user, "--user"),
            "shared": shared,
            "tags": parse_tags(tags),
            "metadata": parse_metadata(metadata),
            "expires": parse_expiry(expires),
        }
        ignored: set[str] = set()
        ingestion = BulkIngestion(client, start_workers=not no_wait)
        rejected = 0

        @cache
        def store_of(cwd: str | None) -> str:
            if store:
                return str(defaults["store"])
            found = store_for(client.settings.home, cwd)
            if found == "default" and cwd and not os.path.isdir(cwd):
                warn(f"{cwd} is not on this machine, so its sessions go to the store default; see --store")
            return found

        def on_ignored(field: str) -> None:
            if field not in ignored and len(ignored) < _MOST_NAMED_FIELDS:
                ignored.add(field)
                last = "; any further ones are not named" if len(ignored) == _MOST_NAMED_FIELDS else ""
                warn(f"ignored the unknown field {shown_name(field)}{last}")

        for file in find_input_files(paths, _open_stdin):
            if isinstance(file, PassedOver):
                more = f" and {len(file.names) - _MOST_NAMED_FILES:,} more" * (
                    len(file.names) > _MOST_NAMED_FILES
                )
                warn(
                    f"passed over the export's other files: {', '.join(file.names[:_MOST_NAMED_FILES])}{more}"
                )
                continue
            with progress_bar("Reading   ") as advance:
                contents: Iterable[Envelope | Rejection]
                if isinstance(file, Transcript):
                    contents = read_transcript(file.path, file.reader, defaults, store_of)
                elif isinstance(file, JsonFile):
                    contents = read_json_file(file, defaults, on_ignored, advance)
                else:
                    contents = [file.rejection]
                rejected += _queue(contents, file.name, ingestion)
                advance(1, 1)
        ingestion.flush()
        result = Ingested(events=ingestion.events, messages=ingestion.messages, rejected=rejected)
        if not no_wait:
            try:
                _wait(client, ingestion)
            except KeyboardInterrupt:
                warn("every event stays queued; `afterturn wait` finishes the work")
                raise
            result = result.but(duplicates=result.messages - ingestion.stored, dead=len(ingestion.failures))
    if as_json:
        print_json(result)
    else:
        held = "queued" if no_wait else f"{result.duplicates:,} already held"
        say(
            f"{counted(result.events, 'event')}, "
            f"{counted(result.messages, 'message')} ({held}), {result.rejected:,} rejected"
        )
    raise SystemExit(1 if result.dead else 2 if result.rejected else 0)


def _queue(contents: Iterable[Envelope | Rejection], name: str, ingestion: BulkIngestion) -> int:
    """Queue a file's events, and report the rest. Returns how many records were rejected."""
    rejected = unknown = 0
    for found in contents:
        if not isinstance(found, Rejection):
            ingestion.add(found)
            continue
        rejected += 1
        unknown += found.cause == UNKNOWN_RECORD
        if found.cause != UNKNOWN_RECORD or unknown <= _MOST_NAMED_RECORDS:
            warn(f"{name}{f', line {found.line}' if found.line else ''}: {found.cause}")
    if unknown > _MOST_NAMED_RECORDS:
        warn(f"{name}: {counted(unknown - _MOST_NAMED_RECORDS, 'more record')} of an unknown kind")
    if unknown:
        warn(INGEST_READS)
    return rejected


def _open_stdin() -> io.BufferedReader:
    return buffered(sys.stdin.buffer)


def _wait(client: Client, ingestion: BulkIngestion) -> None:
    if client.remote:
        ingestion.wait_for_server(client.remote)
    else:
        with Watch(client.settings) as watch, progress_bar("Remembering") as advance:
            report_obstacles = obstacle_reporter(watch)

            def on_progress(ended: int) -> None:
                report_obstacles()
                advance(ended, ingestion.events)

            ingestion.wait_locally(watch, on_progress)
            advance(1, 1)
    if failures := ingestion.failures:
        causes = "; ".join(list(dict.fromkeys(failures))[:3])
        warn(f"{counted(len(failures), 'event')} dead-lettered ({causes}); see `afterturn dead list`")
