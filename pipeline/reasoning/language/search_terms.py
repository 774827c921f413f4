"""The words by which a text is indexed. `question_terms` gives those by which it is looked for."""

from functools import lru_cache

from afterturn.pipeline.reasoning.language import stemming
from afterturn.pipeline.reasoning.language.identifiers import identifier_terms
from afterturn.pipeline.reasoning.language.unspaced import unspaced_index_terms
from afterturn.pipeline.reasoning.language.words import (
    STOP_WORDS,
    TAG,
    content_stems,
    fold,
    has_cjk,
    stem,
    words,
)

_CACHED_CHARACTERS = 300


def searchable(text: str) -> list[str]:
    """A text's search words. They include all of `content_stems`, by which forgetting finds a value."""
    found = words(text)
    stems = [stem(word) for word in found if word not in STOP_WORDS]
    parts, wholes = identifier_terms(text)
    more = parts + wholes
    if stemming.may_be_foreign(text, found):
        more += _foreign_terms(text)
        if not text.isascii():
            more += unspaced_index_terms(text)
            # Many Chinese words have one character.
            more += [character for pair in stems if len(pair) == 2 and has_cjk(pair) for character in pair]
    if not more:
        return stems
    known = set(stems)
    return stems + [term for term in dict.fromkeys(more) if term not in known]


def search_word_set(text: str) -> frozenset[str]:
    """`searchable` as a set. Short texts are cached: a user's standing entries are the same for each query."""
    return _cached_word_set(text) if len(text) <= _CACHED_CHARACTERS else frozenset(searchable(text))


@lru_cache(maxsize=2048)
def _cached_word_set(text: str) -> frozenset[str]:
    return frozenset(searchable(text))


def name_terms(name: str) -> list[str]:
    """The terms by which a question names a speaker."""
    stems = content_stems(name)
    if name.isascii():
        return stems
    whole = [term for term in _foreign_terms(name) + unspaced_index_terms(name) if TAG not in term]
    return list(dict.fromkeys(stems + whole))


def _foreign_terms(text: str) -> list[str]:
    terms = []
    for script, written in stemming.words_by_script(text).items():
        languages = stemming.languages_of(script, written)
        if script != "LATIN":
            # `words` cuts these at each vowel sign.
            terms += [stem(fold(word)) for word in written]
        for language in languages:
            skipped = stemming.function_words_of(script, [language])
            terms += [stemming.tagged_stem(word, language) for word in written if fold(word) not in skipped]
    return terms
