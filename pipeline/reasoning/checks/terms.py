"""Splits a text into terms: words with their position, weight, and whether they are negated or hypothetical."""

import re
from dataclasses import dataclass
from functools import cache, lru_cache

from afterturn.pipeline.reasoning.checks import vocabulary
from afterturn.pipeline.reasoning.language.grammar_words import PEOPLE
from afterturn.pipeline.reasoning.language.numerals import CHINESE_NUMERALS, COMPOUND, chinese_number
from afterturn.pipeline.reasoning.language.synonyms import canonical
from afterturn.pipeline.reasoning.language.verbs import IRREGULAR_VERBS
from afterturn.pipeline.reasoning.language.words import CJK, STOP_WORDS, fold, has_cjk, stem

# The weight of a term: how much it counts toward the support of a claim.
SPECIFIC = 1.0
CHARACTER = 0.6
"""One Chinese character, about half a word."""
GENERAL = 0.3
FRAMING = 0.1

_NEGATORS = frozenset(
    """not no never neither nor none cannot without nobody dont doesnt didnt cant wont isnt stopped quit
    declined declines refused refuses
    avoid avoids avoiding unable instead rather 不 没 别 未 勿 不再 不要 没有 从不 不是 而不是 禁止""".split()
)
_AVERSIONS = frozenset(
    "dislike dislikes disliked hate hates hated detest detests loathe loathes 讨厌".split()
)
"""Read as a negated "like", so that "hates" matches "does not like"."""
_NOT_DENIAL = re.compile(
    r"\s*(?:only|just|wait|believe|doubt|matter|problem|worries|forget|[,.!]|[错少同断久来人的])", re.I
)
"""What follows a negator in a turn of phrase that denies nothing: "can't wait", "no doubt", 不错."""
_CONJUNCTIONS = frozenset(
    "but because although though while whereas so since which and 但是 但 不过 因为 所以 而且".split()
)
CONDITIONS = frozenset("if unless except suppose supposing assuming 如果 假如 要是 除非 除了".split())
_DOUBTS = frozenset(
    """might maybe perhaps probably possibly wish wonder wondering whether someday imagine pretend
    hypothetically 可能 也许 或许""".split()
)
_INTENTS = frozenset("""hope hoping want considering planning plan 希望 想 打算 计划 考虑""".split())
_OF_DOING = re.compile(r" (?:about|of) (?:maybe )?\w{1,20}ing\b")
_REJECTED_OPTION = re.compile(r"over\b|(?<!prefer )(?<!prefers )to \w{1,30}\.?$")
"""After "prefer", this introduces what is not preferred: "tabs over spaces"."""
UNSURE = CONDITIONS | _DOUBTS | _INTENTS
_SUFFIX = re.compile(
    r"[a-z]?(?:[aeiy]?|[eo]r|is[tm]|ian|an|ship|hood|ful|less|ment|ion|at|iv|al|ic|ous|th|es[et]|li|ish|ing|enc)"
)
"""Derivational suffixes, as the stemmer leaves them."""


@dataclass(slots=True)
class Term:
    word: str
    """In lower case and without a suffix such as 's."""
    key: str
    """The same for every form of the word, and for a number however it is spelt."""
    weight: float
    start: int
    end: int
    clause: int
    denied: int
    """0 if it is not negated. Otherwise its distance from the negation, counted in weighted words."""
    unsure: str
    """The word that makes it a condition, a doubt or a wish, if one does."""

    @property
    def is_number(self) -> bool:
        return self.key[0].isdigit()


def terms(text: str) -> list[Term]:
    found: list[Term] = []
    clause = denied = 0
    unsure = ""
    comparing = False
    for match in _pattern(has_cjk(text)).finditer(text):
        word, key, weight, negator = _analyse_token(match[0])
        if not word or word in _CONJUNCTIONS:
            clause, denied = clause + 1, 0
            unsure = unsure if word == "and" else ""
            if not word:
                continue
        elif (
            word in UNSURE
            or (word == "thinking" and _OF_DOING.match(text, match.end()))
            or (word == "should" and found and found[-1].word == "i")
        ):
            if word in CONDITIONS:
                clause, denied = clause + 1, 0
            # Not wanting a thing is a fact, not a wish.
            unsure = unsure or ("" if denied and word in _INTENTS else word)
        comparing = comparing or key == "prefer"
        start, end = match.span()
        if word in _AVERSIONS:
            denied = 1
        found.append(Term(word, key, weight, start, end, clause, denied if weight else 0, unsure))
        if (negator and not _NOT_DENIAL.match(text, end)) or (
            comparing and _REJECTED_OPTION.match(text, start)
        ):
            denied = 1
        elif denied and weight:
            denied += 1
    return found


@lru_cache(maxsize=20_000)
def _analyse_token(written: str) -> tuple[str, str, float, bool]:
    """A token's word, key and weight, and whether it negates. Punctuation has no word."""
    if not written[0].isalnum():
        return "", "", 0.0, False
    word, _, clitic = fold(written).replace("’", "'").partition("'")
    if clitic == "t":
        return "not", "not", 0.0, True
    if word in _AVERSIONS:
        return word, "喜欢" if has_cjk(word) else "like", GENERAL, False
    if number := _number(word):
        return word, number, GENERAL if word in ("one", "first", "一") else SPECIFIC, False
    key = key_of(word)
    if word in _NEGATORS or (word in _function_words() and written != "US"):
        return word, key, GENERAL if word == "like" else 0.0, word in _NEGATORS
    return word, key, _weights().get(key, CHARACTER if has_cjk(word) else SPECIFIC), False


def _number(word: str) -> str:
    """A number in digits, however it is spelt, or "" for any other word."""
    if word[:1].isdigit():
        digits = re.sub(r",(?=\d{3})|\.0+$|[a-z]+$", "", word)
        return (digits.lstrip("0") or "0") if digits.isdigit() else digits
    parts = word.replace("-", " ").split()
    if parts and all(part in vocabulary.NUMBERS for part in parts):
        return str(sum(vocabulary.NUMBERS[part] for part in parts))
    return "" if word == "一" or word.strip(CHINESE_NUMERALS) else str(chinese_number(word))


def key_of(word: str) -> str:
    """The form in which words are compared: the stem of the base form."""
    singular = word.removesuffix("s")
    # The stemmer leaves the plural of a word without vowels, such as "PRs".
    if len(singular) > 1 and singular.isascii() and set(singular).isdisjoint("aeiouy") and word != "https":
        word = singular
    return stem(_base_forms().get(word) or _base_forms().get(singular) or word)


@lru_cache(maxsize=20_000)
def sense_of(key: str) -> str:
    """The same for synonyms. Words for people stay apart, since the table also joins "sister" and "brother"."""
    return key if key in _people() else canonical(key)


def is_derived(one: str, other: str) -> bool:
    """Whether one of two keys is the other with a suffix: "painter" and "paint", but not "JavaScript"."""
    short, long = sorted((one, other), key=len)
    root = short.rstrip("aeiy") if len(short) > 4 else short
    return len(short) >= 4 and long.startswith(root) and _SUFFIX.fullmatch(long, len(root)) is not None


def same_name(one: str, other: str) -> bool:
    """Whether two folded words are one name, whole or shortened: Alex and Alexander, but not Jo and Joe."""
    short, long = sorted((one, other), key=len)
    shortened = 2 <= len(short) <= 5 and len(long) - len(short) >= (2 if len(short) < 4 else 3)
    return one == other or (
        shortened and long.startswith(short) and short not in STOP_WORDS and long.isalpha()
    )


@cache
def _pattern(chinese: bool) -> re.Pattern[str]:
    letter = rf"[^\W_{CJK}]" if chinese else r"[^\W_]"
    latin = (
        r"\d{1,40}(?:[.,:]\d{1,9}){0,5}(?:(?:st|nd|rd|th)\b)?"
        rf"|(?i:{COMPOUND}\b)"
        rf"|{letter}{{1,60}}(?:\+\+|#|['’][a-zA-Z]{{1,2}}\b)?|[,;()!?，；。！？—–]|[.:-](?=\s)"
    )
    if not chinese:
        return re.compile(latin)
    listed = f"{vocabulary.FUNCTION} {vocabulary.FRAMING} {vocabulary.GENERAL}".split()
    known = {word for word in (*listed, *UNSURE, *_NEGATORS) if len(word) > 1 and has_cjk(word)}
    longest_first = "|".join(sorted(known, key=lambda word: (-len(word), word)))
    return re.compile(f"{longest_first}|[{CHINESE_NUMERALS}]{{1,12}}|[{CJK}]|{latin}")


@cache
def _people() -> frozenset[str]:
    return frozenset(map(key_of, PEOPLE))


@cache
def _function_words() -> frozenset[str]:
    return STOP_WORDS | frozenset(vocabulary.FUNCTION.split())


@cache
def _base_forms() -> dict[str, str]:
    groups = [group.split() for group in vocabulary.WORD_FORMS.split(",")]
    # "A bit" is not a form of "bite", and auxiliaries stay distinct because they carry the tense.
    groups += [forms for forms in IRREGULAR_VERBS if forms[0] not in ("bite", "do", "have")]
    return {form: group[0] for group in groups for form in group[1:]}


@cache
def _weights() -> dict[str, float]:
    general = {key_of(word): GENERAL for word in vocabulary.GENERAL.split()}
    return general | {key_of(word): FRAMING for word in vocabulary.FRAMING.split()}


@cache
def opposites() -> frozenset[tuple[str, str]]:
    """Pairs of keys with opposite meanings, in both orders."""
    pairs = [[key_of(word) for word in pair.split()] for pair in vocabulary.OPPOSITES.split(",")]
    return frozenset(pair for one, other in pairs for pair in ((one, other), (other, one)))
