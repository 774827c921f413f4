"""Reads standing instructions, nicknames and tasks from English clauses."""

import re

from afterturn.contracts.candidates import WE, Label, Statement
from afterturn.pipeline.reasoning.language.verbs import is_form, verb
from afterturn.pipeline.reasoning.reasoners.builtin import vocabulary as words
from afterturn.pipeline.reasoning.reasoners.builtin.grammar import Clause, bare, is_name, names, split_words
from afterturn.pipeline.reasoning.reasoners.builtin.references import content_words, points_elsewhere
from afterturn.pipeline.reasoning.reasoners.builtin.slots import noun
from afterturn.pipeline.reasoning.reasoners.builtin.triples import (
    Triple,
    split_replacement,
    usage,
    without_time,
)

_IMPERATIVE = re.compile(
    r"""(?P<scope>(?:from\ now\ on|going\ forward|in\ (?:the\ )?future|by\ default|as\ a\ rule),?[ ]
      |(?:when|whenever|before|after|if|every\ time|each\ time|for|in)\ [^,]{2,80},\ )?
    (?:(?:please|pls|just|you\ (?:should|must|need\ to)|let's)\ )*
    (?P<force>(?:always|never(?:\ ever)?|do\ not(?:\ ever)?|not|only|stop)\ )?
    (?:(?:make\ sure|be\ sure|remember)\ (?:to|you)\ (?P<always>always\ |never\ )?)?
    (?P<verb>[a-z-]+)\ ?(?P<rest>(?<=\ ).+|)""",
    re.VERBOSE | re.IGNORECASE,
)
_INDIRECT_WORDINGS = [
    (re.compile(pattern, re.IGNORECASE), plain)
    for pattern, plain in [
        (r"^(?:please|pls|I (?:want|need|would like) you to) ", ""),
        (r"^I would (?:rather|prefer) you (?:did |do )?not ", "do not "),
        (
            r"^no (?=(?:more )?(?:emojis?|semicolons|comments|bullet points|markdown|tabs)$)(?:more )?",
            "do not use ",
        ),
    ]
]
_STANDING = re.compile(
    r"\b(?:from now on|going forward|in (?:the )?future|by default|whenever|at all times|(?:every|each) time"
    r"|(?:before|after|when) (?:\w+ing|every|each|any)|before you"
    r"|(?:in|for|on) (?:all|every|each|this (?:repo|project)))\b",
    re.IGNORECASE,
)
_JUST_NOW = re.compile(
    r"\b(?:for now|right now|this time|yet|today|just now|for this(?! project| repo))\b", re.I
)
_ENCOURAGEMENT_VERBS = frozenset(
    "worry forget give hesitate let stay believe hope feel enjoy have get go take look know think try".split()
)
"""As in "never give up", which is no instruction unless it is about work."""
_STYLE = re.compile(
    r"\b(?:repl(?:y|ies)|answers?|respond|responses?|tone|emojis?|concise|brief|verbose|terse|bullet|english"
    r"|spelling|apologi[sz](?:e|ing)|explain|explanations|formal|tabs|spaces|quotes|indent|comments)\b",
    re.IGNORECASE,
)
_CALL_ME = re.compile(
    r"(?:(?:please|you can|just|everyone|people|friends) )*(?:calls? me|I go by) (\w[\w.-]*(?: [A-Z]\w+)?)$",
    re.I,
)
_TODO = re.compile(
    r"(?:(?:to-?do|action item): ?|(?:please )?"
    r"(?=remind (?:me|us) (?:to|about|on|tomorrow|at|next|in)\b))(.+)",
    re.I,
)
_INTENT = re.compile(r"to (?!be\b)([a-z]+) \S")


def nickname(text: str, speaker: str) -> Statement | None:
    found = _CALL_ME.match(text)
    if not found or not content_words((found[1],)) or found[1].lower() in ("later", "asap"):
        return None
    return Statement(
        text=text if text[:2] == "I " else f"call me {found[1]}",
        label="identity",
        subject=speaker,
        attribute="nickname",
        value=found[1],
        single=True,
        aliases=[found[1]],
        terms=["name", "nickname"],
    )


def instruction(text: str, speaker: str, exclaimed: bool) -> Statement | None:
    """Reads an imperative that is meant to outlast the turn: "Never push to main", "Use pnpm"."""
    for wording, plain in _INDIRECT_WORDINGS:
        text = wording.sub(plain, text)
    order = _IMPERATIVE.fullmatch(text)
    if not order:
        return None
    action = order["verb"].lower()
    force = (order["always"] or order["force"] or "").lower().strip()
    if force == "stop":
        if not is_form(action, "ing"):
            return None
        action = "use" if action == "using" else action
    elif not (
        is_form(action, "base") or action == "be" or (force and "-" in action) or _is_rule(force, order)
    ):
        return None
    if _JUST_NOW.search(text):
        return None
    rest = split_words(order["rest"])
    said = {bare(word) for word in rest}
    if action in _ENCOURAGEMENT_VERBS and not said & (words.WORK | words.PRODUCTS):
        return None
    if said & words.SENTIMENT or rest[:1] == ("us",) or not content_words(rest or (action,)):
        return None
    if not rest and force not in ("always", "never") and not _STYLE.search(text):
        return None
    if action in ("explain", "show", "tell", "fix", "find", "help") and not (force or order["scope"]):
        return None
    if points_elsewhere(" ".join(rest[:3])) and not _STANDING.search(" ".join(rest[:4])):
        return None
    if not _is_standing(text, action, force, rest, exclaimed):
        return None
    phrase, replaces = split_replacement(without_time(order["rest"]))
    if action in ("use", "avoid", "prefer", "stick"):
        phrase, _, other = phrase.removeprefix("using ").partition(" over ")
        found, replaces = usage(speaker, re.sub(r"^(?:to|with) ", "", phrase)), replaces or noun(other)
    else:
        found = Triple(speaker, action, phrase)
    negated = force.startswith(("never", "do not", "not", "stop")) != (action == "avoid")
    scope = order["scope"] or ""
    label: Label = "style" if _STYLE.search(text) else "workflow"
    return Statement(
        text=text,
        kind="instruction",
        label=label,
        subject=speaker,
        # A rule for one occasion does not replace the rule for another.
        attribute=found.attribute
        if not scope or _STANDING.fullmatch(scope.strip(", "))
        else f"{found.attribute} {scope.strip(', ').lower()}",
        value=found.value,
        single=found.single and not negated,
        negated=negated,
        replaces=replaces,
        entities=names(rest),
    )


def _is_standing(text: str, action: str, force: str, rest: tuple[str, ...], exclaimed: bool) -> bool:
    """Whether an imperative is a standing instruction and not a request for now."""
    said = {bare(word) for word in rest}
    concrete = bool(said & words.WORK or any(map(is_name, rest)) or _STYLE.search(text))
    if not concrete and (exclaimed or said & words.ABSTRACT or said & words.ADDRESSEE):
        return False
    if (
        force.startswith(("always", "never", "do not ever"))
        or _STANDING.search(text)
        or said & words.RECURRING
    ):
        return True
    if force == "do not" and concrete and action in ("add", "touch", "edit", "modify", "commit", "push"):
        return not points_elsewhere(text) and "my" not in said
    if not rest:
        return force in ("stop", "do not")
    # With no "always" or the like, "use the blue one" is about the task at hand.
    if points_elsewhere(text) or (rest[0] in ("my", "the", "a", "an", "your") and not said & words.PRODUCTS):
        return False
    if action in ("use", "avoid", "prefer", "stick", "indent"):
        return said.isdisjoint({"my", "the", "each"}) or concrete
    if action in ("reply", "answer", "respond", "be", "keep", "write", "speak"):
        return bool(_STYLE.search(text)) or (rest[0] == "in" and len(rest) == 2) or "short" in said
    return force in ("do not", "stop", "only") and concrete and said.isdisjoint({"my", "the"})


def rule(clause: Clause, text: str) -> Statement | None:
    """Reads a rule that is stated with "must" or "should": "PRs must have two reviews"."""
    if clause.modal not in ("must", "should"):
        return None
    said = {bare(word) for word in split_words(text)}
    general = clause.who.endswith("s") and clause.who.split()[0] not in words.DETERMINERS
    firm = clause.modal == "must" or general or said & {"always", "never", "all", "every"}
    if not firm or clause.who == "i" or said & (words.SENTIMENT | words.ADDRESSEE) or points_elsewhere(text):
        return None
    if not (said & words.WORK or said & words.PRODUCTS or any(map(is_name, clause.rest))):
        return None
    return Statement(
        text=text,
        kind="instruction",
        label="workflow",
        subject=WE if clause.who == "we" else " ".join(clause.subject),
        attribute=f"must {clause.base}",
        value=clause.tail,
        negated=clause.negated,
        entities=names(clause.rest),
    )


def reminder(text: str, speaker: str) -> Statement | None:
    found = _TODO.match(text)
    if not found or points_elsewhere(found[1]):
        return None
    return Statement(text=found[1], kind="task", subject=speaker, attribute="to do", value=found[1])


def is_commitment(clause: Clause, text: str, ahead: bool) -> bool:
    """Whether someone is to do a definite thing at a time still to come."""
    said = {bare(word) for word in split_words(text)}
    if not ahead or clause.is_past or clause.negated or said & (words.HEDGES | words.ADDRESSEE):
        return False
    if points_elsewhere(text) or not content_words(clause.rest) or said & words.SENTIMENT:
        return False
    if clause.base in ("need", "have") and _INTENT.match(clause.tail):
        # "I need to change my plan on May 20" asks for help now; a deadline makes it a task.
        return bool(said & {"by", "before"}) or bool(
            re.search(r"(?<!the )\b(?:tomorrow|tonight|next|this)\b", text)
        )
    if clause.modal in ("will", "must", "should") or "due" in clause.rest[:1]:
        return clause.base not in words.MENTAL_VERBS
    return clause.base in ("go", "plan") and bool(_INTENT.match(clause.tail))


def _is_rule(force: str, order: re.Match[str]) -> bool:
    """No list has every verb. "Always highlight X when …" shows by its form that the word is one."""
    unknown = verb(order["verb"].lower()) is None
    has_occasion = re.search(r"\b(?:when|whenever|before|after|if)\b", order["rest"]) is not None
    # In "Always great to hear when …" the word is an adjective.
    return (
        force in ("always", "never")
        and unknown
        and has_occasion
        and not re.match(r"\s*(?:to|when)\b", order["rest"])
    )
