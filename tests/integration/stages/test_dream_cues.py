"""Workflow memories give way to a published skill, and come back."""

import shutil
from pathlib import Path

import pytest

from afterturn.contracts.memories import Memory
from afterturn.contracts.skills import Owner
from afterturn.pipeline.operations.erasure.erase import erase
from afterturn.pipeline.operations.repair import swap
from afterturn.pipeline.operations.status import Watch
from afterturn.pipeline.operations.verify import verify
from afterturn.pipeline.reasoning.skills.coverage import Coverage
from tests.inline import drain, dream, tell, texts
from tests.shelving import RELEASE, shelve

COVERED = ["Always run pytest before git tag.", "Always use git push for a release."]
RULE = "Never release on Fridays."
CUE = "The steps for release are in the skill `release`."


@pytest.fixture
def store(client):
    store = client.store()
    for text in [*COVERED, RULE]:
        tell(store, text, session=text)
    assert texts(store) == [*COVERED, RULE]
    return store


@pytest.fixture
def cue(client, store):
    shelve(client, sessions=["a", "b", "c"])
    dream(client)
    return next(memory for memory in store.list() if memory.text == CUE)


@pytest.mark.parametrize(
    ("text", "covered"),
    [
        ("To release, run pytest, then git tag, then git push.", True),
        ("Before git push, run pytest.", True),
        ("Use git tag after pytest.", True),
        ("Run pytest after git push.", False),
        ("Before pytest, use git tag.", False),
        ("Always run pytest.", False),
        ("Never git push a release.", False),
        ("Don't run pytest before git tag.", False),
        ("To release, run pytest and mypy.", False),
    ],
)
def test_what_a_skill_covers(text, covered):
    assert Coverage(RELEASE).covers(Memory(id="m", text=text)) == covered


def test_one_cue_carries_their_sources_and_a_second_dream_changes_nothing(client, store, cue):
    assert texts(store) == [CUE, RULE]
    assert [source.session for source in cue.sources] == COVERED and len(cue.supersedes) == 2
    assert cue.id in [item.id for item in store.recall("When do I run pytest?").items]
    assert dream(client).outcome == "unchanged"
    assert not verify(client.stores.existing("default")).damage


def test_what_a_person_decided_stays_and_users_share_no_cue(client):
    store = client.store()
    store.remember("Always run pytest before git push.", kind="instruction")
    for name, text in zip(("ada", "bob"), COVERED, strict=True):
        tell(store, text, user=name)
    shelve(client, owner=Owner(shared=True))
    dream(client)
    assert sorted(texts(store, all_users=True)) == ["Always run pytest before git push.", CUE, CUE]
    assert sorted(texts(store, user="ada")) == ["Always run pytest before git push.", CUE]
    assert dream(client).outcome == "unchanged"


@pytest.mark.parametrize(("owner", "wanted"), [(Owner(user="ada"), CUE), (Owner(), COVERED[0])])
def test_a_cue_names_only_a_skill_that_its_user_is_served(client, owner, wanted):
    store = client.store()
    for name, text in zip(("ada", "bob"), COVERED, strict=True):
        tell(store, text, user=name)
    shelve(client, owner=owner)
    dream(client)
    assert [texts(store, user=name) for name in ("ada", "bob")] == [[wanted], [COVERED[1]]]


def test_a_cue_goes_once_its_skill_turns_out_to_be_another_user_s(client):
    store = client.store()
    store.configure(sharing="team")
    tell(store, "Release it.", user="ada", session="hers")
    tell(store, COVERED[1], user="bob")
    held = shelve(client, sessions=["hers"])
    dream(client)
    assert texts(store, user="bob") == [CUE]
    store.configure(sharing="private")
    assert texts(store, user="bob") == [COVERED[1]]
    assert [memory.text for memory in held.catalog.memories()] == [COVERED[1]]


def test_they_return_as_the_skill_covers_less_and_goes(client, store, cue):
    root = shelve(client, RELEASE.replace("pytest", "tox")).layout.root
    dream(client)
    assert sorted(texts(store)) == [COVERED[0], RULE, CUE]
    shutil.rmtree(root / "skills/release")
    dream(client)
    assert texts(store) == [*COVERED, RULE]
    assert dream(client).outcome == "unchanged"


def test_a_rollback_restores_them_and_a_new_version_covers_them_again(client, store, cue):
    store.skills.rollback("release")
    assert texts(store) == [*COVERED, RULE]
    shelve(client, RELEASE + "More.\n")
    dream(client)
    assert texts(store) == [CUE, RULE]


@pytest.mark.parametrize(
    "refuse",
    [
        lambda store, cue: store.forget(cue.id),
        lambda store, cue: Path(cue.path).unlink(),
        lambda store, cue: store.revert(store.log()[0].id),
    ],
)
@pytest.mark.one_machine
def test_a_cue_that_a_person_refuses_stays_away(client, store, cue, refuse):
    refuse(store, cue)
    dream(client)
    assert texts(store) == [*COVERED, RULE]
    assert dream(client).outcome == "unchanged"


def test_a_reconsolidation_brings_them_back_until_the_next_dream(client, store, cue):
    store.reconsolidate(wait=False)
    drain()
    with Watch(client.settings) as watch:
        swap.apply(client.stores, watch.ledger, "default")
    assert texts(store) == [*COVERED, RULE]
    dream(client)
    assert texts(store) == [CUE, RULE]


def test_they_return_when_an_erasure_takes_the_skill(client, store, cue):
    tell(store, "Hello.", session="a")
    erase(client, "default", session="a")
    assert texts(store) == [*COVERED, RULE]
    assert not verify(client.stores.existing("default")).damage
