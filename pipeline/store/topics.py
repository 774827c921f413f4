"""Keys by which differently worded statements are known to be about the same thing."""

from afterturn.contracts.candidates import WE, Statement
from afterturn.contracts.memories import Memory
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.reasoning.language.normal_forms import normal, normal_name
from afterturn.pipeline.reasoning.language.words import tokens


def topic_key(statement: Statement) -> str:
    """The key of a statement's topic. It includes the subject, so one person's value never replaces another's."""
    if not (statement.subject and statement.attribute and statement.value):
        return ""
    parts = [normal_name(statement.subject), normal(statement.attribute)]
    if not statement.single:
        parts.append(normal(statement.value))
    return "/".join(parts)


def wording(text: str) -> str:
    """A hash that is the same for texts that differ only in case, spacing and punctuation."""
    return digest(tokens(text), length=16)


def mentioned(statement: Statement) -> set[str]:
    """The normalised names that a statement mentions, besides its subject."""
    names = [*statement.entities, statement.value, statement.attribute if statement.subject == WE else ""]
    return {normal_name(name) for name in names} - {""}


def alias_pairs(memory: Memory) -> set[tuple[str, str]]:
    """The (alias, subject) pairs that a memory gives. A superseded memory's aliases still count."""
    if memory.status not in ("active", "superseded") or memory.negated:
        return set()
    subject = normal_name(memory.subject)
    return {
        (alias, subject)
        for alias in map(normal_name, memory.aliases)
        if subject and alias not in ("", subject)
    }
