"""Decides whether an English clause states something that will still matter after the conversation."""

from afterturn.pipeline.reasoning.language.verbs import is_form
from afterturn.pipeline.reasoning.reasoners.builtin import vocabulary as words
from afterturn.pipeline.reasoning.reasoners.builtin.grammar import Clause, Words, bare, is_name, names
from afterturn.pipeline.reasoning.reasoners.builtin.references import content_words, points_elsewhere
from afterturn.pipeline.reasoning.reasoners.builtin.triples import PLAN, without_time

_SUBORDINATORS = frozenset(
    "when whenever while once although though because what how why where who which".split()
)
_NOT_SUBJECTS = (
    _SUBORDINATORS
    | words.PREPOSITIONS
    | words.ADVERBS
    | frozenset("not no let let's then whatever like looks sounds seems glad".split())
    | frozenset("thanks thank sorry please a an some any one".split())
)
"""A clause that starts with one of these is a fragment or a generality, and is about nothing in particular."""
_LIGHT_VERBS = frozenset("have get make take do go see find give put keep come bring show spend plan".split())
"""Verbs that say little by themselves."""
_MALFUNCTIONS = frozenset("fail crash break throw return broken down wrong".split())
"""A report of a fault is out of date as soon as the fault is fixed."""
_OBJECT_WORDS = 3
"""About as many words as name a thing: "the load balancer"."""


def is_worth_keeping(clause: Clause, dated: bool, exclaimed: bool) -> bool:
    """`dated`: the clause mentions a date. `exclaimed`: its sentence ends in an exclamation mark."""
    is_ability = clause.modal == "can" and clause.base in ("eat", "drink", "speak", "drive")
    if clause.modal and not is_ability:
        return False
    if clause.base in words.MENTAL_VERBS and not _is_requirement_or_decision(clause):
        return False
    if clause.rest and bare(clause.rest[-1]) in words.PREPOSITIONS | words.DETERMINERS:
        return False  # The clause was cut short, or its object came earlier in the sentence.
    if clause.who == "i" or clause.who.endswith(" and i"):
        return _about_speaker(clause, dated)
    if clause.who == "we":
        return _about_team(clause, dated)
    return _about_third_party(clause, dated, exclaimed)


def is_stated_preference(clause: Clause) -> bool:
    """Whether it is "I prefer" with an object that can be understood alone, whatever else follows."""
    if (clause.who, clause.base, clause.aspect, clause.modal) != ("i", "prefer", "present", ""):
        return False
    chosen = clause.rest[:_OBJECT_WORDS]
    if chosen[:1] in (("the",), ("to",), ("not",)) or not words.HEDGES.isdisjoint(map(bare, clause.rest)):
        return False  # Often a choice for the matter at hand: "I prefer the second option".
    return bool(content_words(chosen)) and not points_elsewhere(" ".join(chosen))


def _is_requirement_or_decision(clause: Clause) -> bool:
    """Whether a verb of thought states a fact here: "we agreed to ...", "the build needs Java"."""
    if clause.base == "want":
        return not {"always", "never"}.isdisjoint(clause.group)
    if clause.base == "agree":
        return clause.who == "we" and clause.is_past
    return clause.base == "need" and clause.who not in ("i", "we") and clause.rest[:1] != ("to",)


def _is_technical(phrase: Words) -> bool:
    return any(word in words.WORK or word in words.PRODUCTS for word in map(bare, phrase))


def _has_name(phrase: Words) -> bool:
    """Whether it holds a name, a number or an identifier. Months and weekdays do not count."""
    return any(is_name(word) and not words.CALENDAR.match(word) for word in phrase)


def _names_plan(clause: Clause) -> bool:
    """As in "I am on the pro plan" and "I downgraded to basic"."""
    link, _, plan = without_time(clause.tail).partition(" ")
    changed = clause.is_past and clause.base in ("upgrade", "downgraded", "switch")
    current = clause.base == "be" and not clause.is_past and plan.startswith("the ")
    return link == ("to" if changed else "on") and (changed or current) and bool(PLAN.fullmatch(plan))


def _is_finished_chore(clause: Clause) -> bool:
    """A deed and its object with nothing more, which is how people report a task done: "I called the dentist"."""
    if (
        clause.aspect not in ("past", "perfect")
        or clause.negated
        or not 1 < len(clause.rest) <= _OBJECT_WORDS
    ):
        return False
    if clause.base in _LIGHT_VERBS | words.LIKES | words.DISLIKES | {"be", "use", "choose"}:
        return False
    thing = clause.rest[1:]
    is_concrete = len(content_words(thing)) == len(thing) and words.CONVERSATION_NOUNS.isdisjoint(thing)
    return clause.rest[0] in ("the", "my") and is_concrete


def _about_speaker(clause: Clause, dated: bool) -> bool:
    rest, named = clause.rest, _has_name(clause.rest)
    if _names_plan(clause) or _is_finished_chore(clause):
        return True
    # The verb's object ends at the next preposition or conjunction.
    ends = words.PREPOSITIONS - {"of"} | {"and", "when"}
    target = rest[: next((i for i, word in enumerate(rest) if i > 1 and word in ends), None)]
    if not content_words(target) or not words.CONVERSATION_NOUNS.isdisjoint(map(bare, target)):
        return False
    if rest[0] in _SUBORDINATORS or (rest[0] == "to" and clause.base in ("have", "manage") and not dated):
        return False
    # Without a name, "a great game", "a book that I like" and "some progress" identify nothing.
    vague = bare(target[-1]) in words.ABSTRACT or (words.SENTIMENT | {"so", "that"}).intersection(target)
    if vague and not named:
        return False
    # "I have been playing for years" and "I completed by 5 May" leave out the object.
    has_object = rest[0] not in ("for", "since", "by") or clause.base == "work"
    if not has_object and all(map(words.CALENDAR.match, names(rest))):
        return False
    # A bare "the game" refers to something said earlier.
    if "the" in rest[:2] and not (named or dated or _is_technical(rest)):
        return clause.aspect == "present" and clause.base in words.HABIT_VERBS
    if clause.base == "be":
        return _is_trait(clause) and (dated or not clause.is_past)
    if clause.aspect == "passive":
        return clause.group[-1] in words.TRAITS
    if clause.aspect == "ongoing":
        return (dated or clause.base in words.ONGOING_VERBS) and not (clause.is_past or clause.negated)
    if clause.base in words.LIKES | words.DISLIKES:
        return named or (rest[0] != "the" and not clause.is_past)
    if clause.is_past:
        return not clause.negated and (dated or named or clause.base in words.MILESTONE_VERBS)
    if clause.base == "have":
        # "I do not have it with me" is about the moment, and "I have no children" is not.
        if clause.negated or rest[0] == "no":
            return not words.PEOPLE.isdisjoint(map(bare, target))
        return rest[0] not in ("to", "the", "my", "some")
    said = {bare(word) for word in (*clause.group, *rest)}
    is_habit = clause.base in words.HABIT_VERBS or said & (words.RECURRING | {"usually", "always", "never"})
    return bool(is_habit) or ((named or _is_technical(rest)) and clause.base not in _LIGHT_VERBS)


def _is_trait(clause: Clause) -> bool:
    """Whether what follows "I am" lasts: a role, a condition or a place, and not a mood."""
    rest = tuple(word for word in clause.rest if word not in ("now", "very", "severely"))
    first = bare(rest[0]) if rest else ""
    if first in words.ARTICLES:
        return (words.SENTIMENT | {"only", "bit", "little"}).isdisjoint(map(bare, (*rest[1:2], rest[-1])))
    if first in ("in", "at", "on", "from"):
        return _has_name(rest) or _is_technical(rest) or "team" in rest
    # "I am interested in changing my plan" is a request.
    if len(rest) > 2 and first in ("interested", "afraid") and (is_form(rest[2], "ing") or "I" in rest):
        return False
    return first in words.TRAITS or (bool(rest) and is_name(rest[0]))


def _about_team(clause: Clause, dated: bool) -> bool:
    said = {bare(word) for word in clause.rest}
    if clause.rest[:2] == ("about", "to") or said & (words.CONVERSATION_NOUNS | words.SENTIMENT):
        return False
    if clause.aspect == "ongoing" and clause.base not in words.ONGOING_VERBS:
        return False
    if _names_plan(clause) or _is_finished_chore(clause):
        return True
    has_content = bool(content_words(clause.rest))
    if _is_technical((*clause.group, *clause.rest)):
        return has_content or dated
    if clause.base in ("use", "prefer", "decide", "agree", "choose", "live", "hire", "adopt", "own"):
        return has_content
    if clause.is_past:
        changed = clause.base in ("switch", "move") and has_content
        return changed or (clause.base in words.MILESTONE_VERBS and (dated or _has_name(clause.rest)))
    return clause.base not in _LIGHT_VERBS and (
        bool(said & words.RECURRING) or any(map(is_name, clause.rest))
    )


def _about_third_party(clause: Clause, dated: bool, exclaimed: bool) -> bool:
    subject = [bare(word) for word in clause.subject]
    owned = subject[0] in ("my", "our")
    technical = _is_technical(clause.subject)
    if not (clause.rest or (clause.is_past and (dated or owned))) or not _has_real_subject(clause):
        return False
    if {"favorite", "favourite"} & set(subject):
        return owned and bool(content_words(clause.rest))
    # Only lower-case words are judged, since a name may hold any word: "Great Britain".
    plain = {bare(word) for word in (*clause.subject, *clause.group, *clause.rest) if word.islower()}
    if plain & (words.SENTIMENT | {"so", "me", "us"}) or (plain & words.CONVERSATION_NOUNS and not technical):
        return False
    if clause.base in _MALFUNCTIONS or _MALFUNCTIONS.intersection(clause.rest[:1]):
        return False
    if clause.aspect == "ongoing" and clause.base not in words.ONGOING_VERBS:
        return False
    specific = any(map(is_name, (*clause.subject[1:], *clause.rest))) or bool(plain & words.RECURRING)
    abstract = subject[-1].removesuffix("'s") in words.ABSTRACT and not any(map(is_name, clause.subject[1:]))
    if technical or (specific and (owned or not (exclaimed or abstract))):
        return True
    if exclaimed or abstract:
        return False
    if owned:
        lasting = not clause.is_past or dated or clause.base in words.MILESTONE_VERBS
        return lasting and (not clause.rest or (clause.rest[0] != "my" and bool(content_words(clause.rest))))
    if clause.base in _LIGHT_VERBS - {"have"}:
        return False
    # A present passive, as in "rayon is derived from cellulose", explains something and is seldom small talk.
    if clause.aspect == "passive" and not clause.is_past:
        return subject[0] != "the"
    # What is left has no name but perhaps its first word, which has a capital anyway.
    may_be_name = clause.subject[0][0].isupper() and subject[0] not in words.DETERMINERS
    if _is_technical(clause.rest):
        return may_be_name or len(subject) == 1
    # A plural is a generality: "Pets brighten our days".
    is_one_name = may_be_name and len(subject) == 1 and not subject[0].endswith("s")
    return is_one_name and clause.rest[:1] != ("the",) and bool(content_words(clause.rest))


def _has_real_subject(clause: Clause) -> bool:
    """False where the parser took an imperative, a heading or a fragment for the subject."""
    first, *others = map(bare, clause.subject)
    if clause.subject[0].endswith(":"):
        return False
    if others and is_name(clause.subject[1]):
        return True  # A title may start with any word: "A Wizard of Earthsea".
    if first in _NOT_SUBJECTS:
        return False
    if others and is_form(first, "base") and others[0] in words.DETERMINERS:
        return False
    # "Boeing" and "Beijing" only look like verbs: a single word that is related to a name is a name.
    is_proper = not others and any(map(is_name, clause.rest[-1:]))
    return is_proper or first in words.WORK or not is_form(first, "ing", "past")
