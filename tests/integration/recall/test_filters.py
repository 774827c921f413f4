"""Tags and metadata pass to memories, and a filter bounds all that a read gives."""

import io
import json
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner

from afterturn import Client
from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.events.envelope import seal
from afterturn.pipeline.home.settings import load_settings
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.operations.repair import shadow, swap
from afterturn.pipeline.portability.imports import import_store
from afterturn.pipeline.recall.embeddings.backlog import embed_backlog
from afterturn.workers.cli.main import main
from tests.embedder import ScriptedEmbedder
from tests.inline import drain, dream, tell, texts, user
from tests.serving import serve

CI, REGION = "Our CI is Jenkins.", "Our region is Frankfurt."


@pytest.fixture
def store(client):
    return client.store()


@pytest.mark.parametrize(
    "only",
    [
        {"tags": ["a", "both"]},
        {"metadata": {"project": 7, "live": True}},
        {"metadata": {"project": "7"}},
        {"agent": "builder"},
        {"session": "s1"},
    ],
)
def test_a_filter_bounds_the_whole_block(store, only):
    tell(store, CI, session="s1", agent="builder", tags=["a", "both"], metadata={"project": 7, "live": True})
    other = {"session": "s2", "agent": "seller", "tags": ["both"], "metadata": {"project": 8, "live": True}}
    said = ["Always restart Jenkins first.", "Actually, scrap Jenkins, it is no longer any good", REGION]
    store.turn_end([user(text) for text in said], **other)
    drain()
    assert all(word in store.recall("Jenkins").context for word in ("restart", "scrap"))
    for options in ({}, {"effort": "high"}, {"known_at": "2999-01-01"}):
        found = store.recall("Jenkins", **only, **options)
        assert [(item.text, item.tags) for item in found.items] == [(CI, ["a", "both"])]
        assert "restart" not in found.context and "scrap" not in found.context
    assert texts(store, **only) == [CI]


def test_a_kind_gives_only_such_memories(store):
    tell(store, CI)
    tell(store, "Always restart Jenkins first.")
    assert [(item.type, item.text) for item in store.recall("Jenkins", kind="fact").items] == [("memory", CI)]
    assert "restart" not in store.recall("Jenkins", kind="fact").context


def test_a_successor_outside_the_filter_is_not_given_and_nor_is_what_it_replaced(store):
    tell(store, "I live in Paris.", "2024-01-01T10:00:00Z", tags=["a"])
    tell(store, "I live in Berlin.", "2024-02-01T10:00:00Z", tags=["b"])
    assert store.recall("Where do I live?", tags=["a"]).context == ""


def test_what_was_forgotten_stays_out_of_a_filtered_recall(store):
    store.turn_end([{"role": "assistant", "content": "You live in Lyon, near the river."}], tags=["b"])
    drain()
    tell(store, "I live in Lyon.", tags=["a"])
    assert "Lyon" in store.recall("Lyon river", tags=["b"]).context
    store.forget(store.list(tags=["a"])[0].id)
    assert "Lyon" not in store.recall("Lyon river", tags=["b"]).context


def test_vectors_are_filtered_before_the_nearest_are_taken(client, store, monkeypatch):
    folder = Path(store.remember("Ana takes a dog to tea.", tags=["rare"]).path).parent
    for number in range(30):
        (folder / f"{number}.md").write_text(f"Owner{number} has a dog.")
        (folder / f"other{number}.md").write_text(f"Tourist{number} saw Paris.")
    store.list()
    with closing(ScriptedEmbedder()) as embedder:
        for name, value in embedder.environment().items():
            monkeypatch.setenv(name, value)
        embed_backlog(client.stores.existing("default"), load_settings())
        found = Client().store().recall("Which pet?", tags=["rare"])
    assert [item.text for item in found.items] == ["Ana takes a dog to tea."]


def test_a_repetition_adds_its_tags_and_erasing_it_takes_them_away(store):
    tell(store, CI, session="s1", tags=["a"], metadata={"x": 1})
    tell(store, CI, session="s2", tags=["b"], metadata={"y": 2})
    assert [(m.tags, m.metadata) for m in store.list()] == [(["a", "b"], {"x": 1, "y": 2})]
    store.erase(session="s2")
    assert [(m.tags, m.metadata) for m in store.list()] == [(["a"], {"x": 1})]


def test_each_value_of_metadata_keeps_its_memory_and_a_block_shows_one(client, store):
    for project in (1, 2):
        tell(store, CI, session=f"s{project}", metadata={"project": project})
    dream(client)
    assert texts(store, metadata={"project": 1}) == texts(store, metadata={"project": 2}) == [CI]
    assert [item.type for item in store.recall("Which CI?").items].count("memory") == 1
    tell(store, "Our CI is Buildkite.")
    assert texts(store) == ["Our CI is Buildkite."]


@pytest.mark.one_machine
def test_a_dream_merges_the_tags_of_duplicates(client, store):
    folder = Path(store.remember(CI, tags=["a"]).path).parent
    (folder / "mine.md").write_text(f"---\r\nTags: b, c\r\nmetadata:\r\n  project: 7\r\n---\r\n{CI}\r\n")
    dream(client)
    assert [sorted(memory.tags) for memory in store.list(metadata={"project": 7})] == [["a", "b", "c"]]


def test_the_fields_survive_edits_corrections_rebuilds_and_exports(client, store):
    fields = {
        "tags": ["a: b"],
        "metadata": {"n": 1, "on": False, "t": "1"},
        "expires": "2999-01-01T00:00:00Z",
    }
    tell(store, CI, **fields)
    path = Path(store.remember(REGION, **fields).path)
    path.write_text(path.read_text().replace("---\n", "---\n# A comment\n", 1))
    store.feedback("Our region is Dublin.", memory=store.list()[1].id)
    with closing(Ledger(client.settings)) as ledger:
        shadow.start(client.stores, ledger, client.settings, "default")
        drain()
        swap.apply(client.stores, ledger, "default")
    store.export(exported := io.BytesIO(), "jsonl")
    import_store(client.stores, io.BytesIO(exported.getvalue()), "copy")
    for memories in (store.list(all=True), client.store("copy").list(all=True, tags=["a: b"])):
        shown = [json.dumps(m.model_dump(mode="json", include=set(fields))) for m in memories]
        assert shown == [json.dumps(fields)] * 3


@pytest.mark.one_machine
def test_another_tools_frontmatter_of_the_same_name_is_kept(store):
    path = Path(store.remember(CI).path).with_name("mine.md")
    path.write_text(f"---\nmetadata:\n  nested:\n    a: b\n---\n{REGION}\n")
    store.pin(next(memory.id for memory in store.list() if memory.text == REGION))
    assert "nested" in path.read_text()


def test_secrets_are_redacted_and_match_no_filter(store):
    memory = store.remember(CI, metadata={"password": "hunter2hunter2"}, tags=["ghp_" + "a1B2" * 9])
    assert (memory.tags, memory.metadata) == (["[REDACTED]"], {"password": "[REDACTED]"})
    assert not store.list(metadata={"password": "another2secret2"})


@pytest.mark.parametrize(
    "fields",
    [
        {"tags": "billing"},
        {"tags": [" "]},
        {"tags": ["x" * 201]},
        {"tags": [*map(str, range(33))]},
        {"metadata": ["a"]},
        {"metadata": {"a": None}},
        {"metadata": {"a": {"b": 1}}},
        {"metadata": {"a": float("nan")}},
        {"metadata": {"a": "x" * 1001}},
    ],
)
def test_bad_fields_are_refused(store, fields):
    for call in (store.remember, store.recall, lambda text, **fields: store.turn_end([user(text)], **fields)):
        with pytest.raises(InvalidInput, match=r"tag|metadata"):
            call(CI, **fields)


def test_empty_fields_and_the_expiry_leave_an_events_key_alone():
    event = {"kind": "turn_end", "session": "s", "messages": [user(CI)]}
    assert seal(event | {"tags": [], "metadata": {}, "expires": "1h"}, "a").key == seal(event, "a").key
    assert seal(event | {"tags": ["a"]}, "a").key != seal(event, "a").key


def test_the_api_and_the_commands(client):
    def run(*words):
        return json.loads(CliRunner().invoke(main, [*words, "--json"], catch_exceptions=False).stdout)

    api, fields = serve(client), {"tags": ["a", "b,c"], "metadata": {"n": 1}}
    assert api.post("/v1/stores/default/remember", json={"content": CI, **fields}).json()["metadata"] == {
        "n": 1
    }
    assert run("remember", REGION, "--tag", "a", "--meta", "n=2", "--expires", "1h")["expires"]
    listed = api.get('/v1/stores/default/memories?tags=a&tags=b,c&metadata={"n":1}').json()["items"]
    recalled = api.post("/v1/stores/default/recall", json={"query": "CI region", **fields}).json()["items"]
    by_command = run("recall", "CI region", "--tag", "a", "--meta", "n=1")["items"]
    for found in (listed, recalled, by_command, run("list", "--tag", "b,c")):
        assert [item["text"] for item in found] == [CI]
    assert api.get("/v1/stores/default/memories?metadata=n").status_code == 422
