"""How a hook talks to a remote server without waiting past its deadline. Standard library only."""

import fcntl
import os

from afterturn.contracts.errors import AfterturnError
from afterturn.pipeline.events.outbox import PROCESS_LOCK, outbox_for
from afterturn.pipeline.home.paths import setting
from afterturn.pipeline.hosts import blocks
from afterturn.pipeline.hosts.resident import spawn_detached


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
    spawn_detached(
        home, ["afterturn.pipeline.events.courier_process"], "courier.log", os.O_TRUNC, AFTERTURN_URL=url
    )


def recall(
    home: str, url: str, store: str, query: str | None, options: dict[str, object], seconds: float
) -> str:
    """The context. Empty past the deadline, or on any failure."""
    from afterturn.pipeline.events.connection import ServerConnection

    try:
        return blocks.from_server(
            ServerConnection(url, setting(home, "token")), store, query, options, seconds
        )
    except (AfterturnError, KeyError, TypeError):
        return ""
