"""Opaque ids. Standard library only: the hook imports this."""

import json
import os
import sys

try:
    # Python's own SHA-256. `hashlib` loads OpenSSL, which takes a quarter as long as starting Python does.
    _sha256 = __import__("_sha2" if sys.version_info >= (3, 12) else "_sha256").sha256
except ImportError:  # Some distributions build Python without it.
    from hashlib import sha256 as _sha256

_OPENSSL_BYTES = 1 << 16
"""From this size on OpenSSL is used, since it hashes several times as fast."""
_canonical_json = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def digest(*parts: object, length: int = 32) -> str:
    """A stable id for JSON-serialisable values: the first `length` hex digits of their SHA-256."""
    return content_hash(_canonical_json(parts).encode())[:length]


def content_hash(data: bytes, salt: str = "") -> str:
    if len(data) < _OPENSSL_BYTES:
        return str(_sha256(salt.encode() + data).hexdigest())
    import hashlib

    return hashlib.sha256(salt.encode() + data).hexdigest()


def random_id(length: int = 12) -> str:
    return os.urandom(length // 2).hex()
