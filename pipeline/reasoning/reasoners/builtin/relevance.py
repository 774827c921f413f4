"""Whether an English clause says something that will still matter later."""

from afterturn.pipeline.reasoning.language.dates_en_words import ROUTINES
from afterturn.pipeline.reasoning.language.verbs import is_form
from afterturn.pipeline.reasoning.reasoners.builtin import vocabulary as words
from afterturn.pipeline.reasoning.reasoners.builtin.grammar import Clause, bare, is_adjective, is_name
from afterturn.pipeline.reasoning.reasoners.builtin.personal_facts import about_oneself
from afterturn.pipeline.reasoning.reasoners.builtin.references import substance

_LEISURE = frozenset(
    "go have see play do get make take spend enjoy love like share talk watch be come".split()
)
_STIRRING = frozenset(
    "bring give make help keep remind mean look feel sound seem come get inspire show teach matter".split()
)
_NUMBERS = frozenset("one two three four five six seven eight nine ten twelve thirty sixty ninety".split())
_OUT_OF_ORDER = (["broken"], ["down"], ["wrong"])
_OPENERS = (
    words.PREPOSITIONS
    | words.ADVERBS
    | frozenset(
        """when whenever while once although though because what whatever how why where who which not no just
    let's let even sometimes then like looks sounds seems glad thanks thank congrats good sorry can't please
    a an some any one""".split()
    )
)


def is_worth_keeping(clause: Clause, dated: bool, exclaimed: bool) -> bool:
    if clause.modal and not _is_ability(clause):
        return False
    if clause.base in words.MENTAL_VERBS and not _states_a_norm(clause):
        return False
    if clause.rest and (bare(clause.rest[-1]) in words.PREPOSITIONS | words.DETERMINERS):
        return False
    if clause.who == "i" or clause.who.endswith(" and i"):
        return about_oneself(clause, dated)
    if clause.who == "we":
        return _about_the_team(clause, dated)
    return _about_another(clause, dated, exclaimed)


def _is_ability(clause: Clause) -> bool:
    return clause.modal == "can" and clause.base in ("eat", "drink", "stand", "speak", "drive", "swim")


def _is_measure(clause: Clause) -> bool:
    return clause.aspect == "present" and len(clause.rest) > 1 and clause.rest[-2] in _NUMBERS


def _states_a_norm(clause: Clause) -> bool:
    """Whether a verb of the mind here tells of a requirement, a habit or a decision."""
    if clause.base == "want":
        return not {"always", "never"}.isdisjoint(clause.group) and clause.aspect == "present"
    if clause.base == "agree":
        return clause.who == "we" and clause.over and clause.rest[:1] in (("to",), ("on",))
    return clause.base == "need" and clause.who not in ("i", "we") and clause.rest[:1] != ("to",)


def _about_the_team(clause: Clause, dated: bool) -> bool:
    said = {bare(word) for word in (*clause.group, *clause.rest)}
    if (
        "we" in said
        or clause.rest[:2] == ("about", "to")
        or said & words.OF_THE_MOMENT
        or (said & words.GUSH - {"key", "hard"})
        or "together" in said
    ):
        return False
    if (clause.aspect == "ongoing" and clause.base not in words.ONGOING_VERBS) or "can" in said:
        return False
    # "Then we move to the next step" walks through a procedure.
    if clause.base in ("move", "switch") and clause.aspect == "present" and not (dated or said & words.WORK):
        return False
    if clause.base in ("decide", "agree") and clause.over:
        return len(substance(clause.rest)) > 1 or any(map(is_name, clause.rest))
    if said & words.WORK or not words.PRODUCTS.isdisjoint(map(bare, clause.rest)):
        return bool(substance(clause.rest)) or dated
    if clause.base in ("use", "prefer", "decide", "choose", "switch", "move", "live", "hire", "adopt", "own"):
        return bool(substance(clause.rest))
    if clause.base in ("have", "get") and (said & words.PEOPLE - {"friend", "family"} or "married" in said):
        return True
    if clause.over:
        return clause.base in words.TURNING_VERBS - {"start"} and (dated or any(map(is_name, clause.rest)))
    return (
        clause.base not in _LEISURE
        and clause.aspect == "present"
        and bool(said & words.RECURRING or any(map(is_name, clause.rest)))
    )


def _about_another(clause: Clause, dated: bool, exclaimed: bool) -> bool:
    subject = [bare(word) for word in clause.subject]
    rest = [bare(word) for word in clause.rest]
    owned = subject[0] in ("my", "our")
    titled = len(subject) > 1 and is_name(clause.subject[1])
    complete = rest or (clause.over and (dated or owned)) or clause.base in ("require", "deprecate", "allow")
    if not complete or (subject[0] in _OPENERS and not titled):
        return False
    imperative = len(subject) > 1 and is_form(subject[0], "base") and subject[1] in words.DETERMINERS
    if imperative or any(word.endswith(":") for word in clause.subject[:1]):
        return False
    # Boeing and Beijing only look like verbs: a lone word that is related to a name is a name.
    titled = titled or (len(subject) == 1 and bool(clause.rest) and is_name(clause.rest[-1]))
    if not (owned or titled) and is_form(subject[0], "ing", "past") and subject[0] not in words.WORK:
        return False
    plain = {word for word in (*clause.subject[1:], *clause.group, *clause.rest) if word.islower()}
    plain = {bare(word) for word in plain} | ({subject[0]} if not titled else set())
    if {"favorite", "favourite"} & set(subject):
        return owned and len(subject) > 2 and bool(substance(clause.rest))
    if subject[-1] == "day" and not ROUTINES.isdisjoint(subject[-2:]):
        return bool(rest) and rest[-1].endswith(("day", "days")) and is_name(clause.rest[-1])
    technical = not words.WORK.isdisjoint(subject) or not words.PRODUCTS.isdisjoint(subject)
    technical = technical or (rest[:1] == ["our"] and not words.WORK.isdisjoint(rest))
    if technical:
        plain -= (
            {"key", "hard", "error", "errors", "issue", "issues", "bug"} if clause.base != "be" else {"key"}
        )
    if plain & words.GUSH or not plain.isdisjoint(words.OF_THE_MOMENT) or plain & {"so", "me", "us", "well"}:
        return False
    if (
        subject[-1].removesuffix("'s") in words.ABSTRACT
        and not titled
        and not _is_subscription(clause)
        and not any(map(is_name, clause.subject[2:]))
    ) or subject[0] in ("every", "option"):
        return subject[0] == "every" and not words.WORK.isdisjoint(subject)
    if clause.base == "be" and (rest[:1] in (["like"], ["all"], ["about"])):
        return False
    specific = any(map(is_name, (*clause.subject[1:], *clause.rest))) or bool(plain & words.RECURRING)
    specific = specific or (clause.base in ("last", "cost", "expire", "cover") and _is_measure(clause))
    if clause.aspect == "ongoing" and clause.base not in words.ONGOING_VERBS:
        return False
    if clause.base in ("fail", "crash", "break", "throw", "return") or rest[:1] in _OUT_OF_ORDER:
        return False
    if clause.base in _STIRRING and not technical:
        return False
    if owned:
        if specific or technical or clause.base in ("die", "pass", "retire", "graduate"):
            return True
        lasting = not clause.over or dated or clause.base in words.TURNING_VERBS
        return lasting and len(subject) < 5 and bool(substance(clause.rest)) and rest[0] != "my"
    # "Bob is the man" praises him; a role would be of something, or a word of work.
    if (
        clause.base == "be"
        and rest[:1] == ["the"]
        and len(rest) == 2
        and not (specific or rest[1] in words.WORK)
    ):
        return False
    if exclaimed and not technical:
        return False
    if specific or technical:
        return True
    # A present passive ("X is derived from Y") is how people explain, not how they chat.
    if clause.aspect == "passive" and not clause.over and rest and rest[0] in words.PREPOSITIONS:
        return subject[0] != "the" and not plain & words.ABSTRACT
    opening = clause.subject[0]
    person = opening[0].isupper() and subject[0] not in words.DETERMINERS and not is_adjective(subject[0])
    if (person or (len(subject) == 1 and not is_adjective(subject[0]))) and not words.WORK.isdisjoint(rest):
        return True
    return person and len(subject) == 1 and not opening.endswith("s") and bool(substance(clause.rest))


def _is_subscription(clause: Clause) -> bool:
    """ "My plan is Basic" names a product, where "My plan is to rest" tells of an intention."""
    named = len(clause.rest) == 1 and clause.rest[0].istitle() and not words.CALENDAR.match(clause.rest[0])
    return named and clause.base == "be" and clause.who in ("my plan", "our plan")
