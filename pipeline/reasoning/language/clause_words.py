"""Splits English or Chinese text into sentences, clauses and words, for comparing it with a memory."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from afterturn.pipeline.reasoning.language import grammar_words as grammar
from afterturn.pipeline.reasoning.language.common_words import EVERYDAY, LIGHT
from afterturn.pipeline.reasoning.language.words import CJK, fold, has_cjk, stem

TextRange = tuple[int, int]
"""The offsets at which a part of a text starts and ends."""

# A line that continues in lower case was only wrapped.
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n(?![a-z])")
_CLAUSE_BREAK = re.compile(r"[,;]\s+|,(?=\")|[，；]|\s[-–]\s|—+|\s(?=(?:and|but|so|because)\b)")
_TOKEN = re.compile(rf"[{CJK}]+|\d+(?:[.,]\d+)+|[^\W_{CJK}]+[+#]*")
_CHINESE_GRAMMAR = re.compile(f"({'|'.join(sorted(grammar.CHINESE, key=len, reverse=True))})")
_DISTINCTIVE_LETTERS = 6
"""A shorter word is too common to stand for a whole value."""
_DISTINCTIVE_NAME_LETTERS = 4
"""The same limit for a name or a number."""


@dataclass(frozen=True, eq=False)
class Word:
    """One occurrence of a word. `text` is in lower case and has no accents."""

    text: str
    stem: str
    capitalised: bool

    @property
    def is_content(self) -> bool:
        return self.text not in grammar.FUNCTION_WORDS


def sentence_ranges(text: str) -> Iterator[TextRange]:
    return pairwise([0, *(found.end() for found in _SENTENCE_BREAK.finditer(text)), len(text)])


def clause_ranges(sentence: str) -> Iterator[TextRange]:
    return pairwise([0, *(found.end() for found in _CLAUSE_BREAK.finditer(sentence)), len(sentence)])


def split_words(text: str, vocabulary: Collection[str] = ()) -> list[Word]:
    """The words of a text. Chinese is split at the words of `vocabulary`, and then at function words."""
    words = []
    for token in _TOKEN.findall(text):
        for piece in _split_chinese(token, vocabulary) if has_cjk(token) else [token]:
            folded = fold(piece).replace(",", "")
            words.append(Word(folded, stem(folded), piece[0].isupper()))
    return words


def has_any(words: Iterable[Word], wanted: Collection[str]) -> bool:
    return any(word.text in wanted for word in words)


def is_distinctive(word: Word) -> bool:
    """Whether the word can stand for a longer value, as "coeliac" does for "coeliac disease"."""
    if has_cjk(word.text):
        return len(word.text) > 1
    if word.stem in LIGHT or word.stem in EVERYDAY or word.text in grammar.PEOPLE:
        return False
    is_name_or_number = word.capitalised or word.text.isdigit()
    return len(word.text) >= (_DISTINCTIVE_NAME_LETTERS if is_name_or_number else _DISTINCTIVE_LETTERS)


def _split_chinese(run: str, vocabulary: Collection[str]) -> Iterator[str]:
    present = sorted((word for word in vocabulary if word in run), key=lambda word: (-len(word), word))
    for part in re.split(f"({'|'.join(map(re.escape, present))})", run) if present else [run]:
        yield from filter(None, [part] if part in vocabulary else _CHINESE_GRAMMAR.split(part))
