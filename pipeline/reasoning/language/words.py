"""Words as recall, topic keys and checks compare them: folded, stemmed, and Chinese in pairs."""

import re
import unicodedata
from functools import lru_cache

import Stemmer

CJK = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff"
MARKS = "".join(c for c in map(chr, range(0x300, 0x1800)) if unicodedata.category(c).startswith("M"))
"""Combining marks from Latin to Khmer, such as Hindi's vowel signs. To `re` they are no part of a word."""
TAG = "·"
"""Joins a language's name to a search term. No word contains it, and the index does not split at it."""
_CJK_RUN = re.compile(f"[{CJK}]+")
_WORD = re.compile(f"[{CJK}]+|[^\\W_{CJK}]+")
_TOKEN = re.compile(r"(?:(?<!\w)-(?=\d))?[^\W_]+(?:\.\d+)*[+#%]*|[<>$€£¥]")
_ACCENTS = re.compile("[\u0300-\u036f]")

STOP_WORDS = frozenset(
    """a about after all also am an and any are as at be because been before being both but by can could d
    did do does doing don for from had has have having he her here hers herself him himself his how i if in
    into is it its itself just ll m me more most my myself of on once or other our ours re s she should so
    some such t than that the their theirs them then there these they this those to too us ve very was we
    were what when where which while who whom whose why will with would you your yours""".split()
)


def has_cjk(text: str) -> bool:
    return not text.isascii() and _CJK_RUN.search(text) is not None


def fold(text: str) -> str:
    """Lower case, without accents or full-width forms."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text))).casefold()


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def words(text: str) -> list[str]:
    """Folded words. Chinese has no spaces, so a run of it gives every pair of neighbouring characters."""
    found: list[str] = _WORD.findall(fold(text))
    if not has_cjk(text):
        return found
    return [part for word in found for part in (_pairs(word) if has_cjk(word) else [word])]


def _pairs(run: str) -> list[str]:
    return [run[i : i + 2] for i in range(len(run) - 1)] or [run]


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    # A Stemmer must not be shared between threads, and costs little to make.
    return str(Stemmer.Stemmer("english", 0).stemWord(word))


def content_stems(text: str) -> list[str]:
    """The stems of the words that carry meaning."""
    return [stem(word) for word in words(text) if word not in STOP_WORDS]


def tokens(text: str) -> list[str]:
    """Folded words that keep the signs which tell values apart: C++ from C#, 1.5 from 15, -3 from 3."""
    return _TOKEN.findall(fold(text))
