"""The API's listening socket. It is bound before any process starts, and stays bound while the server restarts."""

import errno
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import structlog

from afterturn.contracts.errors import DatabaseUnavailable, DiskUnavailable, Unavailable
from afterturn.pipeline.home.disk import read_file, replace_file, writing_to
from afterturn.pipeline.home.processes import ProcessRegistry
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger.tokens import admin_token

DEFAULT_PORT = 7317

log = structlog.get_logger()


@contextmanager
def listening(settings: Settings, host: str, port: int | None) -> Iterator[socket.socket]:
    """Bind the port, and publish the address in the home's `run/url` for as long as it is open."""
    with suppress(DatabaseUnavailable):  # A node must start during an outage too.
        admin_token(settings)  # Creates the token on the first start.
    note = ProcessRegistry(settings.home).run / "url"
    with _bind(host, port) as listener:
        url = _url(listener)
        try:
            with writing_to(note.parent):
                replace_file(note, f"{url}\n".encode(), durable=False)
        except DiskUnavailable as error:
            log.warning("only reads are served until the disk takes writes", reason=str(error))
        log.info("listening; `afterturn tokens admin` prints the token", url=url)
        try:
            yield listener
        finally:
            if read_file(note) == f"{url}\n".encode():
                note.unlink(missing_ok=True)


def _bind(host: str, port: int | None) -> socket.socket:
    wanted = DEFAULT_PORT if port is None else port
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host.strip("[]"), wanted), family=family, backlog=1024)
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise Unavailable(f"cannot listen on {host}, port {wanted}: {error.strerror}") from None
        if port is not None:
            raise Unavailable(
                f"port {port} is taken; name another with --port, or 0 for any free one"
            ) from None
        log.warning("the default port is taken, so a free one is used", port=wanted)
        return _bind(host, 0)
    # Connections inherit it. Without it, each answer on a kept connection waits for a delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
