"""Which rows hold which of a question's terms. The work for a term is bounded, however common it is.

A set of terms is an integer with one bit for each.
"""

import math
import re
from collections.abc import Collection, Iterable
from typing import get_args

from afterturn.pipeline.reasoning.language.verbs import irregular_forms
from afterturn.pipeline.reasoning.language.words import stem
from afterturn.pipeline.recall.question import Grade, Question
from afterturn.pipeline.recall.scope import Scope
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.queries import full_text
from afterturn.pipeline.store.queries.time_bounds import Table
from afterturn.pipeline.store.rows import searchable

_ROWS_PER_TERM = 300
_WORTH = {Grade.NAME: 0.6, Grade.LIGHT: 0.55, Grade.EVERYDAY: 1.0, Grade.TELLING: 1.0}
_MOST_ROWS = 6000
"""For all the terms of a long prompt together."""
_FEWEST_ROWS = 20
_DERIVED = re.compile(r"([a-z]{4,}?)(?:ship|hood|ist|i)")


def _forms(term: str) -> set[str]:
    """With what the stemmer leaves apart: went from go, citizen from citizenship."""
    root = _DERIVED.fullmatch(term)
    return {term, *map(stem, irregular_forms(term)), *([stem(root[1])] if root else [])}


class Postings:
    def __init__(self, catalog: Catalog, question: Question, scope: Scope) -> None:
        self._catalog, self._scope = catalog, scope
        self._names = question.speakers
        self._most = max(_FEWEST_ROWS, min(_ROWS_PER_TERM, _MOST_ROWS // max(len(question.terms), 1)))
        self.bits = {term: 1 << n for n, term in enumerate(question.terms)}
        self._forms = {term: _forms(term) for term in question.terms}
        self.held: dict[Table, dict[int, int]] = {}
        self._partly_read: set[Table] = set()
        self._terms_of: dict[str, int] = {}
        for term, forms in self._forms.items():
            for form in forms:
                self._terms_of[form] = self._terms_of.get(form, 0) | self.bits[term]
        counts, total = dict.fromkeys(question.terms, 0.0), 0
        for table in get_args(Table):
            total += self._read(table, counts)
        # The added rows keep a word that fills a tiny store from weighing nothing.
        self._weights = {
            self.bits[term]: _WORTH[grade] * math.log(1 + (total + 20) / (counts[term] + 1))
            for term, grade in question.terms.items()
        }
        self._weights[0] = 0.0
        self.graded = {
            grade: sum(self.bits[term] for term in self.bits if question.terms[term] == grade)
            for grade in Grade
        }

    def weight(self, terms: int) -> float:
        if (known := self._weights.get(terms)) is None:
            known, rest = 0.0, terms
            while rest:
                known += self._weights[rest & -rest]
                rest &= rest - 1
            self._weights[terms] = known
        return known

    def terms_in(self, text: str) -> int:
        return self._among(searchable(text))

    def best(self, table: Table, limit: int, among: Collection[int] | None = None) -> list[int]:
        """Of rows that match alike, the newer."""
        held = self.held[table]
        weights = {terms: self.weight(terms) for terms in set(held.values())}
        numbers = held if among is None else held.keys() & among
        return sorted(sorted(numbers, reverse=True), key=lambda number: -weights[held[number]])[:limit]

    def complete(self, table: Table, numbers: Iterable[int]) -> None:
        """Look in these rows for the common terms, of which only the newest rows were read."""
        if table in self._partly_read:
            held = self.held[table]
            for number, words in full_text.indexed_words(self._catalog, table, numbers):
                held[number] = held.get(number, 0) | self._among(words)

    def _among(self, words: list[str]) -> int:
        terms = 0
        for word in self._terms_of.keys() & words:
            terms |= self._terms_of[word]
        return terms

    def _read(self, table: Table, counts: dict[str, float]) -> int:
        held = self.held[table] = {}
        size = full_text.highest_number(self._catalog, table)
        common = {}
        for term, bit in self.bits.items():
            numbers = self._rows(table, [term])
            for number in numbers:
                held[number] = held.get(number, 0) | bit
            if len(numbers) == self._most:
                # The whole store is taken to hold it as densely as the newest rows do.
                common[term] = len(numbers) * size / (size - min(numbers) + 1)
            counts[term] += common.get(term, len(numbers))
        rarest = sorted(common, key=common.__getitem__)
        # A message's speaker has a channel of its own.
        if common.keys() - (self._names if table == "messages" else set()):
            self._partly_read.add(table)
        # An old row may stand out only by holding several common terms together.
        for count in range(2, min(len(rarest), 4) + 1):
            together = sum(self.bits[term] for term in rarest[:count])
            numbers = self._rows(table, rarest[:count])
            for number in numbers:
                held[number] = held.get(number, 0) | together
            if len(numbers) < self._most:
                break
        return size

    def _rows(self, table: Table, terms: list[str]) -> list[int]:
        forms = [self._forms[term] for term in terms]
        return full_text.rows_with_terms(self._catalog, table, forms, self._scope.bounds, self._most)
