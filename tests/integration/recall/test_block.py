"""What the prompt block holds: the user's words first, later statements, whole answers, and the standing entries."""

import re

import pytest

from afterturn.contracts.errors import NotFound
from tests.inline import assistant, drain, tell, user

FILLER = ["what is the capital of mongolia", "give me a synonym for important", "how do i boil an egg"]


@pytest.fixture
def store(client):
    return client.store()


def say(store, *turns, **fields):
    """Each turn on a day of its own, with unrelated turns between them."""
    for day, turn in enumerate(turns, 1):
        messages = [user(turn), assistant("Okay.")] if isinstance(turn, str) else turn
        for text in FILLER:
            messages += [user(f"{text} {day}"), assistant(f"Here is an answer, number {day}.")]
        store.turn_end(messages, session=f"day-{day}", at=f"2026-03-{day:02}T09:00:00Z", **fields)
    drain()


def line_with(context, text):
    return next(line for line in context.splitlines() if text in line)


@pytest.mark.parametrize(
    "old, new, question, marker",
    [
        (
            "my go-to airline is ryanair",
            "never again, easyjet from now on",
            "which airline do I use?",
            "easyjet",
        ),
        (
            "best way to reach me is whatsapp",
            "deleted that app, use telegram pls",
            "how to reach me?",
            "telegram",
        ),
        ("the standup happens in room 4", "the standup happens in room 9", "which room is room 4?", "room 9"),
        ("Always sign my mails with Sam.", "enough with the signature in mails", "draft a note", "signature"),
    ],
)
def test_the_old_is_served_with_what_was_said_later(store, old, new, question, marker):
    say(store, old, new)
    line = line_with(store.recall(question).context, marker)
    assert "2026-03-02" in line and "said later" in line


def test_later_statements_are_the_same_persons_and_stay_within_the_time_asked_about(store):
    say(store, "my go-to airline is ryanair", "never again, easyjet from now on", user="ann")
    tell(store, "switched to lufthansa btw", "2026-04-01", user="bo")
    assert "lufthansa" not in store.recall("my airline", all_users=True).context
    assert "easyjet" in store.recall("my airline", user="ann", limit=1).items[-1].text
    assert "easyjet" not in store.recall("my airline", user="ann", as_of="2026-03-01T23:00:00Z").context


def test_pasted_text_is_no_later_statement(store):
    say(
        store,
        "my go-to airline is ryanair",
        "Summarise this page:\n```\nWe switched airline, now with Wizz.\n```",
    )
    assert not [item for item in store.recall("go-to ryanair").items if item.later]


def test_long_replies_do_not_crowd_out_the_user_unless_they_are_asked_about(store):
    advice = (
        "For the sprint deadline, plan the sprint with a burndown chart. " + "Keep each story small. " * 60
    )
    turns = [[user(f"help with task {n}"), assistant(f"{advice} Step {n}.")] for n in range(12)]
    say(store, "the sprint deadline got set for March 29", *turns)
    assert store.recall("When is the sprint deadline?").items[0].sources[0].session == "day-1"
    assert store.recall("What did you suggest for the sprint deadline?").items[0].speaker == "the assistant"


@pytest.mark.parametrize(
    "reply", ["Got it, thanks!", "Noted, I'll keep the Rohde kiln in mind for the future."]
)
def test_an_acknowledgement_is_left_out(store, reply):
    say(store, [user("the big kiln at the studio, a Rohde, cracked"), assistant(reply)])
    assert [item.speaker for item in store.recall("Rohde kiln").items if item.type == "message"] == [
        "the user"
    ]


def test_the_budget_is_spent_and_every_line_can_be_read_on(store):
    note = (
        "Incident 4711 began at noon. "
        + "We looked at one more graph. " * 50
        + "An expired certificate did it."
    )
    say(store, note)
    assert note.partition(". ")[2] in store.recall("incident 4711").context
    short = store.recall("incident 4711", budget=700).context
    assert "Incident 4711" in short and "expired certificate" in short and len(short) <= 700
    for ref in re.findall(r"^- \[(\w+)\]", short, re.MULTILINE):
        assert note in store.read(ref).render()


def test_a_message_is_read_only_by_its_user(store):
    say(store, "incident 4711: dns, as ever", user="ann")
    [item] = [item for item in store.recall("incident 4711", user="ann").items if item.type == "message"]
    assert "dns" in store.read(item.ref, user="ann").render()
    with pytest.raises(NotFound):
        store.read(item.ref, user="bo")


def test_a_memory_does_not_hide_a_message_that_says_more(store):
    say(store, "Our database is Postgres. Took three weekends and a consultant from Porto.")
    context = store.recall("Which database?").context
    assert context.count("Postgres") == 1 and "consultant from Porto" in context


def test_a_short_reply_comes_with_its_question(store):
    say(
        store, [user("I want a bike."), assistant("Happy to help. Which frame colour?"), user("the blue one")]
    )
    assert "Which frame colour?" in line_with(store.recall("frame colour").context, "the blue one")


def test_standing_entries_go_by_importance_and_bearing_and_say_what_did_not_fit(store):
    trivia = [f"I like {thing} number {n}." for n in range(20) for thing in ("postcard", "teapot")]
    say(store, "I am allergic to peanuts.", "I like aisle seats.", *([user(text)] for text in trivia[:20]))
    standing = store.recall("book aisle seats", budget=800).context.partition("Relevant:")[0]
    assert "peanuts" in standing and "aisle" in standing
    shown = standing.count("\n- ")
    assert f"({22 - shown} more did not fit.)" in standing


def test_a_rule_stands_even_if_its_verb_is_in_no_list(store):
    say(
        store,
        "Always italicise Latin names when you list plants.",
        "Always great to hear from you when it rains.",
    )
    assert [memory.kind for memory in store.list()] == ["instruction"]


def test_the_profile_has_the_change_about_the_person_among_other_changes(store):
    say(store, "i live in austin", "im in denver now", "we moved the couch", "the kettle stopped working")
    assert "denver" in store.profile().context
    assert "denver" in store.recall("where do I live?", limit=1).context


def test_a_prohibition_that_the_memory_lacks_is_shown(store):
    say(store, "we keep migrations in db/migrate, never edit old ones")
    assert "never edit old ones" in store.recall("can I edit old migrations?").context


def test_a_retraction_is_recalled_without_what_it_retracted(store):
    say(store, "Always send invoices to billing@example.com", "Stop sending invoices there")
    context = store.recall("Where should invoices go?").context
    assert "Stop sending invoices" in context and "billing@" not in context


def test_a_constraint_on_one_task_does_not_stand_and_a_habit_gets_no_year(store):
    say(
        store,
        "Fix the typo in README.md. Do not touch any other files.",
        "We deploy on Fridays, except in December.",
    )
    assert "touch" not in store.recall("refactor the auth module").context
    assert not [memory for memory in store.list() if "2026" in memory.text]
