"""A vector is stored under the hash of its text, so no edit or index rebuild can attach it to another text."""

import hashlib

from afterturn.pipeline.reasoning.embedders.choice import EMBEDDED_CHARACTERS


def text_key(text: str) -> int:
    return int.from_bytes(
        hashlib.blake2b(text[:EMBEDDED_CHARACTERS].encode(), digest_size=8).digest(), signed=True
    )
