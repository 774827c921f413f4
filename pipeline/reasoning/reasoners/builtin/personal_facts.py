"""Whether what someone says of themselves in English will outlast the conversation."""

from dataclasses import replace

from afterturn.pipeline.reasoning.language.verbs import is_form
from afterturn.pipeline.reasoning.reasoners.builtin import vocabulary as words
from afterturn.pipeline.reasoning.reasoners.builtin.grammar import Clause, Words, bare, is_name
from afterturn.pipeline.reasoning.reasoners.builtin.references import EMPTY, substance

_VAGUE = (words.ABSTRACT - {"week", "day", "days"}) | frozenset(
    "project projects game recipe recipes instrument blast kid boy girl place people".split()
)
_UNNAMED = frozenset({"who", "what", "that"})
_LIGHT_VERBS = frozenset(
    "have get make take do go see find give put keep come be bring turn show stay spend hit use".split()
)
_IN_CHARGE = frozenset("lead manage own administer maintain run handle".split())
_ENDS_PHRASE = words.PREPOSITIONS - {"of"} | {"and", "when"}
_NOT_OWNED = words.PEOPLE | {"pets", "siblings", "car", "licence", "license", "allergies", "access"}
_BEFALLS = frozenset(
    "diagnosed promoted hired fired laid accepted raised employed named called enrolled injured".split()
)


def _object(clause: Clause) -> Words:
    """The words up to where the verb's first phrase ends."""
    ends = (i for i, word in enumerate(clause.rest) if i > 1 and word in _ENDS_PHRASE)
    return clause.rest[: next(ends, None)]


def about_oneself(clause: Clause, dated: bool) -> bool:
    rest, thing = clause.rest, _object(clause)
    named = any(is_name(word) and not words.CALENDAR.match(word) for word in rest)
    technical = not words.WORK.isdisjoint(map(bare, rest))
    if not substance(thing) or not words.OF_THE_MOMENT.isdisjoint(map(bare, thing)):
        return False
    if rest[0] in ("how", "what", "when", "where", "why", "so", "all") or "me" in thing:
        return False
    if not named and not _VAGUE.isdisjoint(map(bare, thing[-2:] if bare(thing[-1]) in EMPTY else thing[-1:])):
        return False
    if rest[-1].endswith("]") or "together" in rest or ("we" in rest and not technical):
        return False
    # "I managed to find it" is about the trying, and "a book that I enjoy" names no book.
    if (clause.base == "manage" and rest[0] == "to") or (not named and not _UNNAMED.isdisjoint(rest[1:3])):
        return False
    if rest[0] == "the" and bare(thing[-1] if len(thing) == 1 else rest[1]) in words.ABSTRACT:
        return False
    # "I have been playing for years" leaves out what.
    if rest[0] in ("for", "since", "mostly", "more") and not named and clause.base != "work":
        return False
    # "the game" is one that was spoken of before.
    if "the" in rest[:2] and not (named or dated or words.WORK.intersection(rest)) and clause.base != "play":
        return clause.aspect == "present" and clause.base in _IN_CHARGE
    if clause.base == "be":
        return _is_trait(clause, named or technical) and (not clause.over or dated or rest[0] in ("a", "an"))
    if clause.aspect == "passive":
        return clause.group[-1] in words.TRAITS | _BEFALLS
    if clause.aspect == "ongoing":
        return (
            (clause.base in words.ONGOING_VERBS or (dated and named))
            and not clause.over
            and not clause.negated
        )
    if clause.base in words.LIKES | words.DISLIKES:
        return named or (rest[0] != "the" and (not clause.over or "always" in clause.group))
    if clause.over:
        if clause.negated or (rest[0] == "to" and clause.base in ("have", "get") and not dated):
            return False
        acquired = clause.base == "get" and rest[0] in words.TRAITS | _BEFALLS | {"a", "an"}
        return dated or named or acquired or clause.base in words.TURNING_VERBS
    if clause.base == "have":
        if clause.negated or rest[0] == "no":
            return not _NOT_OWNED.isdisjoint(map(bare, thing))
        return rest[0] not in ("to", "the", "my", "some")
    habit = {"usually", "always", "often", "never"}.intersection(clause.group)
    if habit or words.RECURRING.intersection(map(bare, rest)) or clause.base in words.LASTING_VERBS:
        return True
    return (named or technical) and clause.base not in _LIGHT_VERBS | {"choose", "plan"}


def _is_trait(clause: Clause, specific: bool) -> bool:
    if clause.rest[0] == "now" and len(clause.rest) > 2:
        clause = replace(clause, rest=clause.rest[1:])
    first = next((bare(word) for word in clause.rest if word not in ("very", "severely", "super")), "")
    if first in ("a", "an", "the"):
        return (
            "only" not in clause.rest
            and clause.rest[1] not in ("bit", "little", "lot")
            and bare(clause.rest[-1]) not in words.GUSH
        )
    if first in ("interested", "afraid", "allergic", "responsible", "new"):
        return len(clause.rest) > 2 and not is_form(clause.rest[2], "ing") and "I" not in clause.rest
    if first in ("in", "at", "on", "from"):
        return specific or "team" in clause.rest
    return first in words.TRAITS or first == "into" or is_name(clause.rest[0])
