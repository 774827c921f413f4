import io
import json

import pytest

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.portability import statements
from afterturn.pipeline.portability.instruction_files import read_instructions
from tests.chat_exports import chatgpt_chat, write_zip
from tests.inline import drain, tell, texts


def mem0(memory_id, text, user="ana", **fields):
    return {
        "id": memory_id,
        "memory": text,
        "user_id": user,
        "created_at": "2026-03-01T09:00:00-08:00",
        **fields,
    }


def load(client, content, **options):
    return client.import_store(io.BytesIO(json.dumps(content).encode()), **options)


def test_mem0_memories_keep_their_users_times_categories_and_metadata(client):
    details = {
        "categories": ["food"],
        "metadata": {"plan": "pro", "ids": [1], "no": None},
        "agent_id": "chef",
    }
    results = [mem0("1", "Is allergic to peanuts", **details), mem0("2", "Is allergic to cats", "bo")]
    assert load(client, {"count": 2, "next": None, "results": results}).memories == 2
    store = client.store()
    (memory,) = store.list(user="ana")
    assert (memory.text, memory.tags, memory.metadata) == (
        results[0]["memory"],
        ["food"],
        {"plan": "pro", "ids": "[1]"},
    )
    assert memory.valid_from.timestamp() == 1772384400
    assert memory.sources[0].agent == "chef"
    context = store.recall("allergic", user="ana").context
    assert "peanuts" in context
    assert "cats" not in context


def test_mem0_memories_without_a_user_are_not_shared(client):
    load(client, [{"id": "1", "memory": "Likes tea", "agentId": "chef"}])
    load(
        client,
        [{"id": "2", "memory": "Likes jazz"}, {"id": "3", "memory": "Likes rain", "userId": "bo"}],
        user="ana",
    )
    assert texts(client.store(), user="ana") == ["Likes jazz"]
    assert "tea" not in client.store().recall("tea", user="ana").context


def test_a_later_mem0_export_adds_and_replaces_and_brings_nothing_back(client, monkeypatch):
    monkeypatch.setattr(statements, "_PER_COMMIT", 2)
    first = [
        mem0("1", "Trains on Mondays"),
        mem0("2", "Likes tea"),
        mem0("3", "Has a dog", "bo"),
        mem0("4", "Rows"),
    ]
    assert len(load(client, first).commits) == 2
    store = client.store()
    store.forget(next(memory.id for memory in store.list(user="ana") if memory.text == "Likes tea"))
    store.erase(user="bo")
    later = [mem0("1", "Trains on Fridays", updated_at="2026-04-01T00:00:00Z"), *first[1:]]
    result = load(client, later)
    assert (result.memories, result.duplicates) == (1, 3)
    assert (load(client, first).commit, load(client, later).commit) == (None, None)
    assert sorted(texts(store, all_users=True)) == ["Rows", "Trains on Fridays"]


def test_a_reverted_import_can_be_made_again(client):
    client.store().revert(load(client, [mem0("1", "Likes tea")]).commit)
    assert texts(client.store(), user="ana") == []
    assert load(client, [mem0("1", "Likes tea")]).memories == 1


@pytest.mark.parametrize("text", ["Lives in Porto", "User lives in Porto", "I live in Porto."])
def test_a_later_conversation_replaces_what_mem0_knew(client, text):
    load(client, [mem0("1", text)])
    tell(client.store(), "I live in Braga now.", user="ana")
    drain()
    assert [("Braga" in held) for held in texts(client.store(), user="ana")] == [True]


def test_a_bad_mem0_record_is_named_and_the_rest_imported(client):
    records = [
        mem0("1", "Likes tea", created_at="soon"),
        mem0("2", " "),
        mem0("3", "Key is sk-ant-" + "a1B2" * 12),
    ]
    result = load(client, [*records, mem0("4", "Is on a diet", expiration_date="2026-03-05")])
    assert [line.split(":")[0] for line in result.unreadable] == ["line 1, memory 1", "line 1, memory 2"]
    assert texts(client.store(), user="ana") == ["Key is [REDACTED]"]


AGENTS = """\
---
owner: platform
---
# AGENTS.md

<!-- Ask the platform team first. -->
## Testing

Run the tests before
each commit:

```sh
pnpm test
```

Never commit:
- lock files
- fixtures, which include
  - recordings

## Releases
1. Tag it.
2. Publish it.
"""


@pytest.mark.parametrize(
    "saved", [AGENTS.encode(), AGENTS.replace("\n", "\r\n").encode("utf-16")], ids=["plain", "windows"]
)
def test_instructions_take_effect_only_once_approved(client, tmp_path, saved):
    (path := tmp_path / "AGENTS.md").write_bytes(saved)
    assert client.import_store(path).quarantined == 4
    store = client.store()
    waiting = {memory.text: memory for memory in store.list(status="quarantined")}
    assert set(waiting) == {
        "Testing: Run the tests before each commit:\n```sh\npnpm test\n```",
        "Testing: Never commit: lock files",
        "Testing: Never commit: fixtures, which include\n- recordings",
        "Releases: 1. Tag it.\n2. Publish it.",
    }
    question = "Do I commit lock files, fixtures or run tests?"
    assert not store.recall(question).items
    approved = waiting["Testing: Never commit: lock files"]
    assert approved.reason == "imported from AGENTS.md, line 17"
    store.approve(approved.id)
    store.forget(waiting["Testing: Never commit: fixtures, which include\n- recordings"].id)
    context = store.recall(question, user="ana").context
    assert "lock files" in context
    assert "pnpm" not in context
    assert "recordings" not in context
    again = client.import_store(path)
    assert (again.duplicates, again.commit) == (4, None)


def test_another_file_is_refused_and_makes_no_store(client, tmp_path):
    for name, content, advice in [
        ("conversations.json", json.dumps([chatgpt_chat("Hi")]), "use `afterturn ingest`"),
        (
            "events.jsonl",
            '{"messages": [{"role": "user", "id": "1", "memory": "x"}]}',
            "use `afterturn ingest`",
        ),
        ("README.md", "- Use pnpm.", "`import` reads"),
        ("limits.json", '{"memory": "512Mi"}', "`import` reads"),
        ("CLAUDE.md", "# Nothing yet\n", "holds no instructions"),
        ("GEMINI.md", "- Be brief.\n" * 30_000, "limit of 256 KiB"),
    ]:
        (tmp_path / name).write_text(content)
        with pytest.raises(InvalidInput, match=advice):
            client.import_store(tmp_path / name)
    with pytest.raises(InvalidInput, match="use `afterturn ingest`"):
        client.import_store(write_zip(tmp_path / "export.zip", {"conversations.json": []}))
    assert client.list_stores() == []


def test_only_a_lead_in_is_joined_to_the_items_below_it():
    found = read_instructions(
        io.BytesIO(b"Updated: May\n- Be brief\n\n**Never**\n- Guess\n"), "AGENTS.md", None
    )
    assert [statement.source.content for statement in found] == [
        "Updated: May",
        "Be brief",
        "**Never** Guess",
    ]
