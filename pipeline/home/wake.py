"""Wakes the reconciler through a named pipe. It never blocks, and a lost wake-up only costs a second."""

import os

from afterturn.pipeline.home.disk import AnyPath


def pipe_path(home: AnyPath) -> str:
    return os.path.join(home, "run", "wake")


def wake(home: AnyPath, delivery: str = "") -> bool:
    """Notify the reconciler of a delivery or, with none, of a ledger change. False if it is not listening."""
    try:
        os.close(os.open(pipe_path(home), os.O_WRONLY | os.O_NONBLOCK))  # Fails if there is no reader.
        # Opened for reading too, so that the agent gets no SIGPIPE if the reader dies just now.
        descriptor = os.open(pipe_path(home), os.O_RDWR | os.O_NONBLOCK)
        try:
            os.write(descriptor, delivery.encode() + b"\n")
        finally:
            os.close(descriptor)
    except OSError:
        return False
    return True
