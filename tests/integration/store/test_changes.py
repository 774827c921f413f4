"""Everyday changes end what held, whichever statement arrives first. Their near misses end nothing."""

import pytest

from afterturn.pipeline.store.catalog import Catalog
from tests.inline import drain, tell, texts, user

JOB, GERMAN = "I work at Acme.", "Always answer in German."
BAN, TUESDAYS = "Never deploy on Fridays.", "We deploy on Tuesdays."

CHANGES = [
    ("My plan is Basic.", "My plan is Free."),
    (JOB, "I left Acme."),
    (JOB, "I left Acme and joined Globex."),
    (JOB, "I quit my job at Acme last week."),
    (JOB, "I resigned from Acme."),
    (JOB, "I left Acme for Globex."),
    ("I left Acme.", JOB),
    ("I live in Paris.", "I left Paris and moved to Berlin."),
    ("My manager is Tom.", "Tom is not my manager."),
    ("我住在北京。", "我不住在北京了。"),
    (GERMAN, "Always answer in English."),
    (GERMAN, "From now on, reply in English."),
    ("Always write comments in German.", "Always write comments in English."),
    ("Use tabs for indentation.", "Use spaces for indentation."),
    (BAN, "It's fine to deploy on Fridays now."),
    (BAN, "We can now deploy on Fridays."),
    ("Never push to main.", "You may push to main from now on."),
    ("Don't use emojis.", "Feel free to use emojis again."),
    ("Our package manager is yarn.", "We switched our package manager from yarn to pnpm."),
    (TUESDAYS, "We now deploy on Thursdays."),
    (TUESDAYS, "We deploy on Mondays and Thursdays these days."),
    ("The deploy day is Tuesday.", "We moved the deploy day to Thursday."),
    ("Backups run at 2am.", "Backups now run at 4am."),
    ("Tokens expire after 30 days.", "Tokens now expire after 7 days."),
    ("I'm on the Basic plan.", "I'm now on the Pro plan."),
    ("I'm on the Basic plan.", "I upgraded to the Pro plan."),
    ("We use Python 3.11.", "We upgraded to Python 3.12."),
    ("The timeout is 30s.", "We increased the timeout to 60s."),
    ("We use Redis.", "We dropped Redis."),
]
NEAR_MISSES = [
    (JOB, "I left Globex."),
    (JOB, "I left Acme at 5pm."),
    (JOB, "I left Acme for lunch."),
    (JOB, "I left Acme in 2015 and joined Globex in 2016."),
    (JOB, "My sister left Acme."),
    (JOB, "I left the table and joined Bob."),
    (JOB, "I don't work at Acme today."),
    (JOB, "I don't work at Acme for the money."),
    ("我在腾讯工作。", "我今天不在腾讯工作。"),
    ("I live in Paris.", "I left Paris yesterday."),
    ("Bob lives in Paris.", "Bob has not always lived in Paris."),
    ("My manager is Tom.", "Sue is not my manager."),
    ("Our database is MySQL.", "Our database was not MySQL."),
    (GERMAN, "Answer in English."),
    (GERMAN, "Always answer in Markdown."),
    (GERMAN, "Always answer in English too."),
    (GERMAN, "Always write comments in English."),
    (GERMAN, "When Bob asks, always answer in English."),
    (GERMAN, "You can answer in English from now on."),
    ("Always use tabs.", "Always use spaces in YAML."),
    ("Always run backups on Mondays.", "Always run backups on Fridays."),
    (BAN, "It's fine to deploy on Mondays now."),
    (BAN, "It's not fine to deploy on Fridays now."),
    (BAN, "It's fine to deploy on Fridays now if Bob agrees."),
    (BAN, "Is it fine to deploy on Fridays now?"),
    ("Never push to main.", "You can push to main now."),
    ("Never push to main.", "It's fine to push to main for now."),
    (TUESDAYS, "We deploy on Thursdays."),
    (TUESDAYS, "We now deploy on Thursdays too."),
    (TUESDAYS, "We now deploy on Kubernetes."),
    ("We support Python 3.11.", "We now support Python 3.12."),
    ("We use Python 3.11.", "We upgraded to Node 22."),
    ("We use Redis.", "We dropped the Redis table."),
]


@pytest.mark.parametrize("months", [(1, 3), (3, 1)], ids=["in order", "late"])
@pytest.mark.parametrize(("pairs", "status"), [(CHANGES, "superseded"), (NEAR_MISSES, "active")])
def test_what_becomes_of_the_earlier_statement(client, pairs, status, months):
    stores = {pair: client.store(f"pair-{number}") for number, pair in enumerate(pairs)}
    for month in months:
        for pair, store in stores.items():
            store.turn_end([user(pair[month > 1])], session=str(month), at=f"2026-0{month}-10")
        drain()
    found = {
        pair: {memory.status for memory in store.list(all=True) if memory.valid_from.month == 1}
        for pair, store in stores.items()
    }
    assert found == {pair: {status} for pair in pairs}


@pytest.mark.parametrize(
    ("said", "left"),
    [
        ([JOB, "I left Acme and joined Globex."], {"The user left Acme.", "The user joined Globex."}),
        (
            [TUESDAYS, "We now deploy on Thursdays.", "We now deploy on Tuesdays."],
            {"We now deploy on Tuesdays."},
        ),
        ([GERMAN, "Always answer in English.", GERMAN], {GERMAN}),
        ([BAN, "It's fine to deploy on Fridays now.", BAN], {BAN}),
        (["Always squash commits.", "You no longer need to squash commits."], set()),
        (["We moved our release day to Thursday."], {"We moved our release day to Thursday."}),
    ],
)
def test_changes_within_one_turn(client, said, left):
    client.store().turn_end([*map(user, said)])
    drain()
    assert set(texts(client.store())) == left


def test_a_change_that_could_be_to_either_of_two_ends_neither(client):
    client.store().turn_end([user(f"{TUESDAYS} We deploy on Fridays."), user("We now deploy on Thursdays.")])
    drain()
    assert len(texts(client.store())) == 3


def test_one_user_s_change_leaves_another_s_statement(client):
    store = client.store()
    store.turn_end([user(f"{TUESDAYS} {GERMAN}", name="Alex")], user="u1", at="2026-01-10")
    store.turn_end([user("We now deploy on Thursdays. Always answer in English.", name="Alex")], user="u2")
    drain()
    assert len(texts(store, all_users=True)) == 4


def test_a_change_reads_only_a_few_of_many_memories_on_its_attribute(client, monkeypatch):
    store = client.store()
    said = [f"We use Kiln{n} {n}." for n in range(60)] + [f"We use Oven {n}." for n in range(60)]
    store.turn_end([user(text) for text in [*said, "We use Python 3.11."]], at="2026-03-01")
    drain()
    assert len(store.list()) == 121
    read, memory = [], Catalog.memory
    monkeypatch.setattr(Catalog, "memory", lambda catalog, one: read.append(one) or memory(catalog, one))
    tell(store, "We now use Python 3.12.", "2026-03-02")
    tell(store, "We now use Oven 99.", "2026-03-02")
    assert texts(store, status="superseded") == ["We use Python 3.11."]
    assert len(set(read)) < 10
