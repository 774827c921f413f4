"""Converts a server's URL, given as its root, base or an endpoint, to the base URL that each SDK expects."""

import re
from urllib.parse import urlsplit

_ENDPOINT = re.compile(r"(?:/chat/completions|(?<=/v1)/(?:embeddings|messages))?/*$")


def openai_base(url: str) -> str:
    base = _ENDPOINT.sub("", url, count=1)
    # A server whose endpoint stands at its root has no `/v1`.
    return base if urlsplit(url).path.strip("/") else f"{base}/v1"


def anthropic_base(url: str) -> str:
    return _ENDPOINT.sub("", url, count=1).removesuffix("/v1")
