"""A hook's side of a remote server: it never waits past its deadline. Standard library only."""

import fcntl
import os

from afterturn.contracts.errors import AfterturnError
from afterturn.pipeline.client.outbox import Outbox
from afterturn.pipeline.disk import AnyPath
from afterturn.pipeline.home import make_folder, setting
from afterturn.pipeline.hosts.resident import detach, within
from afterturn.pipeline.ids import digest
from afterturn.pipeline.token_text import user_tag

PROCESS_LOCK = "process.lock"


def outbox_for(home: AnyPath, url: str, token: str | None) -> Outbox:
    """Each server has its own, so that an event goes only where it was meant to.

    So has each user's token, because a bound token gives its user to every event that it sends.
    """
    destination = url.strip().rstrip("/") + (f"#{tag}" if (tag := user_tag(token)) else "")
    return Outbox(os.path.join(make_folder(home, "remote"), digest(destination, length=16)))


def dispatch(home: str, url: str) -> None:
    """Start a courier process if events wait and none runs, without waiting for it."""
    outbox = outbox_for(home, url, setting(home, "token"))
    if not outbox.deliveries():
        return
    with open(os.path.join(outbox.home, PROCESS_LOCK), "ab+") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return
    detach(home, ["afterturn.pipeline.remote.detached"], "courier.log", os.O_TRUNC, AFTERTURN_URL=url)


def recall(home: str, url: str, store: str, query: str, options: dict[str, object], seconds: float) -> str:
    """The context. Empty past the deadline, or on any failure."""

    def ask() -> str:
        from afterturn.pipeline.remote.connection import Connection

        body = {"query": query, **{name: value for name, value in options.items() if value is not None}}
        try:
            server = Connection(url, setting(home, "token"))
            return str(server.call("POST", f"/v1/stores/{store}/recall", body, seconds)["context"])
        except (AfterturnError, KeyError, TypeError):
            return ""

    # No socket timeout bounds a name lookup, or an answer that trickles.
    return within(seconds, ask)
