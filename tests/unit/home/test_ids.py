"""Ids are stored, so they must be SHA-256 whichever implementation computes them."""

import hashlib

import pytest

from afterturn.pipeline.home.ids import content_hash, digest


@pytest.mark.parametrize("size", [0, 100, 1 << 20])
def test_small_and_large_content_is_hashed_alike(size):
    assert content_hash(b"x" * size, "salt") == hashlib.sha256(b"salt" + b"x" * size).hexdigest()


def test_a_digest_is_that_of_compact_sorted_json():
    expected = hashlib.sha256(b'["caf\\u00e9",{"a":null,"b":1}]').hexdigest()
    assert digest("café", {"b": 1, "a": None}, length=20) == expected[:20]
