"""Rewrites first-person English in the third person, with verbs in agreement and no gender guessed."""

from afterturn.pipeline.reasoning.language.verbs import (
    AUXILIARIES,
    UNMARKED_PASTS,
    is_form,
    third_person,
    verb,
)
from afterturn.pipeline.reasoning.language.words import capitalised
from afterturn.pipeline.reasoning.reasoners.builtin.grammar import bare, split_words
from afterturn.pipeline.reasoning.reasoners.builtin.vocabulary import ADVERBS, PRODUCTS, WORK

_BY_NAME = {"I": "{}", "me": "{}", "my": "{}'s", "mine": "{}'s", "myself": "{}"}
_PRONOUNS = {"I": "they", "me": "them", "my": "their", "mine": "theirs", "myself": "themselves"}
_PLURAL = {"am": "are", "was": "were"}


def retell(text: str, speaker: str) -> str:
    """Names the speaker at the first "I", and uses "they" from there on."""
    told: list[str] = []
    named = singular = plural = False
    words = split_words(text)
    for i, written in enumerate(words):
        word = written.rstrip(",:;)")
        person = word if word == "I" or i else word.lower()
        if person in _BY_NAME:
            # "Ada's sister visits them" could mean anyone, so only a subject is followed by a pronoun.
            retold = _PRONOUNS[person] if named else _BY_NAME[person].format(speaker)
            joint = 0 < i < 5 and words[i - 1] == "and"
            singular, plural = person == "I" and not named and not joint, person == "I" and named
            named = named or person == "I"
        elif word == "our" and named and WORK.isdisjoint(map(bare, words[i : i + 3])):
            retold = "their"  # Otherwise it would read as the team's.
        elif (singular or plural) and word not in ADVERBS and word not in ("no", "longer"):
            retold = _PLURAL.get(word, word) if plural else _agreeing(word)
            singular = plural = False
        elif i > 2 and words[i - 1] in ("and", "but") and _continues_present(words, i):
            retold = _agreeing(word)
        else:
            retold = word
        told.append(retold + written[len(word) :])
    return " ".join(told).replace(" can not ", " cannot ")


def _agreeing(word: str) -> str:
    settled = word in ("was", "") or word in UNMARKED_PASTS or is_form(word, "past", "third", "ing")
    return word if settled else third_person(word)


def _continues_present(words: tuple[str, ...], i: int) -> bool:
    """Whether the word at `i` is a second verb of the speaker's: "I write code and teach maths"."""
    if words[0] != "I" or "to" in words[:i] or i + 1 == len(words):
        return False
    first = next((word for word in words[1:] if word not in ADVERBS), "")
    if words[i] in ("am", "have"):
        return True
    found = verb(words[i])
    return bool(found and found.form == "base" and first not in AUXILIARIES and is_form(first, "base"))


def as_sentence(text: str, speaker: str) -> str:
    """With a capital and a full stop. A user's name or an identifier keeps its spelling."""
    first = text.partition(" ")[0].removesuffix("'s")
    if first.rstrip(",").isalpha() and first.islower() and first != speaker and first not in PRODUCTS:
        text = capitalised(text)
    return text if text.endswith((".", '."', '!"', '?"')) else text + "."
