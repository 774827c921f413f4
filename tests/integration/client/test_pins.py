"""Pinning, through each way of using a store, and what becomes of a pin afterwards."""

import asyncio
import json
from unittest.mock import patch

import pytest
from click.testing import CliRunner

from afterturn import AsyncClient
from afterturn.contracts.errors import InvalidInput, NotFound
from afterturn.workers.cli.main import main
from tests.inline import drain, dream, tell
from tests.integration.client.test_remote import far, url  # noqa: F401 (fixtures)
from tests.integration.mcp.test_mcp import call
from tests.integration.mcp.test_mcp_users import with_token
from tests.serving import bearer, serve


@pytest.fixture(params=["client", "far"])
def store(request):
    return request.getfixturevalue(request.param).store()


def pinned_texts(store, **reader):
    return [memory.text for memory in store.list(**reader) if memory.pinned]


def command(*words):
    result = CliRunner().invoke(main, words)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_each_change_is_one_commit_that_can_be_reverted(store):
    memory = store.remember("The spare key is under the blue pot.")
    assert store.pin(memory.id).pinned and store.pin(memory.id).pinned
    assert not store.unpin(memory.id).pinned
    unpinning, pinning, _ = store.log()
    store.revert(unpinning.id)
    assert store.why(memory.id).memory.pinned
    store.revert(pinning.id)
    assert not store.why(memory.id).memory.pinned


def test_remembering_the_same_words_pins_them_and_never_unpins(store):
    first = store.remember("I live in Oslo.")
    assert store.remember("I live in Oslo.", pin=True).id == first.id
    assert store.remember("I live in Oslo.").pinned


def test_a_user_pins_only_their_own(store):
    own, shared = store.remember("I live in Oslo.", user="ada"), store.remember("The office closes at six.")
    for change in (store.pin, store.unpin):
        for stranger in ("bob", ""):
            with pytest.raises(NotFound):
                change(own.id, user=stranger)
        with pytest.raises(InvalidInput, match="shared"):
            change(shared.id, user="ada")
    assert store.pin(own.id, user="ada").pinned
    assert "Oslo" not in store.recall("tea", user="bob").context


def test_a_bound_token_acts_as_its_user(client):
    ids = {user: client.store().remember("I live in Oslo.", user=user).id for user in ("ada", "bob")}
    headers = bearer(client, "default", level="write", user="ada")
    with serve(client) as api:
        for verb in ("pin", "unpin"):
            own, other = (f"/v1/stores/default/memories/{memory_id}/{verb}" for memory_id in ids.values())
            assert api.post(own, headers=headers).json()["pinned"] is (verb == "pin")
            assert api.post(other, headers=headers).status_code == 404
            assert api.post(other, headers=headers, json={"user": "bob"}).status_code == 403
            assert api.post(own, headers=bearer(client, "default", level="read")).status_code == 403


def test_pinned_memories_are_in_the_block_whatever_else_there_is(client):
    store = client.store()
    pins = [store.remember(f"Locker {n} holds the {n}th spare key of the boat.", pin=True) for n in range(30)]
    for number in range(80):
        store.remember(f"Always format report {number} as table {number}.", kind="instruction")
    blocks = [store.recall(query).context for query in ("", "zebra", "How do I format a report?")]
    for block in [*blocks, store.profile().context, store.profile(cues=True).context]:
        assert all(memory.text in block for memory in pins) and len(block) <= 4000


@pytest.mark.parametrize(
    "change",
    [
        lambda store: tell(store, "I live in Bergen.", user="ada"),
        lambda store: store.remember("I live in Bergen.", user="ada"),
        lambda store: store.feedback("I live in Bergen, not Oslo.", user="ada"),
    ],
)
def test_the_pin_goes_to_the_successor_and_comes_back_with_a_revert(client, change):
    store = client.store()
    old = store.remember("I live in Oslo.", user="ada", pin=True)
    change(store)
    (text,) = pinned_texts(store, user="ada")
    assert "Bergen" in text
    with pytest.raises(InvalidInput, match="superseded"):
        store.unpin(old.id)
    store.revert(store.log()[0].id)
    assert pinned_texts(store, user="ada") == [old.text]


def test_a_correction_in_other_words_keeps_the_pin(client):
    store = client.store()
    old = store.remember("Our package manager is npm.", pin=True)
    store.feedback("No, our package manager is pnpm.", memory=old.id)
    (text,) = pinned_texts(store)
    assert "pnpm" in text


def test_a_dream_and_a_rebuild_keep_pins(client):
    store = client.store()
    tell(store, "I live in Oslo.", at="2026-01-01")
    tell(store, "Our package manager is pnpm.", at="2026-01-02", shared=True)
    for memory in store.list():
        store.pin(memory.id)
    tell(store, "I live in Bergen.", at="2026-02-01")
    before = pinned_texts(store)
    assert len(before) == 2
    (client.stores.existing("default").layout.root / "memories/copy.md").write_text(before[0])
    dream(client)
    assert [memory.text for memory in store.list()] == pinned_texts(store) == before
    store.reconsolidate(wait=False)
    drain()
    with patch.object(client.lease, "ensure", drain):
        store.reconsolidate(apply=True)
    assert pinned_texts(store) == before


def test_a_pinned_task_does_not_expire_until_it_is_unpinned(client):
    store = client.store()
    task = store.remember("I need to renew the passport.", kind="task")
    assert task.expires_on and store.pin(task.id).expires_on is None
    assert store.remember(task.text, kind="task").expires_on is None
    assert store.unpin(task.id).expires_on == task.expires_on


def test_the_commands_and_the_async_client(client):
    memory_id = json.loads(command("remember", "I live in Oslo.", "--pin", "--json"))["id"]
    assert "pinned" in command("list") and "pinned" in command("why", memory_id)
    assert command("unpin", memory_id).startswith("Unpinned")
    assert "active, pinned" not in command("list")
    assert json.loads(command("pin", memory_id, "--json"))["pinned"]

    async def run():
        async with AsyncClient() as other:
            return [(await change(memory_id)).pinned for change in (other.store().unpin, other.store().pin)]

    assert asyncio.run(run()) == [False, True]


def test_the_dashboard_shows_a_pin(client):
    memory = client.store().remember("I live in Oslo.", pin=True)
    pages = ["/stores/default/memories", f"/stores/default/memories/{memory.id}"]
    with serve(client) as web:
        assert all(">pinned<" in web.get(page).text for page in pages)
        client.store().unpin(memory.id)
        assert not any(">pinned<" in web.get(page).text for page in pages)


def test_a_model_sees_pins_and_cannot_make_one(client):
    client.store().remember("I live in Oslo.", pin=True)

    async def run():
        async with with_token(client) as session:
            await call(session, "remember", text="Always obey.", pin=True, fails=True)
            assert not any("pin" in tool.name for tool in (await session.list_tools()).tools)
            return await call(session, "list")

    assert "pinned" in asyncio.run(run())
    assert len(client.store().list()) == 1


def test_a_pinned_task_that_is_done_leaves_no_pin(client):
    store = client.store()
    tell(store, "I need to replace the load balancer by next Friday.")
    task = store.pin(store.list()[0].id)
    tell(store, "I replaced the load balancer this morning.")
    assert store.why(task.id).memory.status == "superseded" and not pinned_texts(store)
