"""Statements that parse well and are still not worth keeping."""

import re

from afterturn.contracts.candidates import Statement

_POLITE_REQUEST = re.compile(
    r"\binterested in (?:knowing|finding out|hearing|seeing|\w+ing .*\b(?:my|their|the)\b)"
)
_UNNAMED = re.compile(
    r"\b(?:favou?rite|best|other|last) one\b|\b(?:days?|weeks?|weekends?|months?) (?:later|earlier)\b"
    r"|\bto a place\b|\bto (?:return|come back|go back)(?: (?:on|in) |\.)"
    r"|\bhad an? (?:(?:great|big|huge|good|nice) )(?:accomplishment|achievement|win|chat|talk|time)\b"
)
_EVERYDAY_DEED = re.compile(r"\b(?:wore|saw|ate|drank|still \w+ed)\b|\bagain\.$")


def is_trivial(statement: Statement) -> bool:
    """A request put politely, a thing or day that is never named, or an everyday deed with no date."""
    text = statement.text
    if statement.kind == "instruction":
        return False
    if statement.kind == "event" and statement.occurred_on is None and _EVERYDAY_DEED.search(text):
        return True
    return bool(_POLITE_REQUEST.search(text) or _UNNAMED.search(text))
