"""A store's `settings.json`."""

import json
from collections.abc import Mapping

from afterturn.contracts.errors import StoreDamaged
from afterturn.pipeline.home.disk import read_file
from afterturn.pipeline.store.layout import Layout


def read_settings(layout: Layout) -> dict[str, object]:
    try:
        return dict(json.loads(read_file(layout.settings) or b"{}"))
    except (ValueError, TypeError):
        raise StoreDamaged(
            f"{layout.settings} is not a JSON object; delete it, and the store is private again"
        ) from None


def change_settings(layout: Layout, changes: Mapping[str, object]) -> None:
    """The caller holds the store's lock."""
    layout.keep(layout.settings, json.dumps({**read_settings(layout), **changes}).encode() + b"\n")
