"""Searching and sorting stores, on every face."""

import html
import json
import re
import shutil
from contextlib import closing

import pytest
from click.testing import CliRunner
from fastapi.testclient import TestClient

from afterturn.contracts.candidates import Usage
from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.ledger import tokens
from afterturn.pipeline.ledger.budget import Account
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.operations import store_listing
from afterturn.pipeline.store import sizes
from afterturn.workers.cli.main import main
from afterturn.workers.web.dashboard import pipeline
from tests.inline import user
from tests.rig import until
from tests.serving import app_for

ORDERS = {
    "name": ["big", "busy", "costly", "failing", "late"],
    "backlog": ["busy", "late", "big", "costly", "failing"],
    "age": ["late", "busy", "big", "costly", "failing"],
    "dead": ["failing", "big", "busy", "costly", "late"],
    "size": ["big", "costly", "busy", "failing", "late"],
    "spend": ["costly", "big", "busy", "failing", "late"],
}


def names(client, **options):
    return [one.store for one in client.list_stores(**options)]


def test_every_face_gives_every_order_across_pages(client, monkeypatch):
    for name, text in (("big", "I like tea."), ("big", "I live in Oslo."), ("costly", "I like tea.")):
        client.store(name).remember(text)
    Account(client.settings, "costly", can_wait=False).charge(Usage(input_tokens=90, output_tokens=9))
    for name in ("failing", "late"):
        client.store(name).turn_end([user("Hello!")])
    with closing(Ledger(client.settings)) as ledger:
        ledger.register(client.outbox, client.outbox.deliveries())
        ledger.db.execute("UPDATE jobs SET state = 'dead', open = 0 WHERE store = 'failing'")
    for text in ("Hello!", "Thanks!"):  # These stay in the outbox.
        client.store("busy").turn_end([user(text)])
    found = {one.store: one for one in client.list_stores()}
    assert (found["busy"].backlog, found["failing"].dead, found["costly"].spend) == (2, 1, 99)
    assert sum(one.backlog for one in found.values()) == client.status().events.pending

    monkeypatch.setattr(pipeline, "_PAGE_STORES", 2)
    token = tokens.admin_token(client.settings)
    with TestClient(app_for(client), headers={"Authorization": f"Bearer {token}"}) as browser:
        browser.post("/sign-in", data={"token": token})
        for sort, expected in ORDERS.items():
            printed = CliRunner().invoke(main, ["stores", "--sort", sort, "--json"]).stdout
            assert [one["store"] for one in json.loads(printed)] == names(client, sort=sort) == expected
            served, shown, cursor, query = [], [], "", f"?sort={sort}"
            for _ in range(3):
                page = browser.get("/v1/stores", params={"sort": sort, "limit": 2, "cursor": cursor}).json()
                served, cursor = served + [one["store"] for one in page["items"]], page["cursor"]
                text = browser.get(f"/stores{query}").text
                shown += re.findall(r'name="name" value="(\w+)"', text)
                query = html.unescape("".join(re.findall(r'rel="next" href="(.*?)"', text)))
            assert (served, shown, cursor, query) == (expected, expected, None, "")
        for address in ("/stores?sort=colour", "/v1/stores?sort=colour", "/stores?sort=size&after=big"):
            assert browser.get(address).status_code == 422
        limited = {"Authorization": f"Bearer {tokens.create(client.settings, ['late'], 'read').token}"}
        page = browser.get("/v1/stores?sort=backlog", headers=limited).json()
        assert [one["store"] for one in page["items"]] == ["late"]
    assert names(client, q=" B", sort="backlog") == ["busy", "big"]
    assert names(client, q="%") == names(client, q="张") == []
    with pytest.raises(InvalidInput, match="name, backlog"):
        client.list_stores(sort="colour")


@pytest.mark.one_machine
def test_the_sizes_follow_commits_expiry_and_folders(client):
    client.store("a").remember("I like tea.")
    client.store("b").remember("I like tea.")
    assert names(client, sort="size", limit=1) == ["a"]
    client.store("b").remember("I live in Oslo.")
    assert names(client, sort="size", limit=1) == ["b"]
    client.store("b").remember("The build is red.", expires="1s")
    until(lambda: client.list_stores(q="b")[0].memories == 2)
    client.store("a").configure(sharing="team")
    assert client.list_stores()[0].sharing == "team"
    (client.stores.folder / "b").rename(client.stores.folder / "c")
    shutil.rmtree(client.stores.folder / "a")
    assert names(client) == ["c"]


@pytest.mark.one_machine
def test_a_store_that_cannot_be_opened_is_listed_with_its_error(client):
    for name in "ab":
        client.store(name).remember("I like tea.")
    client.list_stores()
    client.stores.existing("a").layout.format.write_text("99")
    broken, sound = client.list_stores()
    assert ("upgrade afterturn" in broken.error, sound.error, sound.memories) == (True, None, 1)


@pytest.mark.one_machine
def test_a_page_does_not_wait_for_all_stores_to_be_counted(client, monkeypatch):
    for name in "abcde":
        client.store(name).remember("Ada likes tea.")
    client.store("e").remember("The office is in Oslo.")
    monkeypatch.setattr(store_listing, "_COUNTING_SECONDS", 0)
    monkeypatch.setattr(sizes, "_STORES_PER_STEP", 1)
    monkeypatch.setattr(pipeline, "_PAGE_STORES", 1)
    assert [(one.store, one.memories) for one in client.list_stores(q="b")] == [("b", 1)]
    with TestClient(app_for(client)) as browser:
        browser.post("/sign-in", data={"token": tokens.admin_token(client.settings)})
        assert "Still counting 2 stores" in browser.get("/stores?sort=size").text
        assert names(client, sort="size") == [*"eabcd"]
        assert "Still counting" not in browser.get("/stores?sort=size").text
