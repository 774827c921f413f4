"""Retention drops old sources and history, and all else keeps working."""

import io
import os
from contextlib import suppress
from datetime import UTC, datetime

import pytest

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.jobs import Stage
from afterturn.pipeline.home.settings import load_settings
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.operations.repair import shadow, swap
from afterturn.pipeline.operations.retention.apply import apply_retention
from tests.inline import assistant, drain, tell, texts, user
from tests.stored import places_with

OLD, LATER = "2020-03-01T10:00:00Z", "2020-04-01T10:00:00Z"
TRANSCRIPT = [
    user("I live in Oslo."),
    assistant("Noted, and the fjord must be lovely at this time of the year."),
    user("Could you explain how the xylophone is usually tuned?"),
    assistant("Its bars are filed down until each one rings true."),
]
AT_ONCE = "0.000001s"


@pytest.fixture
def store(client):
    return client.store("acme")


@pytest.fixture
def retain(client, store):
    def retain(**periods):
        store.configure(**periods)
        entry = apply_retention(load_settings(), client.stores.existing("acme"))
        assert not store.verify().damage
        return entry

    return retain


@pytest.mark.both_backends
def test_old_messages_go_and_their_memories_keep_their_quotes(store, retain, home):
    store.turn_end(TRANSCRIPT, session="s", at=OLD)
    tell(store, "Our CI is Jenkins.", session="s")
    before = store.list()
    assert retain(keep_sources="forever") is None and places_with(home, "xylophone")

    assert retain(keep_sources="90d")

    assert store.list() == before and store.verify().messages == 1
    assert not places_with(home, "xylophon")
    explained = store.why(next(memory.id for memory in before if "Oslo" in memory.text))
    assert explained.sources[0].quote == "I live in Oslo." and "no longer kept" in explained.warnings[0]
    assert retain(keep_sources="90d") is None


@pytest.mark.parametrize("with_ids", [False, True])
def test_a_resent_transcript_adds_nothing_but_the_same_words_can_be_said_again(store, retain, with_ids):
    def sent(messages, first=0):
        return [{**one, "id": f"m{n}"} if with_ids else one for n, one in enumerate(messages, first)]

    store.turn_end(sent(TRANSCRIPT[:2]), session="s", at=OLD)
    store.turn_end(sent(TRANSCRIPT[2:], 2), session="s", at=LATER)
    drain()
    retain(keep_sources="90d")

    store.turn_end(sent(TRANSCRIPT[:2]), session="s", at=OLD, tags=["resent"])
    store.turn_end(sent([*TRANSCRIPT, user("I live in Paris.")]), session="s")
    drain()
    assert store.verify().messages == 1 and "Paris" in texts(store)[0]

    store.turn_end(sent(TRANSCRIPT[2:3], 5), session="s", at=datetime.now(UTC))
    drain()
    assert store.verify().messages == 2


def test_pending_work_keeps_its_messages(store, retain):
    store.turn_end(TRANSCRIPT, session="s", at=OLD)
    for stage in (Stage.INTAKE, Stage.EXTRACT):
        drain([stage])
        assert retain(keep_sources="1d") is None
    drain()
    assert retain(keep_sources="1d") and len(texts(store)) == 1


@pytest.mark.one_machine
def test_history_goes_and_later_commits_can_still_be_reverted(client, store, retain, home):
    tell(store, "I live in Oslo.", at=OLD)
    tell(store, "I live in Paris.", at=LATER)
    tell(store, "My dog is called Rex.", at=OLD)
    os.unlink(next(memory.path for memory in store.list() if "Rex" in memory.text))
    old, feed, then = store.log()[0].id, store.changes().items, datetime.now(UTC)

    retain(keep_sources="1d", keep_history=AT_ONCE)
    assert retain(keep_history=AT_ONCE) is None
    store.configure(keep_history="forever")
    pruned = datetime.now(UTC)
    tell(store, "I live in Rome.")

    assert not places_with(home / "stores" / "acme" / ".afterturn" / "history", "rex")
    assert store.show(old).files == [] and "no longer kept" in store.show(old).summary
    with pytest.raises(InvalidInput, match="no longer kept"):
        store.revert(old)
    with pytest.raises(InvalidInput, match="no longer kept"):
        store.recall("live", known_at=then)
    assert "Paris" in store.recall("where do I live", known_at=pruned).items[0].text
    assert "no longer kept" in store.revert(since=OLD).warnings[0]
    assert len(texts(store)) == 1 and "Paris" in texts(store)[0]

    store.export(exported := io.BytesIO())
    client.import_store(io.BytesIO(exported.getvalue()), "copy")
    copy = client.store("copy")
    assert copy.changes().items[: len(feed)] == feed and copy.changes() == store.changes()
    assert copy.describe().keep_sources == "1d" and not copy.verify().damage


@pytest.mark.one_machine
def test_words_that_a_person_withdrew_stay_out_of_recall(store, retain):
    tell(store, "My dog is called Rex.")
    os.unlink(store.list()[0].path)
    retain(keep_history=AT_ONCE)
    tell(store, "I live in Oslo.")
    retain(keep_history=AT_ONCE)
    assert not store.recall("dog Rex").items


def test_a_forgotten_value_stays_out_of_another_memorys_quote(store, retain):
    tell(store, "I live in Oslo and my dog is called Rex.", at=OLD)
    dog, place = sorted(store.list(), key=lambda memory: "Oslo" in memory.text)
    store.forget(dog.id)
    retain(keep_sources="1d")
    assert "Rex" not in store.read(place.id).memory.sources[0].quote


def test_a_reconsolidation_keeps_what_it_cannot_rebuild(client, store, retain):
    tell(store, "I live in Oslo.", at=OLD)
    tell(store, "Our CI is Jenkins.", at=OLD)
    tell(store, "Our database is MySQL.", at=OLD)
    tell(store, "Our database is Postgres.", at=LATER)
    retain(keep_sources="90d")
    tell(store, "I live in Paris.")
    tell(store, "Our CI is Jenkins.")
    before = store.list(), store.list(status="superseded")

    ledger = Ledger(settings := load_settings())
    shadow.start(client.stores, ledger, settings, "acme")
    drain()
    assert retain(keep_sources=AT_ONCE) is None
    result = swap.apply(client.stores, ledger, "acme")
    ledger.close()

    assert (result.without_sources, result.dropped, result.added, result.changed) == (4, [], [], [])
    assert (store.list(), store.list(status="superseded")) == before


@pytest.mark.parametrize("target", ["user", "speaker", "session", "memory"])
def test_erasure_reaches_the_quotes(store, retain, home, target):
    said = user("I live in Oslo.", name="Ana") if target == "speaker" else user("I live in Oslo.")
    store.turn_end([said], session="s", at=OLD, user=None if target == "speaker" else "Ana")
    drain()
    memory = store.list(all_users=True)[0].id
    tell(store, "Our CI is Jenkins.", at=OLD, user="bo")
    retain(keep_sources="1d", keep_history=AT_ONCE)

    store.erase(**{"session": {"session": "s"}, "memory": {"memory": memory}}.get(target, {"user": "Ana"}))

    assert not places_with(home, "oslo") and not store.verify().damage
    assert texts(store, all_users=True) == ["Our CI is Jenkins."]


@pytest.mark.one_machine
def test_a_crash_at_any_step_leaves_the_store_whole(client, store, monkeypatch):
    class Crash(BaseException):
        pass

    store.turn_end(TRANSCRIPT, session="s", at=OLD)
    tell(store, "Our CI is Jenkins.", session="s")
    store.configure(keep_sources="1d", keep_history=AT_ONCE)
    store.export(exported := io.BytesIO())
    outcomes, finished = [], False
    while not finished:
        client.import_store(io.BytesIO(exported.getvalue()), name := f"copy{len(outcomes)}")
        steps_left = [len(outcomes)]

        def crashing(step, steps_left=steps_left):
            def call(*arguments, **options):
                steps_left[0] -= 1
                if steps_left[0] < 0:
                    raise Crash
                return step(*arguments, **options)

            return call

        with monkeypatch.context() as patch:
            for step in ("replace", "truncate", "unlink"):
                patch.setattr(os, step, crashing(getattr(os, step)))
            with suppress(Crash):
                finished = apply_retention(load_settings(), client.stores.existing(name))
        verified = client.store(name).verify()
        assert not verified.damage and verified.memories == 2
        outcomes.append(verified.messages)
    assert set(outcomes) == {5, 1}


@pytest.mark.parametrize("period", ["", "90", "0d", "-1d", "6m", "3 months", "9" * 30 + "d", "2027-01-01"])
def test_an_unclear_period_changes_nothing(store, period):
    assert store.configure(keep_sources=" 90 D").keep_sources == "90d"
    with pytest.raises(InvalidInput, match="keep_sources"):
        store.configure(keep_sources=period, keep_history="1d", sharing="team")
    described = store.describe()
    assert (described.keep_sources, described.keep_history, described.sharing) == (
        "90d",
        "forever",
        "private",
    )
