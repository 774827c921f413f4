"""Whether an English clause stands alone and says something that will still matter later."""

import re

from afterturn.pipeline.language.verbs import is_form
from afterturn.pipeline.language.words import STOP_WORDS
from afterturn.pipeline.reasoners.builtin import vocabulary as words
from afterturn.pipeline.reasoners.builtin.grammar import Clause, Words, bare, is_adjective, is_name

_NOT_POINTING = re.compile(
    r"\bthis (?:past |coming )?(?:morning|afternoon|evening|week|weekend|month|year|quarter|sprint|spring|summer"
    r"|autumn|fall|winter|\w+day|project|repo|repository|codebase|team|company)\b|\bthese days\b"
    r"|(?<=[a-z]{3}) that(?= (?:I|we|is|are|was|has|have|\w+ed|[a-z]+s) \w| (?-i:[A-Z]))|\"[^\"]*\"|`[^`]*`",
    re.IGNORECASE,
)
_BARE_ONE = re.compile(
    r"\b(?:one|some|a few|more|any)(?:$|,| (?:in|on|at|for|with|last|I|recently|yesterday)\b)"
)
_EMPTY = (
    STOP_WORDS
    | words.GUSH
    | words.ABSTRACT
    | words.ADVERBS
    | words.PREPOSITIONS
    | frozenset(
        """new few much many little big huge whole first last next ago week weeks weekend month months year
        years yesterday today tomorrow tonight night morning lately up out back again far yet not couple
        pretty quite ever soon long bunch own different together down away along forward going getting doing
        making trying being having seeing keep make get go take see feel two three one real right""".split()
    )
)
_ONGOING = frozenset(
    """use work learn study read write build train take live move plan prepare play practice practise
    volunteer teach coach develop run lead manage migrate mentor organize organise watch save travel date
    expect research paint renovating recovering switch host visit attend start""".split()
)
_LIGHT_VERBS = frozenset(
    "have get make take do go see find give put keep come be bring turn show stay spend hit use".split()
)
_LEISURE = frozenset(
    "go have see play do get make take spend enjoy love like share talk watch be come".split()
)
_STIRRING = frozenset(
    "bring give make help keep remind mean look feel sound seem come get inspire show teach matter".split()
)
_OPENERS = words.PREPOSITIONS | frozenset(
    """when whenever while once although though because what whatever how why where who which not no just
    let's let even sometimes then like looks sounds seems glad thanks thank congrats good sorry can't please
    a an some any one""".split()
)


def points_elsewhere(text: str, own_subject: bool = False) -> bool:
    """Whether a pronoun needs another sentence. A third person's clause may refer to its own subject."""
    plain = _NOT_POINTING.sub(" ", text)
    found = words.POINTERS.intersection(
        bare(word) for word in plain.split() if not word.istitle() or plain.startswith(word)
    )
    if own_subject:
        found -= {"his", "her", "its", "their"}
    return bool(found or _BARE_ONE.search(plain))


def substance(phrase: Words) -> list[str]:
    """The words that say something particular."""
    return [word for word in map(bare, phrase) if word and word not in _EMPTY and not word.endswith("ly")]


def is_worth_keeping(clause: Clause, text: str, dated: bool, exclaimed: bool) -> bool:
    lowered = {bare(word) for word in text.split() if word.islower()} | {bare(text.partition(" ")[0])}
    if lowered & words.HEDGES or lowered & words.ADDRESSEE:
        return False
    if points_elsewhere(text, own_subject=clause.who not in ("i", "we") and clause.who not in words.POINTERS):
        return False
    if clause.who.split()[0] in words.POINTERS and not _NOT_POINTING.match(clause.who):
        return False
    if clause.modal and not _is_ability(clause):
        return False
    if clause.base in words.MENTAL_VERBS and not (clause.base in ("need", "know") and _is_technical(clause)):
        return False
    if clause.rest and (bare(clause.rest[-1]) in words.PREPOSITIONS | words.DETERMINERS):
        return False
    if clause.who == "i" or clause.who.endswith(" and i"):
        return _about_oneself(clause, dated)
    if clause.who == "we":
        return _about_the_team(clause, dated)
    return _about_another(clause, dated, exclaimed)


def _is_ability(clause: Clause) -> bool:
    return clause.modal == "can" and clause.base in ("eat", "drink", "stand", "speak", "drive", "swim")


def _is_technical(clause: Clause) -> bool:
    if clause.who in ("i", "we") and (clause.base == "need" or clause.negated):
        return False
    return clause.rest[:1] != ("to",) and not words.PRODUCTS.isdisjoint(map(bare, clause.rest[:2]))


def _object(clause: Clause) -> Words:
    """The words up to where the verb's first phrase ends."""
    ends = (i for i, word in enumerate(clause.rest) if i > 1 and word in words.PREPOSITIONS | {"and", "when"})
    return clause.rest[: next((i for i in ends if clause.rest[i] != "of"), None)]


def _about_oneself(clause: Clause, dated: bool) -> bool:
    rest, thing = clause.rest, _object(clause)
    named = any(map(is_name, rest))
    if not substance(thing) or not words.OF_THE_MOMENT.isdisjoint(map(bare, thing)):
        return False
    if rest[0] in ("how", "what", "when", "where", "why", "so", "all") or "me" in thing:
        return False
    if bare(thing[-1]) in words.ABSTRACT and not named:
        return False
    # "the game" is one that was spoken of before.
    if "the" in rest[:2] and not (named or dated or words.WORK.intersection(rest)) and clause.base != "play":
        return clause.aspect == "present" and clause.base in (
            "lead",
            "manage",
            "own",
            "administer",
            "maintain",
            "run",
            "handle",
        )
    if clause.base == "be":
        return _is_trait(clause, named)
    if clause.aspect == "passive":
        return clause.group[-1] in words.TRAITS | _BEFALLS
    if clause.aspect == "ongoing":
        return clause.base in _ONGOING and not clause.over and not clause.negated
    if clause.over:
        if clause.negated or (rest[0] == "to" and clause.base in ("have", "get") and not dated):
            return False
        return dated or named or clause.base not in _LIGHT_VERBS or rest[0] in ("a", "an")
    if clause.base == "have":
        return rest[0] != "to" and (not clause.negated or rest[0] in ("a", "an", "kids", "children", "pets"))
    if clause.base in _LIGHT_VERBS - {"use"} or clause.base in ("plan", "intend", "aim"):
        habit = {"usually", "always", "often", "never"}.intersection(clause.group)
        return bool(
            habit or named or words.RECURRING.intersection(map(bare, rest)) or clause.base in ("take", "plan")
        )
    return True


_BEFALLS = frozenset(
    "diagnosed promoted hired fired laid accepted raised employed named called enrolled injured".split()
)


def _is_trait(clause: Clause, named: bool) -> bool:
    first = next((bare(word) for word in clause.rest if word not in ("very", "severely", "super")), "")
    if first in ("a", "an", "the"):
        return clause.rest[1] not in ("bit", "little", "lot") and bare(clause.rest[-1]) not in words.GUSH
    if first in ("in", "at", "on", "from"):
        return named or not words.WORK.isdisjoint(map(bare, clause.rest)) or "team" in clause.rest
    return first in words.TRAITS or first == "into" or is_name(clause.rest[0])


def _about_the_team(clause: Clause, dated: bool) -> bool:
    said = {bare(word) for word in (*clause.group, *clause.rest)}
    if said & words.OF_THE_MOMENT or (said & words.GUSH and clause.base in _LEISURE):
        return False
    if said & words.WORK or said & words.PRODUCTS:
        return bool(substance(clause.rest)) or dated
    if clause.base in ("use", "prefer", "decide", "choose", "switch", "move", "live", "hire", "adopt", "own"):
        return bool(substance(clause.rest))
    return clause.base not in _LEISURE and bool(said & words.RECURRING or any(map(is_name, clause.rest)))


def _about_another(clause: Clause, dated: bool, exclaimed: bool) -> bool:
    subject = [bare(word) for word in clause.subject]
    rest = [bare(word) for word in clause.rest]
    owned = subject[0] in ("my", "our")
    titled = len(subject) > 1 and is_name(clause.subject[1])
    if not (rest or (clause.over and (dated or owned))) or (subject[0] in _OPENERS and not titled):
        return False
    if not (owned or titled) and is_form(subject[0], "ing", "past") and subject[0] not in words.WORK:
        return False
    plain = {word for word in (*clause.subject[1:], *clause.group, *clause.rest) if word.islower()}
    plain = {bare(word) for word in plain} | ({subject[0]} if not titled else set())
    if {"favorite", "favourite"} & set(subject):
        return owned and len(subject) > 2 and bool(substance(clause.rest))
    if plain & words.GUSH or not plain.isdisjoint(words.OF_THE_MOMENT) or plain & {"so", "me", "us"}:
        return False
    if subject[-1] in words.ABSTRACT and not titled:
        return False
    specific = any(map(is_name, (*clause.subject[1:], *clause.rest))) or bool(plain & words.RECURRING)
    technical = not (words.WORK.isdisjoint(subject) and words.PRODUCTS.isdisjoint(subject))
    if clause.aspect == "ongoing" and clause.base not in _ONGOING:
        return False
    if clause.base in ("fail", "crash", "break", "throw", "return") or rest[:1] in (
        ["broken"],
        ["down"],
        ["wrong"],
    ):
        return False
    if clause.base in _STIRRING and not technical:
        return False
    if owned:
        return (
            specific or technical or bool(substance(clause.rest)) or clause.base in ("die", "pass", "retire")
        )
    if exclaimed and not technical:
        return False
    if specific or technical:
        return True
    opening = clause.subject[0]
    person = opening[0].isupper() and subject[0] not in words.DETERMINERS and not is_adjective(subject[0])
    return person and len(subject) == 1 and not opening.endswith("s") and bool(substance(clause.rest))
