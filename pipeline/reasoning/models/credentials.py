"""Chooses the key to send to a server. A provider's own variable goes only to that provider's address."""

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

if TYPE_CHECKING:
    from httpx2 import Request

# The SDKs add headers from the environment by themselves: an organisation, a project, and any custom header,
# which may hold a key. Naming the headers that may pass also stops those that a later SDK adds.
_PROTOCOL_HEADERS = frozenset(
    {
        "accept",
        "accept-encoding",
        "anthropic-beta",
        "anthropic-version",
        "connection",
        "content-length",
        "content-type",
        "host",
        "user-agent",
    }
)
_SDK_HEADER_PREFIX = "x-stainless-"
"""The SDKs read some of these back from the request when its response comes."""
_DEFAULT_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class Access:
    """One server, and the key that it is sent."""

    url: str = field(repr=False)
    key: str = field(repr=False)
    """Empty if it is sent none."""
    key_variable: str
    """Where the key came from or, without one, where it should be put. For messages."""
    is_providers_own: bool

    @property
    def is_usable(self) -> bool:
        """A provider always wants a key, and a header can hold only printable ASCII."""
        return self.key.isascii() and self.key.isprintable() if self.key else not self.is_providers_own

    @property
    def sdk_key(self) -> str:
        """Given no key, an SDK would look for one in the environment. `restrict` removes this stand-in."""
        return self.key or "none"

    def restrict(self, request: "Request") -> None:
        """Remove the headers that a request's destination must not see. It runs again for each redirect."""
        is_this_server = _is_same_server(self.url, str(request.url))
        if is_this_server and self.is_providers_own:
            return
        # httpx has made a password in the URL into this header.
        has_password = is_this_server and urlsplit(self.url).username is not None
        allowed = _PROTOCOL_HEADERS | {"authorization"} if has_password else _PROTOCOL_HEADERS
        for name in list(request.headers):
            if name not in allowed and not name.startswith(_SDK_HEADER_PREFIX):
                del request.headers[name]
        if is_this_server and self.key and not has_password:
            request.headers["Authorization"] = f"Bearer {self.key}"

    async def restrict_async(self, request: "Request") -> None:
        """`restrict`, as the hook of an asynchronous client."""
        self.restrict(request)


@dataclass(frozen=True)
class Service:
    """A provider's own API, and the variables by which its SDK is usually set up."""

    host: str
    key_variable: str
    url_variable: str

    def address(self, url: str | None) -> str:
        """The URL that is set for afterturn, or else the one set for the SDK, or else the provider's."""
        return url or os.environ.get(self.url_variable, "").strip() or f"https://{self.host}"

    def access(self, url: str | None, key: str | None, key_variable: str) -> Access:
        """`key` is the one that is set for afterturn, in `key_variable`. It goes to any address."""
        address, key = self.address(url), (key or "").strip()
        is_own = self._owns(address)
        if is_own and not key:
            key, key_variable = os.environ.get(self.key_variable, "").strip(), self.key_variable
        return Access(address, key, key_variable, is_own)

    def _owns(self, url: str) -> bool:
        """Regional addresses, such as eu.api.openai.com, are the provider's too."""
        scheme, host, port = _origin(url)
        return (scheme, port) == ("https", 443) and f".{host}".endswith(f".{self.host}")


OPENAI = Service("api.openai.com", "OPENAI_API_KEY", "OPENAI_BASE_URL")
ANTHROPIC = Service("api.anthropic.com", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL")


def _origin(url: str) -> tuple[str, str, int | None]:
    """Scheme, host and port, as the client that connects reads them. Empty for a malformed URL."""
    from httpx2 import URL, InvalidURL

    try:
        parsed = URL(url)
    except InvalidURL:
        return "", "", None
    return parsed.scheme, parsed.host, parsed.port or _DEFAULT_PORTS.get(parsed.scheme)


def _is_same_server(configured: str, destination: str) -> bool:
    """A redirect from HTTP to HTTPS on the same host stays with the server."""
    origin = _origin(configured)
    return _origin(destination) in (origin, ("https", origin[1], 443) if origin[2] == 80 else origin)
