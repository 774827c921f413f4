"""Choosing the broker: the configured Redis, else a private redis-server from PATH, else a folder of files."""

import os
import re
import shutil
import socket
import ssl
import subprocess
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.home.paths import make_folder
from afterturn.pipeline.home.settings import Settings
from afterturn.workers.broker.redis_url import kombu_url

KEY_PREFIX = "afterturn:"

_OLDEST_REDIS = (6, 2)  # The oldest version that kombu supports.
_SOCKET_PATH_BYTES = 100  # Just under the limit on a Unix socket's path, 104 on macOS.
_SOCKET_SECONDS = 3  # The timeout for connecting to Redis and for each command.


@dataclass(frozen=True)
class Broker:
    name: str  # A description for messages. It holds no password.
    url: str = field(repr=False)
    options: dict[str, Any]
    server: list[str] | None = None  # The command that starts a private Redis. None for other brokers.
    socket: Path | None = None
    folder: Path | None = None
    tls: dict[str, Any] | None = None

    def answers(self) -> bool:
        """Whether the private server is up and not frozen."""
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(0.5)
            try:
                connection.connect(str(self.socket))
                connection.sendall(b"PING\r\n")
                return connection.recv(16).startswith(b"+PONG")
            except OSError:
                return False

    def clear(self, home: Path) -> None:
        """Remove what a private server would leave outside the home."""
        if self.socket and not self.socket.is_relative_to(home):
            shutil.rmtree(self.socket.parent, ignore_errors=True)


def choose_broker(settings: Settings) -> Broker:
    run = Path(make_folder(settings.home, "run"))
    redis_options = {
        # Without these, a frozen Redis blocks its callers for a minute.
        "socket_timeout": _SOCKET_SECONDS,
        "socket_connect_timeout": _SOCKET_SECONDS,
        # The reconciler publishes again whatever is lost, so Redis need not keep track of what is running.
        "ack_emulation": False,
        # Celery apps in one database would obey each other's commands.
        "global_keyprefix": KEY_PREFIX,
    }
    if settings.redis_url:
        url = kombu_url(settings.redis_url)
        # Left to itself, kombu accepts any certificate.
        verified = url.startswith("rediss://") and "ssl_cert_reqs" not in url
        tls = {"ssl_cert_reqs": ssl.CERT_REQUIRED} if verified else None
        return Broker("the Redis of AFTERTURN_REDIS_URL", url, redis_options, tls=tls)
    if settings.broker == "auto" and (program := _redis_program()):
        path = _socket_path(run)
        server = [
            program,
            "--port",
            "0",
            "--unixsocket",
            str(path),
            "--unixsocketperm",
            "700",
            "--dir",
            str(run),
        ]
        # No persistence: the outbox and the ledger hold all state.
        server += ["--save", "", "--appendonly", "no", "--logfile", os.devnull, "--set-proc-title", "no"]
        return Broker(
            f"a private {Path(program).name}", f"redis+socket://{path}", redis_options, server, path
        )
    folder = Path(make_folder(run, "queues"))
    options = {
        "data_folder_in": make_folder(folder, "ready"),
        "data_folder_out": make_folder(folder, "drafts"),
        "processed_folder": make_folder(folder, "taken"),
        "control_folder": make_folder(folder, "control"),
        "polling_interval": 0.05,
    }
    why = "since no Redis is set or on PATH" if settings.broker == "auto" else "as AFTERTURN_BROKER asks"
    return Broker(f"a folder, {why}", "filesystem://", options, folder=folder)


def _redis_program() -> str | None:
    """A Redis or Valkey on PATH that is new enough. The one in Ubuntu 22.04 is not."""
    for program in filter(None, map(shutil.which, ("redis-server", "valkey-server"))):
        with suppress(OSError):
            printed = subprocess.run([program, "--version"], capture_output=True, check=False).stdout
            version = re.search(rb"v=(\d+)\.(\d+)", printed)
            if version and (int(version[1]), int(version[2])) >= _OLDEST_REDIS:
                return program
    return None


def _socket_path(run: Path) -> Path:
    path = run / "redis.sock"
    # The path is also put into a URL without escaping.
    if len(os.fsencode(path)) <= _SOCKET_PATH_BYTES and not set(str(path)) & set("%?#@: "):
        return path
    folder = Path("/tmp") / f"afterturn-{os.getuid()}-{digest(str(run.resolve()), length=12)}"
    folder.mkdir(0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise InvalidInput(f"{folder} is open to other users; remove it, or set AFTERTURN_REDIS_URL")
    return folder / "redis.sock"
