"""Without a model, a clear change of mind ends the old memory. In doubt it stays."""

import pytest

from tests.inline import drain, tell, texts, user


def old_one_stands(client, earlier, later, later_user="sam"):
    store = client.store()
    tell(store, earlier, "2026-03-01", user="sam")
    (old,) = store.list(user="sam")
    tell(store, later, "2026-03-02", user=later_user)
    return old.text in texts(store, user="sam")


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("i'm vegan", "not vegan anymore btw, i eat fish"),
        ("im a vegetarian", "no longer a vegetarian"),
        ("i smoke cigars", "i dont smoke anymore"),
        ("i play tennis", "dont play tennis anymore"),
        ("I'm on the Pro plan", "downgraded to basic last week"),
        ("we're on the starter plan", "we upgraded to enterprise"),
        ("im on the free tier", "switched to the team tier"),
        ("Always send invoices to billing@example.com", "Stop sending invoices there"),
        ("always post release notes in #general", "pls stop posting release notes to that channel"),
        ("always cc dana on client emails", "stop ccing dana"),
        ("always ship orders to 14 Alder Road", "dont ship orders there anymore"),
        ("I prefer invoices by post", "I prefer invoices by email"),
        ("i prefer to travel by train", "i prefer to travel by car"),
        ("i prefer meetings in the morning", "i prefer meetings in the afternoon because I sleep late"),
        ("I need to replace the load balancer by 1 March 2099", "I replaced the load balancer this morning"),
        ("i need to renew my passport by 1 june 2099", "renewed my passport today"),
        ("remind me to call the dentist on 4 May 2099", "i called the dentist"),
        ("I have to send the deck to Bob by 4 May 2099", "ive sent the deck"),
        ("I need to replace the router by 1 March 2099", "I replaced the router with a Fritzbox"),
    ],
)
def test_a_clear_change_ends_the_old_memory(client, earlier, later):
    assert not old_one_stands(client, earlier, later)


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("i live in austin", "im in denver now for a conference"),
        ("I work at Acme", "not working anymore"),
        ("I'm on the Pro plan", "I upgraded to Python 3.12"),
        ("Always send invoices to billing@example.com", "Stop sending reminders there"),
        ("Always run the tests before committing", "stop running the tests"),
        ("Always add a summary to PRs", "stop adding that"),
        ("Never send invoices to billing@example.com", "Stop sending invoices there"),
        ("I prefer invoices by post", "I prefer reminders by email"),
        ("I prefer books by Austen", "I prefer books by Tolkien"),
        ("I like invoices by post", "I like invoices by email"),
        ("I need to replace the load balancer by 1 March 2099", "I replaced the load balancer config today"),
        ("I need to replace the load balancer by 1 March 2099", "I haven't replaced the load balancer"),
        ("I need to replace the load balancer by 1 March 2099", "I am replacing the load balancer tomorrow"),
        ("I need to replace the load balancer by 1 March 2099", "Bob replaced the load balancer today"),
        ("I need to renew my passport by 1 June 2099", "I renewed my passport in 2016"),
        ("I have to send the deck to Bob by 4 May 2099", "I sent the deck to Eve today"),
    ],
)
def test_in_doubt_the_old_memory_stays(client, earlier, later):
    assert old_one_stands(client, earlier, later)


def test_another_user_does_not_finish_a_task(client):
    task = "I need to renew my passport by 1 June 2099"
    assert old_one_stands(client, task, "I renewed my passport today", later_user="eve")


def test_stop_ends_nothing_when_two_instructions_fit(client):
    store = client.store()
    tell(store, "Always send invoices to a@example.com. Always send overdue invoices to Legal.", "2026-03-01")
    tell(store, "Stop sending invoices there", "2026-03-02")
    assert len(texts(store)) == 2


def test_changes_that_arrive_together_with_the_old_statements_end_them(client):
    store = client.store()
    said = [
        "I need to renew my passport by 1 June 2099",
        "Always send invoices to billing@example.com",
        "renewed my passport today",
        "Stop sending invoices there",
    ]
    for day, text in enumerate(said, 1):
        store.turn_end([user(text)], session=f"day-{day}", at=f"2026-03-0{day}")
    drain()
    assert texts(store) == ["The user renewed their passport on 3 March 2026."]


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("I have a home and work address", ['Ada said: "I have a home and work address."']),
        ("I'm studying Euclid's Elements Book I", ['Ada said: "I am studying Euclid\'s Elements Book I."']),
        (
            "I prefer trains over planes because they pollute less, can you find me a route?",
            ["Ada prefers trains over planes because they pollute less."],
        ),
        (
            "i prefer short emails since i read on my phone, so what should we cut?",
            ['Ada said: "I prefer short emails since I read on my phone."', "Ada reads on their phone."],
        ),
        ("I'll follow the plan and use AI tools for the edits", []),
        ("Fixed the parser", []),
        (
            "I want a report on "
            + "sales figures " * 30
            + "for once, and I prefer charts over tables, can you help?",
            ["Ada prefers charts over tables."],
        ),
        (
            "I've committed to reading 4 Outlander books by June 30",
            ["Ada has committed to reading 4 Outlander books by 30 June 2026."],
        ),
    ],
)
def test_what_is_stored_says_what_the_user_said(client, said, kept):
    store = client.store()
    tell(store, said, "2026-03-01", user="Ada")
    assert sorted(texts(store, user="Ada")) == sorted(kept)
