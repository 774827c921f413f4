"""Whatever a power cut leaves of an operation opens whole, and holds all that was acknowledged."""

import pytest

from tests.power_loss.scenarios import record, replay


@pytest.mark.parametrize("name", ["publish", "commit", "erasure"])
def test_every_prefix_opens_whole(name, tmp_path):
    results = list(replay(name, record(name, tmp_path), tmp_path))
    assert len(results) > 5 and not any(results), [*filter(None, results)]


@pytest.mark.parametrize(("name", "function"), [("publish", "replace_file"), ("commit", "_append")])
def test_a_missing_sync_is_found(name, function, tmp_path):
    site = next(site for site in record(name, tmp_path / "whole").sync_sites if f":{function}:" in site)
    assert any(replay(name, record(name, tmp_path, without_sync=site), tmp_path))
