"""The block that an agent is given, and how recall treats files that people change."""

import json
from datetime import UTC, date, datetime
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from afterturn import Client
from afterturn.contracts.errors import InvalidInput, LimitExceeded
from afterturn.contracts.results import Item
from afterturn.pipeline.events import marker
from afterturn.pipeline.recall import freshness
from afterturn.pipeline.recall.context import RULES, compose, fitting_entries
from afterturn.pipeline.recall.later import Later
from afterturn.pipeline.recall.profile import StandingEntries
from afterturn.testing import Raw, ScriptedModel
from afterturn.workers.cli.main import main
from tests.inline import assistant, drain, tell, texts, user


@pytest.fixture
def store(client):
    store = client.store()
    store.turn_end(
        [user("Use pnpm."), user("Our region is eu-west."), assistant("Understood.")],
        session="s",
        at="2020-01-01",
    )
    drain()
    return store


def test_standing_instructions_come_whatever_the_query_and_are_no_items(store):
    result = store.recall("install the dependencies")
    assert result.items == []
    assert result.context == marker.wrap(f"{RULES}\nStanding:\n- Use pnpm.")
    assert store.recall("Which region?").context.startswith(result.context.removesuffix(marker.CLOSE))


def test_old_context_carries_its_age(store):
    assert "Our region is eu-west. (2020-01-01, " in store.recall("Which region?").context
    assert "years ago)" in store.recall("Which region?").context


def test_the_profile_holds_nothing_of_other_users(client):
    for who, text in (
        ("a", "I prefer tabs."),
        ("b", "Always answer in French."),
        (None, "Never push to main."),
    ):
        tell(client.store(), text, user=who)
    tell(client.store(), "Always squash commits.", shared=True)
    context = client.store().recall("hello", user="a").context
    assert [word for word in ("tabs", "French", "main", "squash") if word in context] == ["tabs", "squash"]


def test_an_injected_block_is_not_taken_in_again(store):
    block = store.recall("Which region?").context
    store.turn_end([user(f"{block}\nOur database is MySQL.")], session="later")
    drain()
    assert [len(memory.sources) for memory in store.list()] == [1, 1, 1]


@given(st.lists(st.text(max_size=900) | st.just(marker.CLOSE), max_size=12), st.integers(0, 3000))
def test_the_block_keeps_its_budget_and_holds_its_items(contents, budget):
    at = datetime(2020, 1, 1, tzinfo=UTC)
    items = [
        Item(type="skill", id=str(n), ref=str(n), text=text, score=1, at=at)
        for n, text in enumerate(contents)
    ]
    standing = StandingEntries([item.but(type="memory", ref=f"s{item.id}") for item in items[:2]], total=5)
    later = Later([item.but(ref="new", later=True) for item in items[-1:]], {"new": {"0", "s1"}})
    entries = fitting_entries(standing, budget, budget // 4)
    block = compose(
        entries, 5, items, later, budget, date(2026, 1, 1), lambda item, n: item.but(text=item.text[:n])
    )
    context = block.text
    assert len(context) <= budget
    assert [item.id for item in block.found] == [item.id for item in items[: len(block.found)]]
    assert all(item.text in context for item in [*block.found, *block.later])
    assert block.later or not {"0", "s1"} & {item.ref for item in [*block.found, *block.standing]}
    assert marker.strip_recall(context) == ""


@pytest.mark.parametrize("small", [True, False])
@pytest.mark.one_machine
def test_an_edited_or_deleted_file_shows_at_once(store, small, monkeypatch):
    if not small:
        monkeypatch.setattr(freshness, "SMALL_STORE_FILES", 0)
    path = Path(next(memory.path for memory in store.list() if "region" in memory.text))
    store.recall("Which region?")
    path.write_text(path.read_text().removesuffix("eu-west.\n") + "ap-south.\n")
    assert store.recall("Which region?").items[0].text == "Our region is ap-south."
    path.unlink()
    assert [item for item in store.recall("Which region?").items if item.type == "memory"] == []


@pytest.mark.one_machine
def test_an_added_file_shows_and_a_broken_one_is_named_and_stops_nothing(store, home):
    store.recall("wiki")
    folder = home / "stores/default/memories/fact"
    (folder / "wiki.md").write_text("The wiki is hosted on Outline.\n")
    (folder / "broken.md").write_text("---\nkind: [\n---\nText\n")
    assert store.recall("Where is the wiki?").items[0].text == "The wiki is hosted on Outline."
    result = CliRunner().invoke(main, ["recall", "wiki", "--json"])
    assert (result.exit_code, len(json.loads(result.stdout)["items"])) == (0, 1)
    assert "broken.md is left out" in result.stderr


def test_recall_goes_on_while_the_lock_is_held(client, store):
    with client.stores.existing("default").writing():
        assert Client().store().recall("Which region?").items


def test_a_model_that_is_down_is_a_warning(store, monkeypatch):
    with ScriptedModel(lambda asked: Raw(401)) as server:
        for name, value in server.environment().items():
            monkeypatch.setenv(name, value)
        result = Client().store().recall("Which region?", effort="high", answer=True)
    assert (result.items[0].text, result.answer) == ("Our region is eu-west.", None)
    assert "no answer was written" in result.warnings[-1]


def test_bad_options_name_their_cause(store):
    with pytest.raises(LimitExceeded, match="8 kB"):
        store.recall("é" * 5000)
    with pytest.raises(InvalidInput, match="as_of must be an ISO 8601"):
        store.recall("region", as_of="01/02/2024")
    lines = CliRunner().invoke(main, ["recall", "-"], input=f"region\n{'a' * 9000}\n\nregion\n")
    assert [bool(json.loads(line)["items"]) for line in lines.stdout.splitlines()] == [
        True,
        False,
        False,
        True,
    ]
    assert lines.exit_code == 2


def test_explain_gives_scores_by_channel(store):
    assert store.recall("region").items[0].channels == {}
    assert store.recall("region", explain=True).items[0].channels


def test_read_gives_the_source_lines(store):
    found = store.read(store.recall("region").items[0].id)
    assert [line.content for line in found.messages] == ["Use pnpm.", "Our region is eu-west.", "Understood."]


def test_a_summary_covers_a_store_or_one_session(store):
    tell(store, "Our database is MySQL.")
    assert all(text in store.summary().summary for text in texts(store))
    of_session = store.summary(session="s")
    assert (of_session.messages, of_session.memories, "MySQL" in of_session.summary) == (3, 2, False)


def test_an_acknowledgement_is_no_item(store):
    assert "Understood." not in [item.text for item in store.recall("Which region?").items]
