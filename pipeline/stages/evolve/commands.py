"""Run a command on a temporary copy of a package, with limits on its time and output."""

import os
import selectors
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from afterturn.contracts.skills import Package
from afterturn.pipeline.privacy import redact
from afterturn.pipeline.stages.evolve.packages import check_paths

_KEPT_BYTES = 64_000
"""The end of the output that is kept: enough to redact it before it is shortened."""
_SHOWN_CHARACTERS = 400
"""The end of the output that a trial records, where the error usually is."""


@dataclass(frozen=True)
class CommandResult:
    fault: str | None
    """None if it exited with 0 within its limits."""
    output: str
    """The end of its output, redacted."""

    def __str__(self) -> str:
        return ": ".join(filter(None, (self.fault, self.output)))


@contextmanager
def copy_of(package: Package) -> Iterator[Path]:
    """Write the package to a folder of its own name, inside a private temporary folder."""
    check_paths(package)
    with TemporaryDirectory(prefix="afterturn-skill-", ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch, package.name)
        folder.mkdir()
        for path, data in package.files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(data)
            if data.startswith(b"#!"):
                (folder / path).chmod(0o755)
        yield folder


def run_command(
    command: Sequence[str],
    environment: Mapping[str, str],
    seconds: float,
    *,
    output_bytes: float = float("inf"),
    user: int | None = None,
) -> CommandResult:
    try:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=environment,
            start_new_session=True,
            user=user,
            group=user,
            extra_groups=None if user is None else [],
        )
    except OSError as error:
        return CommandResult(f"could not start ({error.strerror})", "")
    with process:
        try:
            fault, output = _read_output(process, seconds, output_bytes)
        finally:
            # macOS answers with PermissionError for a group whose members have all ended.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
    # Redacted before it is shortened: half a secret is no longer recognised.
    words = " ".join(redact(output.decode(errors="replace")).split())[-_SHOWN_CHARACTERS:]
    return CommandResult(fault, "".join(filter(str.isprintable, words)))


def _read_output(
    process: subprocess.Popen[bytes], seconds: float, output_bytes: float
) -> tuple[str | None, bytes]:
    """Read until the process exits or passes a limit. Returns the fault, if any, and the output."""
    assert process.stdout
    deadline = time.monotonic() + seconds
    output, written = b"", 0
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ)
        while time.monotonic() < deadline:
            # Wait for the exit and not for end of file: a child process may keep the pipe open.
            status = process.poll()
            if selector.select(0.01 if status is None else 0):
                if not (chunk := os.read(process.stdout.fileno(), _KEPT_BYTES)):
                    selector.unregister(process.stdout)
                output, written = (output + chunk)[-_KEPT_BYTES:], written + len(chunk)
                if written > output_bytes:
                    return f"wrote more than {output_bytes:,} bytes", output
            elif status is not None:
                return (f"exited with {status}" if status else None), output
    return "ran out of time", output
