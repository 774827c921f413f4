"""The recaller: answers hooks' recall requests over a Unix socket.

It keeps the libraries, indexes and embedder loaded, which a hook has no time to do.
"""

import json
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import structlog

from afterturn.contracts.errors import AfterturnError
from afterturn.pipeline.home.processes import ProcessRegistry
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.hosts import blocks
from afterturn.pipeline.hosts.resident import SOCKET
from afterturn.pipeline.store import open_stores
from afterturn.pipeline.store.stores import Stores

_THREADS = 4  # So that one slow store does not make other hooks miss their deadline.
_REQUEST_BYTES = 1 << 17  # Room for the longest query, even if JSON escapes every character.
_REQUEST_SECONDS = 2  # A hook that stalls must not keep a thread for long.

log = structlog.get_logger()


def run_recaller(settings: Settings, beat: Callable[[], None]) -> None:
    # The socket is in the home, which only its owner can enter. It is bound by a relative path,
    # because a socket's path is limited to about 100 bytes.
    os.chdir(ProcessRegistry(settings.home).run)
    with suppress(FileNotFoundError):
        os.unlink(SOCKET)
    listener = socket.create_server(SOCKET, family=socket.AF_UNIX)
    stores = Stores(settings)
    blocks.from_store(None, settings, "", {})  # Loads the libraries now, and not within a hook's deadline.
    threads = [
        threading.Thread(target=_serve, args=(listener, stores, settings), daemon=True)
        for _ in range(_THREADS)
    ]
    for thread in threads:
        thread.start()
    while all(thread.is_alive() for thread in threads):
        beat()
        time.sleep(1)


def _serve(listener: socket.socket, stores: Stores, settings: Settings) -> None:
    while True:
        connection, _ = listener.accept()
        connection.settimeout(_REQUEST_SECONDS)
        with suppress(OSError), connection, connection.makefile("rb") as stream:
            context = _answer(stream.readline(_REQUEST_BYTES), stores, settings)
            connection.sendall(json.dumps(context).encode() + b"\n")


def _answer(line: bytes, stores: Stores, settings: Settings) -> str:
    try:
        with open_stores.borrowing():
            return blocks.for_request(stores, settings, json.loads(line))
    except Exception as error:  # noqa: BLE001 (the recaller's boundary: the turn goes on without memory)
        log.warning(
            "cannot recall", reason=str(error) if isinstance(error, AfterturnError) else type(error).__name__
        )
        return ""
