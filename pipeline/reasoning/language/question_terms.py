"""The terms by which a question looks for texts that `search_terms` indexed, and how much each tells."""

import re

from afterturn.pipeline.reasoning.language import stemming
from afterturn.pipeline.reasoning.language.common_words import EVERYDAY, LIGHT, Grade
from afterturn.pipeline.reasoning.language.identifiers import identifier_terms
from afterturn.pipeline.reasoning.language.unspaced import unspaced_question_terms
from afterturn.pipeline.reasoning.language.words import STOP_WORDS, TAG, fold, stem, words

_ABBREVIATION = re.compile(r"\b[A-Z]{2,}\b")
_SHORTEST_BARE_STEM = 5
"""Letters. A shorter stem is too often a word of another language."""
_MOST_STEMMED = 48
"""Different words of a question that are stemmed in every language. A long prompt says what it wants early."""


def question_terms(text: str) -> tuple[dict[str, Grade], dict[str, set[str]]]:
    """The terms with their grades and, for those that may not be English, the other forms that count."""
    found = words(text)
    if stemming.may_be_foreign(text, found):
        terms, forms = _in_any_language(text)
    else:
        terms, forms = {stem(word): _grade(stem(word)) for word in found if word not in STOP_WORDS}, {}
    parts, wholes = identifier_terms(text)
    # One part alone does not make a match: "Java" is no answer on JavaScript.
    terms |= {part: min(_grade(part), Grade.EVERYDAY) for part in parts if part not in terms}
    return terms | {whole: _grade(whole) for whole in wholes}, forms


def _in_any_language(text: str) -> tuple[dict[str, Grade], dict[str, set[str]]]:
    terms, forms = ({}, {}) if text.isascii() else unspaced_question_terms(text)
    abbreviations = set() if text.isupper() else set(map(str.lower, _ABBREVIATION.findall(text)))
    for script, written in stemming.words_by_script(text).items():
        languages = stemming.languages_of(script, written)
        function_words = stemming.function_words_of(script, languages)
        surely_foreign = stemming.is_surely_foreign(written)
        for word in dict.fromkeys(written):
            term = stem(fold(word))
            is_function_word = fold(word) in function_words and word not in abbreviations
            if word in STOP_WORDS or (is_function_word and surely_foreign):
                continue
            light = surely_foreign and stemming.is_light(word, languages)
            terms[term] = Grade.LIGHT if light else _grade(term)
            if is_function_word:
                terms[term] = min(terms[term], Grade.EVERYDAY)
            elif len(forms) < _MOST_STEMMED:
                forms.setdefault(term, set()).update(
                    _forms(word, script, languages if surely_foreign else [])
                )
    return terms, forms


def _forms(word: str, script: str, languages: list[str]) -> set[str]:
    # A text too short to show its language has no tagged stems, but may hold the bare one.
    bare = {stemming.tagged_stem(word, language).partition(TAG)[2] for language in languages}
    return stemming.possible_stems(word, script) | {root for root in bare if len(root) >= _SHORTEST_BARE_STEM}


def _grade(term: str) -> Grade:
    if term in LIGHT:
        return Grade.LIGHT
    return Grade.EVERYDAY if term in EVERYDAY or len(term) == 1 else Grade.TELLING
