"""Chooses the key to send to a server. A provider's own variable goes only to that provider's address."""

import os
import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from afterturn.pipeline.reasoning.models.urls import with_query_of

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
    service: "Service"

    @property
    def is_usable(self) -> bool:
        """A header can hold only printable ASCII."""
        if self.key:
            return self.key.isascii() and self.key.isprintable()
        return not (self.is_providers_own and self.service.needs_key)

    @property
    def sdk_key(self) -> str:
        """Given no key, an SDK would look for one in the environment. `restrict` removes this stand-in."""
        return self.key or "none"

    def restrict(self, request: "Request") -> None:
        """Add the URL's query string, and remove the headers that the destination must not see.

        It runs again for each redirect.
        """
        from httpx2 import URL

        is_this_server = _is_same_server(self.url, str(request.url))
        if is_this_server:
            request.url = URL(with_query_of(self.url, str(request.url)))
        if is_this_server and self.is_providers_own and self.service.has_own_sdk:
            return
        # httpx has made a password in the URL into this header.
        has_password = is_this_server and urlsplit(self.url).username is not None
        allowed = _PROTOCOL_HEADERS | {"authorization"} if has_password else _PROTOCOL_HEADERS
        for name in list(request.headers):
            if name not in allowed and not name.startswith(_SDK_HEADER_PREFIX):
                del request.headers[name]
        if is_this_server and self.key and self.service.key_header:
            request.headers[self.service.key_header] = self.key
        elif is_this_server and self.key and not has_password:
            request.headers["Authorization"] = f"Bearer {self.key}"

    async def restrict_async(self, request: "Request") -> None:
        """`restrict`, as the hook of an asynchronous client."""
        self.restrict(request)


@dataclass(frozen=True)
class Service:
    """A provider's own API, and the variables by which its SDK is usually set up."""

    default_url: str
    """Empty if the address depends on the account."""
    own_hosts: str
    """A regular expression for the host names that are the provider's own."""
    key_variables: tuple[str, ...]
    url_variable: str
    key_header: str | None = None
    """The header for the key, if it is not sent as a bearer token."""
    has_own_sdk: bool = True
    """False if it is reached with OpenAI's SDK, whose headers from the environment are not meant for it."""
    needs_key: bool = True

    def address(self, url: str | None) -> str:
        """The URL that is set for afterturn, or else the one set for the SDK, or else the provider's."""
        return url or os.environ.get(self.url_variable, "").strip() or self.default_url

    def access(self, url: str | None, key: str | None, key_variable: str) -> Access:
        """`key` is the one that is set for afterturn, in `key_variable`. It goes to any address."""
        address, key = self.address(url), (key or "").strip()
        is_own = not address or self._owns(address)
        if is_own and not key:
            in_use = (name for name in self.key_variables if os.environ.get(name, "").strip())
            key_variable = next(in_use, self.key_variables[0])
            key = os.environ.get(key_variable, "").strip()
        return Access(address, key, key_variable, is_own, self)

    def _owns(self, url: str) -> bool:
        scheme, host, port = _origin(url)
        return (scheme, port) == ("https", 443) and re.fullmatch(self.own_hosts, host) is not None


# Regional addresses, such as eu.api.openai.com, are the provider's too.
OPENAI = Service("https://api.openai.com", r"(.+\.)?api\.openai\.com", ("OPENAI_API_KEY",), "OPENAI_BASE_URL")
ANTHROPIC = Service(
    "https://api.anthropic.com", r"(.+\.)?api\.anthropic\.com", ("ANTHROPIC_API_KEY",), "ANTHROPIC_BASE_URL"
)
AZURE = Service(
    "",
    r".+\.(openai|cognitiveservices|services\.ai)\.azure\.(com|us)",
    ("AZURE_OPENAI_API_KEY",),
    "AZURE_OPENAI_ENDPOINT",
    key_header="api-key",
    has_own_sdk=False,
)
OPENROUTER = Service(
    "https://openrouter.ai/api/v1",
    r"(.+\.)?openrouter\.ai",
    ("OPENROUTER_API_KEY",),
    "OPENROUTER_BASE_URL",
    has_own_sdk=False,
)
OLLAMA = Service(
    "http://localhost:11434/v1", r"ollama\.com", ("OLLAMA_API_KEY",), "OLLAMA_BASE_URL", has_own_sdk=False
)
GOOGLE = Service(
    "https://generativelanguage.googleapis.com",
    r"generativelanguage\.googleapis\.com",
    ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    "GOOGLE_GEMINI_BASE_URL",
    key_header="x-goog-api-key",
)
# Other names under amazonaws.com belong to AWS's customers. Without a key, AWS credentials sign requests.
BEDROCK = Service(
    "",
    r"(vpce-[\w-]+\.)?bedrock-runtime(-fips)?\.[a-z]{2}(-[a-z]+)+-\d+(\.vpce)?\.amazonaws\.com",
    ("AWS_BEARER_TOKEN_BEDROCK",),
    "AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
    needs_key=False,
)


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
