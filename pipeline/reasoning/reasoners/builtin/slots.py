"""Reads an English noun phrase as an entity, or as a slot: an owner and a property that can take a value."""

import re
from itertools import pairwise

from afterturn.contracts.candidates import WE
from afterturn.pipeline.reasoning.reasoners.builtin import vocabulary as words
from afterturn.pipeline.reasoning.reasoners.builtin.grammar import Words, bare, is_adjective, is_name

_MANAGED_BY_SOFTWARE = frozenset(
    "cluster config dependency file package password process secret secrets state task version window".split()
)


def noun(phrase: str) -> str:
    return re.sub(r"^(?:an?|the|our|my) ", "", phrase).strip('`", ')


def is_person(phrase: Words) -> bool:
    """Whether it names a relative, an acquaintance or a pet. A package manager is none of these."""
    said = ["", *map(bare, phrase)]
    return any(
        word in words.PEOPLE and not (word == "manager" and before in _MANAGED_BY_SOFTWARE)
        for before, word in pairwise(said)
    )


def entity(subject: Words, speaker: str) -> str:
    """Who or what a noun phrase is. "My daughter Mia" is Mia."""
    phrase = " ".join(subject)
    first = subject[0].lower()
    if phrase == "I" or phrase.endswith(" and I"):
        return speaker
    if phrase.lower() in ("we", "our team", "the team", "my team", "this project", "this repo", "this team"):
        return WE
    if first in ("my", "our"):
        role = next((i for i, word in enumerate(subject[:-1]) if bare(word) in words.PEOPLE), None)
        if role is not None and (is_name(subject[role + 1]) or role + 2 == len(subject)):
            return " ".join(subject[role + 1 :]).strip(",")
        owned = " ".join(subject[1:])
        return f"{speaker}'s {owned}" if first == "my" else owned
    titled = first == "the" and len(subject) > 1 and subject[1][0].isupper() and not subject[1].isupper()
    return (
        phrase
        if titled and subject[0] == "The"
        else noun(first + phrase[len(first) :] if first == "the" else phrase)
    )


def slot_of(phrase: Words, speaker: str) -> tuple[str, str] | None:
    """The owner and property that a noun phrase names: "my editor", "CI", "the capital of Peru"."""
    text, first = " ".join(phrase), phrase[0].lower()
    if owned := re.fullmatch(r"(.+)(?:'s|(?<=s)') ([a-z][^']*|[A-Z]{2,4})", text):
        return entity(tuple(owned[1].split()), speaker), owned[2]
    if first in ("my", "our") and len(phrase) > 1:
        attribute = re.sub(r"^(?:new|current) ", "", " ".join(phrase[1:]))
        return (speaker if first == "my" else WE), attribute.replace("favourite", "favorite")
    if first == "the" and (part := owner_and_property(phrase[1:], speaker)):
        return part
    common = phrase[1:] if first == "the" else phrase
    if common and (bare(common[-1]) in words.SETTINGS or (first == "the" and common[-1].islower())):
        if len(common) > 1 and common[-1] in ("port", "version"):
            return " ".join(common[:-1]), common[-1]
        return WE, " ".join(common)
    return None


def owner_and_property(phrase: Words, speaker: str) -> tuple[str, str] | None:
    """The owner and property in a description: "head of state of Peru", "school where Ada studied"."""
    links = [
        i for i, word in enumerate(phrase[:-1]) if i and word in ("of", "for", "in", "that", "where", "which")
    ]
    if not links:
        return None
    start = next((i for i in range(links[0] + 1, len(phrase)) if is_name(phrase[i])), links[-1] + 1)
    end = len(phrase)
    if {"that", "where", "which"}.intersection(phrase[:start]):
        # The verb of a relative clause follows the name, and belongs to the property.
        while end > start + 1 and not is_name(phrase[end - 1]):
            end -= 1
    attribute = re.sub(r"(?: (?:of|for|in|the))+$", "", " ".join((*phrase[:start], *phrase[end:])))
    return entity(phrase[start:end], speaker), attribute


def is_single_valued(attribute: str) -> bool:
    """Whether an owner has only one of these at a time: one database, but several friends."""
    parts = attribute.lower().partition(" of ")[0].split()
    if "favorite" in parts or parts[0] in ("biggest", "largest", "main", "primary", "default"):
        return True
    plural = (
        parts[-1].endswith("s")
        and not parts[-1].endswith(("ss", "us", "sis"))
        and parts[-1] not in words.SETTINGS
    )
    counted = parts[-2:] if parts[-1] in ("id", "number", "name", "code") else parts[-1:]
    return (
        not plural and words.MANY_VALUED.isdisjoint(counted) and words.CONVERSATION_NOUNS.isdisjoint(counted)
    )


def identifies_value(slot: tuple[str, str], value: list[str]) -> bool:
    """Whether the value says which one it is ("Jenkins"), and not what it is like ("slow", "a mess")."""
    attribute = slot[1].lower().split()
    if "favorite" in attribute or attribute[-1] == "name":
        return True
    if value[0] in ("called", "named") or value[:2] == ["set", "to"]:
        return True
    if value[0] in ("at", "on") and len(value) > 1:
        return value[1][0].isdigit() or attribute[-1] in ("deadline", "birthday", "anniversary")
    if value[0] in words.ARTICLES:
        return len(value) > 1 and is_name(value[-1]) and words.PREPOSITIONS.isdisjoint(value[1:3])
    if is_name(value[0]):
        return not (len(value) > 1 and value[0][0].isdigit() and is_adjective(value[-1]))
    if words.PREPOSITIONS.intersection(value) or value[0] in words.ADJECTIVES:
        return False
    return not is_adjective(value[-1]) or len(attribute) > 2


def is_setting(phrase: str) -> bool:
    return bare(phrase.split()[-1]) in words.SETTINGS
