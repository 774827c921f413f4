"""Finds English statements that differ in one detail, such as a weekday, and decides if one replaces the other."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from afterturn.contracts.candidates import Statement

OPPOSITES = [
    pair.split("/")
    for pair in """tabs/spaces,dark mode/light mode,dark theme/light theme,single quotes/double quotes,
    window seats/aisle seats,window seat/aisle seat,metric/imperial,celsius/fahrenheit,mornings/evenings,
    short answers/long answers""".replace("\n    ", "").split(",")
]
_LANGUAGES = """arabic bengali cantonese catalan chinese czech danish dutch english finnish french german greek
    hebrew hindi hungarian indonesian italian japanese korean mandarin norwegian persian polish portuguese
    romanian russian spanish swedish thai turkish ukrainian urdu vietnamese""".split()
_MEANS = "post|mail|letter|e-?mail|phone|text|sms|chat|slack|whatsapp|fax|card|cash|train|bus|car|plane"
"""Ways to send, pay or travel. They are listed because "books by Austen" does not rule out other authors."""
_ANSWERING = ("answer", "reply", "respond")
_HAVING = ("use", "is on")
_DAY = r"(?:mon|tues|wednes|thurs|fri|satur|sun)days?"
_COUNT = r"(?:\d+|one|two|three|four|five|six|seven|eight|nine|ten|twelve)"


@dataclass(frozen=True, slots=True)
class _DetailType:
    name: str
    choice: re.Pattern[str]
    verbs: tuple[str, ...] = ()
    """The verbs with which the detail has one value at a time. Empty means any but those of `_OFFERING`."""
    exclusive: bool = False
    """Whether two instructions or preferences that differ in this detail contradict each other."""


_DETAIL_TYPES = [
    _DetailType(
        "language",
        re.compile(rf"(?<=\bin )(?:{'|'.join(_LANGUAGES)})\b(?! and| or|,)"),
        (*_ANSWERING, "write", "speak", "talk", "explain", "comment"),
        exclusive=True,
    ),
    *(
        _DetailType(pair[0], re.compile(rf"\b(?:{'|'.join(pair)})\b"), ("use", "indent"), exclusive=True)
        for pair in OPPOSITES
    ),
    _DetailType(
        "means",
        re.compile(rf"\b(?:by|via|over) (?:{_MEANS})$"),
        ("like", "send", "contact", "pay", "travel"),
        exclusive=True,
    ),
    _DetailType("part of day", re.compile(r"\b(?:morning|afternoon|evening)s?$"), ("like",), exclusive=True),
    _DetailType("day", re.compile(rf"\b{_DAY}(?:(?:,| and|, and) {_DAY})*\b")),
    _DetailType("time", re.compile(r"\b(?:\d\d?(?::\d\d)? ?[ap]m|\d\d?:\d\d|noon|midnight)\b")),
    _DetailType("plan", re.compile(r"^\w+(?= (?:plan|tier)$)"), _HAVING),
    _DetailType("version", re.compile(r"(?<=[a-z] )v?\d+(?:\.\d+)*$"), (*_HAVING, "run", "require")),
    _DetailType("count", re.compile(rf"(?<![\w.]){_COUNT}(?= [a-z]+$)")),
]
_OFFERING = frozenset("accept allow available close free off offer open sell support work".split())
"""With these verbs a new detail adds to the old ones: "we now open on Sundays"."""
_CHANGE = re.compile(
    r"\b(?<!right )(?<!for )(?:now|nowadays|these days|going forward|instead"
    r"|(?:upgraded|downgraded|switched|moved|migrated|changed) to)\b",
    re.IGNORECASE,
)
_STANDING = re.compile(r"\b(?:always|only|by default|in (?:the )?future|at all times)\b", re.IGNORECASE)
_ADDITION = re.compile(
    r"\b(?:also|too|as well|both|even|in addition|additionally|plus|sometimes|occasionally|can|may|fine|ok|okay"
    r"|allowed)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Frame:
    """A statement with its varying detail blanked out. Alternatives have equal frames."""

    attributes: tuple[str, ...]
    """Its attribute, in each of its wordings."""
    around: str
    """Its value, with a placeholder for the detail."""
    exclusive: bool


def frame_of(statement: Statement) -> Frame | None:
    if statement.negated or statement.single or statement.kind not in ("fact", "instruction"):
        return None
    attribute, value = statement.attribute.lower(), statement.value.lower()
    verb, space, scope = attribute.partition(" ")
    # One may like two things, but prefers only one.
    chooses = statement.kind == "instruction" or (verb == "like" and "prefer" in statement.text)
    for detail in _DETAIL_TYPES:
        fits = (verb in detail.verbs or attribute in detail.verbs) if detail.verbs else verb not in _OFFERING
        if not fits or (detail.exclusive and not chooses):
            continue
        around, choices = detail.choice.subn(f"<{detail.name}>", value)
        if choices == 1:
            wordings = tuple(f"{word}{space}{scope}" for word in _ANSWERING) if verb in _ANSWERING else ()
            wordings = _HAVING if attribute in _HAVING else wordings
            return Frame(wordings or (attribute,), around.removesuffix("s"), detail.exclusive)
    return None


def displaces(frame: Frame, later: Statement, quotes: Sequence[str], earlier: Statement) -> bool:
    """Whether `later` replaces `earlier`: it reports a change, or is a contrary instruction at least as firm."""
    if any(map(_ADDITION.search, quotes)):
        return False
    if _CHANGE.search(later.text):
        return True
    firm = _STANDING.search(earlier.text) or _CHANGE.search(earlier.text)
    return frame.exclusive and bool(_STANDING.search(later.text) or not firm)
