"""Sends an outbox's deliveries to a remote server, in order for each store, from one process at a time.

A delivery leaves the outbox only when each of its events is accepted by the server or saved in `refused/`.
Sending one twice is harmless. Standard library only, to keep the process that hooks start small.
"""

import json
import random
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from afterturn.contracts.errors import AfterturnError, InvalidInput, Unavailable
from afterturn.pipeline.events.connection import ServerConnection
from afterturn.pipeline.events.outbox import Outbox, parse_delivery_name
from afterturn.pipeline.home import locks
from afterturn.pipeline.home.disk import read_file, replace_file, writing_to
from afterturn.pipeline.home.paths import make_folder

_REQUEST_EVENTS = 250
_REQUEST_BYTES = 4 << 20
"""A request's limits in events and bytes. Both are well below what the server accepts."""
_TIMEOUT_SECONDS = 15
"""The timeout for one request."""
_MIN_BACKOFF_SECONDS, _MAX_BACKOFF_SECONDS = 0.25, 30
"""The range of the exponential backoff after a failure."""
_RECEIPT_SECONDS = 7 * 24 * 3600
"""How long receipts are kept for clients that ask about a delivery later."""


class Courier:
    def __init__(self, outbox: Outbox, server: ServerConnection) -> None:
        self.outbox = outbox
        self.server = server
        self._folder = Path(outbox.home)
        self._backoffs: dict[str, tuple[float, float]] = {}
        """By store: the last backoff in seconds, and the monotonic time at which it ends."""

    def waiting(self, store: str | None = None) -> list[str]:
        return [name for name in self.outbox.deliveries() if store in (None, parse_delivery_name(name)[2])]

    def refused(self, store: str | None = None) -> list[Path]:
        """Files of JSON Lines, each with the refused events of one delivery."""
        files = self._folder.glob("refused/[0-9]*")
        return sorted(path for path in files if store in (None, parse_delivery_name(path.name)[2]))

    def outcome(self, delivery: str) -> dict[str, Any]:
        """The server's `receipts` for it, and its `refusals`. Empty until it is sent, and after a week."""
        return self._read_note("sent", delivery)

    def obstacles(self, store: str | None = None) -> list[str]:
        """The reasons why waiting deliveries could not be sent."""
        stores = {parse_delivery_name(name)[2] for name in self.waiting(store)}
        return sorted({note["reason"] for name in stores if (note := self._read_note("held", name))})

    def send_due(self) -> None:
        """Try each waiting delivery once. A failure blocks only later deliveries of the same store."""
        if not self.waiting() or not (lock := locks.acquire(self._folder / "courier.lock")):
            return
        with lock:
            held: set[str] = set()
            for delivery in self.waiting():
                store = parse_delivery_name(delivery)[2]
                if store in held or not self._is_due(store) or not self._try_to_send(delivery, store):
                    held.add(store)

    def tidy(self) -> None:
        """Remove abandoned temporary files and expired receipts."""
        self.outbox.clear_drafts()
        for path in self._folder.glob("sent/*"):
            with suppress(FileNotFoundError):
                if time.time() - path.stat().st_mtime > _RECEIPT_SECONDS:
                    path.unlink()

    def _is_due(self, store: str) -> bool:
        # Retry-After applies to all couriers. The backoff is only this one's, as its token may be the cause.
        asked = self._read_note("held", store).get("until", 0)
        return time.monotonic() >= self._backoffs.get(store, (0, 0))[1] and time.time() >= asked

    def _try_to_send(self, delivery: str, store: str) -> bool:
        try:
            with writing_to(self._folder):
                self._send(delivery)
        except AfterturnError as error:
            pause = min(
                2 * self._backoffs.get(store, (0, 0))[0] or _MIN_BACKOFF_SECONDS, _MAX_BACKOFF_SECONDS
            )
            self._backoffs[store] = pause, time.monotonic() + pause * random.uniform(0.5, 1)
            asked = error.retry_after if isinstance(error, Unavailable) else None
            with suppress(OSError):
                self._write_note(
                    "held", store, {"reason": str(error), "until": time.time() + asked if asked else 0}
                )
            return False
        self._backoffs.pop(store, None)
        (self._folder / "held" / store).unlink(missing_ok=True)
        return True

    def _send(self, delivery: str) -> None:
        receipts: list[str] = []
        refused: dict[bytes, str] = {}
        events = self.outbox.lines(delivery)
        if not events:
            refused[read_file(Path(self.outbox.folder, delivery)) or b""] = "the delivery's file is damaged"
        batches = list(_batches(events))
        while batches:
            batch = batches.pop(0)
            try:
                receipts.append(self._post(batch, backfill=parse_delivery_name(delivery)[1]))
            except InvalidInput as error:
                if half := len(batch) // 2:  # Bisect, so that only the invalid event is refused.
                    batches[:0] = [batch[:half], batch[half:]]
                else:
                    refused[batch[0]] = str(error)
        if refused:
            replace_file(Path(make_folder(self._folder, "refused"), delivery), b"\n".join([*refused, b""]))
        self._write_note("sent", delivery, {"receipts": receipts, "refusals": sorted({*refused.values()})})
        self.outbox.remove(delivery)

    def _post(self, events: list[bytes], *, backfill: bool) -> str:
        body = b'{"backfill":%s,"events":[%s]}' % (json.dumps(backfill).encode(), b",".join(events))
        answer = self.server.call("POST", "/v1/deliveries", body, _TIMEOUT_SECONDS)
        if not isinstance(answer, dict) or "id" not in answer:
            raise Unavailable(f"{self.server.url} gave no receipt; check AFTERTURN_URL")
        return str(answer["id"])

    def _write_note(self, folder: str, name: str, note: dict[str, Any]) -> None:
        replace_file(Path(make_folder(self._folder, folder), name), json.dumps(note).encode())

    def _read_note(self, folder: str, name: str) -> dict[str, Any]:
        return dict(json.loads(read_file(self._folder / folder / name) or b"{}"))


def _batches(events: list[bytes]) -> Iterator[list[bytes]]:
    batch: list[bytes] = []
    size = 0
    for event in events:
        if batch and (len(batch) == _REQUEST_EVENTS or size + len(event) > _REQUEST_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(event)
        size += len(event)
    if batch:
        yield batch
