"""`afterturn ingest`."""

import os
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from afterturn.contracts.results import Ingested
from afterturn.pipeline.client.client import Client
from afterturn.pipeline.client.fields import Json
from afterturn.pipeline.client.files import Rejection, read_events
from afterturn.pipeline.client.outbox import Gatherer
from afterturn.pipeline.client.watch import Watch
from afterturn.pipeline.ledger import tally
from afterturn.workers.cli.output import counted, json_option, print_json, say, store_option, warn
from afterturn.workers.cli.progress import bar, obstacle_teller

_SUFFIXES = (".json", ".jsonl", ".ndjson")


@click.command()
@click.argument(
    "paths", nargs=-1, required=True, type=click.Path(exists=True, allow_dash=True, path_type=Path)
)
@store_option
@click.option("--session", help="The session for what names none. Default: derived from how it opens.")
@click.option("--user", help="The user for what names none.")
@click.option("--no-wait", is_flag=True, help="Only queue. Duplicates are then not counted.")
@json_option
def ingest(
    paths: Sequence[Path],
    store: str | None,
    session: str | None,
    user: str | None,
    no_wait: bool,
    as_json: bool,
) -> None:
    """Take in events or lists of chat messages, from files, folders or standard input (-)."""
    with Client() as client:
        defaults: Json = {"store": client.store(store).name, "session": session, "user": user}
        gatherer = Gatherer(client.outbox, backfill=True)
        result = Ingested()
        for path in _files(paths):
            result = _read(path, defaults, gatherer, result, None if no_wait else client)
        gatherer.flush()
        if not no_wait:
            result = _wait(client, gatherer.deliveries, result)
    if as_json:
        print_json(result)
    else:
        held = "queued" if no_wait else f"{result.duplicates:,} already held"
        say(
            f"{counted(result.events, 'event')}, "
            f"{counted(result.messages, 'message')} ({held}), {result.rejected:,} rejected"
        )
    raise SystemExit(1 if result.dead else 2 if result.rejected else 0)


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        if not path.is_dir():
            yield path
        elif found := sorted(p for p in path.rglob("*") if _is_input(p, path)):
            yield from found
        else:
            raise click.UsageError(f"{path} holds no .json or .jsonl file")


def _is_input(path: Path, folder: Path) -> bool:
    hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
    return not hidden and path.suffix.lower() in _SUFFIXES and path.is_file()


def _read(
    path: Path, defaults: Json, gatherer: Gatherer, so_far: Ingested, client: Client | None
) -> Ingested:
    events, messages, rejected = so_far.events, so_far.messages, so_far.rejected
    piped = str(path) == "-"
    with open(0 if piped else path, "rb", closefd=not piped) as stream, bar("Reading   ") as advance:
        status = os.fstat(stream.fileno())
        for found in read_events(stream, defaults):
            if isinstance(found, Rejection):
                warn(f"{'<stdin>' if piped else path}, line {found.line}: {found.cause}")
                rejected += 1
                continue
            gatherer.add(found)
            if events % 500 == 0:
                if client:
                    client.lease.ensure()  # The workers start while the file is still being read.
                if stat.S_ISREG(status.st_mode):
                    advance(stream.tell(), status.st_size)
            events, messages = events + 1, messages + found.messages
        advance(1, 1)
    return Ingested(events=events, messages=messages, rejected=rejected)


def _wait(client: Client, deliveries: list[str], result: Ingested) -> Ingested:
    with Watch(client.settings) as watch, bar("Remembering") as advance:
        tell = obstacle_teller(watch)
        left = dict.fromkeys(deliveries, 0)

        def tick() -> None:
            tell()
            for delivery in list(left):
                left[delivery] = tally.pending_of(watch.ledger, watch.outbox, delivery)
                if not left[delivery]:
                    del left[delivery]
            advance(result.events - sum(left.values()), result.events)

        watch.wait_for(deliveries, client.lease, None, tick)
        advance(1, 1)
        stored = tally.stored_of(watch.ledger, deliveries)
        dead = tally.dead_of(watch.ledger, deliveries)
    if causes := list(dict.fromkeys(str(job.reason) for job in dead)):
        warn(
            f"{counted(len(dead), 'job')} dead-lettered ({'; '.join(causes[:3])}); see `afterturn dead list`"
        )
    return result.but(duplicates=result.messages - stored, dead=len({job.event for job in dead}))


COMMANDS = (ingest,)
