"""A dream's rewrite may change words, and may neither lose nor invent a value."""

import pytest

from afterturn.contracts.candidates import Candidate, Claim, Statement
from afterturn.contracts.events import Source
from afterturn.pipeline.reasoning.checks.rewrites import doubts_about_loss, invents_a_value, loses_a_value

BEES = ["Mira keeps two hives of bees in Porto.", "Mira has been a beekeeper since 4 May 2021."]


def faults(text, said, value=""):
    originals = [Statement(text=one, value=value) for one in said]
    cited = [
        Source(id=str(n), session="s", place=n, role="user", content=one, at="2024-03-10T12:00Z")
        for n, one in enumerate(said)
    ]
    lost = any(loses_a_value(text, one, cited[0].at) for one in originals)
    return lost, invents_a_value(Claim(candidate=Candidate(text=text), cited=cited), originals)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Mira has kept 2 hives of bees in Porto since May 4, 2021.", BEES),
        ("Olu runs to relieve stress.", ["Olu runs to destress.", "Running clears Olu's head of stress."]),
        ("Olu adopted a puppy named Rex.", ["Olu got a new dog, Rex.", "Olu adopted a puppy."]),
        ("Ana vive en Madrid con su hermana.", ["Ana reside en Madrid.", "Ana vive con su hermana."]),
    ],
)
def test_a_merge_in_other_words_is_let_through(text, said):
    assert faults(text, said) == (False, False)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Mira has kept bees in Porto since 4 May 2021.", (True, False)),
        ("Mira has kept two hives of bees since 4 May 2021.", (True, False)),
        ("Mira has kept two hives of bees in Porto since 2021.", (True, False)),
        ("Zed has kept two hives of bees in Porto since 4 May 2021.", (True, False)),
        ("Mira has kept two hives of bees in Porto since 5 May 2021.", (True, True)),
        ("Mira has kept two hives of 900 bees in Porto since 4 May 2021.", (False, True)),
        ("Mira has kept two hives of bees in Porto with Rui since 4 May 2021.", (False, True)),
        ("Mira has kept two hives of bees in Porto since 4 May 2021, and breeds goats.", (False, True)),
    ],
)
def test_a_lost_or_invented_value_is_found(text, expected):
    assert faults(text, BEES) == expected


def test_a_triple_keeps_its_value():
    assert faults("Mira has an allergy.", ["Mira has an allergy to peanuts."], "peanuts") == (True, False)


def test_the_judge_is_shown_each_memory_that_lost_words():
    originals = [Statement(text="Mira keeps bees."), Statement(text="Mira keeps bees on the roof.")]
    (doubt,) = doubts_about_loss("Mira keeps bees.", originals)
    assert "on the roof" in doubt.reason
