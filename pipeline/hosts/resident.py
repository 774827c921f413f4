"""How a hook starts the local pipeline and asks it to recall. Standard library only."""

import fcntl
import json
import os
import sys
import time

from afterturn.pipeline.home.paths import HOOK_ACTIVITY_FILE, make_folder, setting
from afterturn.pipeline.home.wake import wake

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

SOCKET = "recall.sock"

_STARTING_SECONDS = 10
"""After one hook starts a pipeline, others wait this long before they try to start another."""


def keep_running(home: str) -> None:
    """Start one shared pipeline if none runs, without waiting for it."""
    if (setting(home, "autostart") or "1").lower() in ("0", "false", "no", "off"):
        return
    run = make_folder(home, "run")
    with open(os.path.join(run, HOOK_ACTIVITY_FILE), "ab") as wanted:
        os.utime(wanted.fileno())
    if wake(home):
        return
    with open(os.path.join(run, "starting"), "ab+") as starting:
        try:
            fcntl.flock(starting, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return
        status = os.fstat(starting.fileno())
        if status.st_size and 0 <= time.time() - status.st_mtime < _STARTING_SECONDS:
            return
        starting.truncate(0)
        starting.write(b"1")
    spawn_detached(
        home, ["afterturn.workers.supervision.on_demand", "--for-hooks"], "pipeline.log", os.O_APPEND
    )


def spawn_detached(home: str, module: list[str], log: str, log_flag: int, **variables: str) -> None:
    """Run a module, with its arguments, in a process that outlasts the hook."""
    path = os.path.join(make_folder(home, "logs"), log)
    # None of the hook's own streams go along: a host waits until they are closed.
    streams = [
        (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
        (os.POSIX_SPAWN_OPEN, 1, path, os.O_WRONLY | os.O_CREAT | log_flag, 0o600),
        (os.POSIX_SPAWN_DUP2, 1, 2),
    ]
    command = [sys.executable, "-P", "-m", *module]
    environment = {**os.environ, "AFTERTURN_HOME": home, **variables}
    os.posix_spawn(sys.executable, command, environment, file_actions=streams, setsid=True)


def call_with_timeout(seconds: float, read: "Callable[[], str]") -> str:
    """The result of `read`, or "" on timeout. It runs on a daemon thread, which ends when the hook exits."""
    import threading

    found = [""]
    reader = threading.Thread(target=lambda: found.append(read()), daemon=True)
    reader.start()
    reader.join(seconds)
    return found[-1]


def recall(home: str, store: str, query: str | None, options: dict[str, object], seconds: float) -> str:
    """The context, or with no query what a session starts with. Empty past the deadline."""
    if not os.path.isdir(os.path.join(home, "stores", store)) and not setting(home, "database_url"):
        return ""
    return _ask(home, {"store": store, "query": query, "options": options}, seconds)


def catch_up(home: str, store: str, seconds: float) -> bool:
    """Whether the store's folder may be read. In a cluster it is a cache, which must be brought up to date in time."""
    return not setting(home, "database_url") or bool(_ask(home, {"store": store}, seconds))


def _ask(home: str, request: dict[str, object], seconds: float) -> str:
    """What `blocks.for_request` gives. Empty past the deadline, or on a failure."""
    deadline = time.monotonic() + seconds
    try:
        answer = _ask_pipeline(home, request, deadline)
    except TimeoutError:
        answer = ""
    except OSError:
        answer = call_with_timeout(deadline - time.monotonic(), lambda: _answer_in_process(home, request))
    keep_running(home)
    return answer


def _ask_pipeline(home: str, request: dict[str, object], deadline: float) -> str:
    """Send a request to the pipeline's recall socket."""
    import _socket  # `socket` costs a third of a Python start, for enums that are of no use here.

    connection = _socket.socket(_socket.AF_UNIX)
    here = os.open(".", os.O_RDONLY)
    try:
        connection.settimeout(max(deadline - time.monotonic(), 0.001))
        os.chdir(os.path.join(home, "run"))  # A socket's path holds only about 100 bytes.
        connection.connect(SOCKET)
        connection.sendall(json.dumps(request).encode() + b"\n")
        answer = b""
        while not answer.endswith(b"\n"):
            connection.settimeout(max(deadline - time.monotonic(), 0.001))
            if not (more := connection.recv(1 << 16)):
                raise ConnectionResetError
            answer += more
        return str(json.loads(answer))
    finally:
        os.fchdir(here)
        os.close(here)
        connection.close()


def _answer_in_process(home: str, request: dict[str, object]) -> str:
    """For when no pipeline runs. Recall is by keywords only: an embedder would not load in time."""
    from afterturn.contracts.errors import AfterturnError
    from afterturn.pipeline.home.settings import load_settings
    from afterturn.pipeline.hosts import blocks
    from afterturn.pipeline.store.stores import Stores

    try:
        settings = load_settings(home).model_copy(update={"embedder": None})
        return blocks.for_request(Stores(settings), settings, request)
    except AfterturnError:
        return ""
