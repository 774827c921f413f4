"""Corrects one value inside a memory's own sentence, so that the rest of the sentence is kept."""

import re
from collections.abc import Iterator

from afterturn.contracts.candidates import Candidate, Statement
from afterturn.contracts.memories import Memory
from afterturn.pipeline.reasoning.reasoners.builtin.grammar import parse
from afterturn.pipeline.stages.feedback.targets import Targets, share, topic_words

_CONTRASTS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(?P<frame>.*?)\b(?:changed?|moved?|switch(?:ed)?|went|migrated)\b(?P<more>.*?)"
        r" from (?P<old>.+?) to (?P<new>.+)",
        r"(?:change|replace|swap) (?P<old>.+?) (?:to|with|for) (?P<new>.+)",
        r"(?P<frame>.*?)(?:\bnot|n't) (?P<old>[^,;]+?)(?: any ?more)?(?:,? but|[,;] it'?s|[,;] it is) (?P<new>.+)",
        r"not (?P<old>[^,;]+), (?P<new>.+)",
        r"(?P<old>.+?) is (?:wrong|incorrect|outdated)[,;] (?:it'?s|it is|it should be) (?P<new>.+)",
        r"(?P<said>.+?)(?:,? \(?(?:and )?not|,? instead of|,? rather than) (?P<old>[^,;)]+)\)?",
        r"(?P<frame>.*?)不是(?P<old>[^，,]+)[，,]而?是(?P<new>.+)",
        r"(?P<frame>.*?)从(?P<old>.+?)[改换搬][成为到](?P<new>.+?)了?",
        r"(?P<said>.+?)[，,]而?不是(?P<old>.+)",
    )
]
_LINKS = (
    r"is|are|was|it'?s|i'm|am|be|use[sd]?|using|prefers?|likes?|on|at|in|to|for|with|called|named|have|has"
)
_VALUE_LAST = re.compile(rf"(.*(?:\b(?:{_LINKS}) |[是用在叫为]))?(.+)", re.IGNORECASE)
_PADDING = re.compile(
    r"^(?:(?:on|at|in|to|for|with|an?|the|now|actually) )+|(?: (?:now|instead|any ?more|these days))+$", re.I
)
_VALUE_TYPES = [
    re.compile(pattern, re.IGNORECASE | re.ASCII)
    for pattern in (
        r"\b(?:mon|tues|wednes|thurs|fri|satur|sun)day(?=s?\b)|(?:周|星期)[一二三四五六日天]",
        r"\b\d\d?(?::\d\d)? ?[ap]m\b",
        r"(?<![\w.:-])\d+(?:[.:]\d+)*(?![\w:-]| [ap]m\b)",
    )
]
"""Weekdays, times of day and numbers. A new value replaces an old one of the same type."""
_BARE = re.compile(
    r"(?:it'?s|it is|(?:it |that )?should be|make (?:it|that)) (.+)|(?:应该)?是(.+)", re.IGNORECASE
)
_NEGATION = re.compile(r"\b(?:not|never|no)\b|n't|[不别没]", re.IGNORECASE)
_NEGATES_A_VERB = re.compile(
    r"(?:\b(?:am|is|are|was|were|do|does|did|have|has|had|will|would|should|must|can|could|may|might|to|but"
    r"|really|definitely|probably|still|just)|'(?:m|re|s|ve|d|ll))$",
    re.IGNORECASE,
)
_RENAMED = re.compile(r"(.+?)(?:'s name is| is (?:called|named)) (?:actually )?([A-Z]\w+)")
_FRAMING = re.compile(
    r"\b(?:day|time|name|number|value|us(?:e[sd]?|ing)|moved|changed|called|named|set)\b|[改换][到成为]",
    re.IGNORECASE,
)
"""Words that say how a value is given, and not whose it is."""
_CHANGED = re.compile(r"\bfrom .+ to |从.+[改换搬]")
_DONE = re.compile(r"[搬换改迁跳][^，。]{0,3}了")
_FRAME_SHARE = 0.75
"""The frame is the text around a value. A memory must hold this share of its words."""
_MAX_VALUE_WORDS = 4
_MIN_DISTINCTIVE_CHARACTERS = 3
"""A shorter value, such as "3", does not identify a memory by itself."""


def contrasted(body: str, targets: Targets) -> tuple[Memory, Candidate] | None:
    """A correction that gives both values: "The deploy day is Thursday, not Tuesday"."""
    for frame, old, new in _contrasts(body):
        holding = [m for m in targets.near(f"{old} {frame}") if len(_value_pattern(old).findall(m.text)) == 1]
        holding = [
            memory for memory in holding if not memory.negated and not _value_pattern(new).search(memory.text)
        ]
        if (words := topic_words(_FRAMING.sub(" ", frame)) - topic_words(old)) and not targets.chosen:
            best = max((share(words, memory) for memory in holding), default=0)
            holding = [memory for memory in holding if share(words, memory) == best >= _FRAME_SHARE]
        elif len(old) < _MIN_DISTINCTIVE_CHARACTERS:
            holding = [memory for memory in holding if memory in targets.stated()]
        if memory := targets.only([memory for memory in holding if same_owner(frame, memory, targets)]):
            return None if _would_invent(body, memory) else (memory, _rewritten(memory, old, new))
    return None


def restated(body: str, targets: Targets) -> tuple[Memory, Candidate] | None:
    """A correction that gives only the new value: "The deploy day is Thursday", "It's 8080"."""
    if _NEGATION.search(body):
        return None
    bare = _BARE.fullmatch(body)
    for value_type in _VALUE_TYPES:
        if len(values := value_type.findall(body)) == 1:
            frame = _FRAMING.sub(" ", value_type.sub(" ", bare[1] or bare[2] if bare else body))
            found = [m for m in targets.about(frame) if m.kind != "event" or targets.chosen]
            found = [m for m in found if not _would_invent(body, m)]
            found = [
                m for m in found if len(value_type.findall(m.text)) == 1 and same_owner(body, m, targets)
            ]
            memory = targets.only(found)
            if memory and (old := value_type.findall(memory.text)[0]).lower() != values[0].lower():
                return memory, _rewritten(memory, old, values[0])
    if renamed := _RENAMED.fullmatch(body):
        owner = topic_words(renamed[1])
        found = [m for m in targets.about(renamed[1]) if m.value[:1].isupper() and m.value != renamed[2]]
        found = [m for m in found if topic_words(_FRAMING.sub(" ", m.text)) == owner | topic_words(m.value)]
        if memory := targets.only(found):
            return memory, _rewritten(memory, memory.value, renamed[2])
    if bare and len((new := _PADDING.sub("", bare[1] or bare[2])).split()) <= 2:
        memory = targets.only(targets.stated())
        alike = memory and (targets.chosen or (new[0].isupper() and memory.value[:1].isupper()))
        if (
            memory
            and alike
            and memory.value not in ("", new)
            and _value_pattern(memory.value).search(memory.text)
        ):
            return memory, _rewritten(memory, memory.value, new)
    return None


def _would_invent(body: str, memory: Memory) -> bool:
    """Whether the swap would invent an event, as "I live in Munich" would in "Ada moved to Berlin in May"."""
    if _DONE.search(memory.text):
        return bool(_CHANGED.search(body)) or (body.startswith("我") and not _DONE.search(body))
    told = parse(memory.text)
    if not (told and told.is_past):
        return False
    said = parse(re.sub(r"n't\b", " not", body).replace("'m ", " am "))
    if said is None or said.who in ("it", "that", "this"):
        return False
    # A further change is no correction of the last one.
    return bool(_CHANGED.search(body)) if said.is_past else not said.modal


def _contrasts(body: str) -> Iterator[tuple[str, str, str]]:
    """Each reading of a sentence as a frame, an old value and a new value."""
    for pattern in _CONTRASTS:
        if not (match := pattern.fullmatch(body)):
            continue
        parts = match.groupdict("")
        if _NEGATES_A_VERB.search(parts.get("said", "")):
            continue
        frame, new = f"{parts.get('frame', '')} {parts.get('more', '')}", parts.get("new", "")
        if split := _VALUE_LAST.fullmatch(parts.get("said", "")):
            frame, new = split.groups("")
        old, new = (_PADDING.sub("", value.strip()) for value in (parts["old"], new))
        for value_type in _VALUE_TYPES:
            if value_type.fullmatch(old) and len(values := value_type.findall(new)) == 1:
                frame, new = f"{frame} {value_type.sub(' ', new)}", values[0]
        if old and topic_words(new) and len(new.split()) <= min(_MAX_VALUE_WORDS, len(old.split()) + 1):
            yield frame, old, new


def same_owner(frame: str, memory: Memory, targets: Targets) -> bool:
    """Whether the memory may be meant: a correction about "I" must not change one about someone else."""
    if targets.chosen or not memory.subject or not re.match(r"I\b|我(?![们的])", frame, re.IGNORECASE):
        return True
    return memory.subject in (targets.source.speaker, *(cited.user for cited in memory.sources))


def _value_pattern(value: str) -> re.Pattern[str]:
    if _VALUE_TYPES[0].fullmatch(day := value.removesuffix("s")):
        return re.compile(re.escape(day), re.IGNORECASE)
    return re.compile(rf"(?<![\w-])(?<!\d[.:]){re.escape(value)}(?![\w-]|[.:]\d)", re.IGNORECASE | re.ASCII)


def _rewritten(memory: Memory, old: str, new: str) -> Candidate:
    if _VALUE_TYPES[0].fullmatch(day := new.removesuffix("s")):
        new = day.capitalize()

    def swap(text: str) -> str:
        return _value_pattern(old).sub(lambda _: new, text)

    statement = Candidate(**{name: getattr(memory, name) for name in Statement.model_fields})
    return statement.but(
        **{name: swap(getattr(memory, name)) for name in ("text", "subject", "attribute", "value")},
        entities=[*map(swap, memory.entities)],
        aliases=[*map(swap, memory.aliases)],
        replaces="",
        # The value may have been part of the date.
        occurred_on=None if re.search(r"\d|day", old) else memory.occurred_on,
    )
