"""`afterturn ingest`."""

import io
import os
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, cast

import click

from afterturn.contracts.results import Ingested
from afterturn.pipeline.client.client import Client
from afterturn.pipeline.events.envelope import Envelope
from afterturn.pipeline.events.fields import Json, shown_name, user_name
from afterturn.pipeline.events.files import Rejection, read_events
from afterturn.pipeline.events.outbox import DeliveryBatcher
from afterturn.pipeline.hosts.backfill import Reader, read_transcript, reader_of
from afterturn.pipeline.hosts.identity import store_for
from afterturn.pipeline.ledger import counts
from afterturn.pipeline.operations.status import Watch
from afterturn.pipeline.reasoning.language.plurals import counted
from afterturn.workers.cli.output import json_option, print_json, say, store_option, warn
from afterturn.workers.cli.progress import Advance, bar, obstacle_teller

_JSON = (".json", ".jsonl", ".ndjson")
_SUFFIXES = (*_JSON, ".db", ".sqlite", ".zst")
_NAMED_FIELDS = 100
"""How many ignored fields are named. A file with more uses its data as keys."""


@click.command()
@click.argument(
    "paths", nargs=-1, required=True, type=click.Path(exists=True, allow_dash=True, path_type=Path)
)
@store_option
@click.option("--session", help="The session for what names none. Default: derived from how it opens.")
@click.option("--user", help="The user for what names none.")
@click.option("--shared", is_flag=True, help="For every user of the store, unless a record says otherwise.")
@click.option("--no-wait", is_flag=True, help="Only queue. Duplicates are then not counted.")
@json_option
def ingest(
    paths: Sequence[Path],
    store: str | None,
    session: str | None,
    user: str | None,
    shared: bool,
    no_wait: bool,
    as_json: bool,
) -> None:
    """Take in events, lists of chat messages or hosts' transcripts, from files, folders or standard input (-)."""
    with Client() as client:
        defaults: Json = {
            "store": client.store(store).name,
            "session": session,
            "user": user_name(user, "--user"),
            "shared": shared,
        }
        ignored: set[str] = set()
        gatherer = DeliveryBatcher(client.outbox, backfill=True)
        result = Ingested()

        @cache
        def store_of(cwd: str | None) -> str:
            if store:
                return str(defaults["store"])
            found = store_for(client.settings.home, cwd)
            if found == "default" and cwd and not os.path.isdir(cwd):
                warn(f"{cwd} is not on this machine, so its sessions go to the store default; see --store")
            return found

        def on_ignored(field: str) -> None:
            if field not in ignored and len(ignored) < _NAMED_FIELDS:
                ignored.add(field)
                last = "; any further ones are not named" if len(ignored) == _NAMED_FIELDS else ""
                warn(f"ignored the unknown field {shown_name(field)}{last}")

        for path, reader in _files(paths):
            found = partial(_found_in, path, reader, defaults, store_of, on_ignored)
            result = _read(path, found, gatherer, result, None if no_wait else client)
        gatherer.flush()
        if client.remote:
            client.remote.send()
        if not no_wait:
            try:
                result = _wait(client, gatherer.deliveries, result)
            except KeyboardInterrupt:
                warn("every event stays queued; `afterturn wait` finishes the work")
                raise
    if as_json:
        print_json(result)
    else:
        held = "queued" if no_wait else f"{result.duplicates:,} already held"
        say(
            f"{counted(result.events, 'event')}, "
            f"{counted(result.messages, 'message')} ({held}), {result.rejected:,} rejected"
        )
    raise SystemExit(1 if result.dead else 2 if result.rejected else 0)


def _files(paths: Sequence[Path]) -> Iterator[tuple[Path, Reader | None]]:
    """Each file, with its host's reader if it is a transcript."""
    for path in paths:
        if not path.is_dir():
            yield path, reader_of(path) if path.is_file() else None
            continue
        inside = {file: reader_of(file) for file in sorted(path.rglob("*")) if _is_input(file, path)}
        # Beside its transcripts a host keeps settings and caches, which are no conversations.
        found: list[tuple[Path, Reader | None]] = [
            (file, reader) for file, reader in inside.items() if reader
        ]
        if not (found := found or [(file, None) for file in inside if file.suffix.lower() in _JSON]):
            raise click.UsageError(f"{path} holds no transcript, and no .json or .jsonl file")
        yield from found


def _is_input(path: Path, folder: Path) -> bool:
    hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
    return not hidden and path.suffix.lower() in _SUFFIXES and path.is_file()


def _found_in(
    path: Path,
    reader: Reader | None,
    defaults: Json,
    store_of: Callable[[str | None], str],
    on_ignored: Callable[[str], None],
    advance: Advance,
) -> Iterator[Envelope | Rejection]:
    if reader:
        yield from read_transcript(path, reader, defaults, store_of)
        return
    size = 0 if str(path) == "-" else path.stat().st_size
    with click.open_file(path, "rb") as file:
        # Whoever embeds the command may have put a stream that cannot peek in place of standard input.
        stream = cast(
            io.BufferedReader, file if hasattr(file, "peek") else io.BufferedReader(cast(Any, file))
        )
        for count, found in enumerate(read_events(stream, defaults, on_ignored)):
            if count % 500 == 0 and size:
                advance(stream.tell(), size)
            yield found


def _read(
    path: Path,
    contents: Callable[[Advance], Iterator[Envelope | Rejection]],
    gatherer: DeliveryBatcher,
    so_far: Ingested,
    client: Client | None,
) -> Ingested:
    events, messages, rejected = so_far.events, so_far.messages, so_far.rejected
    with bar("Reading   ") as advance:
        for found in contents(advance):
            if isinstance(found, Rejection):
                line = f", line {found.line}" if found.line else ""
                warn(f"{'<stdin>' if str(path) == '-' else path}{line}: {found.cause}")
                rejected += 1
                continue
            gatherer.add(found)
            if client and not client.remote and events % 500 == 0:
                client.lease.ensure()  # The workers start while the file is still being read.
            events, messages = events + 1, messages + found.messages
        advance(1, 1)
    return Ingested(events=events, messages=messages, rejected=rejected)


def _wait(client: Client, deliveries: list[str], result: Ingested) -> Ingested:
    stored, failures = 0, list[str]()
    if client.remote:
        servers = [(client.remote, deliveries)]
    else:
        stored, failures = _wait_here(client, deliveries, result)
        forwarded = (
            (client.peers and client.peers.forwarded_to(delivery), delivery) for delivery in deliveries
        )
        servers = [(server, [delivery]) for server, delivery in forwarded if server]
    for server, sent in servers:
        causes, count = server.wait_for(sent, None)
        stored, failures = stored + count, [*failures, *causes]
    if failures:
        named = "; ".join(list(dict.fromkeys(failures))[:3])
        warn(f"{counted(len(failures), 'event')} dead-lettered ({named}); see `afterturn dead list`")
    return result.but(duplicates=result.messages - stored, dead=len(failures))


def _wait_here(client: Client, deliveries: list[str], result: Ingested) -> tuple[int, list[str]]:
    """How many messages were stored, and the cause of each event that died."""
    with Watch(client.settings) as watch, bar("Remembering") as advance:
        tell = obstacle_teller(watch)
        left = dict.fromkeys(deliveries, 0)

        def tick() -> None:
            tell()
            for delivery in list(left):
                left[delivery] = counts.pending_of(watch.ledger, watch.outbox, delivery)
                if not left[delivery]:
                    del left[delivery]
            advance(result.events - sum(left.values()), result.events)

        watch.wait_for(deliveries, client.lease, None, tick)
        advance(1, 1)
        stored = counts.stored_of(watch.ledger, deliveries)
        dead = counts.dead_of(watch.ledger, deliveries)
    return stored, list({job.event: str(job.reason) for job in dead}.values())
