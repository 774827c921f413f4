"""Let a model revise a mined skill. The result is a valid package that holds no identifier from any run."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import Field

from afterturn.contracts.errors import BadModelOutput
from afterturn.contracts.skills import Package, Procedure, Run
from afterturn.pipeline.reasoning.models.answers import Answer
from afterturn.pipeline.reasoning.models.model import Model
from afterturn.pipeline.reasoning.models.questions import ModelQuestion, Prompt
from afterturn.pipeline.reasoning.skills.common import GAP
from afterturn.pipeline.reasoning.skills.skill_file import describe, saved_bytes
from afterturn.pipeline.stages.evolve.packages import check_package
from afterturn.pipeline.stages.evolve.workspace import Workspace, as_json_line, page
from afterturn.pipeline.store.skills.serving import named_user

PROMPT = Prompt.load(Path(__file__).with_name("prompts") / "skill.md")

_TRIES = 3
"""Attempts at a valid package. Each is told the faults of the one before."""
# These bound the size and cost of one attempt.
_TOOL_STEPS = 8
_RUNS_OF_EACH_OUTCOME = 3
_STEPS_SHOWN = 16
_DIALOGUE_CHARACTERS = 3000
_OTHERS_SHOWN = 20
_FAULTS_SHOWN = 20
_VALUE = re.compile(r"[^\W_]++(?:[_.@+-]++[^\W_]++)*+")
_NAMED_VALUE = re.compile(r'(?:_id|_name|_code|Id|Name|"id)": ?"([^"\\\s]{4,80}+)"')


@dataclass(frozen=True)
class Revision:
    package: Package | None
    """None if nothing is worth changing."""
    merged: list[str] = field(default_factory=list)
    """The names of the other skills that it takes the place of."""


class _PublishAnswer(Answer):
    publish: bool
    merged: list[str] = Field(default_factory=list)


def revise(model: Model, procedure: Procedure, draft: Package, others: Sequence[Package]) -> Revision:
    others = [other for other in others if other.name != draft.name]
    workspace, faults = Workspace(draft, others), list[str]()
    # Values already in the draft came from a person or from all runs, so the model did not leak them.
    private = _identifiers(procedure.runs) - _values(
        " ".join([*map(_text, draft.files.values()), draft.name])
    )
    for _ in range(_TRIES):
        text = _render(procedure, workspace.package(), others, faults)
        question = ModelQuestion(PROMPT, text, _PublishAnswer, workspace.tools(), tool_steps=_TOOL_STEPS)
        (decision,) = model.ask_all([question])
        if not decision.publish:
            return Revision(None)
        package = workspace.package()
        trial = check_package(package)
        faults = [*([trial.detail] if trial.result == "failed" else []), *_leaks(package, private)]
        if named_user(saved_bytes(package)) != named_user(saved_bytes(draft)):
            faults.append("SKILL.md: leave `user` in its frontmatter as the draft had it, or absent")
        if not faults:
            # An unchanged draft cannot have merged another skill.
            merged = [other.name for other in others if other.name in decision.merged and package != draft]
            return Revision(package, merged)
    raise BadModelOutput(
        f"The model's skill was malformed, or held data from a run, {_TRIES} times. "
        "Set a more capable AFTERTURN_MODEL."
    )


def _render(procedure: Procedure, stage: Package, others: Sequence[Package], faults: list[str]) -> str:
    def shared(other: Package) -> int:
        return sum(action.encode() in saved_bytes(other) for action in procedure.actions)

    nearest = sorted(others, key=shared, reverse=True)[:_OTHERS_SHOWN]
    sections = {
        "procedure": [as_json_line({"name": stage.name, "actions": procedure.actions})],
        "runs": [as_json_line(_outline(run)) for run in _sample(procedure.runs)],
        "others": [
            as_json_line({"name": other.name, "description": describe(other)[:200]}) for other in nearest
        ],
        "stage": [as_json_line(sorted(stage.files))],
        "draft": [page(saved_bytes(stage))],
        "faults": [as_json_line(fault) for fault in faults[:_FAULTS_SHOWN]],
    }
    return "\n".join(
        row for tag, rows in sections.items() if rows for row in (f"<{tag}>", *rows, f"</{tag}>")
    )


def _sample(runs: Sequence[Run]) -> Iterator[Run]:
    """The latest successful and failed runs, preferring those with errors, which show the pitfalls."""
    ranked = sorted(runs, key=lambda run: (any(step.error for step in run.steps), run.stored), reverse=True)
    for succeeded in (True, False):
        yield from [run for run in ranked if run.succeeded == succeeded][:_RUNS_OF_EACH_OUTCOME]


def _outline(run: Run) -> dict[str, object]:
    steps = [
        [step.action[:80], step.arguments[:100], *([f"failed: {step.error[:160]}"] if step.error else [])]
        for step in run.steps[-_STEPS_SHOWN:]
    ]
    return {
        "succeeded": run.succeeded,
        "request": run.request[:400],
        "last_steps": steps,
        "dialogue": _dialogue(run),
    }


def _dialogue(run: Run) -> list[list[str]]:
    """The run's remarks within one budget. What the short ones leave of their share goes to the long ones."""
    left, limit = _DIALOGUE_CHARACTERS, 0
    for done, length in enumerate(sorted(len(remark.text) for remark in run.dialogue)):
        limit = min(length, left // (len(run.dialogue) - done))
        left -= limit
    return [
        [
            f"result of {remark.action[:80]}" if remark.role == "tool" else remark.role,
            remark.text if len(remark.text) <= limit else remark.text[:limit] + GAP,
        ]
        for remark in run.dialogue
    ]


def _identifiers(runs: Sequence[Run]) -> set[str]:
    """Values in the runs that could identify someone, such as ids, codes and email addresses."""
    found: set[str] = set()
    for run in runs:
        steps = (f"{step.arguments} {step.error or ''}" for step in run.steps)
        said = " ".join([run.request, *steps, *(remark.text for remark in run.dialogue)])
        found.update(value.casefold() for value in _VALUE.findall(said) if _looks_like_identifier(value))
        found.update(value.casefold() for value in _NAMED_VALUE.findall(said))
    return found - _values(" ".join(step.action for run in runs for step in run.steps))


def _looks_like_identifier(value: str) -> bool:
    digits = sum(map(str.isdigit, value))
    return len(value) >= 5 and ("@" in value or digits >= 3 or (digits > 0 and value.isupper()))


def _leaks(package: Package, private: set[str]) -> Iterator[str]:
    for path, data in package.files.items():
        for value in sorted(private & _values(f"{path} {Path(path).stem} {_text(data)}")):
            yield f"{path} holds {value}, a value from one run; write a parameter in its place"


def _values(text: str) -> set[str]:
    return set(_VALUE.findall(text.casefold()))


def _text(data: bytes) -> str:
    return data.decode(errors="replace")
