"""What has expired is in no read. No worker runs between the expiry and the read."""

from datetime import datetime, timedelta
from pathlib import Path

import pytest

from afterturn.contracts.errors import InvalidInput, NotFound
from afterturn.pipeline.store import catalog
from afterturn.pipeline.store.skills.runs import read_runs
from afterturn.testing import ScriptedModel
from tests.inline import assistant, drain, dream, tell, texts, user
from tests.integration.stages.test_summaries import BEES, HOME, rewording

LYON = "I live in Lyon."


@pytest.fixture
def store(client):
    return client.store()


@pytest.fixture
def pass_two_days(monkeypatch):
    class Later(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + timedelta(days=2)

    return lambda: monkeypatch.setattr(catalog, "datetime", Later)


def reads(store, query="Where do I live? Lyon", **reader):
    then = datetime.now().astimezone()
    return [
        *(
            store.recall(query, **reader, **o)
            for o in ({}, {"effort": "high"}, {"as_of": then}, {"known_at": then})
        ),
        store.profile(cues=True, **reader),
        store.summary(**reader),
        store.list(all=True, **reader),
    ]


@pytest.mark.parametrize("reader", [{"user": "ann"}, {"all_users": True}])
def test_a_memory_and_its_messages_are_in_no_read(store, pass_two_days, reader):
    store.turn_end([user(LYON), assistant("Lyon has two rivers.")], session="s", user="ann", expires="1d")
    tell(store, "I work at Acme.", session="s", user="ann")
    expiring, staying = store.list(**reader)
    store.pin(expiring.id)
    assert all("Lyon" in repr(read) for read in [*reads(store, **reader), store.read(staying.id, **reader)])
    pass_two_days()
    assert "Lyon" not in repr([*reads(store, **reader), store.read(staying.id, **reader)])
    assert "Lyon" not in repr(store.timeline("ann", **reader))
    for read in (store.read, store.why):
        with pytest.raises(NotFound):
            read(expiring.id, **reader)


@pytest.mark.one_machine
def test_an_expiry_added_to_the_file_hides_the_message_too_until_it_is_removed(store):
    tell(store, f"{LYON} The tram there was late again")
    path = Path(store.list()[0].path)
    written = path.read_text()
    path.write_text(written.replace("---\n", "---\nexpires: 4 March 2020\n", 1))
    assert LYON not in texts(store, all=True) and not store.recall("tram late").items
    path.write_text(written)
    assert store.list() and store.recall("tram late").items


def test_what_was_also_said_for_good_stays_without_the_expired_quote(store, pass_two_days):
    tell(store, LYON, session="passing", expires="1d")
    tell(store, LYON, session="lasting")
    pass_two_days()
    (memory,) = store.list()
    assert memory.expires is None and "passing" not in repr([*reads(store), store.why(memory.id)])


def test_erasing_the_lasting_message_brings_the_expiry_back(store):
    tell(store, LYON, session="passing", expires="1d")
    tell(store, LYON, session="lasting")
    store.erase(session="lasting")
    assert store.list()[0].expires


def test_saying_it_again_after_its_expiry_makes_a_new_memory(store):
    assert store.remember(LYON, tags=["old"], expires="2020-01-01").status == "expired"
    assert store.remember(LYON).tags == []
    assert len(store.list(all=True)) == 1


def test_summaries_and_prompts_lose_what_has_expired(client, store, monkeypatch, pass_two_days):
    prompts = []
    with ScriptedModel(lambda asked: prompts.append(repr(asked)) or rewording(asked)) as model:
        for name, value in model.environment().items():
            monkeypatch.setenv(name, value)
        store.turn_end([user(HOME), assistant("Lovely.")], session="s", user="ann", tags=["home"])
        store.turn_end([user(BEES)], session="s", user="ann", expires="1d")
        drain()
        dream(client)
        assert "apiary" in store.recall("Porto apiary", user="ann").context
        assert "apiary" not in store.recall("Porto apiary", user="ann", tags=["home"]).context
        pass_two_days()
        summary = store.summary(session="s", user="ann")
        assert summary.sentences and "bees" not in repr([summary, *reads(store, "Porto apiary", user="ann")])
        prompts.clear()
        tell(store, "I sell honey from the roof.", session="s", user="ann")
    assert prompts and "bees" not in repr(prompts)


def test_skills_and_the_cue_file_take_nothing_that_will_expire(client, store):
    call = {"id": "c", "function": {"name": "bash", "arguments": '{"command": "make deploy"}'}}
    for session, expires in (("passing", "1d"), ("lasting", None)):
        store.turn_end(
            [user("Deploy it"), assistant("", tool_calls=[call])], session=session, expires=expires
        )
    drain()
    store.remember(LYON, expires="1d")
    held = client.stores.existing("default")
    assert [run.session for run in read_runs(held)] == ["lasting"]
    assert "Lyon" not in held.layout.cues.read_text()


@pytest.mark.parametrize("expires", ["soon", "", "-1d", True, "99999y"])
def test_a_bad_expiry_is_refused(store, expires):
    with pytest.raises(InvalidInput, match="expires must be a duration"):
        store.remember(LYON, expires=expires)


def test_the_result_of_a_change_quotes_no_expired_message(store, pass_two_days):
    store.remember("I like tea!", user="ann", session="s", expires="1d")
    memory = store.remember("I like tea.", user="ann")
    assert len(memory.sources) == 2
    pass_two_days()
    for changed in (store.update(memory.id, tags=["a"]), store.pin(memory.id), store.forget(memory.id)):
        assert [cited.quote for cited in changed.sources] == ["I like tea."]
