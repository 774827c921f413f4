"""A journal that is cut or altered is reported without being asked, and can be repaired."""

import pytest

from afterturn.contracts.errors import StoreDamaged
from afterturn.pipeline.operations.journal_health import damaged_journals
from afterturn.pipeline.operations.monitoring import gauges, overview
from afterturn.pipeline.store import journal_checks
from afterturn.pipeline.store.edits import adopt_edits
from afterturn.workers.supervision.doctor import _journals as check_journals
from tests.inline import drain, tell, texts, user

HARMS = {
    "cut end": lambda data: data[:-30],
    "last line gone": lambda data: data[: data.rindex(b"\n", 0, -1) + 1],
    "emptied": lambda data: b"",
    "overwritten middle": lambda data: data[:400] + b"\0" * 300 + data[700:],
    "shortened middle": lambda data: data[:400] + data[430:],
    "altered middle": lambda data: data.replace(b'"validate"', b'"validata"', 1),
}


@pytest.fixture
def store(client):
    store = client.store("acme")
    tell(store, "I live in Oslo.")
    tell(store, "Our package manager is pnpm.")
    assert client.status().problems == []
    return store


@pytest.fixture
def layout(client, store):
    return client.stores.existing("acme").layout


def harm(layout, name):
    layout.journal.write_bytes(HARMS[name](layout.journal.read_bytes()))


@pytest.mark.parametrize("name", HARMS)
def test_damage_is_reported_everywhere_and_repaired(client, store, layout, name):
    history = store.log(all=True)
    harm(layout, name)
    assert "pnpm" in store.recall("package manager").context

    for _ in range(2):  # The first look must not hide the damage from the second.
        assert (found := store.verify()).damage and not found.edits
    assert ["afterturn repair --store acme" in problem for problem in client.status().problems] == [True]
    assert any("journal" in alert for alert in overview(client).alerts)
    assert gauges(client.settings).damaged_journals == 1 and check_journals(client.settings).state == "broken"

    assert store.repair().restored and not store.repair().repaired
    assert not store.verify().damage and client.status().problems == []
    assert store.log(all=True)[1:] == history


def test_a_lost_commit_is_no_edit_and_events_wait_for_the_repair(client, store, layout):
    harm(layout, "cut end")
    (opened := client.stores.open_as_is("acme")).index.discard()
    opened.refresh()
    with pytest.raises(StoreDamaged, match="lost its end"):
        adopt_edits(opened)
    store.turn_end([user("Our CI is Buildkite.")], session="later")
    drain(allow_failures=True)
    assert (client.status().events.pending, client.status().events.dead) == (1, 0)

    store.repair()
    assert "edit" not in {commit.stage for commit in store.log(all=True)}
    assert len(texts(store)) == 2 and not store.verify().damage


def test_the_line_of_an_erasure_is_restored(store, layout):
    store.erase(memory=store.list()[0].id)
    harm(layout, "cut end")
    store.repair()
    assert not store.verify().damage and len(store.list()) == 1


def test_a_repair_does_not_hide_an_altered_record(store, layout):
    layout.record(2).write_bytes(layout.record(2).read_bytes().replace(b"Oslo", b"Rome"))
    harm(layout, "cut end")
    store.repair()
    assert any("altered" in line for line in store.verify().damage)


def test_only_new_lines_are_parsed_again(client, store, monkeypatch):
    parsed, intact = [], journal_checks._intact
    monkeypatch.setattr(journal_checks, "_intact", lambda text: parsed.append(text) or intact(text))
    store.remember("Deploys are on Fridays.")
    assert damaged_journals(client.stores) == damaged_journals(client.stores) == {}
    assert len(parsed) == 1
