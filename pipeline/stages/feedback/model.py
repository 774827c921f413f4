"""Interprets feedback with a model, which can act only on memories that it was shown."""

from itertools import chain, zip_longest
from pathlib import Path
from typing import Annotated, Literal

from afterturn.contracts.candidates import Candidate, Citation, Claim, Kind
from afterturn.contracts.feedback import Action, Step
from afterturn.contracts.memories import Memory
from afterturn.pipeline.privacy import redact
from afterturn.pipeline.reasoning.checks import check
from afterturn.pipeline.reasoning.models.answers import Answer, AnyCase, Items
from afterturn.pipeline.reasoning.models.model import Model
from afterturn.pipeline.reasoning.models.questions import Prompt, version_of
from afterturn.pipeline.reasoning.reasoners.model.transcript import clipped, quoted, section
from afterturn.pipeline.stages.feedback import cues, value_changes
from afterturn.pipeline.stages.feedback.targets import Targets, topic_words

_PROMPT = Prompt.load(Path(__file__).with_name("prompts") / "feedback.md")
_MAX_MEMORIES_SHOWN = 12
_MAX_ACTIONS = 6
_MAX_TEXT_CHARACTERS = 1_500
"""These three limits keep the prompt small, and bound what one answer can change."""


class _ProposedAction(Answer):
    action: Annotated[Action, AnyCase]
    memory: int = 0
    text: str = ""
    kind: Annotated[Kind | None, AnyCase] = None
    scope: Annotated[Literal["passing", "conditional", "lasting"], AnyCase] = "lasting"
    quote: str = ""


class _Actions(Answer):
    actions: Items[_ProposedAction]


def steps_by_model(targets: Targets, model: Model) -> list[Step]:
    said, reply = cues.own_words(targets.source), clipped(targets.reply, _MAX_TEXT_CHARACTERS)
    ranked = chain.from_iterable(zip_longest(targets.near(said), targets.near(reply)))
    shown = dict(
        enumerate([*{memory.id: memory for memory in ranked if memory}.values()][:_MAX_MEMORIES_SHOWN], 1)
    )
    chosen = {"chosen": True} if targets.chosen else {}
    rows = [
        quoted(
            {
                "memory": number,
                "kind": memory.kind,
                "text": clipped(memory.text, _MAX_TEXT_CHARACTERS),
                **chosen,
            }
        )
        for number, memory in shown.items()
    ]
    text = section("memories", rows) + section("reply", [quoted(reply)])
    text += section("feedback", [quoted({"speaker": targets.source.speaker, "text": said})])
    steps, remarks = [], cues.remarks(targets.source)
    for asked in model.ask(_PROMPT, text, _Actions).actions[:_MAX_ACTIONS]:
        quote = asked.quote if asked.quote and asked.quote in said else said
        old = None if asked.action == "add" else shown.get(asked.memory)
        around = [remark.quote for remark in remarks if quote in remark.quote] or [quote]
        if (
            asked.scope == "passing"
            or all(map(cues.is_temporary, around))
            or not (old or asked.action == "add")
        ):
            continue
        step = Step(action=asked.action, quote=quote, target=old.id if old else "")
        if asked.action not in ("add", "update"):
            steps.append(step)
        elif candidate := _checked_candidate(asked, old, targets):
            steps.append(step.but(candidate=candidate, model=model.name, prompt=version_of(_PROMPT)))
    return steps


def _checked_candidate(asked: _ProposedAction, old: Memory | None, targets: Targets) -> Candidate | None:
    """The model's new text as a candidate, if the feedback and the old memory support it."""
    source = targets.source.but(content=cues.own_words(targets.source))
    if not asked.text or redact(asked.text) != asked.text or (old and asked.text == old.text):
        return None
    if old:
        # The checks would put back the old value, which the old memory's words still bear out.
        for remark in cues.remarks(source):
            narrowed = Targets(targets.draft, source, chosen=old)
            swap = value_changes.contrasted(remark.body, narrowed) or value_changes.restated(
                remark.body, narrowed
            )
            if swap and topic_words(swap[1].text) == topic_words(asked.text):
                return swap[1]
    cited = [source, *([source.but(id=old.id, content=old.text)] if old else [])]
    candidate = Candidate(
        text=asked.text,
        kind=asked.kind or (old.kind if old else "fact"),
        label=old.label if old else "context",
        citations=[Citation(message=one.id, quote=one.content) for one in cited],
    )
    verdict = check(Claim(candidate=candidate, cited=cited))
    unchanged = old and verdict.candidate.text == old.text
    return None if verdict.verdict == "drop" or unchanged else verdict.candidate
