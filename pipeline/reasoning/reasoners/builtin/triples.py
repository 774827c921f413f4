"""Turns an English clause into a subject, an attribute and a value. Wordings of one relation share an attribute.

An attribute is marked `single` only where the wording is certain, since a wrong mark retires a true memory.
"""

import re
from dataclasses import dataclass, replace

from afterturn.pipeline.reasoning.language.alternatives import OPPOSITES
from afterturn.pipeline.reasoning.language.dates_en_words import MONTH
from afterturn.pipeline.reasoning.reasoners.builtin import vocabulary as words
from afterturn.pipeline.reasoning.reasoners.builtin.grammar import Clause, bare, is_adjective
from afterturn.pipeline.reasoning.reasoners.builtin.slots import (
    entity,
    identifies_value,
    is_person,
    is_setting,
    is_single_valued,
    noun,
    owner_and_property,
    slot_of,
)


@dataclass(frozen=True, slots=True)
class Triple:
    subject: str
    attribute: str
    value: str
    single: bool = False
    negated: bool = False
    replaces: str = ""
    """A value that the clause gives up: "npm", in "we use pnpm instead of npm"."""


HOME, EMPLOYER = "live in", "work at"
_CHANGES = frozenset(
    """move switch change migrate upgrade downgraded relocate update set bump rename increased decreased reduced
    raise lowered extended""".split()
)
_NAME = r"[A-Z][\w&.-]*(?: [A-Z][\w&.-]*)*"
_FORMER_EMPLOYER = re.compile(rf"(?:from |(?:job|position|role) at )?({_NAME})(?: for (?:good|{_NAME}))?")
_FREQUENCY_WORDS = frozenset("always just mainly often only usually".split())
_ONE_VALUED = frozenset(
    """born in,born on,die in,die on,found in,located in,headquartered in,marry to,report to,expire on,expire in,
    default to,schedule for,own by,host on,host in,due on,due by""".replace("\n    ", "").split(",")
)
_ATTRIBUTE_OF = {
    "reside in": HOME,
    "based in": HOME,
    "work for": EMPLOYER,
    "employ by": EMPLOYER,
    "interested in": "like",
}
_TRAILING_TIME = re.compile(
    r",? (?:now|anymore|any more|any longer|these days|nowadays|again|instead|a lot|so much"
    r"|very much|recently"
    r"|lately|currently|from now on|going forward|yesterday|today|tomorrow|(?:last|next|this) \w+"
    r"|(?:a |about )?(?:few |couple of |couple )?\w+ \w+ ago|since \w+)$",
    re.IGNORECASE,
)
_AT_A_DATE = re.compile(rf" (?:in|on) (?:(?:19|20)\d\d|{MONTH}|\w+day)\b.*", re.I)
_INSTEAD_OF = re.compile(r"(.+?),? (?:instead of|rather than|in place of|and not|not|\(not) (.+?)\)?$")
_FROM_TO = re.compile(
    r"(?:(?P<what>.+?) )??(?:over |back )?(?:from (?P<old>.+?) )?to (?P<new>.+?)(?: from (?P<was>.+))?$"
)
_COMMUNITIES = frozenset("discord facebook instagram linkedin reddit slack teams twitter zoom in".split())
"""Joining one of these does not make it an employer."""
PLAN = re.compile(
    r"(?:the |an? )?(?:(\w+) (plan|tier)|(free|basic|starter|standard|plus|pro|premium|enterprise))",
    re.IGNORECASE,
)
"""A level of a subscription. The usual ones are also named without the word "plan"."""
_AGE = re.compile(r"(\d{1,2})(?: years? old)?$|(\w+) years? old$")


def triple(clause: Clause, speaker: str) -> Triple:
    tail, replaces = split_replacement(
        without_time(re.sub(r"^(?:now|currently|still|actually) ", "", clause.tail))
    )
    subject = entity(clause.subject, speaker)
    found = (
        _change(clause, subject, tail, speaker)
        or _preference(clause, subject, tail)
        or _use(clause, subject, tail)
        or (_copula(clause, subject, tail, speaker) if clause.base == "be" else None)
        or _with_owner_as_subject(_relation(clause, subject, tail), clause, speaker)
    )
    negated = found.negated != clause.negated
    # "I do not work at Acme for the money" and "Bob has not always lived in Paris" deny no value.
    if (
        clause.negated
        and found.single
        and (_FREQUENCY_WORDS.intersection(clause.group) or not _ends_in(tail, found))
    ):
        return Triple(found.subject, found.attribute, noun(tail), negated=negated)
    # "CI is not Jenkins" denies one value. Sharing the slot, it would retire "CI is Buildkite".
    if negated and found.single:
        return Triple(found.subject, found.attribute, found.value, negated=True, replaces=found.value)
    return replace(found, negated=negated, replaces=found.replaces or replaces)


def _ends_in(tail: str, found: Triple) -> bool:
    return found.attribute not in (HOME, EMPLOYER) or tail.endswith(found.value)


def without_time(phrase: str) -> str:
    """The phrase without its trailing words of time, which are not part of the value."""
    phrase = " " + phrase
    while when := _TRAILING_TIME.search(phrase):
        if bare(phrase[: when.start()].rpartition(" ")[2]) in words.PREPOSITIONS:
            break
        phrase = phrase[: when.start()]
    return phrase.strip(" ,")


def split_replacement(phrase: str) -> tuple[str, str]:
    """Splits "yarn instead of pnpm" into the new value and the one that it replaces."""
    found = _INSTEAD_OF.match(phrase)
    return (found[1], noun(found[2])) if found else (phrase, "")


def _copula(clause: Clause, subject: str, tail: str, speaker: str) -> Triple | None:
    """Reads a clause whose verb is "be": "CI is Jenkins", "Mia is 7", "Bob is a designer at Acme"."""
    value = tail.split()
    if not value:
        return None
    person = clause.who == "i" or not words.PEOPLE.isdisjoint(clause.who.split()[:2]) or subject.istitle()
    slot = None if clause.who in ("i", "we") else slot_of(clause.subject, speaker)
    if (age := _AGE.match(tail)) and person and not (slot and slot[1].split()[-1] in words.SETTINGS):
        return Triple(subject, "age", age[1] or age[2], single=True)
    if slot and identifies_value(slot, value):
        filler = re.sub(r"^(?:called|named|set to|at|on) ", "", tail)
        return Triple(*slot, noun(filler), single=is_single_valued(slot[1]) and not clause.is_past)
    if len(value) > 1 and value[0] in ("my", "our") and len(clause.subject) < 4:
        role_of = slot_of(tuple(value), speaker)
        if role_of and (
            is_setting(tail) or value[-1].isupper() or value[-1] in words.PEOPLE or "favorite" in role_of[1]
        ):
            return Triple(*role_of, subject, single=is_single_valued(role_of[1]) and not clause.is_past)
    if role := re.fullmatch(r"(?:an?|the) ([a-z]+(?: [a-z]+)?) (of|at) (.+)", tail):
        return Triple(subject, f"{role[1]} {role[2]}", noun(role[3]))
    if value[0] in words.PREPOSITIONS or words.PREPOSITIONS.intersection(value[1:2]):
        return None
    return Triple(subject, "is", noun(tail))


def _change(clause: Clause, subject: str, tail: str, speaker: str) -> Triple | None:
    """Reads a change that has happened: "CI moved to Buildkite", "I left Acme"."""
    if clause.negated or clause.modal or clause.aspect in ("present", "ongoing"):
        return None
    agent = clause.who in ("i", "we")
    if clause.base in ("leave", "quit", "resigned"):
        # With a year it may be an earlier stay, and with a weekday the end of a day's work.
        left = _FORMER_EMPLOYER.fullmatch(noun(re.sub(rf" in {MONTH}$", "", tail, flags=re.IGNORECASE)))
        return Triple(subject, EMPLOYER, left[1], single=True, negated=True) if left else None
    tail = _AT_A_DATE.sub("", tail) if not re.match(r"to \w+day", tail) else tail
    if agent and clause.base in ("drop", "ditched", "abandoned") and tail.lower() in words.PRODUCTS:
        return Triple(subject, "use", tail, negated=True)
    if clause.base == "replace" and (swap := re.fullmatch(r"(.+?) with (.+)", tail)):
        return Triple(subject, "use", noun(swap[2]), replaces=noun(swap[1]))
    if clause.base == "join" and re.fullmatch(rf"{_NAME}(?: as .+)?|[a-z]+", tail):
        employer = tail.partition(" as ")[0]
        sure = not is_adjective(employer) and employer.lower() not in _COMMUNITIES
        return Triple(subject, EMPLOYER, employer, single=True) if sure else None
    if clause.base not in _CHANGES or not (move := _FROM_TO.match(tail)):
        return None
    new, old = noun(move["new"]), noun(move["old"] or move["was"] or "")
    thing = tuple(move["what"].split()) if move["what"] else () if agent else clause.subject
    if thing and not is_person(thing) and (slot := slot_of(thing, speaker)):
        return Triple(*slot, new, single=is_single_valued(slot[1]), replaces=old)
    if move["what"]:
        return Triple(noun(move["what"]), "use", new, replaces=old)
    if (plan := PLAN.fullmatch(new)) and (plan[2] or clause.base in ("upgrade", "downgraded")):
        return Triple(subject, "use", new if plan[2] else f"{new} plan", replaces=old)
    if clause.base in ("move", "relocate") and new.lower() not in words.PRODUCTS:
        if clause.who == "we" or not words.WORK.isdisjoint(clause.who.split()):
            return Triple(subject, "move to", new, replaces=old)
        return Triple(subject, HOME, re.split(r" (?:for|with|to) ", new)[0], single=True)
    return Triple(subject, "use", new, replaces=old)


def _preference(clause: Clause, subject: str, tail: str) -> Triple | None:
    """Reads a like, a dislike or a preference."""
    if clause.base in words.LIKES | words.DISLIKES:
        hates, thing = clause.base in words.DISLIKES, noun(tail)
        gives_up = hates != clause.negated and _opposites_attribute(thing)
        return Triple(subject, "like", thing, negated=hates, replaces=thing if gives_up else "")
    if clause.base == "prefer":
        chosen, *other = re.split(r"(?<=\w) (?:over|to) ", tail, maxsplit=1) if tail[:3] != "to " else [tail]
        opposites, replaces = _opposites_attribute(noun(chosen)), noun(other[0]) if other else ""
        return Triple(subject, opposites or "like", noun(chosen), single=bool(opposites), replaces=replaces)
    if clause.base == "be" and (fan := re.fullmatch(r"(?:an? (?:\w+ )?fan of|into|fond of) (.+)", tail)):
        return Triple(subject, "like", noun(fan[1]))
    return None


def _opposites_attribute(choice: str) -> str:
    """The one-valued attribute that a choice between opposites identifies_value: "tabs or spaces in Go"."""
    for pair in OPPOSITES:
        for side in pair:
            if f"{choice} ".lower().startswith(f"{side} "):
                return " or ".join(pair) + choice[len(side) :]
    return ""


def _use(clause: Clause, subject: str, tail: str) -> Triple | None:
    """Reads the use, the choice or the dropping of a tool."""
    if clause.base in ("stop", "quit") and tail.startswith("using "):
        return Triple(subject, "use", noun(tail[6:]), negated=True)
    if clause.base in ("decide", "agree", "choose", "go", "settle", "pick"):
        chosen = re.fullmatch(r"(?:to (?:use|go with|adopt)|on|with) (.+)", tail)
        if not (chosen or clause.base == "choose") or (clause.base == "go" and tail[:4] != "with"):
            return None
        tail, _, other = (chosen[1] if chosen else tail).partition(" over ")
        return replace(usage(subject, tail), replaces=noun(other))
    if clause.base != "use" or clause.aspect in ("passive", "past"):
        return None
    return usage(subject, tail)


def usage(subject: str, phrase: str) -> Triple:
    """In "Jenkins for CI" the purpose is a setting, so it becomes the attribute."""
    purpose = re.fullmatch(r"(.+?) (?:for|as) (?:our |my |the |an? )?(\S+(?: \S+)?)", phrase)
    if purpose and is_setting(purpose[2]):
        return Triple(subject, purpose[2], noun(purpose[1]), single=True)
    return Triple(subject, "use", noun(phrase))


def _with_owner_as_subject(found: Triple, clause: Clause, speaker: str) -> Triple:
    """Makes Acme the subject of what is said about "the head office of Acme"."""
    part = owner_and_property(clause.subject[1:], speaker) if clause.who.startswith("the ") else None
    if not part or not clause.subject[1].islower():
        return found
    return replace(found, subject=part[0], attribute=f"{part[1]} {found.attribute}")


def _relation(clause: Clause, subject: str, tail: str) -> Triple:
    """The general case: the verb and its preposition are the attribute, and the rest is the value."""
    parts = tail.split()
    taken = 1 if parts[:1] and parts[0] in words.PREPOSITIONS else 0
    if clause.base == "be" and not taken and words.PREPOSITIONS.intersection(parts[1:2]):
        taken = 2
    verb = [] if clause.base == "be" and taken == 2 else ["is" if clause.base == "be" else clause.base]
    attribute, value = " ".join(verb + parts[:taken]), " ".join(parts[taken:])
    attribute = _ATTRIBUTE_OF.get(attribute, attribute)
    if port := re.fullmatch(r"port (\d+)", value):
        return Triple(subject, "port", port[1], single=True)
    single = attribute in _ONE_VALUED
    if attribute in (HOME, EMPLOYER):
        value = re.split(r" (?:as|with|for|in) ", value)[0]
        # "I work at night" and "I live in a flat" name no employer and no town.
        named = bool(value) and value.split()[0] not in ("a", "an", "night", "home", "myself")
        single = (
            named
            and words.WORK.isdisjoint(clause.who.split())
            and (not clause.is_past or clause.aspect == "perfect")
        )
    elif single and attribute.endswith(" in") and value[:4].isdigit():
        attribute += " year"  # "Born in 1990" must not retire "born in Lima".
    return Triple(subject, attribute, noun(value), single)
