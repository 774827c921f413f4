"""Whether a store keeps its users apart. It is private until someone says otherwise."""

import json

from afterturn.contracts.errors import StoreDamaged
from afterturn.contracts.users import Sharing
from afterturn.pipeline.home.disk import read_file, replace_file
from afterturn.pipeline.store.layout import Layout


def read_sharing(layout: Layout) -> Sharing:
    return "team" if _settings(layout).get("sharing") == "team" else "private"


def write_sharing(layout: Layout, sharing: Sharing) -> None:
    """The caller holds the store's lock."""
    replace_file(layout.settings, json.dumps(_settings(layout) | {"sharing": sharing}).encode() + b"\n")


def _settings(layout: Layout) -> dict[str, object]:
    try:
        return dict(json.loads(read_file(layout.settings) or b"{}"))
    except (ValueError, TypeError):
        raise StoreDamaged(
            f"{layout.settings} is not a JSON object; delete it, and the store is private again"
        ) from None
