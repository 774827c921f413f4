"""Finds the clauses that restate a memory, in English or Chinese.

A clause restates a memory when it names the memory's value, is about the memory's subject, and links the two
with nothing but function words and words for the memory's relation. For "Ada lives in Berlin", the assistant's
"since you live in Berlin" is a restatement. "My sister lives in Berlin" is about someone else, and "my dentist in
Berlin" and "my Berlin flight" are about something else.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from afterturn.contracts.candidates import WE
from afterturn.contracts.events import THE_USER, Source
from afterturn.contracts.memories import Memory
from afterturn.pipeline.reasoning.language import grammar_words as grammar
from afterturn.pipeline.reasoning.language.clause_words import (
    TextRange,
    Word,
    clause_ranges,
    has_any,
    is_distinctive,
    sentence_ranges,
    split_words,
)
from afterturn.pipeline.reasoning.language.synonyms import senses
from afterturn.pipeline.reasoning.language.verbs import irregular_forms, is_form
from afterturn.pipeline.reasoning.language.words import fold, has_cjk, stem
from afterturn.pipeline.reasoning.language.words import words as search_words

_MAX_DISTANCE = 12
"""How many words on each side of a value are examined. The limit keeps the work linear in the text."""
_SUBJECT_WORDS = 4
"""A clause names its subject within this many words of its start."""
_MAX_MEMORY_WORDS = 24
"""Only this many words of a long memory are compared."""
_SHARED_ROOT_LETTERS = 6
"""Stems that begin with this many letters in common count as one word: "allergic" and "allergy"."""
_IDENTIFIER_DIGITS = 5
"""A number with this many digits is longer than a year, and is unlikely to occur by chance."""

_SUMMARY_HEADING = re.compile(
    r"\W*(?:\w+\W+){0,6}?(?:(?:summary|recap)\W+(?:\w+\W+){0,4}?(?:conversation|chat|session|turns|messages|so far)"
    r"|(?:conversation|chat|session|context)\W+(?:summary|recap|compaction)|(?:summary|recap)\W*[:\n])"
    r"|.{0,12}(?:对话|会话|聊天).{0,4}(?:摘要|总结)",
    re.IGNORECASE,
)
_HEADING_CHARACTERS = 200
"""How far into a message a summary's heading is looked for."""


def is_conversation_summary(source: Source) -> bool:
    """Whether a message retells earlier turns. Hosts often send such a summary in the user's role."""
    if source.aside:
        return False
    if _SUMMARY_HEADING.match(source.content[:_HEADING_CHARACTERS]):
        return True
    text = fold(source.content)
    return (THE_USER in text or "用户" in text) and not has_any(split_words(text), grammar.FIRST_PERSON)


class RestatementMatcher:
    """Holds one memory's subject, relation and value, and recognises them in other texts."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        text, subject = (_without_user(part, memory, " ") for part in (memory.text, memory.subject))
        # Chinese has no spaces, so other texts are split at the memory's own words.
        parts = " ".join([memory.value, subject, memory.attribute, *memory.terms])
        self._vocabulary = {run for run in parts.split() if has_cjk(run)}
        content = self._content(text)[:_MAX_MEMORY_WORDS]
        self._vocabulary |= {word.text for word in content if has_cjk(word.text)}

        is_user = fold(memory.subject) in {"", WE, THE_USER, "user", "用户", fold(memory.user or "")}
        self._is_named_speaker = not is_user and _subject_is_the_speaker(memory)
        self._is_about_speaker = is_user or self._is_named_speaker
        # "Deploys go out on Friday" and "use pnpm" belong to a team: "I", "we" and "you" all refer to it.
        self._is_about_team = memory.subject == WE or memory.kind == "instruction"
        names = [] if is_user else self._content(subject)
        # In "Ada's sister Anna lives in Leeds", "sister" also names the subject.
        also = [word for word in content[:2] if word.text in grammar.PEOPLE]
        also += self._content(" ".join(memory.aliases))
        self._names = {word.stem for word in [*names[:1], *([] if self._is_about_speaker else also)]}
        self._subject_words = self._names | {word.stem for word in names}

        content = [word for word in content if word.stem not in self._subject_words]
        parsed_value = _main_words(self._words(memory.value), memory)[:_MAX_MEMORY_WORDS]
        value = parsed_value or content
        self._value = {word.stem for word in value}
        digits = sum(map(str.isdigit, "".join(word.text for word in parsed_value)))
        self._is_identifier = self._is_about_speaker and digits >= _IDENTIFIER_DIGITS
        self._memory_words = self._subject_words | self._value | {word.stem for word in content}
        # Without a parsed value, a name in the text may be only its setting, as in "my Berlin flight".
        self._distinctive = {
            word.stem for word in value if is_distinctive(word) and (parsed_value or not word.capitalised)
        }

        words = self._words(text)
        lead = words[: next((n for n, word in enumerate(words) if word.stem in self._value), 0)]
        relation = [word for word in lead if word.is_content and word.stem not in self._subject_words]
        relation += self._content(" ".join([memory.attribute, *memory.terms]))
        forms = [form for word in relation for form in [word.text, *irregular_forms(word.text)]]
        forms += ["use", "run", "用"] if self._is_about_team else []  # A team uses or runs what it has.
        self._relation_roots = {stem(form)[:_SHARED_ROOT_LETTERS] for form in forms}
        self._relation_senses = set(senses(" ".join(forms)))
        self._preposition = next((word.text for word in lead[-1:] if word.text in grammar.PREPOSITIONS), "")
        # "My asthma" says that the speaker has asthma. "My Python" does not say that they like Python.
        is_name = any(word.capitalised for word in value[:1])
        is_condition = self._preposition in grammar.CONDITION_PREPOSITIONS
        self._is_state = not self._content(memory.attribute) or (is_condition and not is_name)
        self._is_possession = self._is_state and fold(memory.attribute) not in grammar.BE
        self._negated = memory.negated or has_any(lead, grammar.NEGATION)

    @property
    def keys(self) -> set[str]:
        """Search words, one of which every restatement contains."""
        # The index splits "85,000" and "C++" at their signs, and Chinese into pairs.
        digit_groups = filter(str.isdigit, search_words(self._memory.value or self._memory.text))
        return {*digit_groups, *(key for word in self._value for key in search_words(word)[:1])}

    def spans_in(self, source: Source, *, in_reply: bool = False) -> list[TextRange]:
        """The clauses of a message that restate the memory. In the reply to it, naming the value is enough."""
        if not self._is_about_speaker:
            persons: frozenset[str] = frozenset()
        elif self._is_about_team:
            persons = grammar.FIRST_PERSON | grammar.SECOND_PERSON
        elif source.role == "user" and not is_conversation_summary(source):
            # Of several named speakers, the others call the subject "you".
            is_other = self._is_named_speaker and fold(source.speaker) != fold(self._memory.subject)
            persons = grammar.SECOND_PERSON if is_other else grammar.FIRST_PERSON
        else:
            persons = grammar.SECOND_PERSON | grammar.USER_NOUNS | {fold(self._memory.user or "")}
            persons |= grammar.FIRST_PERSON if source.role == "user" else frozenset()
        return list(self._restating_clauses(source.content, persons, in_reply=in_reply))

    def spans_beyond_quotes(self, source: Source, standing: Sequence[Memory]) -> list[TextRange]:
        """In a message that the memory cites, the clauses that gave it words which its quotes lack.

        The words of its subject and relation do not count, nor those that a `standing` memory has too.
        """
        memory = self._memory
        others = [cited.quote for cited in memory.sources] + [other.text for other in standing]
        others += [memory.subject, memory.attribute, source.speaker]
        unquoted = {word.stem for word in self._content(_without_user(memory.text, memory, " "))}
        unquoted -= {word.stem for word in self._words(" ".join(others))}
        return [
            (start + first, start + last)
            for start, end in (sentence_ranges(source.content) if unquoted else ())
            for first, last in clause_ranges(source.content[start:end])
            if any(
                word.stem in unquoted for word in self._words(source.content[start + first : start + last])
            )
        ]

    def is_contained_in(self, other: Memory) -> bool:
        """Whether another memory restates this one, whatever else it says."""
        if (
            other.key
            and other.key == self._memory.key
            and self._value.isdisjoint(word.stem for word in self._words(other.value))
        ):
            return False  # It gives the property another value: "moved from Paris to Berlin".
        persons = grammar.FIRST_PERSON if self._is_about_speaker else frozenset()
        if other.kind == "instruction":
            persons |= grammar.SECOND_PERSON
        text = other.text if self._is_named_speaker else _without_user(other.text, other, " I ")
        return any(self._restating_clauses(text, persons, in_reply=False))

    def is_equivalent_to(self, other: Memory) -> bool:
        """Whether another memory restates this one and says nothing more."""
        words = self._words(_without_user(other.text, other, " "))
        return not self._new_words(words) and self.is_contained_in(other)

    def _restating_clauses(
        self, text: str, persons: frozenset[str], *, in_reply: bool
    ) -> Iterator[TextRange]:
        # A stem's last letter may not be the word's ("allergi"). This cheap test rules out most sentences.
        roots = [word[:-1] or word for word in self._value | self._names]
        persons |= self._names
        for start, end in sentence_ranges(text):
            sentence = text[start:end]
            folded = fold(sentence).replace(",", "")
            if not any(root in folded for root in roots):
                continue
            stems = {word.stem for word in self._words(sentence)}
            if not self._is_about_speaker and stems & self._names:
                persons |= grammar.THIRD_PERSON  # Once the subject is named, "she" may refer to them.
            earlier: list[Word] = []
            whole = stems >= self._value
            ranges = list(clause_ranges(sentence))
            clauses = [self._words(sentence[first:last]) for first, last in ranges]
            for (first, last), (clause, following) in zip(ranges, pairwise([*clauses, []]), strict=True):
                if self._restates(earlier, clause, following, persons, whole=whole, in_reply=in_reply):
                    yield start + first, start + last
                earlier = [*earlier, *clause][-_MAX_DISTANCE:]

    def _restates(
        self,
        earlier: list[Word],
        clause: list[Word],
        following: list[Word],
        persons: frozenset[str],
        *,
        whole: bool,
        in_reply: bool,
    ) -> bool:
        """`earlier` and `following` surround the clause in its sentence. `whole`: all the value's words occur."""
        for place, word in enumerate(clause):
            if word.stem not in (self._value if whole else self._distinctive):
                continue
            before = clause[max(0, place - _MAX_DISTANCE) : place]
            after = clause[place + 1 : place + 1 + _MAX_DISTANCE]
            if not has_any(before, persons) and not any(one.is_content for one in [*before, *after]):
                # An item of a list shares the verb of the first item: "allergic to shellfish and peanuts".
                verbs = [
                    n for n, one in enumerate(earlier) if self._is_relation(one) or one.text in grammar.HAVE
                ]
                before = [*earlier[: verbs[-1] + 1], *before] if verbs else before
            person = self._last_person(before, persons)
            # A clause that names nobody is about the person of its neighbour: "as a vegan, what can I order?"
            neighbours = (earlier, after, following[:_SUBJECT_WORDS])
            about = person or next(
                filter(None, (self._last_person(part, persons) for part in neighbours)), None
            )
            if about and not _is_among(about, persons):
                if not (in_reply and about.text in grammar.FIRST_PERSON | grammar.SECOND_PERSON):
                    continue
            elif self._is_linked(person, before, after, whole=whole, has_subject=about is not None):
                return True
            # Even in a reply, "your Berlin flight" is about the flight.
            if in_reply and not (has_any(before[-1:], grammar.POSSESSIVE) and self._modifies_a_noun(after)):
                return True
        return False

    def _is_linked(
        self, person: Word | None, before: list[Word], after: list[Word], *, whole: bool, has_subject: bool
    ) -> bool:
        """Whether the words around the value relate it to the subject as the memory does."""
        # A named subject is checked from the start of the clause, which tells "mail server" from "staging server".
        link = before[before.index(person) :] if person and self._is_about_speaker else before
        new_before, new_after = self._new_words(link, person), self._new_words(after)
        if has_any(link, grammar.NEGATION) != self._negated or has_any(link, grammar.QUESTION_WORDS):
            return False
        if not (has_subject or self._is_about_speaker):
            return False
        if person and whole and self._is_identifier and len(new_before) <= 1:
            return True  # A long number means the same with any verb: "call me on 555-0142".
        if new_before:
            return bool(person) and whole and self._names_a_role(link)

        is_owned = has_any(link, grammar.POSSESSIVE)
        if self._modifies_a_noun(after) and (is_owned or not whole):
            return whole and self._is_possession
        if any(map(self._is_relation, link)):
            # People drop the "I", as in "still living in Paris". "Living in Paris is expensive" is general.
            return bool(person) or not (new_after and has_any(after, grammar.AUXILIARIES))
        if any(map(self._is_relation, after)) and (not new_after or self._is_relation(after[0])):
            return has_subject or self._is_about_team
        if not self._memory.value and len(self._value) > 1 and whole and not new_after:
            return True  # It has the words of a memory that was not parsed, and no others.
        if self._is_state:
            if is_owned:
                return self._is_possession
            return has_subject and (bool(person) or has_any(link, grammar.STATE_OPENERS))
        # "I'm in Paris" leaves out the verb but keeps the preposition. "I was in Paris" is about a visit.
        keeps_preposition = has_any(link[-1:], {self._preposition}) and not has_any(link, grammar.PAST)
        return bool(person) and keeps_preposition and not new_after

    def _names_a_role(self, link: list[Word]) -> bool:
        """Whether it names a role in the memory's organisation: "I'm an engineer at", for "works at"."""
        is_a = has_any(link[1:2], grammar.BE) and has_any(link, {"a", "an"})
        return is_a and {self._preposition, link[-1].text} <= grammar.ROLE_PREPOSITIONS

    def _last_person(self, words: list[Word], persons: frozenset[str]) -> Word | None:
        """The last of the words that refers to the subject or to any other person."""
        for word, following in reversed(list(pairwise([*words, None]))):
            if word is None or _is_among(word, persons):
                return word
            if word.stem in self._memory_words:
                continue
            has_verb = following and (following.text in grammar.AUXILIARIES or _is_finite_verb(following))
            is_name = word.capitalised and has_verb and self._new_words([word])
            if is_name or word.text in grammar.PRONOUNS or word.text in grammar.PEOPLE:
                return word
        return None

    def _modifies_a_noun(self, after: list[Word]) -> bool:
        """Whether the value only describes something else, as "Python" does in "my Python script"."""
        for word in after:
            if not word.is_content or has_cjk(word.text):
                return False
            if self._new_words([word]):
                return not _is_finite_verb(word)
        return False

    def _new_words(self, words: Sequence[Word], person: Word | None = None) -> list[Word]:
        """The content words that are neither the memory's own nor name its relation, `person` apart."""
        return [
            word
            for word in words
            if word.is_content
            and word is not person
            and word.stem not in self._memory_words
            and not self._is_relation(word)
        ]

    def _is_relation(self, word: Word) -> bool:
        """Whether it names the memory's relation: "home" or "living" for "lives in"."""
        if not word.is_content or word.stem in self._value:
            return False
        has_same_root = word.stem[:_SHARED_ROOT_LETTERS] in self._relation_roots
        return has_same_root or not self._relation_senses.isdisjoint(senses(word.text))

    def _words(self, text: str) -> list[Word]:
        return split_words(text, self._vocabulary)

    def _content(self, text: str) -> list[Word]:
        return [word for word in self._words(text) if word.is_content]


def _is_among(word: Word, persons: frozenset[str]) -> bool:
    return word.text in persons or word.stem in persons


def _is_finite_verb(word: Word) -> bool:
    return is_form(word.text, "third", "past")


def _without_user(text: str, memory: Memory, replacement: str) -> str:
    """The text with each name for the memory's user replaced."""
    for name in filter(None, [memory.user, THE_USER, "用户"]):
        text = re.sub(rf"(?<![a-z\d]){re.escape(name)}(?![a-z\d])", replacement, text, flags=re.IGNORECASE)
    return re.sub(" I ['’]s ", " my ", text)


def _subject_is_the_speaker(memory: Memory) -> bool:
    """Whether the memory has a name where its source has "I"."""
    if re.search("['’]s |的", memory.subject) or not memory.sources:
        return False
    quote = fold(memory.sources[0].quote)
    return has_any(split_words(quote), grammar.FIRST_PERSON) and fold(memory.subject) not in quote


def _main_words(value: list[Word], memory: Memory) -> list[Word]:
    """A value's content words without trailing detail: "coeliac disease", of "coeliac disease in 2025".

    The detail is kept where it tells one thing from another, as in "a meeting on Friday".
    """
    main: list[Word] = []
    for word in value:
        starts_detail = word.text in grammar.PREPOSITIONS - {"of"} and any(map(is_distinctive, main))
        if starts_detail and (memory.kind != "event" or has_any(split_words(memory.attribute), {"with"})):
            break
        if word.is_content:
            main.append(word)
    return main
