"""What the sweeper does for a store in which nothing happens."""

from unittest.mock import patch

import pytest

from afterturn.pipeline.store.layout import Layout
from afterturn.pipeline.store.stores import Stores
from afterturn.workers.services.sweeper import apply_due_retention, sweep


def test_an_unchanged_store_is_not_opened(client):
    client.store().remember("Our region is eu-west.")
    with patch.object(Stores, "find", autospec=True, side_effect=Stores.find) as find:
        sweep(client.stores)
        assert find.call_count == 1
        sweep(client.stores)
        assert apply_due_retention(client.settings, client.stores) == []
        assert find.call_count == 1


@pytest.mark.one_machine
def test_a_layout_builds_only_the_paths_that_are_used(tmp_path):
    layout = Layout(tmp_path)
    assert layout.journal == tmp_path / ".afterturn" / "journal.jsonl"
    assert set(vars(layout)) == {"root", "origin", "journal"}
