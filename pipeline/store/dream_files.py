"""Where reports and a held dream wait. They hold text, so they lie in staging, which erasure clears."""

import os
from pathlib import Path

from afterturn.pipeline.store.layout import Layout


def held_path(layout: Layout) -> Path:
    return layout.staging / "dream-held.json"


HELD_DREAM = str(held_path(Layout(Path())))


def is_held(stores: Path, name: str) -> bool:
    """Without a `Layout`, which costs too much to make for every store at each look."""
    return os.path.exists(f"{stores}/{name}/{HELD_DREAM}")


def report_path(layout: Layout, occasion: str) -> Path:
    return layout.staging / f"dream-{occasion}.json"
