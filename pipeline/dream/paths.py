"""Where reports and a held dream wait. They hold text, so they lie in staging, which erasure clears."""

from pathlib import Path

from afterturn.pipeline.store.layout import Layout


def held_path(layout: Layout) -> Path:
    return layout.staging / "dream-held.json"


def report_path(layout: Layout, occasion: str) -> Path:
    return layout.staging / f"dream-{occasion}.json"
