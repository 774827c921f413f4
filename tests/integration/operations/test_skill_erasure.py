"""An erasure reaches the skills that were learned from what it erases."""

import pytest

from afterturn.pipeline.operations.erasure.erase import erase
from afterturn.pipeline.operations.verify import verify
from afterturn.pipeline.store.layout import name_key
from afterturn.pipeline.store.skills import skill_store
from tests.inline import tell
from tests.shelving import RELEASE, shelve

SESSIONS = ["a", "b", "c", "hers"]
TAINTED = RELEASE + "Mind the Zanzibar mirror.\n"


@pytest.fixture(autouse=True)
def told(client):
    for session in SESSIONS:
        tell(client.store(), f"Release it{' to Zanzibar' * (session == 'hers')}.", session=session)


def erased(client, store, *canaries, **target):
    erase(client, "default", **(target or {"session": "hers"}))
    checked = verify(store)
    assert (checked.damage, checked.edits) == ([], [])
    for path in store.layout.root.rglob("*"):
        held = path.read_bytes() if path.is_file() else b""
        assert not [word for word in ("Zanzibar", name_key("hers"), *canaries) if word.encode() in held], path
    return skill_store.read_lineage(store.layout, "release")


def test_a_version_with_enough_sessions_loses_only_the_key(client):
    store = shelve(client, sessions=SESSIONS)
    assert erased(client, store).versions[0].sessions == [name_key(name) for name in "abc"]
    assert skill_store.published_names(store.layout) == ["release"]


@pytest.mark.parametrize(("text", "sessions"), [(RELEASE, SESSIONS[1:]), (TAINTED, SESSIONS)])
def test_a_version_with_too_few_sessions_or_an_erased_word_goes(client, text, sessions):
    store = shelve(client, text, sessions)
    assert erased(client, store, "git tag") is None
    assert not list(store.layout.root.rglob("release"))


def test_the_surviving_parent_is_published_again_whole(client):
    store = shelve(client, sessions="abc", extra={"references/old.md": b"Old."})
    first = skill_store.load(store.layout, "skills/release")
    shelve(client, TAINTED, SESSIONS, extra={"references/new.md": b"Novel."})
    shelve(client, TAINTED + "Inherited.\n", "abc")
    lineage = erased(client, store, "Novel.", "Inherited.")
    assert (lineage.current, len(lineage.versions)) == (1, 1)
    assert skill_store.load(store.layout, "skills/release") == first
    shelve(client, RELEASE + "More.\n", "abc")
    assert [entry.stage for entry in client.store().log()[:2]] == ["evolve", "erase"]


def test_a_person_s_version_outlives_its_parent(client):
    shelve(client, TAINTED, SESSIONS)
    store = shelve(client, author="person")
    lineage = erased(client, store)
    assert (lineage.current, [version.parent for version in lineage.versions]) == (2, [None])
    assert skill_store.load(store.layout, "skills/release").files == {"SKILL.md": RELEASE.encode()}


def test_a_skill_that_the_lost_version_had_taken_in_is_published_again(client):
    store = shelve(client, sessions="abc", name="ship")
    first = skill_store.load(store.layout, "skills/ship")
    shelve(client, TAINTED, SESSIONS, merged=["ship"])
    assert skill_store.published_names(store.layout) == ["release"]
    erased(client, store, "merged into")
    assert skill_store.published_names(store.layout) == ["ship"]
    assert skill_store.load(store.layout, "skills/ship") == first
    assert skill_store.read_lineage(store.layout, "ship").current == 1


def test_everything_clears_the_shelf(client):
    store = shelve(client, author="person")
    assert erased(client, store, "git tag", everything=True) is None
    assert not list(store.layout.root.rglob("release"))
