"""Normal forms, by which statements that are worded differently are known to be about one thing."""

from afterturn.contracts.candidates import WE, Statement
from afterturn.contracts.memories import Memory
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.reasoning.language.normal_forms import normal, normal_name
from afterturn.pipeline.reasoning.language.words import tokens


def topic_key(statement: Statement) -> str:
    """It includes the subject, so that what holds for one person never replaces what holds for another."""
    if not (statement.subject and statement.attribute and statement.value):
        return ""
    parts = [normal_name(statement.subject), normal(statement.attribute)]
    if not statement.single:
        parts.append(normal(statement.value))
    return "/".join(parts)


def wording(text: str) -> str:
    """The same for texts that differ only in case, spacing and punctuation."""
    return digest(tokens(text), length=16)


def mentioned(statement: Statement) -> set[str]:
    """The normal names of what it speaks of, besides its subject."""
    names = [*statement.entities, statement.value, statement.attribute if statement.subject == WE else ""]
    return {normal_name(name) for name in names} - {""}


def alias_pairs(memory: Memory) -> set[tuple[str, str]]:
    """Each other name that it gives its subject, with the subject. A former name still names the entity."""
    if memory.status not in ("active", "superseded") or memory.negated:
        return set()
    subject = normal_name(memory.subject)
    return {
        (alias, subject)
        for alias in map(normal_name, memory.aliases)
        if subject and alias not in ("", subject)
    }
