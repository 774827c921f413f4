"""Which rows contain which of a question's terms, and how much each term weighs.

The work for a term is bounded, however common it is. A set of terms is an integer with one bit for each.
"""

import math
import re
from collections.abc import Collection, Iterable
from functools import reduce
from operator import or_

from afterturn.pipeline.reasoning.language.common_words import Grade
from afterturn.pipeline.reasoning.language.search_terms import search_word_set
from afterturn.pipeline.reasoning.language.verbs import irregular_forms
from afterturn.pipeline.reasoning.language.words import stem
from afterturn.pipeline.recall.question import SearchQuestion
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.queries import full_text
from afterturn.pipeline.store.queries.full_text import TABLE_OF, Corpus
from afterturn.pipeline.store.queries.time_bounds import TimeBounds

_ROWS_PER_TERM = 300
"""Only the newest rows of a term are read. A term in more rows than this says little by itself."""
_ROWS_IN_ALL = 6_000
"""For all the terms of a long prompt together."""
_FEWEST_ROWS_PER_TERM = 20
_MOST_COMBINED = 4
"""Common terms that are looked up together, to find an old row that has them all."""
_GRADE_WEIGHTS = {Grade.NAME: 0.6, Grade.LIGHT: 0.55, Grade.EVERYDAY: 1.0, Grade.TELLING: 1.0}
_IMAGINED_ROWS = 20
"""Added to the store's size, so that a word which is in every row of a tiny store still weighs something."""
_DERIVED = re.compile(r"([a-z]{4,}?)(?:ship|hood|ist|i)")


def _forms(term: str) -> set[str]:
    """The term with the forms that the stemmer keeps apart from it: went for go, citizen for citizenship."""
    root = _DERIVED.fullmatch(term)
    return {term, *map(stem, irregular_forms(term)), *([stem(root[1])] if root else [])}


class TermWeights:
    """Inverse document frequencies. Calling it gives the total weight of a set of terms."""

    def __init__(self, by_bit: dict[int, float]) -> None:
        self._known = {0: 0.0, **by_bit}

    def scaled(self, factor: float) -> "TermWeights":
        return TermWeights({terms: weight * factor for terms, weight in self._known.items()})

    def __call__(self, terms: int) -> float:
        if (total := self._known.get(terms)) is None:
            total, rest = 0.0, terms
            while rest:
                total += self._known[rest & -rest]
                rest &= rest - 1
            self._known[terms] = total
        return total


class Postings:
    def __init__(self, catalog: Catalog, question: SearchQuestion, bounds: TimeBounds) -> None:
        self._catalog, self._bounds, self._question = catalog, bounds, question
        shared_out = _ROWS_IN_ALL // max(len(question.terms), 1)
        self._rows_per_term = max(_FEWEST_ROWS_PER_TERM, min(_ROWS_PER_TERM, shared_out))
        self.bits = {term: 1 << n for n, term in enumerate(question.terms)}
        self._forms = {term: _forms(term).union(question.forms.get(term, ())) for term in question.terms}
        self._terms_of_word: dict[str, int] = {}
        for term, forms in self._forms.items():
            for form in forms:
                self._terms_of_word[form] = self._terms_of_word.get(form, 0) | self.bits[term]
        self.graded = {
            grade: sum(bit for term, bit in self.bits.items() if question.terms[term] == grade)
            for grade in Grade
        }
        self.held: dict[Corpus, dict[int, int]] = {"user": {}, "reply": {}, "memory": {}}
        """By row number, the terms that the row contains."""
        self._partly_read: set[Corpus] = set()
        self._few_rows: dict[Corpus, list[tuple[int, set[str]]]] = {}
        rows = sum(catalog.row_counts.values())
        in_users, in_memories = self._read("user"), self._read("memory")
        # A long reply contains most words, so counting replies would make every term look common.
        counts = {term: in_users[term] + in_memories[term] for term in self.bits}
        self.weight = self.reply_weight = self._weights(counts, rows)
        if not full_text.is_empty(catalog, "reply"):
            self.reply_weight = self._weights(self._read("reply"), rows)
        if question.about_replies and (found := reduce(or_, self.held["reply"].values(), 0)):
            # Replies have lighter terms, being many and long. When they are asked for, that must not hold them back.
            self.reply_weight = self.reply_weight.scaled(
                max(self.weight(found) / self.reply_weight(found), 1)
            )

    def terms_in(self, text: str) -> int:
        return self._terms_among(search_word_set(text))

    def best(self, corpus: Corpus, limit: int, among: Collection[int] | None = None) -> list[int]:
        """The rows whose terms weigh most. Of rows that match alike, the newer comes first."""
        held, weight = self.held[corpus], self.reply_weight if corpus == "reply" else self.weight
        weights = {terms: weight(terms) for terms in set(held.values())}
        numbers = held if among is None else held.keys() & among
        return sorted(sorted(numbers, reverse=True), key=lambda number: -weights[held[number]])[:limit]

    def complete(self, corpus: Corpus, numbers: Iterable[int]) -> None:
        """Look in these rows for the common terms, of which only the newest rows were read."""
        if corpus in self._partly_read:
            held = self.held[corpus]
            for number, words in full_text.indexed_words(self._catalog, corpus, numbers):
                held[number] = held.get(number, 0) | self._terms_among(words)

    def _terms_among(self, words: Iterable[str]) -> int:
        terms = 0
        for word in self._terms_of_word.keys() & words:
            terms |= self._terms_of_word[word]
        return terms

    def _weights(self, counts: dict[str, float], rows: int) -> TermWeights:
        return TermWeights(
            {
                self.bits[term]: _GRADE_WEIGHTS[grade]
                * math.log(1 + (rows + _IMAGINED_ROWS) / (counts[term] + 1))
                for term, grade in self._question.terms.items()
            }
        )

    def _read(self, corpus: Corpus) -> dict[str, float]:
        """Fill `held` for a corpus. Returns how many rows contain each term."""
        held, counts, common = self.held[corpus], dict[str, float](), []
        for term, bit in self.bits.items():
            numbers = self._rows(corpus, [term])
            for number in numbers:
                held[number] = held.get(number, 0) | bit
            counts[term] = len(numbers)
            if len(numbers) == self._rows_per_term:
                # The older rows are taken to contain it as often as the newest do.
                highest = full_text.highest_number(self._catalog, TABLE_OF[corpus])
                estimate = len(numbers) * highest / (highest - min(numbers) + 1)
                counts[term] = min(estimate, self._catalog.row_counts[TABLE_OF[corpus]])
                common.append(term)
        # A message's speaker is scored apart from its words, so a common name calls for no second look.
        if set(common) - (self._question.speakers if TABLE_OF[corpus] == "messages" else set()):
            self._partly_read.add(corpus)
        common.sort(key=counts.__getitem__)
        for count in range(2, min(len(common), _MOST_COMBINED) + 1):
            together = sum(self.bits[term] for term in common[:count])
            numbers = self._rows(corpus, common[:count])
            for number in numbers:
                held[number] = held.get(number, 0) | together
            if len(numbers) < self._rows_per_term:
                break
        return counts

    def _rows(self, corpus: Corpus, terms: list[str]) -> list[int]:
        forms = [self._forms[term] for term in terms]
        if not full_text.shows_few_rows(self._catalog):
            return full_text.rows_with_terms(self._catalog, corpus, forms, self._bounds, self._rows_per_term)
        if corpus not in self._few_rows:
            self._few_rows[corpus] = full_text.visible_words(self._catalog, corpus, self._bounds)
        numbers = [number for number, words in self._few_rows[corpus] if all(words & one for one in forms)]
        return numbers[: self._rows_per_term]
