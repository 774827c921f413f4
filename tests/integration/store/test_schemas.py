"""Reading and setting a store's schema, locally and over HTTP."""

import asyncio

import pytest

from afterturn import AsyncClient
from afterturn.contracts.errors import Conflict, InvalidInput
from afterturn.pipeline.ledger import tokens
from tests.inline import tell
from tests.serving import serve

TEXT = """# Ours.
Entities:
  order:  # a purchase
    id-fields: order_id
    properties:
      status: one  # the latest wins
"""
PATH = "/v1/stores/default/schema"


def test_setting_a_field_keeps_the_rest_as_it_was_typed(client):
    store = client.store()
    held = store.set_schema(TEXT)
    assert held.text == TEXT and held.entities["order"].properties["status"].single
    assert store.set_schema(guidance="Keep: returns.").text == TEXT + "guidance: 'Keep: returns.'\n"
    changed = store.set_schema(entities=held.entities | {"no": {"properties": {"12:30": "many"}}})
    assert changed.text.startswith(TEXT) and changed.guidance == "Keep: returns."
    assert changed.entities["no"].properties["12:30"].single is False
    assert [*store.set_schema(entities={"order": held.entities["order"]}).entities] == ["order"]


def test_an_edit_under_an_anchor_changes_one_place(client):
    store = client.store()
    held = store.set_schema("entities:\n  a: &same {description: x}\n  b: *same\n")
    changed = store.set_schema(entities=held.entities | {"a": {"description": "y"}})
    assert [entity.description for entity in changed.entities.values()] == ["y", "x"]


def test_a_change_is_a_commit_that_can_be_reverted_and_outlives_an_erasure(client):
    store = client.store()
    tell(store, "I live in Oslo.", user="ana")
    store.set_schema(TEXT)
    store.set_schema(TEXT)
    store.set_schema("")
    assert [(commit.stage, commit.paths) for commit in store.log()[:2]] == [("schema", ["schema.yaml"])] * 2
    assert store.log()[2].stage == "validate"
    store.revert(store.log()[0].id)
    for target in ({"user": "ana"}, {"everything": True}):
        store.erase(**target)
        assert store.schema().text == TEXT and not store.verify().damage
    assert store.set_schema(only=True).only and not store.verify().damage


def test_a_fault_is_named_by_its_place_and_changes_nothing(client, home):
    store = client.store()
    with pytest.raises(InvalidInput, match=r"`entities.order.propertys`: there is no such key, at line 5"):
        store.set_schema(TEXT.replace("properties", "propertys"))
    with pytest.raises(InvalidInput, match="not valid YAML at line 2"):
        store.set_schema("only: true\n\tentities: {}")
    with pytest.raises(InvalidInput, match=r"`entities.a.properties.b.single`"):
        store.set_schema(entities={"a": {"properties": {"b": {"single": "perhaps"}}}})
    assert not (home / "stores/default").exists()


@pytest.mark.one_machine
def test_a_file_that_was_broken_by_hand_can_be_read_and_mended(client, home):
    store = client.store()
    store.set_schema(TEXT)
    (home / "stores/default/schema.yaml").write_bytes("entites: {}\r\n".encode("utf-16"))
    assert store.schema().text == "entites: {}\r\n" and "at line 1" in store.schema().error
    with pytest.raises(InvalidInput, match="corrected `text`"):
        store.set_schema(guidance="Keep returns.")
    assert store.set_schema(TEXT).error is None
    assert [commit.stage for commit in store.log()] == ["schema", "edit", "schema"]


def test_a_stale_version_is_a_conflict(client, home):
    async def change_twice():
        async with AsyncClient(home) as other:
            version = (await other.store().schema()).version
            await other.store().set_schema(TEXT, version=version)
            await other.store().set_schema(only=True, version=version)

    with pytest.raises(Conflict):
        asyncio.run(change_twice())
    assert client.store().schema().text == TEXT


def test_over_http_what_was_read_can_be_edited_and_sent_back_by_an_admin(client):
    def bearer(level, **fields):
        return {
            "Authorization": f"Bearer {tokens.create(client.settings, ['default'], level, **fields).token}"
        }

    with serve(client) as api:
        assert api.put(PATH, json={"text": TEXT}, headers=bearer("write")).status_code == 403
        assert api.put(PATH, json={"text": TEXT}, headers=bearer("write", user="ana")).status_code == 403
        assert api.put(PATH, json={"text": TEXT}, headers=bearer("admin")).status_code == 200
        read = api.get(PATH, headers=bearer("read")).json()
        assert api.put(PATH, json=read | {"text": "only: true", "guidance": "x"}).status_code == 422
        edited = api.put(PATH, json=read | {"guidance": "Keep returns."}).json()
        assert edited["text"] == TEXT + "guidance: Keep returns.\n"
        assert api.put(PATH, json=read).status_code == 409
        assert api.put(PATH, json=edited | {"text": "only: true"}).json()["entities"] == {}
        assert api.put(PATH, json={}).status_code == 422
