"""The courier that a hook starts. It ends when the outbox is empty, and within two minutes in any case."""

import os
import signal
import sys
import time
from pathlib import Path

from afterturn.contracts.errors import AfterturnError
from afterturn.pipeline.events.connection import ServerConnection
from afterturn.pipeline.events.courier import Courier
from afterturn.pipeline.events.outbox import PROCESS_LOCK, outbox_for
from afterturn.pipeline.home import locks
from afterturn.pipeline.home.paths import find_home, setting

_MAX_RUN_SECONDS = 120
"""Bounds the process's life, so that it does not linger while a server is down."""


def main() -> None:
    signal.alarm(
        _MAX_RUN_SECONDS
    )  # It may die at any point: the next hook's courier sends the delivery again.
    os.chdir("/")
    home, url = find_home(), os.environ["AFTERTURN_URL"]
    token = setting(home, "token")
    courier = Courier(outbox_for(home, url, token), ServerConnection(url, token))
    # Check again after releasing the lock, since a hook that saw it held did not start another courier.
    while courier.waiting() and (lock := locks.acquire(Path(courier.outbox.home, PROCESS_LOCK), 0.1)):
        with lock:
            lock.record_holder()
            courier.tidy()
            courier.send_due()
            while courier.waiting():
                time.sleep(0.1)
                courier.send_due()


if __name__ == "__main__":
    try:
        main()
    except AfterturnError as error:
        sys.exit(f"afterturn: {error}")
