"""The profile, and reading on from a message's id, through each way of using a store."""

import asyncio
import json
import re

import pytest

from afterturn import AsyncClient
from afterturn.contracts.errors import InvalidInput, NotFound
from tests.inline import assistant, drain, tell
from tests.integration.client.test_pins import command, store  # noqa: F401 (fixture)
from tests.integration.client.test_remote import far, url  # noqa: F401 (fixtures)
from tests.integration.mcp.test_mcp import call
from tests.integration.mcp.test_mcp_users import with_token
from tests.serving import bearer, serve

ALLERGIES = {"ada": "peanuts", "bob": "shellfish", None: "pollen"}


@pytest.fixture
def people(client):
    for user, allergy in ALLERGIES.items():
        tell(client.store(), f"I am allergic to {allergy}.", user=user)
    client.store().remember("Always answer politely.", kind="instruction")


def allergies_in(context):
    return [allergy for allergy in ALLERGIES.values() if allergy in context]


@pytest.mark.parametrize("cues", [False, True])
def test_the_profile_has_what_recall_gives_that_reader(people, store, cues):  # noqa: F811
    for user, allergy in ALLERGIES.items():
        found = store.profile(user=user, cues=cues)
        assert allergies_in(found.context) == [allergy] and "politely" in found.context
        assert bool(found.warnings) == (user is None)
    assert len(allergies_in(store.profile(all_users=True, cues=cues).context)) == 3
    for budget in (0, 60, 130, 200, 400):
        assert len(store.profile(all_users=True, budget=budget, cues=cues).context) <= budget
    for wrong in ({"user": "ada", "all_users": True}, {"budget": -1}, {"budget": "large"}):
        with pytest.raises(InvalidInput):
            store.profile(**wrong)


def test_the_profile_by_command_async_client_and_bound_token(people, client):
    printed = json.loads(command("profile", "--user", "ada", "--json"))
    assert allergies_in(printed["context"]) == ["peanuts"] and len(printed["items"]) == 2
    assert asyncio.run(AsyncClient().store().profile(user="ada")).context == printed["context"]
    assert client.store("none").profile().context == ""
    path, headers = "/v1/stores/default/profile", bearer(client, "default", level="read", user="ada")
    with serve(client) as api:
        assert api.get(path, headers=headers).json() == printed
        for query in ("user=bob", "all_users=true"):
            assert api.get(f"{path}?{query}", headers=headers).status_code == 403


def test_a_message_is_read_by_its_id_in_the_block(client, far):  # noqa: F811
    text = "The outage began at noon. " + "We looked at another graph. " * 300 + "The cause was a full disk."
    client.store().turn_end([assistant(text)], session="s", user="ada")
    drain()
    block = client.store().recall("When did the outage begin?", user="ada", budget=600).context
    (ref,) = re.findall(r"^- \[(\S+)\]", block, re.MULTILINE)
    assert text not in block
    for reader in (client.store(), far.store()):
        assert text in reader.read(ref, user="ada").render()
        with pytest.raises(NotFound):
            reader.read(ref, user="bob")
    assert text in asyncio.run(AsyncClient().store().read(ref, user="ada")).render()
    assert text in command("read", ref)

    async def over_mcp(user):
        async with with_token(client, user=user) as session:
            return await call(session, "read", memory=ref, fails=user == "bob")

    assert text in asyncio.run(over_mcp("ada")) and "outage" not in asyncio.run(over_mcp("bob"))
