"""A hook's side of a remote server: it never waits past its deadline. Standard library only."""

import fcntl
import os
import sys

from afterturn.contracts.errors import AfterturnError
from afterturn.pipeline.client.outbox import Outbox
from afterturn.pipeline.disk import AnyPath
from afterturn.pipeline.home import make_folder, setting
from afterturn.pipeline.ids import digest

PROCESS_LOCK = "process.lock"


def outbox_for(home: AnyPath, url: str) -> Outbox:
    """Each server has its own, so that an event goes only where it was meant to."""
    return Outbox(os.path.join(make_folder(home, "remote"), digest(url.strip().rstrip("/"), length=16)))


def dispatch(home: str, url: str) -> None:
    """Start a courier process if events wait and none runs, without waiting for it."""
    outbox = outbox_for(home, url)
    if not outbox.deliveries():
        return
    with open(os.path.join(outbox.home, PROCESS_LOCK), "ab+") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return
    log = os.path.join(make_folder(home, "logs"), "courier.log")
    # None of the hook's own streams go along: a host waits until they are closed.
    streams = [
        (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
        (os.POSIX_SPAWN_OPEN, 1, log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600),
        (os.POSIX_SPAWN_DUP2, 1, 2),
    ]
    command = [sys.executable, "-P", "-m", "afterturn.pipeline.remote.detached"]
    environment = {**os.environ, "AFTERTURN_HOME": home, "AFTERTURN_URL": url}
    os.posix_spawn(sys.executable, command, environment, file_actions=streams, setsid=True)


def recall(home: str, url: str, store: str, query: str, options: dict[str, object], seconds: float) -> str:
    """The context. Empty past the deadline, or on any failure."""
    import threading

    found = [""]

    def ask() -> None:
        from afterturn.pipeline.remote.connection import Connection

        body = {"query": query, **{name: value for name, value in options.items() if value is not None}}
        try:
            server = Connection(url, setting(home, "token"))
            found[0] = str(server.call("POST", f"/v1/stores/{store}/recall", body, seconds)["context"])
        except (AfterturnError, KeyError, TypeError):
            return

    # On a thread, since no socket timeout bounds a name lookup or an answer that trickles.
    asker = threading.Thread(target=ask, daemon=True)
    asker.start()
    asker.join(seconds)
    return found[0]
