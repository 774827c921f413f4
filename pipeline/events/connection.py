"""An HTTP client for one afterturn server, which raises the same errors as a local call would.

Standard library only: the hook imports this. `http.client` follows no redirects, so the token cannot be sent to
another server.
"""

import http.client
import json
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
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


class ServerConnection:
    def __init__(self, url: str, token: str | None, headers: Mapping[str, str] | None = None) -> None:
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
        self._connection_class = http.client.HTTPSConnection if secure else http.client.HTTPConnection
        self.user_tag = user_tag(token)
        self._prefix = parts.path
        self._headers = {"Content-Type": "application/json", "Authorization": f"Bearer {token}".strip()}
        self._headers |= headers or {}

    def call(self, method: str, path: str, body: object = None, seconds: float = 30) -> Any:
        """Send a request and return the response's JSON. `body` is encoded as JSON unless it is bytes."""
        return self.exchange(method, path, body, seconds)[1]

    def exchange(self, method: str, path: str, body: object, seconds: float) -> tuple[int, Any]:
        """Like `call`, but returns the status code too."""
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body, default=str).encode()
        with self.relay(method, path, body, seconds) as answer:
            if answer.status >= 300:
                raise self._failure(answer)
            return answer.status, json.load(answer)

    @contextmanager
    def relay(
        self, method: str, path: str, body: bytes | None, seconds: float
    ) -> Iterator[http.client.HTTPResponse]:
        """Send a request and yield the raw response, whatever its status."""
        try:
            with closing(self._connection_class(*self._address, timeout=seconds)) as connection:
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
