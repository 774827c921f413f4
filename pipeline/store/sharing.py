"""Whether a store keeps its users apart. It is private until someone says otherwise."""

from afterturn.contracts.users import Sharing
from afterturn.pipeline.store.layout import Layout
from afterturn.pipeline.store.settings_file import change_settings, read_settings


def read_sharing(layout: Layout) -> Sharing:
    return "team" if read_settings(layout).get("sharing") == "team" else "private"


def write_sharing(layout: Layout, sharing: Sharing) -> None:
    """The caller holds the store's lock."""
    change_settings(layout, {"sharing": sharing})
