"""Keeping the subject, attribute and value of a memory true to its text after a hand edit or an update.

People who reword a memory rarely update those fields, which would then confirm and supersede the wrong things.
"""

import re
from datetime import UTC, datetime

from afterturn.contracts.candidates import WE, Statement, Window
from afterturn.contracts.events import THE_USER, Source
from afterturn.contracts.memories import Memory
from afterturn.pipeline.reasoning.language.normal_forms import normal, normal_name
from afterturn.pipeline.reasoning.language.persons import speaker_name
from afterturn.pipeline.reasoning.language.words import has_cjk
from afterturn.pipeline.reasoning.reasoners.protocol import NothingKnown
from afterturn.pipeline.store import topics
from afterturn.pipeline.store.memory_file import id_from_words

_TRIPLE = ("subject", "attribute", "value", "single", "negated", "replaces", "entities", "aliases")
_DENIAL = re.compile(r"n['’]t\b|\b(?:not|no|never)\b|[不没]", re.IGNORECASE)
_PLACEHOLDER_NAME = "Robin"


def with_fields_of_its_text(memory: Memory) -> Memory:
    """The memory with fields that match its text: its own, else those that the rules find in it, else none."""
    if not memory.key or memory.origin == "written" or _is_unedited(memory) or _fields_match_text(memory):
        return memory
    read = _parse_text(memory)
    return memory.but(**{name: getattr(read, name) for name in _TRIPLE}, key=topics.topic_key(read))


def with_text(memory: Memory, text: str, speaker: str, now: datetime) -> Memory:
    """The memory with a new text, and with the fields that the rules find in it. Its key is not renewed.

    `speaker` is whom "I" and "the user" mean in it.
    """

    def parse(words: str) -> Statement:
        # An id with no capital letter is taken for a name only if it is given as the subject.
        subject = speaker if words.lower().startswith(speaker.lower()) else memory.subject or speaker
        found = _parse_text(memory.but(text=words, subject=subject, valid_from=now))
        is_speaker = normal_name(found.subject) in map(normal_name, (THE_USER, memory.user or THE_USER))
        return found.but(subject=speaker) if is_speaker else found

    was, read = parse(memory.text), parse(text)
    if was.value and not read.value:
        # Notes often leave out whom they are about: "Lives in Lyon".
        completed = parse(f"{memory.subject} {text[0].lower()}{text[1:]}")
        read = completed if completed.attribute == was.attribute else read
    found = {name: getattr(read, name) for name in _TRIPLE}
    if memory.key and read.value and (read.subject, read.attribute) == (was.subject, was.attribute):
        # The topic is the same. A model may have named it otherwise than the rules do, and will again.
        found |= {name: getattr(memory, name) for name in ("subject", "attribute", "single")}
    elif memory.key and not (read.value or was.value) and _fields_match_text(memory.but(text=text)):
        found |= {
            name: getattr(memory, name) for name in ("subject", "attribute", "value", "single", "negated")
        }
    if read.occurred_on != was.occurred_on:
        found["occurred_on"] = read.occurred_on
    return memory.but(**found, text=text, terms=read.terms)


def _is_unedited(memory: Memory) -> bool:
    """Whether the text is unedited, which its id shows. A model's fields need not use the text's words."""
    return any(id_from_words(memory.text, cited) == memory.id for cited in memory.sources)


def _fields_match_text(memory: Memory) -> bool:
    text = normal(memory.text)
    # An update has set the subject, also for a text that says "I" or names no one.
    may_omit_subject = memory.subject == WE or memory.edited_at
    parts = map(normal, [memory.value] if may_omit_subject else [_subject(memory), memory.value])
    named = all(part in text if has_cjk(text) else f" {part} " in f" {text} " for part in parts)
    return named and memory.negated == bool(_DENIAL.search(memory.text))


def _subject(memory: Memory) -> str:
    return speaker_name(memory.subject, chinese=has_cjk(memory.text))


def _parse_text(memory: Memory) -> Statement:
    from afterturn.pipeline.reasoning.reasoners.builtin import (
        BuiltinReasoner,  # Readers need not pay for the import.
    )

    # The rules take neither "the user" nor an id for a name, so the speaker or a plain name stands in.
    opening = rf"(?i)^{re.escape(_subject(memory))}(?![a-z0-9])"
    text, stood_in = memory.text, 0
    if memory.subject != WE:
        text, stood_in = re.subn(opening, "我" if has_cjk(text) else _PLACEHOLDER_NAME, text)
    user = _PLACEHOLDER_NAME if stood_in else next((cited.user for cited in memory.sources), memory.user)
    said = Source(
        role="user", content=text, id="", session="", at=memory.valid_from or datetime.now(UTC), user=user
    )
    found = BuiltinReasoner().extract(Window(new=[said]), NothingKnown())
    if len(found) != 1:
        return Statement(text=memory.text)
    if not stood_in:
        return found[0]
    entities = [name for name in found[0].entities if name != _PLACEHOLDER_NAME]
    return found[0].but(
        subject=found[0].subject.replace(_PLACEHOLDER_NAME, memory.subject), entities=entities
    )
