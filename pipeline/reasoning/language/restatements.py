"""Whether a sentence says a memory again, in English or Chinese.

It does when it names the memory's value, says it of the memory's subject, and ties the two together as the
memory does. Of "Ada has coeliac disease", her "my coeliac disease" and the assistant's "since you have coeliac
disease" are restatements. "My sister has coeliac disease" is about someone else, "what is coeliac disease?" is
about nobody, and "I read about coeliac disease" ties the two together in another way.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from afterturn.contracts.candidates import WE
from afterturn.contracts.events import THE_USER, Source
from afterturn.contracts.memories import Memory
from afterturn.pipeline.reasoning.language import grammar_words as grammar
from afterturn.pipeline.reasoning.language.common_words import EVERYDAY, LIGHT
from afterturn.pipeline.reasoning.language.synonyms import senses
from afterturn.pipeline.reasoning.language.verbs import irregular_forms, is_form
from afterturn.pipeline.reasoning.language.words import CJK, fold, has_cjk, stem
from afterturn.pipeline.reasoning.language.words import words as search_words

Span = tuple[int, int]

SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n(?![a-z])")
"""A line that goes on in lower case was only wrapped."""
_CLAUSE_BREAK = re.compile(r"[,;]\s+|[，；]|\s[-–]\s|—+|\s(?=(?:but|so|and [Ii]|and my|and your?)\b)")
_TOKEN = re.compile(rf"[{CJK}]+|\d+(?:[.,]\d+)+|[^\W_{CJK}]+[+#]*")
_CHINESE_GRAMMAR = re.compile(f"({'|'.join(sorted(grammar.CHINESE, key=len, reverse=True))})")
_PAUSES = frozenset(",;:()")
_REACH = 12
"""How many words may lie between a value and the person it is said of. It keeps the work linear."""
_MOST_WORDS = 24
"""Of a longer statement, so many first words are compared."""
_MOST_OF_IT = 0.75
"""A sentence with this share of a statement's words says it again, in whatever order."""
_TELLING_LETTERS = 6
"""A shorter word says too little to stand for a whole value, unless it is a name or a number."""
_TELLING_NAME_LETTERS = 4
_YEAR_DIGITS = 4
_SHARED_ROOT = 6
"""Stems that begin with this many letters in common are one word: "allergic" and "allergy"."""


@dataclass(frozen=True)
class _Word:
    text: str
    stem: str
    start: int
    capitalised: bool
    after_a_pause: bool

    @property
    def is_content(self) -> bool:
        return self.text not in grammar.ALL


def sentence_spans(text: str) -> Iterator[Span]:
    return pairwise([0, *(found.end() for found in SENTENCE_BREAK.finditer(text)), len(text)])


class Claim:
    """What a memory says, taken apart so that it can be recognised in other words."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        said_by = {fold(name) for name in ("", WE, THE_USER, "user", "用户", memory.user or "")}
        text = _without_name(memory.text, memory.user or "", THE_USER, "用户")
        self._of_speaker = fold(memory.subject) in said_by or _is_own_account(memory)
        self._named_speaker = fold(memory.subject) not in said_by and self._of_speaker
        # "Deploys go out on Friday" and "use pnpm" are restated without naming anyone.
        self._impersonal = memory.subject == WE or memory.kind == "instruction"
        subject = _without_name(memory.subject, memory.user or "", THE_USER, "用户")
        parts = " ".join([memory.value, subject, memory.attribute, *memory.terms])
        self._chinese = {run for run in _TOKEN.findall(parts) if has_cjk(run)}
        said = self._content(text)[:_MOST_WORDS]
        self._chinese |= {word.text for word in said if has_cjk(word.text)}
        self._names = {word.stem for word in self._content(subject)}
        # In "Ada's sister Anna lives in Leeds", "sister" names the subject too.
        if not self._of_speaker:
            self._names |= {word.stem for word in said[:2] if word.text in grammar.PEOPLE}
            self._names |= {word.stem for word in self._content(" ".join(memory.aliases))}
        said = [word for word in said if word.stem not in self._names]
        self._said = {word.stem for word in said}
        # "Ticket 100" is named by its number: "ticket" alone would fit every other ticket too.
        self._names = {name for name in self._names if any(map(str.isdigit, name))} or self._names
        value = _head(self._words(memory.value))[:_MOST_WORDS]
        self._parsed = bool(value)
        self._value = [word.stem for word in value or said]
        self._is_name = bool(value) and (value[0].capitalised or memory.value in memory.entities)
        self._telling = {word.stem for word in value or said if _is_telling(word)}

        attribute = self._words(memory.attribute)
        before_value = said[: [word.stem for word in said].index(value[0].stem)] if self._has(value) else []
        relation = [*self._content(" ".join([memory.attribute, *memory.terms])), *before_value]
        forms = [form for word in relation for form in [word.text, *irregular_forms(word.text)]]
        if self._impersonal:
            forms += ["use", "用"]  # What a team has, it uses.
        self._relation = {*map(stem, forms)} - {*self._value}
        self._senses = set(senses(" ".join(forms)))
        pairs = pairwise(self._words(text))
        leading = [one.text for one, following in pairs if value and following.stem == value[0].stem]
        self._preposition = next((word for word in leading if word in grammar.PREPOSITIONS), "")
        # What someone is, has or suffers from is restated by "my" or "as a" alone. What they like is not.
        self._is_state = not any(w.is_content for w in attribute) or self._preposition in grammar.AFFLICTED_BY
        self._negated = memory.negated or (not value and _denies(self._words(text)))

    @property
    def keys(self) -> set[str]:
        """Search words, one of which every restatement holds."""
        # The index splits "85,000" and "C++" at their signs, and Chinese into pairs.
        digit_groups = filter(str.isdigit, search_words(self._memory.value or self._memory.text))
        return {*digit_groups, *(key for word in self._value for key in search_words(word)[:1])}

    def spans_in(self, source: Source, *, in_reply: bool = False) -> list[Span]:
        """The clauses of a message that say it again. In the reply to it, naming its value is enough."""
        if source.role == "user":
            # Of several named speakers, the others say "you" of the subject.
            is_other = self._named_speaker and fold(source.speaker) != fold(self._memory.subject)
            persons = grammar.SECOND_PERSON if is_other else grammar.FIRST_PERSON
        else:
            persons = grammar.SECOND_PERSON if source.role == "assistant" else frozenset()
            persons |= {"user", "用户"}
        if self._impersonal:
            persons = grammar.FIRST_PERSON | grammar.SECOND_PERSON
        return self._spans(source.content, persons if self._of_speaker else frozenset(), in_reply=in_reply)

    def is_said_by(self, other: Memory) -> bool:
        """Whether another memory's own sentence says it again."""
        mine = self._memory
        if other.key and other.key == mine.key and not {*self._value} & {*Claim(other)._value}:
            return False  # Another value of the property: "moved from Paris to Berlin".
        ours, theirs = ({word.stem for word in self._content(one.subject)} for one in (mine, other))
        if not self._of_speaker and ours & theirs and ours - theirs and theirs - ours:
            return False  # The two subjects only share a word: "the staging server" and "the mail server".
        if other.kind == "instruction":
            return bool(self._spans(other.text, grammar.FIRST_PERSON | grammar.SECOND_PERSON))
        names = [other.user or "", THE_USER, "用户"] if self._of_speaker and not self._named_speaker else []
        text = _without_name(other.text, *names, stand_in=" I ")
        return bool(self._spans(text, grammar.FIRST_PERSON if self._of_speaker else frozenset()))

    def _spans(self, text: str, persons: frozenset[str], *, in_reply: bool = False) -> list[Span]:
        found, subject_named = [], False
        # A stem's last letter may not be the word's ("allergi"). Most sentences are ruled out by these alone.
        roots = [word[:-1] or word for word in [*self._value, *self._names]]
        for start, end in sentence_spans(text):
            folded = fold(text[start:end]).replace(",", "")
            if not any(root in folded for root in roots):
                continue
            words = self._words(text[start:end])
            subject_named = subject_named or any(word.stem in self._names for word in words)
            # Once someone else is named, "she" may be them.
            meant = persons | grammar.THIRD_PERSON if subject_named and not self._of_speaker else persons
            if self._is_restated(words, meant, in_reply=in_reply):
                found += [
                    (start + first, start + last) for first, last in self._clauses(text[start:end], words)
                ]
        return found

    def _clauses(self, sentence: str, words: list[_Word]) -> Iterator[Span]:
        """Those that hold any of the statement."""
        own = self._said | {*self._value}
        breaks = [0, *(found.end() for found in _CLAUSE_BREAK.finditer(sentence)), len(sentence)]
        starts = iter([word.start for word in words if word.stem in own or self._relates(word)])
        place = next(starts, len(sentence))
        for start, end in pairwise(breaks):
            if place < end:
                yield start, end
                place = next((later for later in starts if later >= end), len(sentence))

    def _is_restated(self, words: list[_Word], persons: frozenset[str], *, in_reply: bool) -> bool:
        stems = {word.stem for word in words}
        most = len(self._said) > 2 and len(self._said & stems) >= _MOST_OF_IT * len(self._said)
        whole = stems >= {*self._value} or (most and not self._parsed)
        for first, last in self._mentions(words):
            mention = {word.stem for word in words[first:last]}
            if not (whole or mention & self._telling):
                continue
            before, after = words[max(0, first - _REACH) : first], words[last : last + _REACH]
            is_subject, between, person = self._person(before, after, persons)
            if is_subject is False and not (in_reply and person in grammar.FIRST_PERSON):
                continue
            if in_reply:
                return True
            if _denies(before[-len(between) - 1 :] if person else before) != self._negated and not (
                self._negated and _denies(after)
            ):
                continue
            related = whole and (most or any(map(self._relates, [*before, *after])))
            if is_subject is None:
                if (related and self._impersonal) or self._has_no_subject(words, before, whole):
                    return True
            elif (related and not _is_topic(between)) or self._is_tied(person, between, after, whole):
                return True
        return False

    def _mentions(self, words: list[_Word]) -> Iterator[Span]:
        """Each run of the value's words."""
        first = None
        for place, word in enumerate([*words, None]):
            if word and word.stem in self._value:
                first = place if first is None else first
            elif first is not None:
                yield first, place
                first = None

    def _person(
        self, before: list[_Word], after: list[_Word], persons: frozenset[str]
    ) -> tuple[bool | None, list[_Word], str]:
        """Whom a mention is said of: the nearest person before it, or else the first after it.

        Gives whether that is the subject (None with nobody), the words in between, and the word for them.
        """
        for place in reversed(range(len(before))):
            is_subject = self._is_subject(before[place], persons, [*before[place + 1 :]][:1])
            if is_subject is not None:
                # The subject is one of "I and my sister".
                jointly = any(
                    a.text in persons and b.text in grammar.AND for a, b in pairwise(before[:place])
                )
                return is_subject or jointly, before[place + 1 :], before[place].text
        for place, word in enumerate(after):
            if (is_subject := self._is_subject(word, persons, after[place + 1 : place + 2])) is not None:
                owned = after[place + 1 : place + 2] if word.text in grammar.POSSESSIVE else []
                if any(one.text in grammar.PEOPLE and one.stem not in self._names for one in owned):
                    is_subject = False
                # "As a coeliac, what can I eat?" is tied to the person whatever comes before they are named.
                if any(map(_opens_a_role, before)) and not any(one.is_content for one in before):
                    return is_subject, before, word.text
                return is_subject, [*before, *after[:place]], word.text
        return None, [], ""

    def _is_subject(self, word: _Word, persons: frozenset[str], following: list[_Word]) -> bool | None:
        """None for a word that stands for no person."""
        if word.text in persons or word.stem in self._names:
            return True
        if word.stem in self._said or word.stem in self._relation:
            return None
        if word.text in grammar.PRONOUNS or word.text in grammar.PEOPLE:
            return False
        acts = any(
            one.text in grammar.AFTER_A_NAME or is_form(one.text, "third", "past") for one in following
        )
        is_name = word.capitalised and word.is_content and word.stem not in LIGHT and acts
        return False if is_name else None

    def _is_tied(self, person: str, between: list[_Word], after: list[_Word], whole: bool) -> bool:
        """Whether the words between the subject and the value say no more than that it is theirs."""
        if _is_topic(between):
            return False
        own = [word for word in between if word.is_content and word.stem not in self._value]
        other = [word for word in own if not self._relates(word) and word.stem not in self._said]
        joint = between[-1].text if between else ""
        # "My flat in Paris" and "I'm struggling with coeliac disease" keep the memory's own preposition.
        if len(other) == 1 and joint == self._preposition and person in grammar.POSSESSIVE:
            return whole
        # A long number means the same whatever the verb: "I earn 85,000", "call me on 555-0142".
        if len(other) <= 1 and whole and sum(map(str.isdigit, "".join(self._value))) > _YEAR_DIGITS:
            return True
        if len(other) == 1 and joint in grammar.AFFLICTED_BY and self._is_state:
            other = []
        if other:
            return False
        # In "my heart rate" the phrase goes on, and is about something else than "heart" is.
        goes_on = any(
            word.is_content and not (word.after_a_pause or self._relates(word) or has_cjk(word.text))
            for word in after[:1]
        )
        if any(map(_opens_a_role, between)):
            return whole or not goes_on or self._is_state
        if own and any(map(self._relates, [*own, *after[:1]])):
            return whole or not goes_on
        if self._is_state:
            return whole or not goes_on or person in grammar.POSSESSIVE
        prepositions = {word.text for word in between} & grammar.PREPOSITIONS
        if self._is_name or self._preposition in prepositions:
            return prepositions <= {self._preposition} and (whole or not goes_on)
        is_said_to_be = any(word.text in grammar.BE for word in between) and not prepositions
        return whole and is_said_to_be and not goes_on

    def _has_no_subject(self, words: list[_Word], before: list[_Word], whole: bool) -> bool:
        """People drop the "I": "Diagnosed with coeliac disease in May", "still living in Paris"."""
        content = [word for word in before if word.is_content]
        if not (self._of_speaker and whole) or any(word.text in grammar.ASKING for word in words):
            return False
        opens_the_sentence = len(before) < _REACH and all(map(self._relates, content))
        if content:
            return opens_the_sentence and not (before[0].text.endswith("ing") and _has_own_verb(words))
        return self._is_state and any(word.text in grammar.HAVE for word in before)

    def _relates(self, word: _Word) -> bool:
        """Whether it names the memory's relation: "home" or "living" for "lives in"."""
        if not word.is_content or word.stem in self._value:
            return False
        return any(
            word.stem[:_SHARED_ROOT] == own[:_SHARED_ROOT] for own in self._relation
        ) or not self._senses.isdisjoint(senses(word.text))

    def _has(self, value: list[_Word]) -> bool:
        return bool(value) and value[0].stem in self._said

    def _words(self, text: str) -> list[_Word]:
        found = []
        for token in _TOKEN.finditer(text):
            start = token.start()
            paused = not _PAUSES.isdisjoint(text[max(0, start - 2) : start])
            for piece in _split_chinese(token[0], self._chinese) if has_cjk(token[0]) else [token[0]]:
                folded = fold(piece).replace(",", "")
                found.append(_Word(folded, stem(folded), start, piece[0].isupper(), paused))
                start += len(piece)
        return found

    def _content(self, text: str) -> list[_Word]:
        return [word for word in self._words(text) if word.is_content]


def _split_chinese(run: str, own_words: set[str]) -> Iterator[str]:
    """Chinese has no spaces, so it is split at the memory's own words and then at the words of grammar."""
    present = sorted((word for word in own_words if word in run), key=lambda word: (-len(word), word))
    for part in re.split(f"({'|'.join(present)})", run) if present else [run]:
        yield from filter(None, [part] if part in own_words else _CHINESE_GRAMMAR.split(part))


def _without_name(text: str, *names: str, stand_in: str = " ") -> str:
    for name in filter(None, names):
        text = re.sub(rf"(?<![a-z\d]){re.escape(name)}(?![a-z\d])", stand_in, text, flags=re.IGNORECASE)
    return text.replace(" I 's ", " my ").replace(" I ’s ", " my ")


def _is_own_account(memory: Memory) -> bool:
    """Whether its subject is a named speaker: the memory has a name where its sources have "I"."""
    if re.search("['’]s |的", memory.subject) or not memory.sources:
        return False
    first = fold(memory.sources[0].quote)
    says_i = "我" in first or not grammar.FIRST_PERSON.isdisjoint(_TOKEN.findall(first))
    return says_i and fold(memory.subject) not in first


def _head(value: list[_Word]) -> list[_Word]:
    """Its content words up to a preposition: "coeliac disease", of "coeliac disease in 2025 by Dr Patel"."""
    head: list[_Word] = []
    for word in value:
        if head and word.text in grammar.PREPOSITIONS - {"of"}:
            break
        if word.is_content:
            head.append(word)
    return head


def _is_telling(word: _Word) -> bool:
    if has_cjk(word.text):
        return len(word.text) > 1
    if word.stem in LIGHT or word.stem in EVERYDAY or word.text in grammar.PEOPLE:
        return False
    is_name_or_number = word.capitalised or word.text.isdigit()
    return len(word.text) >= (_TELLING_NAME_LETTERS if is_name_or_number else _TELLING_LETTERS)


def _denies(words: Sequence[_Word]) -> bool:
    return any(word.text in grammar.NEGATION for word in words)


def _is_topic(between: Sequence[_Word]) -> bool:
    """ "Tell me about Paris" and "I wonder what coeliac disease is" only bring the value up."""
    return any(word.text in grammar.ASKING for word in between)


def _opens_a_role(word: _Word) -> bool:
    return word.text in ("as", "being", "having", "作为", "身为")


def _has_own_verb(words: Sequence[_Word]) -> bool:
    """ "Living in Paris is expensive" is said of nobody."""
    return any(word.text in grammar.AFTER_A_NAME for word in words[1:])
