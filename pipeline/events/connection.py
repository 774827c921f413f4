"""An HTTP client for one afterturn server, which raises the same errors as a local call would.

Standard library only: the hook imports this. `http.client` follows no redirects, so the token cannot be sent to
another server.
"""

import copy
import http.client
import json
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

from afterturn.contracts import errors
from afterturn.contracts.errors import AfterturnError, InvalidInput, LimitExceeded, Unavailable
from afterturn.pipeline.home.retry_after import parse_retry_after
from afterturn.pipeline.home.token_text import user_tag

_ERRORS = {
    name.lower(): kind
    for name, kind in vars(errors).items()
    if isinstance(kind, type) and issubclass(kind, AfterturnError)
}
"""Error classes by lower-case name, to map a response's error code back to its class."""


class Deadline:
    """The time by which a read must be over, however many requests it takes."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._end = time.monotonic() + seconds

    def left(self) -> float:
        return max(self._end - time.monotonic(), 0)


class ServerConnection:
    def __init__(self, url: str, token: str | None) -> None:
        self.url = url.strip().rstrip("/")
        invalid_url = InvalidInput(
            "AFTERTURN_URL must be an HTTP URL with no password, such as http://host:8000"
        )
        try:
            parts = urlsplit(self.url)
            secure = parts.scheme == "https"
            self._address = (parts.hostname or "", parts.port or (443 if secure else 80))
        except ValueError:
            raise invalid_url from None
        if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc or parts.query:
            raise invalid_url
        token = (token or "").strip()
        if not (token.isascii() and token.isprintable()):
            raise InvalidInput("AFTERTURN_TOKEN holds a character that no token has; copy it again")
        self._new_connection: Callable[..., http.client.HTTPConnection] = (
            http.client.HTTPSConnection if secure else http.client.HTTPConnection
        )
        self.user_tag = user_tag(token)
        self._prefix = parts.path
        self._headers = {"Content-Type": "application/json", "Authorization": f"Bearer {token}".strip()}

    def call(self, method: str, path: str, body: object = None, seconds: float = 30) -> Any:
        """Send a request and return the response's JSON. `body` is sent as JSON, unless it is bytes or chunks."""
        return self.exchange(method, path, body, seconds)[1]

    def call_before(self, deadline: Deadline, method: str, path: str, body: object = None) -> Any:
        """Like `call`, but the deadline is for the whole request, and not for each wait on the socket.

        No socket timeout bounds a name lookup or an answer that trickles, so the request runs on a thread.
        """
        sockets: list[socket.socket] = []
        answers: list[Any] = []
        failures: list[Exception] = []

        def connect_and_keep_socket(host: str, port: int, timeout: float) -> http.client.HTTPConnection:
            connection = self._new_connection(host, port, timeout=timeout)
            connection.connect()
            sockets.append(connection.sock)
            if not deadline.left():
                connection.close()
                raise TimeoutError
            return connection

        watched = copy.copy(self)  # A copy, because other threads may be using this object.
        watched._new_connection = connect_and_keep_socket

        def ask(seconds: float) -> None:
            try:
                answers.append(watched.call(method, path, body, seconds))
            except Exception as error:  # noqa: BLE001 (the thread's boundary: it is raised again below)
                failures.append(error)

        if seconds := deadline.left():
            thread = threading.Thread(target=ask, args=(seconds,), name="afterturn-read", daemon=True)
            thread.start()
            thread.join(seconds)
        if answers:
            return answers[0]
        if failures and deadline.left():
            raise failures[0]
        for opened in sockets:
            with suppress(OSError):  # It may be closed already.
                opened.shutdown(socket.SHUT_RDWR)  # This ends the thread, which would otherwise read on.
        raise Unavailable(
            f"no answer from {self.url} within {deadline.seconds:g} s; check that it is up, or raise the timeout"
        )

    def exchange(self, method: str, path: str, body: object, seconds: float) -> tuple[int, Any]:
        """Like `call`, but returns the status code too."""
        if body is not None and not isinstance(body, bytes | Iterator):
            body = json.dumps(body, default=str).encode()
        with self.request(method, path, body, seconds) as answer:
            if answer.status >= 300:
                raise self._failure(answer)
            return answer.status, json.load(answer)

    def download(
        self, path: str, chunk_bytes: int, seconds: float
    ) -> Iterator[tuple[http.client.HTTPMessage, bytes]]:
        """The chunks of a file, each with the response's headers. It raises if the file is cut short."""
        with self.request("GET", path, None, seconds) as answer:
            if answer.status >= 300:
                raise self._failure(answer)
            while chunk := answer.read(chunk_bytes):
                yield answer.headers, chunk
            if answer.length:
                raise http.client.IncompleteRead(b"", answer.length)

    @contextmanager
    def request(
        self, method: str, path: str, body: bytes | Iterator[bytes] | None, seconds: float
    ) -> Iterator[http.client.HTTPResponse]:
        """Send a request and yield the raw response, whatever its status."""
        try:
            with closing(self._new_connection(*self._address, timeout=seconds)) as connection:
                connection.request(method, self._prefix + path, body, self._headers)
                yield connection.getresponse()
        except AfterturnError:
            raise
        except (OSError, http.client.HTTPException) as error:
            cause = getattr(error, "strerror", None) or type(error).__name__
            raise Unavailable(f"no answer from {self.url} ({cause}); check that it is up") from None
        except ValueError:
            raise Unavailable(f"{self.url} is not an afterturn server; check AFTERTURN_URL") from None

    def _failure(self, answer: http.client.HTTPResponse) -> AfterturnError:
        try:
            reported = json.loads(answer.read(1 << 16))["error"]
            code, message = str(reported["code"]), str(reported["message"])
        except (ValueError, KeyError, TypeError):
            code, message = "", f"HTTP {answer.status}"
        if code == "other_user":  # The token is valid but the request is not, so a retry cannot help.
            return InvalidInput(message)
        if answer.status in (401, 403):
            return Unavailable(f"{self.url} refuses the token ({message}); check AFTERTURN_TOKEN")
        if answer.status < 400:
            return Unavailable(f"{self.url} redirects; set AFTERTURN_URL to the server's own address")
        if (answer.status, message) == (404, "Not Found"):
            message = f"{self.url} has no such route; check AFTERTURN_URL, and the server's version"
        kind = _ERRORS.get(code.replace("_", "").lower())
        if kind is None and answer.status == 413:
            kind = LimitExceeded
        elif kind is None and code and answer.status in (400, 422):
            kind = InvalidInput
        pause = parse_retry_after(answer.getheader("Retry-After", ""))
        if kind is None:
            return Unavailable(f"{self.url} did not take the request: {message}", pause)
        return kind(message, pause) if issubclass(kind, Unavailable) else kind(message)
