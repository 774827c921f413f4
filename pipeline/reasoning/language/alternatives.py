"""English statements that differ in one choice, such as a weekday or a language, and when one ends the other."""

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
_ANSWERING = ("answer", "reply", "respond")
_HAVING = ("use", "is on")
_DAY = r"(?:mon|tues|wednes|thurs|fri|satur|sun)days?"
_COUNT = r"(?:\d+|one|two|three|four|five|six|seven|eight|nine|ten|twelve)"


@dataclass(frozen=True, slots=True)
class _Sort:
    name: str
    choice: re.Pattern[str]
    verbs: tuple[str, ...] = ()
    """With which it is a choice. None means any but those of `_OFFERING`."""
    exclusive: bool = False
    """Whether two instructions cannot both be followed."""


_SORTS = [
    _Sort(
        "language",
        re.compile(rf"(?<=\bin )(?:{'|'.join(_LANGUAGES)})\b(?! and| or|,)"),
        (*_ANSWERING, "write", "speak", "talk", "explain", "comment"),
        exclusive=True,
    ),
    *(
        _Sort(pair[0], re.compile(rf"\b(?:{'|'.join(pair)})\b"), ("use", "indent"), exclusive=True)
        for pair in OPPOSITES
    ),
    _Sort("day", re.compile(rf"\b{_DAY}(?:(?:,| and|, and) {_DAY})*\b")),
    _Sort("time", re.compile(r"\b(?:\d\d?(?::\d\d)? ?[ap]m|\d\d?:\d\d|noon|midnight)\b")),
    _Sort("plan", re.compile(r"^\w+(?= (?:plan|tier)$)"), _HAVING),
    _Sort("version", re.compile(r"(?<=[a-z] )v?\d+(?:\.\d+)*$"), (*_HAVING, "run", "require")),
    _Sort("count", re.compile(rf"(?<![\w.]){_COUNT}(?= [a-z]+$)")),
]
_OFFERING = frozenset("accept allow available close free off offer open sell support work".split())
""""We now open on Sundays" adds a day."""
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
    """What is left of a statement without its choice. Alternatives have equal frames."""

    attributes: tuple[str, ...]
    """Its attribute, in each of its wordings."""
    around: str
    exclusive: bool


def frame_of(statement: Statement) -> Frame | None:
    if statement.negated or statement.single or statement.kind not in ("fact", "instruction"):
        return None
    attribute, value = statement.attribute.lower(), statement.value.lower()
    verb, space, scope = attribute.partition(" ")
    for sort in _SORTS:
        fits = (verb in sort.verbs or attribute in sort.verbs) if sort.verbs else verb not in _OFFERING
        if not fits or (sort.exclusive and statement.kind != "instruction"):
            continue
        around, choices = sort.choice.subn(f"<{sort.name}>", value)
        if choices == 1:
            wordings = tuple(f"{word}{space}{scope}" for word in _ANSWERING) if verb in _ANSWERING else ()
            wordings = _HAVING if attribute in _HAVING else wordings
            return Frame(wordings or (attribute,), around.removesuffix("s"), sort.exclusive)
    return None


def displaces(frame: Frame, later: Statement, quotes: Sequence[str], earlier: Statement) -> bool:
    """It must tell of a change, unless it is an order at least as firm as one that it rules out."""
    if any(map(_ADDITION.search, quotes)):
        return False
    if _CHANGE.search(later.text):
        return True
    firm = _STANDING.search(earlier.text) or _CHANGE.search(earlier.text)
    return frame.exclusive and bool(_STANDING.search(later.text) or not firm)
