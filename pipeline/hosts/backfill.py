"""Hosts' stored transcripts as events."""

import importlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.events.envelope import Envelope, seal
from afterturn.pipeline.events.fields import Json
from afterturn.pipeline.events.files import Rejection
from afterturn.pipeline.hosts import HOSTS
from afterturn.pipeline.hosts.local_time import in_local_zone
from afterturn.pipeline.hosts.users import default_user

Reader = Callable[[Path], Iterator[dict[str, Any] | Rejection]]


def reader_of(path: Path) -> Reader | None:
    # OpenClaw before Pi, whose format it builds on.
    for package in sorted(HOSTS.values()):
        module = importlib.import_module(f"afterturn.pipeline.hosts.{package}.transcripts")
        if module.recognises(path):
            reader: Reader = module.read
            return reader
    return None


def read_transcript(
    path: Path, reader: Reader, defaults: Json, store_of: Callable[[str | None], str]
) -> Iterator[Envelope | Rejection]:
    """Yield a transcript's sealed events. `store_of` maps a session's working folder to its store."""
    for event in reader(path):
        if isinstance(event, Rejection):
            yield event
            continue
        try:
            # Any other store would be a guess.
            if not isinstance(folder := event.pop("cwd", None), str | None):
                raise InvalidInput("the session's `cwd` must be text")
            user = event.get("user") or defaults.get("user") or default_user()
            yield seal({**defaults, **in_local_zone(event), "store": store_of(folder), "user": user}, "")
        except InvalidInput as error:
            yield Rejection(0, str(error))
