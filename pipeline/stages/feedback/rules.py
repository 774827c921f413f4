"""Interprets feedback without a model. It stores only words from the user or from the old memory."""

import re

from afterturn.contracts.candidates import WE, Candidate, Window
from afterturn.contracts.feedback import Action, Step
from afterturn.contracts.memories import Memory
from afterturn.pipeline.reasoning.language.verbs import is_form, verb
from afterturn.pipeline.reasoning.language.words import capitalised, has_cjk
from afterturn.pipeline.reasoning.reasoners.builtin import BuiltinReasoner
from afterturn.pipeline.reasoning.reasoners.builtin.references import points_elsewhere
from afterturn.pipeline.reasoning.reasoners.protocol import Known
from afterturn.pipeline.stages.feedback import cues, value_changes
from afterturn.pipeline.stages.feedback.cues import Remark
from afterturn.pipeline.stages.feedback.targets import Targets, share, topic_words

_ORDER = re.compile(
    r"(?P<lasting>(?:when|whenever|if|unless|every time|for|in|on|before|after) [^,]{2,80}, "
    r"|(?:from now on|going forward),? )?(?:please )?(?P<ever>always |never |do not |don't |stop )?(?P<verb>\w+) \S.*"
    r"|(?P<chinese>(?:以后|今后|别再|不要|如果.+[，,]|.+(?:时|的时候)[，,]).+)",
    re.IGNORECASE,
)
_STANDING = re.compile(
    r"always|never|when(?:ever)? \w+ing|whenever|every time|from now on|going forward", re.I
)
_OBLIGED = re.compile(r"\b(?:needs?|ha(?:ve|s)) to\b")
""""You no longer need to squash commits" is about "Squash commits"."""
_PLACE_MEANT = re.compile(
    r" (?:there|(?:to|at|on|in) (?:that \w+|it|him|her|them))(?: any ?more)?(?:,? (?:please|pls|thanks))?$",
    re.I,
)
"""It stands for a part of the instruction that is being ended, and shares no word with it."""


def steps_by_rule(targets: Targets, known: Known) -> list[Step]:
    found = []
    for remark in cues.remarks(targets.source):
        if not cues.is_temporary(remark.quote) and (targets.source.aside or cues.has_feedback_cue(remark)):
            found += _steps(remark, targets, known)
    return found


def _steps(remark: Remark, targets: Targets, known: Known) -> list[Step]:
    """The steps for one sentence. Tried in order: forget, change a value, archive, confirm, add."""
    body, marks, explicit = remark.body, remark.marks, targets.source.aside
    denies, unclear_before = bool(marks & {"stale", "wrong"}), len(targets.unclear)

    def on(action: Action, memory: Memory | None, candidate: Candidate | None = None) -> list[Step]:
        return (
            [Step(action=action, quote=remark.quote, target=memory.id, candidate=candidate)] if memory else []
        )

    if named := cues.FORGET.fullmatch(body) or (explicit and cues.REMOVE.fullmatch(body)):
        return on("delete", targets.only(targets.about(cues.named_by(named))))
    if not body:
        action: Action = "archive" if denies else "reinforce"
        return on(action, targets.only(targets.stated())) if denies or "right" in marks else []
    corrects = explicit or denies or "corrects" in marks
    if swap := value_changes.contrasted(body, targets) or (
        corrects and value_changes.restated(body, targets)
    ):
        return on("update", *swap)
    if len(targets.unclear) > unclear_before:
        return []
    if named := cues.ENDED.fullmatch(body) or (explicit and cues.DENIED.fullmatch(body)):
        held = targets.about(_OBLIGED.sub("", cues.named_by(named)))
        # "We no longer use npm" agrees with "Don't use npm", and undoes nothing that has happened.
        if not named["a"]:
            held = [
                m
                for m in held
                if not m.negated and m.kind != "event" and value_changes.same_owner(body, m, targets)
            ]
        # In a turn, "we left early" or "I stopped the server" is news, and ends no memory.
        if not explicit and named["e"] and "ing " not in named["e"]:
            held = []
        if not explicit and (named["a"] or named["f"]) and not cues.OF_A_MEMORY.search(body):
            held = []
        if held:
            return on("archive", targets.only(held))
    if ended := targets.only(_called_off(body, targets)):
        stated = _new_statements(remark, targets, known)
        return on("update", ended, stated[0]) if stated else on("archive", ended)
    if explicit and (named := cues.CONFIRMED.fullmatch(body)):
        return on("reinforce", targets.only(targets.about(cues.named_by(named))))
    stated = _new_statements(remark, targets, known)
    if marks & {"right", "told"} and not denies:
        same = [
            m
            for m in targets.about(body)
            for new in stated
            if (m.negated, m.value) == (new.negated, new.value)
        ]
        if len(same) == 1:
            return on("reinforce", same[0])
    meant = targets.only(targets.stated()) if denies or (targets.chosen and "right" not in marks) else None
    if meant and stated and (targets.chosen or "stale" in marks or share(topic_words(body), meant) >= 0.5):
        return on("update", meant, stated[0]) + _added(remark, stated[1:])
    if meant and denies and (targets.chosen or "stale" in marks):
        return on("archive", meant)
    # A turn's plain statements are extraction's to find.
    return _added(remark, [new for new in stated if explicit or new.kind == "instruction"])


def _called_off(body: str, targets: Targets) -> list[Memory]:
    """The speaker's instructions and habits that "Stop ..." or "Don't ... anymore" may mean."""
    order = cues.CALLED_OFF.fullmatch(body)
    if not order or targets.chosen or not (action := verb(order["verb"].lower())):
        return []
    for_good, target = body.lower().endswith("more"), _PLACE_MEANT.sub("", order["target"])
    # "Stop the server" and "Stop running the tests" are about the work at hand.
    if not for_good and (action.form != "ing" or (target == order["target"] and " the " in target)):
        return []
    source = targets.source
    return [
        memory
        for memory in targets.about(f"{action.base} {target}")
        if (memory.kind == "instruction" or (for_good and memory.kind == "fact" and topic_words(target)))
        and not memory.negated
        and memory.subject in (source.speaker, WE)
        and topic_words(memory.attribute) >= topic_words(action.base)
        # With only a verb to go by, "that" must be something from this conversation.
        and (topic_words(target) or any(cited.session == source.session for cited in memory.sources))
    ]


def _added(remark: Remark, stated: list[Candidate]) -> list[Step]:
    return [Step(action="add", quote=remark.quote, candidate=new) for new in stated]


def _new_statements(remark: Remark, targets: Targets, known: Known) -> list[Candidate]:
    """What the sentence itself states, as candidates."""
    body, source = re.sub(r"^not to ", "do not ", remark.body), targets.source
    if "[REDACTED" in body:
        return []
    if much := cues.TOO_MUCH.fullmatch(body):
        english, chinese = "Avoid {what} that are too {how}.", "{zh_what}不要太{zh_how}。"
        text = (english if much["what"] else chinese).format(**much.groupdict())
        return [Candidate(text=text, kind="instruction", label="style", subject=source.speaker)]
    if found := BuiltinReasoner().extract(Window(new=[source.but(content=body)]), known):
        return found
    text = capitalised(body) + ("。" if has_cjk(body) else ".")
    if (order := _ORDER.fullmatch(body)) and not points_elsewhere(body.rpartition(", ")[2]):
        action = (order["verb"] or "").lower()
        form = is_form(action, "ing") if "stop" in (order["ever"] or "").lower() else is_form(action, "base")
        commands = order["chinese"] or action == "be" or (form and action != "mind")
        insists = "told" in remark.marks and (order["lasting"] or order["ever"] or order["chinese"])
        if commands and (source.aside or insists or (remark.marks and _STANDING.match(body))):
            return [Candidate(text=text, kind="instruction", label="workflow", subject=source.speaker)]
    if targets.chosen and share(topic_words(body), targets.chosen) and not cues.ENDED.fullmatch(body):
        return [Candidate(text=text, kind=targets.chosen.kind, label=targets.chosen.label)]
    return []
