"""The outbox: an event is accepted once it is fsynced here, and stays until its store holds it.

Each file is one delivery: a line that lists its events' keys, then a line for each event, all for one
store. Its name is `<time>-<random>.<live|backfill>.<store>`, so that names sort by arrival.
Standard library only: the hook imports this.
"""

import json
import os
import time

from afterturn.pipeline.events.envelope import Envelope
from afterturn.pipeline.home.disk import AnyPath, read_file, replace_file, writing_to
from afterturn.pipeline.home.ids import digest, random_id
from afterturn.pipeline.home.paths import make_folder
from afterturn.pipeline.home.wake import wake

_DELIVERY_EVENTS = 250
_DELIVERY_BYTES = 4 << 20
"""A delivery is written once it has this many events or bytes: one fsync for many, in bounded memory."""
_ABANDONED_SECONDS = 3600
"""The age at which a temporary file is assumed to belong to a writer that died."""


PROCESS_LOCK = "process.lock"
"""The lock file that the courier process holds."""


class Outbox:
    def __init__(self, home: AnyPath) -> None:
        self.home = home
        self.folder = os.path.join(home, "outbox")

    def put(self, envelopes: list[Envelope], *, backfill: bool = False) -> str:
        """Accept events of one store, wake the reconciler, and return the delivery's name."""
        delivery, data = pack_delivery(envelopes, backfill=backfill)
        with writing_to(self.folder):
            make_folder(self.home, "outbox")
            replace_file(os.path.join(self.folder, delivery), data)
        wake(self.home, delivery)
        return delivery

    def deliveries(self, store: str | None = None) -> list[str]:
        """Oldest first."""
        names = sorted(name for name in self._names() if name[0].isdigit() and name.count(".") >= 2)
        return names if store is None else [name for name in names if parse_delivery_name(name)[2] == store]

    def holds(self, delivery: str) -> bool:
        return os.path.exists(os.path.join(self.folder, delivery))

    def keys(self, delivery: str) -> list[str]:
        return self.header(delivery)[0]

    def header(self, delivery: str) -> tuple[list[str], dict[str, str]]:
        """Its events' keys, and by key the trace context of those that have one."""
        try:
            with open(os.path.join(self.folder, delivery), "rb") as file:
                return parse_header(delivery, file.readline())
        except FileNotFoundError:
            return [], {}

    def read(self, delivery: str) -> bytes | None:
        return read_file(os.path.join(self.folder, delivery))

    def lines(self, delivery: str) -> list[bytes]:
        return (self.read(delivery) or b"").split(b"\n")[1:-1]

    def waiting_users(self, store: str, session: str) -> set[str]:
        """The users named by the events of a session that are still here."""
        named = json.dumps(session, ensure_ascii=False).encode()
        users = set()
        for delivery in self.deliveries(store):
            for line in (line for line in self.lines(delivery) if named in line):
                try:
                    event = json.loads(line)
                except ValueError:
                    continue  # Intake reports a damaged line.
                if event.get("session") == session and event.get("user"):
                    users.add(event["user"])
        return users

    def remove(self, *names: str) -> None:
        for name in names:
            try:  # noqa: SIM105 (importing contextlib would slow the hook)
                os.unlink(os.path.join(self.folder, name))
            except FileNotFoundError:
                pass

    def clear_drafts(self) -> None:
        """Remove temporary files left by publishers that died mid-write. Those events were never accepted."""
        for name in self._names():
            try:
                if (
                    name[0] == "."
                    and time.time() - os.stat(f"{self.folder}/{name}").st_mtime > _ABANDONED_SECONDS
                ):
                    self.remove(name)
            except FileNotFoundError:
                continue

    def _names(self) -> list[str]:
        try:
            return os.listdir(self.folder)
        except FileNotFoundError:
            return []


def pack_delivery(envelopes: list[Envelope], *, backfill: bool) -> tuple[str, bytes]:
    """A new delivery's name and content."""
    lane = "backfill" if backfill else "live"
    delivery = f"{time.time_ns():020d}-{random_id(8)}.{lane}.{envelopes[0].store}"
    listed: dict[str, object] = {"version": 1, "events": [envelope.key for envelope in envelopes]}
    if traced := {envelope.key: envelope.traceparent for envelope in envelopes if envelope.traceparent}:
        listed["traceparents"] = traced
    header = json.dumps(listed).encode()
    return delivery, b"\n".join([header, *(envelope.line for envelope in envelopes), b""])


def parse_header(delivery: str, line: bytes) -> tuple[list[str], dict[str, str]]:
    """A damaged delivery counts as one event, so that it ends as a dead letter."""
    try:
        listed = json.loads(line)
        return [str(key) for key in listed["events"]], dict(listed.get("traceparents", {}))
    except (ValueError, KeyError, TypeError):
        return [delivery], {}


def parse_delivery_name(delivery: str) -> tuple[float, bool, str]:
    """When a delivery was accepted, whether it is backfill, and its store."""
    stamp, lane, store = delivery.split(".", 2)
    nanoseconds = stamp.partition("-")[0]
    return (int(nanoseconds) / 1e9 if nanoseconds.isdigit() else time.time()), lane == "backfill", store


class DeliveryBatcher:
    """Batches a stream of events into few deliveries, keeping each store's events in order."""

    def __init__(self, outbox: Outbox, *, backfill: bool) -> None:
        self.deliveries: list[str] = []
        self._outbox = outbox
        self._backfill = backfill
        self._buffered: dict[str, list[Envelope]] = {}
        self._bytes = 0

    def add(self, envelope: Envelope) -> None:
        buffered = self._buffered.setdefault(envelope.store, [])
        buffered.append(envelope)
        self._bytes += len(envelope.line)
        if len(buffered) >= _DELIVERY_EVENTS or self._bytes >= _DELIVERY_BYTES:
            self.flush()

    def flush(self) -> None:
        for envelopes in self._buffered.values():
            self.deliveries.append(self._outbox.put(envelopes, backfill=self._backfill))
        self._buffered, self._bytes = {}, 0


def outbox_for(home: AnyPath, url: str, token: str | None) -> Outbox:
    """The outbox for a remote server. Each server has its own, so that events reach only their destination.

    Each user-bound token has its own too, because the server assigns that user to every event sent with it.
    """
    # Imported here, because it loads `secrets`, which would slow a hook that has no remote server.
    from afterturn.pipeline.home.token_text import user_tag

    destination = url.strip().rstrip("/") + (f"#{tag}" if (tag := user_tag(token)) else "")
    return Outbox(os.path.join(make_folder(home, "remote"), digest(destination, length=16)))
