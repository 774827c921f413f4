"""Rewrites first-person English in the third person, or quotes it where a rewrite could come out garbled."""

from itertools import pairwise

from afterturn.pipeline.reasoning.language.verbs import UNMARKED_PASTS, is_form, third_person
from afterturn.pipeline.reasoning.language.words import capitalised
from afterturn.pipeline.reasoning.reasoners.builtin.grammar import bare, split_words
from afterturn.pipeline.reasoning.reasoners.builtin.vocabulary import ADVERBS, PRODUCTS, WORK

_BY_NAME = {"I": "{}", "me": "{}", "my": "{}'s", "mine": "{}'s", "myself": "{}"}
_PRONOUNS = {"I": "they", "me": "them", "my": "their", "mine": "theirs", "myself": "themselves"}


def attributed(text: str, speaker: str) -> str:
    """The clause as a sentence that says whose it is: reworded if that is safe, or else in the speaker's words."""
    if _has_one_verb_to_change(split_words(text)):
        return as_sentence(retell(text, speaker), speaker)
    return as_sentence(f'{speaker} said: "{capitalised(text)}."', speaker)


def _has_one_verb_to_change(words: tuple[str, ...]) -> bool:
    """Whether no verb but the one straight after "I" may have to agree with the speaker's name.

    Word order cannot tell a further verb from a noun: "I write code and teach maths", "I have a home and work
    address". Nor can it tell a second "I" from a numeral: "I study Book I".
    """
    if "I" not in words:
        return True
    after = [word for word in words[words.index("I") + 1 :] if word not in ADVERBS]
    if not after or not after[0].islower() or "I" in (word.strip(",:;()") for word in after):
        return False
    if is_form(after[0], "past"):
        return True
    return not any(
        joint in ("and", "but", "or") and (word == "am" or is_form(word, "base"))
        for joint, word in pairwise(after[:-1])
    )


def retell(text: str, speaker: str) -> str:
    """Names the speaker at the first "I", and uses "they" from there on."""
    told: list[str] = []
    named = verb_follows = False
    words = split_words(text)
    for i, written in enumerate(words):
        word = written.rstrip(",:;)")
        person = word if word == "I" or i else word.lower()
        if person in _BY_NAME:
            # "Ada's sister visits them" could mean anyone, so only a subject is followed by a pronoun.
            retold = _PRONOUNS[person] if named else _BY_NAME[person].format(speaker)
            joint = 0 < i < 5 and words[i - 1] == "and"
            verb_follows = person == "I" and not named and not joint
            named = named or person == "I"
        elif word == "our" and named and WORK.isdisjoint(map(bare, words[i : i + 3])):
            retold = "their"  # Otherwise it would read as the team's.
        elif verb_follows and word not in ADVERBS and word not in ("no", "longer"):
            retold, verb_follows = _agreeing(word), False
        else:
            retold = word
        told.append(retold + written[len(word) :])
    return " ".join(told).replace(" can not ", " cannot ")


def _agreeing(word: str) -> str:
    settled = word in ("was", "") or word in UNMARKED_PASTS or is_form(word, "past", "third", "ing")
    return word if settled else third_person(word)


def as_sentence(text: str, speaker: str) -> str:
    """With a capital and a full stop. A user's name or an identifier keeps its spelling."""
    first = text.partition(" ")[0].removesuffix("'s")
    if first.rstrip(",").isalpha() and first.islower() and first != speaker and first not in PRODUCTS:
        text = capitalised(text)
    return text if text.endswith((".", '."', '!"', '?"')) else text + "."
