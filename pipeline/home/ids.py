"""Opaque ids. Standard library only: the hook imports this."""

import hashlib
import json
import os


def digest(*parts: object, length: int = 32) -> str:
    """A stable id for JSON-serialisable values: the first `length` hex digits of their SHA-256."""
    text = json.dumps(parts, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def content_hash(data: bytes, salt: str = "") -> str:
    return hashlib.sha256(salt.encode() + data).hexdigest()


def random_id(length: int = 12) -> str:
    return os.urandom(length // 2).hex()
