"""Extracts the statements of one English sentence."""

import re
from collections.abc import Iterator

from afterturn.contracts.candidates import WE, Kind, Label, Statement
from afterturn.contracts.events import Source
from afterturn.pipeline.reasoning.language.dates import find_dates
from afterturn.pipeline.reasoning.reasoners.builtin import aliases, directives, permissions
from afterturn.pipeline.reasoning.reasoners.builtin import vocabulary as words
from afterturn.pipeline.reasoning.reasoners.builtin.clauses import clauses, with_reason
from afterturn.pipeline.reasoning.reasoners.builtin.dating import dated
from afterturn.pipeline.reasoning.reasoners.builtin.grammar import Clause, bare, names, parse
from afterturn.pipeline.reasoning.reasoners.builtin.references import stands_alone
from afterturn.pipeline.reasoning.reasoners.builtin.relevance import is_stated_preference, is_worth_keeping
from afterturn.pipeline.reasoning.reasoners.builtin.slots import entity
from afterturn.pipeline.reasoning.reasoners.builtin.subjects import with_subject
from afterturn.pipeline.reasoning.reasoners.builtin.third_person import attributed, retell
from afterturn.pipeline.reasoning.reasoners.builtin.triples import EMPLOYER, HOME, Triple, triple

_ALIAS = re.compile(
    r",? \(?(?:also known as|also called|who goes by|aka|a\.k\.a\.) ([^,()]{1,60})[,)]?| \(([A-Z][\w-]{1,15})\)"
)
_REASON = re.compile(r",? because .*")
_TERMS = {
    HOME: ["home", "city", "where"],
    EMPLOYER: ["job", "employer", "company"],
    "age": ["age", "old"],
    "like": ["preference", "like"],
    "allergic to": ["allergy", "food"],
}
"""Extra search terms for an attribute: words that a question uses and the statement does not."""
_IDENTITY = frozenset({HOME, EMPLOYER, "age", "name", "is", "is from", "born in", "allergic to", "work as"})


def statements(sentence: str, source: Source) -> Iterator[Statement]:
    speaker, exclaimed = source.speaker, sentence.endswith("!")
    for text in clauses(sentence):
        text = with_subject(text, source.at)
        special = (
            directives.nickname(text, speaker)
            or aliases.naming(text)
            or directives.reminder(text, speaker)
            or directives.instruction(text, speaker, exclaimed)
            or permissions.permission(text, speaker)
        )
        found = dated(special, source) if special else _declarative(text, sentence, source)
        if found:
            yield found.but(text=attributed(found.text, speaker))


def _declarative(text: str, sentence: str, source: Source) -> Statement | None:
    alias = _ALIAS.search(text)
    plain = text[: alias.start()] + text[alias.end() :] if alias else text
    clause = parse(plain)
    if not clause:
        return None
    if rule := directives.rule(clause, text):
        return rule
    chooses = is_stated_preference(clause)
    if chooses:
        # The reason is kept in the text, and is no part of what is preferred.
        clause = parse(_REASON.sub("", plain)) or clause
    elif not stands_alone(clause, plain):
        return None
    mentions = find_dates(text, source.at)
    ahead = any(mention.last >= source.at.date() for mention in mentions) and not clause.is_past
    if clause.who == "i" and clause.base == "be" and clause.tail == source.speaker:
        return None  # It would read "Ada is Ada".
    kind: Kind = "fact"
    if directives.is_commitment(clause, plain, ahead):
        kind = "task"
        found = _task_triple(clause, source.speaker)
    elif chooses or is_worth_keeping(clause, bool(mentions), sentence.endswith("!")):
        found = triple(clause, source.speaker)
        lasting = found.single or found.replaces or found.attribute in ("use", "like")
        if not lasting and (clause.aspect == "past" or mentions) and (clause.is_past or ahead):
            kind = "event"
    else:
        return None
    of_subject = alias and plain[: alias.start()].lower().endswith(found.subject.lower())
    mentioned = names((*clause.subject[1:], ",", *clause.rest))
    statement = Statement(
        text=with_reason(text, sentence) if chooses else text,
        kind=kind,
        label=_label(clause, found, kind),
        subject=found.subject,
        attribute=found.attribute,
        value=retell(found.value, source.speaker)
        if re.search(r"\b(?:I|my|me)\b", found.value)
        else found.value,
        single=found.single,
        negated=found.negated,
        replaces=found.replaces,
        entities=[name for name in mentioned if name not in found.subject and not words.CALENDAR.match(name)],
        aliases=[alias[1] or alias[2]] if alias and of_subject else _own_names(clause, found),
        terms=_TERMS.get("like" if clause.base == "prefer" else found.attribute, []),
    )
    return dated(statement, source) if mentions else statement


def _task_triple(clause: Clause, speaker: str) -> Triple:
    subject = entity(clause.subject, speaker)
    if clause.rest[0] == "due":
        return Triple(subject, "due", " ".join(clause.rest[1:]), single=True)
    return Triple(
        subject, "to do", clause.tail[3:] if clause.rest[0] == "to" else f"{clause.base} {clause.tail}"
    )


def _own_names(clause: Clause, found: Triple) -> list[str]:
    return [found.value] if clause.who == "my name" and not found.negated else []


def _label(clause: Clause, found: Triple, kind: Kind) -> Label:
    if kind != "fact":
        return "context"
    if found.attribute == "like" or clause.base == "prefer" or "favorite" in found.attribute:
        return "preference"
    personal = clause.who == "i" or clause.who.startswith("my ")
    if personal and (found.attribute in _IDENTITY or found.attribute in words.PEOPLE):
        return "identity"
    habit = not words.RECURRING.isdisjoint(map(bare, clause.rest)) and not personal
    return "workflow" if habit or (found.subject == WE and clause.base == "use") else "context"
