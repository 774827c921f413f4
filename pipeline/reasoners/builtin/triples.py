"""A clause as subject, attribute and value, so that each wording of one relation gives one topic.

An attribute is `single` only where the wording makes sure of it: a wrong `single` retires a true memory.
"""

import re
from dataclasses import dataclass, replace

from afterturn.contracts.candidates import WE
from afterturn.pipeline.reasoners.builtin import vocabulary as words
from afterturn.pipeline.reasoners.builtin.grammar import Clause, Words, bare, is_adjective, is_name


@dataclass(frozen=True, slots=True)
class Triple:
    subject: str
    attribute: str
    value: str
    single: bool = False
    negated: bool = False
    replaces: str = ""


HOME, EMPLOYER = "live in", "work at"
_CHANGES = frozenset("move switch change migrate upgrade relocate update set bump rename".split())
_ONE_VALUED = frozenset(
    """born in,born on,die in,die on,found in,create in,establish in,invent in,located in,headquartered in,
    marry to,report to,bury in,expire on,expire in,default to,schedule for,own by,found by,create by,write by,
    invent by,direct by,compose by,host on,host in,priced at,due on,due by""".replace("\n    ", "").split(",")
)
_SAME = {
    "reside in": HOME,
    "based in": HOME,
    "work for": EMPLOYER,
    "employ by": EMPLOYER,
    "employ at": EMPLOYER,
    "situated in": "located in",
    "interested in": "like",
}
_WHEN = re.compile(
    r",? (?:now|anymore|any more|any longer|these days|nowadays|again|instead|a lot|so much|very much|recently"
    r"|lately|currently|from now on|going forward|yesterday|today|tomorrow|(?:last|next|this) \w+"
    r"|(?:a |about )?(?:few |couple of |couple )?\w+ \w+ ago|since \w+)$",
    re.IGNORECASE,
)
_AT_A_DATE = re.compile(
    r" (?:in|on) (?:(?:19|20)\d\d|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w*|\w+day)\b.*", re.I
)
_GIVEN_UP = re.compile(r"(.+?),? (?:instead of|rather than|in place of|and not|not|\(not) (.+?)\)?$")
_FROM_TO = re.compile(
    r"(?:(?P<what>.+?) )??(?:over |back )?(?:from (?P<old>.+?) )?to (?P<new>.+?)(?: from (?P<was>.+))?$"
)
_CLASSIFIER = re.compile(r"the ([a-z]+) of (?=\S)")
_PLACES = frozenset("city town village country state province region county continent island".split())
_AGE = re.compile(r"(\d{1,2})(?: years? old)?$|(\w+) years? old$")


def triple(clause: Clause, speaker: str) -> Triple:
    tail, replaces = given_up(trimmed(clause.tail))
    subject = entity(clause.subject, speaker)
    found = (
        _change(clause, subject, tail, speaker)
        or _taste(clause, subject, tail)
        or _use(clause, subject, tail)
        or (_equation(clause, subject, tail, speaker) if clause.base == "be" else None)
        or _relation(clause, subject, tail)
    )
    negated = found.negated != clause.negated
    # "CI is not Jenkins" denies one value. Sharing the slot, it would retire "CI is Buildkite".
    if negated and found.single:
        return Triple(found.subject, found.attribute, found.value, negated=True, replaces=found.value)
    return replace(found, negated=negated, replaces=found.replaces or replaces)


def trimmed(phrase: str) -> str:
    phrase = " " + phrase
    while when := _WHEN.search(phrase):
        phrase = phrase[: when.start()]
    return phrase.strip(" ,")


def given_up(phrase: str) -> tuple[str, str]:
    """ "yarn instead of pnpm" as what holds and what it replaces."""
    found = _GIVEN_UP.match(phrase)
    return (found[1], noun(found[2])) if found else (phrase, "")


def noun(phrase: str) -> str:
    return re.sub(r"^(?:an?|the|our|my) ", "", phrase).strip('`", ')


def entity(subject: Words, speaker: str) -> str:
    """Who or what a noun phrase is. "My daughter Mia" is Mia."""
    phrase = " ".join(subject)
    first = subject[0].lower()
    if phrase == "I" or phrase.endswith(" and I"):
        return speaker
    if phrase.lower() in ("we", "our team", "the team", "my team"):
        return WE
    if first in ("my", "our"):
        role = next((i for i, word in enumerate(subject[:-1]) if bare(word) in words.PEOPLE), None)
        if role is not None and (is_name(subject[role + 1]) or role + 2 == len(subject)):
            return " ".join(subject[role + 1 :]).strip(",")
        owned = " ".join(subject[1:])
        return f"{speaker}'s {owned}" if first == "my" else owned
    titled = first == "the" and len(subject) > 1 and subject[1][0].isupper() and not subject[1].isupper()
    return (
        phrase
        if titled and subject[0] == "The"
        else noun(first + phrase[len(first) :] if first == "the" else phrase)
    )


def _slot(phrase: Words, speaker: str) -> tuple[str, str] | None:
    """The owner and property that a noun phrase names: "my editor", "CI", "the capital of Peru"."""
    text, first = " ".join(phrase), phrase[0].lower()
    if owned := re.fullmatch(r"(.+)(?:'s|(?<=s)') ([a-z][^']*|[A-Z]{2,4})", text):
        return entity(tuple(owned[1].split()), speaker), owned[2]
    if first in ("my", "our") and len(phrase) > 1:
        return (speaker if first == "my" else WE), " ".join(phrase[1:]).replace("favourite", "favorite")
    if first == "the" and (described := _described(phrase[1:], speaker)):
        return described
    common = phrase[1:] if first == "the" else phrase
    if common and (bare(common[-1]) in words.SETTINGS or (first == "the" and common[-1].islower())):
        if len(common) > 1 and common[-1] in ("port", "version"):
            return " ".join(common[:-1]), common[-1]
        return WE, " ".join(common)
    return None


def _described(phrase: Words, speaker: str) -> tuple[str, str] | None:
    """A property of the first name in it: "head of state of Peru", "school where Ada studied"."""
    links = [
        i for i, word in enumerate(phrase[:-1]) if i and word in ("of", "for", "in", "that", "where", "which")
    ]
    if not links:
        return None
    start = next((i for i in range(links[0] + 1, len(phrase)) if is_name(phrase[i])), links[-1] + 1)
    end = len(phrase)
    relative = not {"that", "where", "which"}.isdisjoint(phrase[:start])
    if relative:
        while end > start + 1 and not is_name(phrase[end - 1]):
            end -= 1
    elif end > start + 1 and phrase[start - 1] == "the" and phrase[-1].islower() and is_name(phrase[-2]):
        end -= 1
    if not relative and phrase[start - 1] not in ("of", "for", "in", "the"):
        start = max(link for link in links if link < start) + 1
    attribute = re.sub(r"(?: (?:of|for|in|the))+$", "", " ".join((*phrase[:start], *phrase[end:])))
    return entity(phrase[start:end], speaker), attribute


def _holds_one(attribute: str) -> bool:
    parts = attribute.lower().partition(" of ")[0].split()
    if "favorite" in parts:
        return True
    plural = (
        parts[-1].endswith("s")
        and not parts[-1].endswith(("ss", "us", "sis"))
        and parts[-1] not in words.SETTINGS
    )
    counted = parts[-2:] if parts[-1] in ("id", "number", "name", "code") else parts[-1:]
    return not plural and words.MANY_VALUED.isdisjoint(counted) and words.OF_THE_MOMENT.isdisjoint(counted)


def _equation(clause: Clause, subject: str, tail: str, speaker: str) -> Triple | None:
    value = tail.split()
    if not value:
        return None
    person = clause.who == "i" or not words.PEOPLE.isdisjoint(clause.who.split()[:2]) or subject.istitle()
    slot = None if clause.who in ("i", "we") else _slot(clause.subject, speaker)
    if (age := _AGE.match(tail)) and person and not (slot and slot[1].split()[-1] in words.SETTINGS):
        return Triple(subject, "age", age[1] or age[2], single=True)
    if slot and _fills(slot, value):
        filler = re.sub(r"^(?:called|named|set to|at|on) ", "", tail)
        return Triple(*slot, noun(filler), single=_holds_one(slot[1]) and not clause.over)
    if role := re.fullmatch(r"(?:an?|the) ([a-z]+(?: [a-z]+)?) (of|at) (.+)", tail):
        return Triple(subject, f"{role[1]} {role[2]}", noun(role[3]))
    if value[0] in words.PREPOSITIONS or words.PREPOSITIONS.intersection(value[1:2]):
        return None
    return Triple(subject, "is", noun(tail))


def _fills(slot: tuple[str, str], value: list[str]) -> bool:
    """Whether the value says which one it is ("Jenkins"), and not what it is like ("slow", "a mess")."""
    attribute = slot[1].lower().split()
    if "favorite" in attribute or attribute[-1] == "name":
        return True
    if value[0] in ("called", "named") or value[:2] == ["set", "to"]:
        return True
    if value[0] in ("at", "on") and len(value) > 1:
        return value[1][0].isdigit() or attribute[-1] in ("deadline", "birthday", "anniversary")
    if len(attribute) > 1 and attribute[-2] in words.PEOPLE:
        return False
    if value[0] in words.ARTICLES:
        return len(value) > 1 and is_name(value[-1]) and words.PREPOSITIONS.isdisjoint(value[1:3])
    if is_name(value[0]):
        return not (len(value) > 1 and value[0][0].isdigit() and is_adjective(value[-1]))
    if words.PREPOSITIONS.intersection(value) or value[0] in words.ADJECTIVES:
        return False
    return not is_adjective(value[-1]) or len(attribute) > 2


def _change(clause: Clause, subject: str, tail: str, speaker: str) -> Triple | None:
    if clause.negated or clause.modal or clause.aspect == "present":
        return None
    tail = _AT_A_DATE.sub("", tail) if not re.match(r"to \w+day", tail) else tail
    agent = clause.who in ("i", "we")
    if clause.base == "replace" and (swap := re.fullmatch(r"(.+?) with (.+)", tail)):
        return Triple(subject, "use", noun(swap[2]), replaces=noun(swap[1]))
    if clause.base == "join" and re.fullmatch(r"[A-Z][\w&.-]*(?: [A-Z][\w&.-]*)*(?: as .+)?|[a-z]+", tail):
        return Triple(subject, EMPLOYER, tail.partition(" as ")[0], single=True)
    if clause.base in ("leave", "quit") and tail and is_name(tail.split()[0]):
        return Triple(subject, EMPLOYER, tail, single=True, negated=True)
    if clause.base not in _CHANGES or not (move := _FROM_TO.match(tail)):
        return None
    new, old = noun(move["new"]), noun(move["old"] or move["was"] or "")
    thing = tuple(move["what"].split()) if move["what"] else () if agent else clause.subject
    if (purpose := re.fullmatch(r"(.+) for (?:our |the )?(.+)", new)) and _is_setting(purpose[2]):
        return Triple(subject, purpose[2], purpose[1], single=True, replaces=old)
    relative = bool(thing) and not words.PEOPLE.isdisjoint(map(bare, thing))
    if thing and not relative and (slot := _slot(thing, speaker)):
        return Triple(*slot, new, single=_holds_one(slot[1]), replaces=old)
    if move["what"]:
        return Triple(noun(move["what"]), "use", new, replaces=old)
    if clause.base in ("move", "relocate") and new.lower() not in words.PRODUCTS and clause.who != "we":
        return Triple(subject, HOME, re.split(r" (?:for|with|to) ", new)[0], single=True, replaces=old)
    return Triple(subject, "use", new, replaces=old)


def _is_setting(phrase: str) -> bool:
    return bare(phrase.split()[-1]) in words.SETTINGS


def _taste(clause: Clause, subject: str, tail: str) -> Triple | None:
    if clause.base in words.LIKES | words.DISLIKES:
        return Triple(subject, "like", noun(tail), negated=clause.base in words.DISLIKES)
    if clause.base == "stand" and clause.modal == "can":
        return Triple(subject, "like", noun(tail))
    if clause.base == "prefer":
        chosen, *other = re.split(r"(?<=\w) (?:over|to) ", tail, maxsplit=1) if tail[:3] != "to " else [tail]
        return Triple(subject, "like", noun(chosen), replaces=noun(other[0]) if other else "")
    if clause.base == "be" and (fan := re.fullmatch(r"(?:an? (?:\w+ )?fan of|into|fond of) (.+)", tail)):
        return Triple(subject, "like", noun(fan[1]))
    return None


def _use(clause: Clause, subject: str, tail: str) -> Triple | None:
    if clause.base in ("stop", "quit") and tail.startswith("using "):
        return Triple(subject, "use", noun(tail[6:]), negated=True)
    if clause.base in ("decide", "agree", "choose", "go", "settle", "pick"):
        chosen = re.fullmatch(r"(?:to (?:use|go with|adopt)|on|with) (.+)", tail)
        if not (chosen or clause.base == "choose") or (clause.base == "go" and tail[:4] != "with"):
            return None
        tail = chosen[1] if chosen else tail
    elif clause.base != "use" or clause.aspect in ("passive", "past"):
        return None
    return usage(subject, tail)


def usage(subject: str, phrase: str) -> Triple:
    purpose = re.fullmatch(r"(.+?) (?:for|as) (?:our |my |the |an? )?(\S+(?: \S+)?)", phrase)
    if purpose and _is_setting(purpose[2]):
        return Triple(subject, purpose[2], noun(purpose[1]), single=True)
    return Triple(subject, "use", noun(phrase))


def _relation(clause: Clause, subject: str, tail: str) -> Triple:
    parts = tail.split()
    taken = 1 if parts[:1] and parts[0] in words.PREPOSITIONS else 0
    if clause.base == "be" and not taken and words.PREPOSITIONS.intersection(parts[1:2]):
        taken = 2
    verb = [] if clause.base == "be" and taken == 2 else ["is" if clause.base == "be" else clause.base]
    attribute, value = " ".join(verb + parts[:taken]), " ".join(parts[taken:])
    attribute = _SAME.get(attribute, attribute)
    if port := re.fullmatch(r"port (\d+)", value):
        return Triple(subject, "port", port[1], single=True)
    single = attribute in _ONE_VALUED
    if attribute in (HOME, EMPLOYER):
        value = re.split(r" (?:as|with|for|in) (?!the [a-z]+ of)", value)[0]
        # "I work at night" and "I live in a flat" name no employer and no town.
        named = bool(value) and value.split()[0] not in ("a", "an", "night", "home", "fear", "myself")
        single = named and (not clause.over or clause.aspect == "perfect")
    elif single and attribute.endswith(" in") and value[:4].isdigit():
        attribute += " year"
    if kind := _CLASSIFIER.match(value):
        # "the city of Lima" is Lima. Any other noun says which property is meant, and that there is one.
        value = value[kind.end() :]
        if kind[1] not in _PLACES:
            attribute = f"{attribute} {kind[1]}"
            single = clause.aspect in ("present", "passive") and _holds_one(kind[1]) and clause.who != "i"
    return Triple(subject, attribute, noun(value), single)
