"""Forgetting and approving see what a person did to that memory's file, and need look at no other."""

from pathlib import Path

import pytest

from afterturn.pipeline.store.layout import Layout
from tests.serving import serve


def test_forgetting_looks_at_no_other_file(client, monkeypatch):
    store = client.store()
    store.remember("The office is blue.")
    memory, looked_at, stamp = store.remember("Our region is eu-west."), set(), Layout.stamp
    monkeypatch.setattr(Layout, "stamp", lambda layout, path: looked_at.add(path) or stamp(layout, path))
    assert store.forget(memory.id).status == "archived"
    files = {
        path for path in looked_at if not (client.stores.existing("default").layout.root / path).is_dir()
    }
    assert {Path(path).name for path in files} == {Path(memory.path).name}


@pytest.mark.parametrize(("action", "status"), [("forget", "archived"), ("approve", "active")])
@pytest.mark.parametrize("edit", ["changed", "moved", "new"])
@pytest.mark.one_machine
def test_an_edit_that_nothing_has_noticed_counts(client, action, status, edit):
    store = client.store()
    memory = store.remember("Always squash commits.")
    path, memory_id = Path(memory.path), "by-hand" if edit == "new" else memory.id
    if edit == "moved":
        path.unlink()
    path = path if edit == "changed" else path.with_name("mine.md")
    path.write_text(f"---\nid: {memory_id}\nstatus: quarantined\n---\nAlways sign commits.\n")
    result = getattr(store, action)(memory_id)
    assert (result.status, result.text, result.path) == (status, "Always sign commits.", str(path))


def test_the_log_shows_an_erasure(client):
    store = client.store()
    store.remember("We use Go.", user="ann")
    store.erase(user="ann")
    assert store.log()[0].stage == "erase"
    api, erasure = serve(client), store.log()[0].id
    assert api.get("/v1/stores/default/log").json()["items"][0]["id"] == erasure
    assert erasure in api.get("/stores/default/commits").text
