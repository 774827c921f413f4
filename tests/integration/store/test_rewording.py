"""A memory that a person has reworded confirms and retires by what it now says."""

from pathlib import Path

import pytest

from afterturn.contracts.memories import Evidence, Memory
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.store.edits import adopt_edits
from afterturn.pipeline.store.rewording import with_fields_of_its_text
from tests.inline import tell, texts


def reword(memory, text, name=None):
    path = Path(memory.path)
    head = path.read_text().removesuffix(f"{memory.text}\n")
    path.with_name(name or path.name).write_text(f"{head}{text}\n")


@pytest.mark.parametrize("user", [None, "u1"])
@pytest.mark.parametrize(
    ("said", "old", "new"),
    [
        ("Our package manager is pnpm.", "pnpm", "yarn"),
        ("I like tea.", "likes", "does not like"),
        ("My manager is Tom.", "Tom", "Ann"),
        ("I live in Oslo.", "Oslo", "Bergen"),
        ("Ada lives in Oslo.", "Oslo", "Bergen"),
        ("我住在北京。", "北京", "上海"),
    ],
)
@pytest.mark.one_machine
def test_the_former_words_said_again_replace_the_edit(client, said, old, new, user):
    store = client.store()
    tell(store, said, "2026-03-01", user=user)
    (memory,) = store.list(user=user)
    reword(memory, edited := memory.text.replace(old, new))
    assert texts(store, user=user) == [edited]
    tell(store, said, "2026-03-02", user=user)
    assert texts(store, user=user) == [memory.text]
    assert texts(store, user=user, status="superseded") == [edited]


@pytest.mark.parametrize(
    "text", ["Our editor is Vim.", "Our package manager is not pnpm.", "Lunch at noon, by the river."]
)
@pytest.mark.one_machine
def test_a_copy_that_served_as_a_template_has_its_own_topic(client, text):
    store = client.store()
    reword(store.remember("Our package manager is pnpm."), text, "copy.md")
    store.list()
    store.remember("Our package manager is bun.")
    assert set(texts(store)) == {text, "Our package manager is bun."}


@pytest.mark.one_machine
def test_reverting_the_edit_brings_the_triple_back(client):
    store = client.store()
    memory = store.remember("Our package manager is pnpm.")
    reword(memory, "Our editor is Vim.")
    store.revert(adopt_edits(client.stores.existing("default")).id)
    assert [(m.text, m.key, m.value) for m in store.list()] == [(memory.text, memory.key, "pnpm")]


def test_a_triple_stands_if_it_is_a_models_own_or_the_text_still_bears_it_out():
    text, cited = "The team takes Fridays off.", Evidence(session="s", message="m")
    triple = {"subject": "we", "attribute": "week", "value": "four days", "key": "we/week"}
    made = Memory(id=digest("s", "m", text, length=12), text=text, sources=[cited], **triple)
    for memory in (made, made.but(text="Four days, then rest."), made.but(text="Short.", origin="written")):
        assert with_fields_of_its_text(memory) == memory
    assert with_fields_of_its_text(made.but(text="Five days, then rest.")).key == ""
