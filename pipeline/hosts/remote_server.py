"""How a hook talks to a remote server without waiting past its deadline. Standard library only."""

import fcntl
import os
import time

from afterturn.contracts.errors import AfterturnError
from afterturn.pipeline.events.outbox import PROCESS_LOCK, outbox_for
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.home.paths import make_folder, setting
from afterturn.pipeline.home.token_text import user_tag
from afterturn.pipeline.hosts import blocks
from afterturn.pipeline.hosts.resident import spawn_detached

_SKILL_UPDATE_SECONDS = 60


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


def server_key(home: str, url: str) -> str:
    """Identifies the server and the token's user, since tokens of different users are served different skills."""
    return digest(url, user_tag(setting(home, "token")))


def update_skills(home: str, url: str, user: str | None) -> None:
    """Start a process that updates the hosts' copies of skills, at most once a minute, without waiting for it."""
    if not os.path.isdir(os.path.join(home, "mirrors")):
        return
    stamp = os.path.join(make_folder(home, "run"), f"skills-{digest(server_key(home, url), user, length=12)}")
    if os.path.exists(stamp) and 0 <= time.time() - os.path.getmtime(stamp) < _SKILL_UPDATE_SECONDS:
        return
    with open(stamp, "ab"):
        os.utime(stamp)
    spawn_detached(
        home, ["afterturn.pipeline.hosts.remote_skills"], "skills.log", os.O_TRUNC, AFTERTURN_URL=url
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
