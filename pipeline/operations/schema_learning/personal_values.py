"""Keeps personal values out of a learned schema, which applies to all users and which no erasure changes."""

import re
from collections import Counter
from collections.abc import Sequence

from afterturn.contracts.candidates import WE, Window
from afterturn.contracts.events import THE_USER, Source
from afterturn.contracts.memories import Memory
from afterturn.contracts.schemas import Entity, Property, Schema
from afterturn.pipeline.operations.evaluation.inputs import Question
from afterturn.pipeline.privacy import redact
from afterturn.pipeline.reasoning.language.common_words import EVERYDAY, LIGHT
from afterturn.pipeline.reasoning.language.words import content_stems
from afterturn.pipeline.reasoning.reasoners.builtin.tool_calls import short_values
from afterturn.pipeline.reasoning.reasoners.choice import choose_reasoner
from afterturn.pipeline.reasoning.reasoners.protocol import NothingKnown

_LITERAL = re.compile(r"\d|@|://|[\x00-\x1f]")
"""Numbers, dates, identifiers and addresses. No kind of thing needs one in its name or description."""
_INSIDE_A_SENTENCE = re.compile(r"(?<=[\w,] )[^\W\d_]+")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
_LONGEST_TEXT = 300
_MANY_USERS = 3


class PersonalValues:
    """The names and values in a store's messages. It errs towards leaving a harmless text out."""

    def __init__(
        self, sources: Sequence[Source], memories: Sequence[Memory], questions: Sequence[Question]
    ) -> None:
        records = [record for source in sources for record in short_values(source)]
        people = {source.user or "" for source in sources}
        people |= {source.name or "" for source in sources if source.role == "user"}
        texts = [source.content for source in sources if source.role in ("user", "assistant")]
        values = {value for record in records for value in record.values()}
        # A model need not give a memory's value apart from its text, so the rules read the messages too.
        rules = choose_reasoner(None)
        found = [one for source in sources for one in rules.extract(Window(new=[source]), NothingKnown())]
        values |= {value for one in (*memories, *found) for value in (one.value, *one.entities, *one.aliases)}
        values |= {part for question in questions for parts in question.answers for part in parts}
        values |= _proper_nouns([*texts, *(question.text for question in questions)])
        # "Status" may be the value of one field, but as the name of another it says nothing of anybody.
        terms = {key for record in records for key in record} | {memory.attribute for memory in memories}
        terms |= {key.rpartition(" ")[0] for record in records for key in record}
        harmless = set(map(_stems, [*terms, WE, THE_USER, "person", "team"]))
        names = {(stem,) for name in people for stem in _stems(name) if len(stem) > 1}
        self._phrases = (set(map(_stems, values)) - harmless | names - {_stems(THE_USER)}) - {()}
        self._telling = _telling_words(sources) - {stem for term in harmless for stem in term}
        self.left_out = 0

    def removed_from(self, proposal: Schema) -> Schema:
        entities = {
            name: Entity(
                description=self._sentences(entity.description),
                aliases=self._names(entity.aliases),
                id_fields=self._names(entity.id_fields),
                properties={
                    word: Property(
                        description=self._sentences(described.description),
                        single=described.single,
                        aliases=self._names(described.aliases),
                    )
                    for word, described in entity.properties.items()
                    if self._allows(word)
                },
            )
            for name, entity in proposal.entities.items()
            if self._allows(name)
        }
        return Schema(entities=entities, guidance=self._sentences(proposal.guidance))

    def _names(self, names: Sequence[str]) -> list[str]:
        return list(filter(self._allows, names))

    def _sentences(self, text: str) -> str:
        """Prose can give away a value that nothing extracted, so it is held to more than a name is."""
        allowed = list(filter(self._allows, _SENTENCE_END.split(text)))
        general = [sentence for sentence in allowed if self._telling.isdisjoint(_stems(sentence))]
        self.left_out += len(allowed) - len(general)
        return " ".join(general)

    def _allows(self, text: str) -> bool:
        if not text.strip():
            return False
        if (
            len(text) > _LONGEST_TEXT
            or _LITERAL.search(text)
            or redact(text) != text
            or self._has_value(text)
        ):
            self.left_out += 1
            return False
        return True

    def _has_value(self, text: str) -> bool:
        stems = _stems(text)
        ends = range(len(stems) + 1)
        return any(stems[start:end] in self._phrases for end in ends for start in range(end))


def _stems(text: str) -> tuple[str, ...]:
    return tuple(content_stems(text.replace("_", " ")))


def _telling_words(sources: Sequence[Source]) -> set[str]:
    """The stems in the messages that are not everyday words, and that only a few users' messages have."""
    used = {
        (stem, source.user)
        for source in sources
        if source.role != "system"
        for stem in _stems(source.content)
    }
    users = Counter(stem for stem, _ in used)
    return {stem for stem, count in users.items() if count < _MANY_USERS} - LIGHT - EVERYDAY


def _proper_nouns(texts: Sequence[str]) -> set[str]:
    """The words that have a capital inside a sentence, and are never written there without one."""
    found = {word for text in texts for word in _INSIDE_A_SENTENCE.findall(text)}
    return {word for word in found if word[0].isupper() and word.lower() not in found}
