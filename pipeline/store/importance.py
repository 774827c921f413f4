"""How much a memory matters whatever is asked. The standing part of the block and the profile go by this."""

import re
from enum import IntEnum

from afterturn.contracts.memories import Memory


class Importance(IntEnum):
    ON_REQUEST = 0
    """It is recalled only when a question calls for it."""
    IDENTITY = 1
    """Who someone is. The profile has it, and the standing part does not."""
    PREFERENCE = 2
    INSTRUCTION = 3
    SAFETY = 4
    """Acting against it could harm the person."""
    PINNED = 5


_HEALTH_OR_DIET = re.compile(
    r"\b(?:allerg|anaphyla|intoleran|c[oe]+liac|diabet|epilep|asthma|pregnan|medication|insulin|pacemaker|wheelchair"
    r"|(?:colou?r.?)?blind\b|deaf\b|screen reader|sober\b|vegan|vegetarian|pescatarian|halal|kosher|gluten"
    r"|(?:can ?not|can't|must not|does not|doesn't|don't) (?:eat|drink))"
    r"|过敏|糖尿病|哮喘|癫痫|怀孕|服药|轮椅|素食|吃素|清真|不能吃",
    re.IGNORECASE,
)


def importance_of(memory: Memory) -> Importance:
    if memory.pinned:
        return Importance.PINNED
    if memory.kind not in ("fact", "instruction"):
        return Importance.ON_REQUEST
    if _HEALTH_OR_DIET.search(memory.text):
        return Importance.SAFETY
    if memory.kind == "instruction":
        return Importance.INSTRUCTION
    if memory.label in ("preference", "style"):
        return Importance.PREFERENCE
    return Importance.IDENTITY if memory.label == "identity" else Importance.ON_REQUEST
