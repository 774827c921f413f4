"""Snowball stems for languages other than English.

A stored text usually shows its language, so it is indexed by that language's stems, each tagged with the
language. A short question often does not, so each of its words is looked up in all the languages of its
script. The tag keeps one language's stem from matching another's.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Set
from functools import cache, lru_cache

import Stemmer

from afterturn.pipeline.reasoning.language.function_words import ALSO_ENGLISH, FUNCTION_WORDS, LIGHT_WORDS
from afterturn.pipeline.reasoning.language.unspaced import UNSPACED
from afterturn.pipeline.reasoning.language.words import CJK, MARKS, STOP_WORDS, TAG, fold

_WORD = re.compile(f"(?:[^\\W_{CJK}{UNSPACED}]+[{MARKS}]*)+")
_FOREIGN_LETTER = re.compile(r"[^\x00-\x7f](?<=[\w\u0300-\u036f])")
_OPTIONAL_MARKS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u0652]")
"""Stress marks, and the vowel points of Hebrew and Arabic, which most writers leave out."""
_LETTERS = {
    "spanish": "áéíóúñ",
    "french": "àâçèéêëîïôùûœ",
    "german": "äöüß",
    "italian": "àèéìòù",
    "portuguese": "áâãçéêíóôõú",
    "romanian": "ăâîșț",
    "swedish": "åäö",
    "danish": "åæø",
    "norwegian": "åæø",
    "finnish": "äö",
    "hungarian": "áéíóöőúüű",
    "polish": "ąćęłńóśźż",
    "czech": "áčéěířšůýž",
    "lithuanian": "ąčėęįšūųž",
    "turkish": "çğıöşü",
}
"""The letters beyond ASCII that hint at a language."""
_SIGNS_OF_A_PASSAGE = 4
"""So many different function words show a passage in their language, however much English surrounds it."""
_MOST_LANGUAGES = 3
"""Of languages that fit a text equally well, so many are used. Each adds a term for every word."""

_FUNCTION_WORDS = {
    script: {language: frozenset(fold(listing).split()) for language, listing in languages.items()}
    for script, languages in FUNCTION_WORDS.items()
}
_IN_LATIN_SCRIPT = frozenset[str]().union(*_FUNCTION_WORDS["LATIN"].values())
_ONLY_ENGLISH = STOP_WORDS - _IN_LATIN_SCRIPT
_UNLIKE_ENGLISH = _IN_LATIN_SCRIPT - STOP_WORDS
_FOREIGN_SIGNS = _UNLIKE_ENGLISH - ALSO_ENGLISH
"""Folded words that show a text in Latin script not to be all English."""


def words_by_script(text: str) -> dict[str, list[str]]:
    """Words in lower case, with the accents and vowel signs that stemmers need. Only scripts with spaces."""
    found = defaultdict(list)
    for word in _WORD.findall(_OPTIONAL_MARKS.sub("", unicodedata.normalize("NFKC", text).lower())):
        found[_script_of(word[0])].append(word)
    return found


def languages_of(script: str, words: list[str]) -> list[str]:
    """The languages other than English that these words of one script are most likely in."""
    candidates = _FUNCTION_WORDS.get(script, {})
    folded = set(map(fold, words))
    if script != "LATIN":
        votes = Counter({language: len(folded & listed) for language, listed in candidates.items()})
        return [language for language, _ in votes.most_common(1)]
    if folded.isdisjoint(_UNLIKE_ENGLISH) and all(map(str.isascii, words)):
        return []
    letters = set("".join(word for word in words if not word.isascii()))
    english, votes = folded & STOP_WORDS, Counter()
    for language, listed in candidates.items():
        shared = folded & listed
        signs = len(shared & _FOREIGN_SIGNS) + (not letters.isdisjoint(_LETTERS.get(language, "")))
        evidence = signs + len(shared & ALSO_ENGLISH - STOP_WORDS)
        # "Die Katzen" has no sure sign of German, but none of English either.
        if evidence > len(english - listed) * (1 if signs else len(words)) or signs >= _SIGNS_OF_A_PASSAGE:
            votes[language] = signs + len(shared)
    best = max(votes.values(), default=0)
    # Close relatives share most function words, so a lead of one decides nothing.
    return [language for language, count in votes.most_common(_MOST_LANGUAGES) if count >= best - 1]


def is_surely_foreign(words: list[str]) -> bool:
    """Whether words in Latin script show more than "red hat" or "the son" shows of German or French."""
    return not _FOREIGN_SIGNS.isdisjoint(words) or not all(map(str.isascii, words))


def function_words_of(script: str, languages: Iterable[str]) -> Set[str]:
    """Folded. Only in Latin script is one language's function word often another's noun."""
    listed = _FUNCTION_WORDS.get(script, {})
    return frozenset[str]().union(*(listed[name] for name in (languages if script == "LATIN" else listed)))


@lru_cache(maxsize=50_000)
def tagged_stem(word: str, language: str) -> str:
    # A Stemmer must not be shared between threads, and costs little to make.
    return f"{language}{TAG}{fold(Stemmer.Stemmer(language, 0).stemWord(word))}"


def possible_stems(word: str, script: str) -> set[str]:
    """The word's stem in every language of its script, also as it would be if typed without accents."""
    folded, stems = fold(word), set[str]()
    for language in FUNCTION_WORDS.get(script, ()):
        # A stemmer may cut a base form further than its inflections: Dutch "fiets" and "fietsen".
        stems |= {tagged_stem(word, language), tagged_stem(folded, language), f"{language}{TAG}{folded}"}
    return stems


def is_light(word: str, languages: Iterable[str]) -> bool:
    return any(tagged_stem(word, language) in _light_stems(language) for language in languages)


@cache
def _light_stems(language: str) -> frozenset[str]:
    return frozenset(tagged_stem(word, language) for word in LIGHT_WORDS.get(language, "").split())


@lru_cache(maxsize=2_000)
def _script_of(character: str) -> str:
    return unicodedata.name(character, "").partition(" ")[0]


def may_be_foreign(text: str, folded_words: list[str]) -> bool:
    """A quick test that nearly all English fails, so that it is spared the work of this module."""
    if not text.isascii() and _FOREIGN_LETTER.search(text):
        return True
    return not _FOREIGN_SIGNS.isdisjoint(folded_words) or _ONLY_ENGLISH.isdisjoint(folded_words)
