"""Waking the reconciler through a named pipe. It never blocks, and a lost wake-up only costs a second."""

import os

from afterturn.pipeline.home.disk import AnyPath


def pipe_path(home: AnyPath) -> str:
    return os.path.join(home, "run", "wake")


def wake(home: AnyPath, delivery: str = "") -> bool:
    """Tell the reconciler of a delivery, or just that the ledger changed. False if none is listening."""
    try:
        # Opened for reading too, so that a reader that dies just now cannot bring SIGPIPE on the agent.
        os.close(os.open(pipe_path(home), os.O_WRONLY | os.O_NONBLOCK))
        descriptor = os.open(pipe_path(home), os.O_RDWR | os.O_NONBLOCK)
        try:
            os.write(descriptor, delivery.encode() + b"\n")
        finally:
            os.close(descriptor)
    except OSError:
        return False
    return True
