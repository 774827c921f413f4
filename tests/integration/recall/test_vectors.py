"""Vectors follow the texts and the embedder, and the sweep follows the files."""

import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from structlog.testing import capture_logs

from afterturn import Client
from afterturn.contracts.errors import Unavailable
from afterturn.pipeline.home.settings import load_settings
from afterturn.pipeline.reasoning.embedders.choice import choose_embedder
from afterturn.pipeline.recall.embeddings.backlog import embed_backlog
from afterturn.pipeline.recall.embeddings.vector_file import prune
from afterturn.pipeline.recall.vectors import nearness
from afterturn.pipeline.store.edits import notice_edits
from afterturn.pipeline.store.stores import Stores
from afterturn.workers.services.sweeper import sweep
from tests.embedder import ScriptedEmbedder

DOG, PARIS, TEA = "Ana has a dog.", "Ana lives in Paris.", "Ana likes green tea."


@pytest.fixture
def embedder(monkeypatch):
    with closing(ScriptedEmbedder()) as server:
        for name, value in server.environment().items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def paths(client):
    return {text: Path(client.store().remember(text).path) for text in (DOG, PARIS, TEA)}


@pytest.fixture
def store(client, paths):
    return client.stores.existing("default")


def embed(store):
    embed_backlog(store, load_settings())


def nearest(store, query):
    store.refresh()
    texts = dict(store.catalog.query("SELECT number, text FROM memories").fetchall())
    return [texts[number] for number in nearness(store, load_settings(), query).top("memories", 9)]


def test_only_new_texts_are_embedded(client, store, embedder):
    assert nearness(store, load_settings(), "pet") is None
    embed(store)
    assert [nearest(store, query)[0] for query in ("pet", "city", "drink")] == [DOG, PARIS, TEA]
    client.store().remember("Bo walks a dog in Paris.")
    assert len(nearest(store, "pet city")) == 3
    embed(store)
    assert nearest(store, "pet city")[0] == "Bo walks a dog in Paris."
    assert embedder.texts.count(DOG) == 1
    near = nearness(store, load_settings(), "pet")
    assert near.of("messages", [1, 99]) == near.top("messages", 1) == {1: pytest.approx(1)}


def test_vectors_survive_a_rebuild_that_renumbers(store, paths, embedder):
    embed(store)
    assert nearest(store, "drink")[0] == TEA
    paths[DOG].unlink()
    store.index.discard()
    assert nearest(store, "drink") == [TEA, PARIS]


@pytest.mark.one_machine
def test_an_edited_memory_loses_its_vector_at_once_and_gets_another(client, store, paths, embedder):
    embed(store)
    assert nearest(store, "pet")[0] == DOG
    paths[DOG].write_text(paths[DOG].read_text().replace("a dog", "a drink of tea"))
    notice_edits(store)
    assert sorted(nearest(store, "pet")) == [TEA, PARIS]
    sweep(client.stores)
    embed(store)
    assert nearest(store, "drink")[2] == PARIS


@pytest.mark.parametrize("renamed", [True, False])
@pytest.mark.parametrize("more", [[], [("cat",)]])
def test_a_swapped_embedder_is_noticed(store, embedder, monkeypatch, renamed, more):
    embed(store)
    assert nearest(store, "pet")[0] == DOG
    embedder.topics = embedder.topics[::-1] + more
    if renamed:
        monkeypatch.setenv("AFTERTURN_EMBEDDER", "openai:other")
        assert nearness(store, load_settings(), "pet") is None
    embed(store)
    assert nearest(store, "pet")[0] == DOG


def test_one_failing_text_leaves_only_itself_waiting(store, embedder):
    embedder.fails_on = "Paris"
    with pytest.raises(Unavailable, match=r"1 text waits.*HTTP 500") as raised:
        embed(store)
    assert "Paris" not in str(raised.value)
    assert nearest(store, "pet") == [DOG, TEA]
    with pytest.raises(Unavailable):
        nearest(store, "Paris")


def test_a_rate_limit_is_waited_out_for_as_long_as_it_asks(store, embedder):
    embedder.retry_after = "90"
    with pytest.raises(Unavailable, match="HTTP 429") as raised:
        embed(store)
    assert (raised.value.retry_after, len(embedder.texts)) == (90, 1)


def test_a_damaged_file_is_made_anew(store, embedder):
    store.layout.vectors.write_bytes(b"not a database" * 100)
    assert nearness(store, load_settings(), "pet") is None
    embed(store)
    assert nearest(store, "pet")[0] == DOG


@pytest.mark.one_machine
def test_pruning_leaves_no_copy(store, paths, embedder):
    paths[DOG].write_text(paths[DOG].read_text().replace("a dog", "a dog and tea"))
    notice_edits(store)
    embed(store)
    vector = choose_embedder(load_settings()).embed(["a dog and tea"], 5).tobytes()

    def on_disk():
        # Read by another process: closing a file here would drop SQLite's locks on it.
        return subprocess.check_output(["cat", *store.layout.private.glob("vectors.*")])

    assert len(nearest(store, "pet")) == 3 and vector in on_disk()
    paths[DOG].unlink()
    notice_edits(store)
    assert prune(store) == 1
    assert vector not in on_disk()
    assert nearest(store, "city") == [PARIS, TEA]


@pytest.mark.one_machine
def test_the_sweep_passes_what_is_broken_and_opens_no_unchanged_store(client, store, paths):
    client.store("a-damaged").remember(DOG)
    damaged = client.stores.existing("a-damaged").layout.format
    damaged.write_text("99")
    paths[DOG].write_text(paths[DOG].read_text().replace("a dog", "a cat"))
    paths[TEA].write_text("---\nkind: [\n---\nbroken")
    with capture_logs() as logs:
        sweep(client.stores)
    warned = [(line["store"], line.get("path")) for line in logs if line["log_level"] == "warning"]
    assert warned == [("a-damaged", None), ("default", str(paths[TEA].relative_to(store.layout.root)))]
    assert client.store().log()[0].stage == "edit"
    store.index.discard()
    sweep(Stores(client.settings))
    assert not store.layout.index.exists()


def test_nothing_heavy_is_imported_without_an_embedder(store):
    code = (
        "import sys, afterturn, afterturn.workers.supervision.roles; afterturn.Client().store().recall('dog');"
        "sys.exit(bool({'numpy', 'onnxruntime', 'openai'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_missing_extra_names_the_fix(store, monkeypatch):
    monkeypatch.setenv("AFTERTURN_EMBEDDER", "some/model")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    monkeypatch.delitem(sys.modules, "afterturn.pipeline.reasoning.embedders.local", raising=False)
    with pytest.raises(Unavailable, match=r"afterturn\[embeddings\]"):
        embed(store)


def test_minilm_finds_by_meaning_and_then_loads_without_a_request(store, monkeypatch):
    monkeypatch.setenv("AFTERTURN_EMBEDDER", "Xenova/all-MiniLM-L6-v2")
    try:
        embed(store)
    except Unavailable as error:
        pytest.skip(str(error))
    assert [nearest(store, query)[0] for query in ("puppy", "France", "beverage")] == [DOG, PARIS, TEA]
    texts, choice = [DOG * 9, PARIS * 30, TEA, PARIS * 40, TEA * 20], choose_embedder(load_settings())
    for text, vector in zip(texts, choice.embed(texts, 5), strict=True):
        assert vector @ choice.embed([text], 5)[0] == pytest.approx(1, abs=1e-4)
    code = (
        "import os, sys; sys.addaudithook(lambda event, _: event in ('socket.connect', 'socket.getaddrinfo') "
        "and os._exit(3)); from afterturn.pipeline.reasoning.embedders.local import LocalEmbedder;"
        "LocalEmbedder(os.environ['AFTERTURN_EMBEDDER'])"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_stores_only_text_is_found_by_its_meaning(client, embedder):
    client.store().remember(DOG)
    embed(client.stores.existing("default"))
    with Client() as fresh:
        assert [item.text for item in fresh.store().recall("Who owns a puppy?").items] == [DOG]
