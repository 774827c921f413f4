"""A small English parser. It finds a clause's subject, verb group and remainder from word order and verb forms."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from afterturn.pipeline.reasoning.language.verbs import AUXILIARIES, BE, MODALS, UNMARKED_PASTS, is_form, verb
from afterturn.pipeline.reasoning.reasoners.builtin.vocabulary import (
    ADJECTIVES,
    ADVERBS,
    DETERMINERS,
    PREPOSITIONS,
    PRODUCTS,
)

Aspect = Literal["present", "past", "perfect", "ongoing", "passive"]
Words = tuple[str, ...]

_WORD = re.compile(r'"[^"]*"\S*|`[^`]*`\S*|\S+')
_SUBJECT_WORDS = 16
"""The longest subject, in words. A verb found further on is probably not the main one."""
_RELATIVES = frozenset({"that", "which", "who", "where", "whose"})
_PRONOUNS = frozenset({"i", "we", "you", "it", "he", "she", "they"})
_FRONTED = re.compile(
    r"(?:(?:just )?(?:yesterday|today|tomorrow|tonight|recently|lately|currently|now|these days|nowadays"
    r"|(?:last|next|this|this past|every|on|in|since|as of|starting) (?:\w+ )?\w+|(?:\w+ ){1,4}ago"
    r"|the other day|usually|sometimes|finally),? (?=(?:I|we|my|our|the) )"
    r"|(?:yesterday|today|tomorrow|(?:last|next|this|on|in|since|as of|for|at) [\w -]{1,30}), )",
    re.IGNORECASE,
)
"""An adverbial before the subject: "Last week,"."""
_AFTER_PLURALS = frozenset(
    "run go happen live use need take require expire start stay ship belong get".split()
)
"""Verbs that show the word before them to be a noun: "nightly builds run"."""
_BEFORE_VERBS = ADVERBS | {"no", "longer"}
_SURE_PRODUCTS = PRODUCTS - {"go", "poetry", "windows"}
_NAME_PARTICLES = frozenset("of de del della der den van von da di du la le al el bin ibn the &".split())


@dataclass(frozen=True, slots=True)
class Clause:
    subject: Words
    group: Words
    """The verb with its auxiliaries and adverbs, as written."""
    base: str
    """The main verb's base form."""
    aspect: Aspect
    modal: str
    negated: bool
    rest: Words

    @property
    def who(self) -> str:
        """The subject as lower-case text."""
        return " ".join(self.subject).lower()

    @property
    def tail(self) -> str:
        """What follows the verb, as text."""
        return " ".join(self.rest)

    @property
    def is_past(self) -> bool:
        return self.aspect in ("past", "perfect") or not {"was", "were", "had"}.isdisjoint(self.group)


def split_words(text: str) -> Words:
    """Words with their punctuation. A quoted title or a piece of code is one word."""
    return tuple(_WORD.findall(text) if '"' in text or "`" in text else text.split())


def bare(word: str) -> str:
    """The word in lower case, without the punctuation around it."""
    return word.strip(",:;()!?.").lower()


def is_name(word: str) -> bool:
    """A proper name, a number or an identifier."""
    word = word.strip(",:;()")
    if word.isalpha():
        return (not word.islower() and word != "I") or word in _SURE_PRODUCTS
    return any(c.isupper() or c.isdigit() or c in '_/@`".' for c in word)


def names(words: Words) -> list[str]:
    """Runs of names, with the particles inside them: "Ludwig van Beethoven"."""
    runs: list[list[str]] = [[]]
    for word in words:
        if is_name(word) or (runs[-1] and word in _NAME_PARTICLES):
            runs[-1].append(word)
        if runs[-1] and (runs[-1][-1] != word or word[-1] in ",:;)"):
            runs.append([])
    for run in runs:
        while run and run[-1] in _NAME_PARTICLES:
            run.pop()
    found = (" ".join(run).strip(',:;()"`').removesuffix("'s") for run in runs)
    return list(dict.fromkeys(name for name in found if name and not name[0].isdigit()))


def is_adjective(word: str) -> bool:
    if word in ADJECTIVES:
        return True
    endings = ("y", "ed", "ing", "ful", "less", "ous", "ive", "able", "ible", "al", "ic", "ish", "ent", "ant")
    return word.islower() and word not in PRODUCTS and word.endswith(endings)


@lru_cache(maxsize=16)  # A clause is parsed when its sentence is cut, and again when it is read.
def parse(text: str) -> Clause | None:
    words = split_words(text[fronted.end() :] if (fronted := _FRONTED.match(text)) else text)
    start = _verb_position(words)
    # A lone comma just before the verb ends a form of address, not a subject: "Bob, look at this".
    if start is None or "".join(words[:start]).count(",") == words[start - 1].endswith(",") == 1:
        return None
    while start > 1 and words[start - 1] in _BEFORE_VERBS:
        start -= 1
    return _with_verb_group(words, start)


def _verb_position(words: Words) -> int | None:
    if len(words) < 2 or words[0].lower() in AUXILIARIES:
        return None
    if words[0].lower() in _PRONOUNS:
        return 1
    relative = False
    for i, word in enumerate(words[1 : _SUBJECT_WORDS + 1], 1):
        before, after = words[i - 1].lower(), words[i + 1] if i + 1 < len(words) else ""
        if word in _RELATIVES:
            relative = True
        elif word in AUXILIARIES:
            # In "the school where Ada was trained is X", the first auxiliary is the relative clause's.
            if not (relative and not BE.isdisjoint(words[i + 1 :])):
                return i
        elif word.lower() in _PRONOUNS and not relative:
            if (before, word) != ("and", "I"):
                return None
            return i + 1 if after else None
        elif not relative and _is_finite(word, words[i - 1], after):
            return i
    return None


def _is_finite(word: str, before: str, after: str) -> bool:
    """Whether the word is the main verb here. Many verb forms are also nouns, so its neighbours decide."""
    found = verb(word.rstrip(","))
    previous = before.lower()
    if not found or previous in DETERMINERS or previous in PREPOSITIONS or previous.endswith("'s"):
        return False
    if after in AUXILIARIES or after == "of":
        return False
    if found.form == "third":
        following = verb(after)
        return not (following and following.form == "base" and after in _AFTER_PLURALS)
    if found.form == "base":
        plural = (previous.endswith("s") and not previous.endswith(("ss", "us"))) or previous[-1].isdigit()
        return (plural or previous in ADVERBS or previous in ("children", "people")) and not is_form(
            after, "third", "past"
        )
    return found.form == "past" and word not in ("called", "named", "titled", "based")


def _with_verb_group(words: Words, start: int) -> Clause | None:
    base, modal, negated, end = "", "", False, start
    aspect: Aspect = "present"
    for i in range(start, len(words)):
        word = words[i].rstrip(",")
        found = verb(word)
        if word in ("not", "never") or words[i : i + 2] == ("no", "longer"):
            negated = True
        elif word in ADVERBS or words[i - 1 : i + 1] == ("no", "longer"):
            continue
        elif word in MODALS and not base:
            modal = word
        elif word in BE:
            aspect = "perfect" if word == "been" else "past" if word in ("was", "were") else aspect
            base = "be"
        elif not base or (base == "do" and found and found.form == "base"):
            following = words[i + 1] if i + 1 < len(words) else ""
            if not found and (not word.isalpha() or word.endswith("ly") or is_form(following, "base")):
                return None
            done = word in UNMARKED_PASTS and not (modal or base)
            aspect = "past" if done or (found and found.form == "past") else aspect
            base = found.base if found else word
        elif found and base == "be" and found.form == "ing" and word not in ADJECTIVES:
            base, aspect = found.base, "ongoing"
        elif found and base in ("be", "have") and found.form in ("past", "participle"):
            base, aspect = found.base, "passive" if base == "be" else "perfect"
        else:
            break
        end = i + 1
        if base and word not in AUXILIARIES and word not in ("not", "never", "no"):
            break
    if not base:
        return None
    while words[end - 1] == "no" and end < len(words):
        end += 1
    return Clause(words[:start], words[start:end], base, aspect, modal, negated, words[end:])
