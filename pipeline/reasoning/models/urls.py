"""Converts a server's URL, given as its root, base or an endpoint, to the base URL that each SDK expects.

The SDKs append a path to a base URL, so a base has no query string. `Access` adds it to each request.
"""

import re
from urllib.parse import parse_qs, quote, urlsplit

_ENDPOINT = re.compile(r"(?:/chat/completions|/responses|(?<=/v1)/(?:embeddings|messages))?/*$")
_GOOGLE_VERSION = re.compile(r"/v1(?:beta|alpha)?$")


def openai_base(url: str) -> str:
    base = _without_endpoint(url)
    # A server whose endpoint stands at its root has no `/v1`.
    return base if urlsplit(url).path.strip("/") else f"{base}/v1"


def anthropic_base(url: str) -> str:
    return _without_endpoint(url).removesuffix("/v1")


def google_base(url: str) -> str:
    return _GOOGLE_VERSION.sub("", without_query(url).rstrip("/"))


def azure_base(url: str, deployment: str) -> str:
    """A resource's bare address means Azure's v1 API, unless a dated `api-version` asks for the older one."""
    base, parts = _without_endpoint(url), urlsplit(url)
    if parts.path.strip("/") not in ("", "openai"):
        return base
    root = base.removesuffix("/openai")
    is_dated = any(version[0].isdigit() for version in parse_qs(parts.query).get("api-version", []))
    return f"{root}/openai/deployments/{quote(deployment, safe='')}" if is_dated else f"{root}/openai/v1"


def names_chat_completions(url: str) -> bool:
    return urlsplit(url).path.rstrip("/").endswith("/chat/completions")


def without_query(url: str) -> str:
    return urlsplit(url)._replace(query="", fragment="").geturl()


def with_query_of(configured: str, url: str) -> str:
    """`url` with the query string of the `configured` URL added, exactly as it was written."""
    parts = urlsplit(url)
    present = parts.query.split("&")
    # A redirect may have kept them already.
    added = [pair for pair in urlsplit(configured).query.split("&") if pair not in present]
    return parts._replace(query="&".join(filter(None, present + added))).geturl()


def _without_endpoint(url: str) -> str:
    return _ENDPOINT.sub("", without_query(url), count=1)
