"""Every node lists all stores alike, and fetches as few as it can for that."""

import os
from unittest.mock import patch

import pytest

from afterturn import Client
from afterturn.pipeline.home.postgres import database_of
from afterturn.pipeline.operations.event_history import conversations
from afterturn.pipeline.operations.event_history.search import find_events, read_search
from afterturn.pipeline.store.dream_files import held_path
from afterturn.pipeline.store.surveys import lock_holders, open_sizes, with_held_dreams
from tests.inline import tell

pytestmark = pytest.mark.postgres


@pytest.fixture
def other(tmp_path):
    with Client(tmp_path / "other") as other:
        yield other


def sweep(node):
    with open_sizes(node.settings, node.stores) as sizes:
        sizes.keep_current()


def memories(node, **options):
    return [(one.store, one.memories) for one in node.list_stores(**options)]


def test_what_one_node_has_counted_another_lists_without_fetching_it(client, other):
    client.store("a").remember("I live in Oslo.")
    client.store("b").remember("I live in Bergen.")
    client.store("b").remember("My cat is called Miso.")
    sweep(other)
    sweep(client)
    assert memories(other, sort="size") == [("b", 2), ("a", 1)]
    assert other.list_stores() == client.list_stores()
    assert other.status().problems == [] and other.stores.cached_names() == []

    client.store("a").remember("My dog is called Rex.")
    assert memories(other) == [("a", 2), ("b", 2)]
    assert other.stores.cached_names() == ["a"]


def test_a_store_whose_writer_is_gone_is_counted_by_another_sweeper(client, other):
    client.store("a").remember("I live in Oslo.")
    database_of(client.settings).query("UPDATE stores SET changed_at = now() - interval '5 minutes'")
    sweep(other)
    with open_sizes(client.settings, client.stores) as sizes:
        assert [(name, count) for name, count, _ in sizes.largest_first()] == [("a", 1)]


def test_held_locks_and_dreams_show_on_a_node_without_the_store(client, other):
    store = client.stores.for_writing("a")
    with store.writing():
        store.layout.keep(held_path(store.layout), b"{}")
        [(name, holder)] = lock_holders(other.settings, other.stores)
    assert name == "a" and holder.startswith(f"process {os.getpid()} on ")
    assert with_held_dreams(other.settings, other.stores) == ["a"]
    assert with_held_dreams(other.settings, other.stores, "b") == []
    store.layout.keep(held_path(store.layout), None)
    assert with_held_dreams(other.settings, other.stores) == lock_holders(other.settings, other.stores) == []
    assert other.stores.cached_names() == []


def test_a_search_reaches_stores_that_its_node_lacks_or_says_that_it_did_not(client, other):
    tell(client.store("a"), "I am allergic to peanuts.")
    with patch.object(conversations, "_FETCHING_SECONDS", 0):
        hurried = find_events(other, None, read_search("peanuts"), "", 10)
    assert hurried.items == [] and "no time to fetch 1 of the stores" in hurried.warnings[0]
    found = find_events(other, None, read_search("peanuts"), "", 10)
    assert [event.store for event in found.items] == ["a"] and not found.warnings
    assert found == find_events(client, None, read_search("peanuts"), "", 10)
