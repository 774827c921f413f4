"""Reads an English permission, which lifts the standing instruction that forbade the same thing."""

import re

from afterturn.contracts.candidates import Statement
from afterturn.pipeline.reasoning.reasoners.builtin import vocabulary as words
from afterturn.pipeline.reasoning.reasoners.builtin.directives import instruction
from afterturn.pipeline.reasoning.reasoners.builtin.grammar import bare

_SINCE = r"from now on|going forward|now|again"
_PERMISSION = re.compile(
    rf"(?:(?:{_SINCE}),? )?(?:it is (?:now )?(?:fine|ok|okay|allowed) to|feel free to"
    rf"|(?:you|we) (?:(?:can|may)(?: now)?|are (?:now )?(?:allowed|free) to)) (.+?)(?:,? (?:{_SINCE}))*",
    re.IGNORECASE,
)
_CONDITIONS = words.HEDGES | {"not", "when", "once", "until", "but", "only"}


def permission(text: str, speaker: str) -> Statement | None:
    """Reads "It is fine to deploy on Fridays now" as the opposite of "Never deploy on Fridays"."""
    if not (found := _PERMISSION.fullmatch(text)) or not re.search(rf"\b(?:{_SINCE})\b", text, re.I):
        return None
    said = {bare(word) for word in found[1].split()}
    if said & _CONDITIONS or not (rule := instruction(f"always {found[1]}", speaker, False)):
        return None
    # "You can push now" is a go-ahead for one occasion, and lifts nothing.
    lasts = re.search("now on|going forward", text, re.I) or said & words.RECURRING
    if not (lasts or (rule.label == "style" and rule.attribute == "use")):
        return None
    # Permission to use one thing does not rule out another.
    return rule.but(text=text, single=False, replaces="")
