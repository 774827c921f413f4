"""Read the steps that a `SKILL.md` prescribes, whether a person or the pipeline wrote it."""

import re
from collections.abc import Sequence

from afterturn.contracts.skills import Package, Run
from afterturn.pipeline.reasoning.skills.calls import parameters
from afterturn.pipeline.reasoning.skills.shell import commands
from afterturn.pipeline.reasoning.skills.skill_file import text_of

BEGIN = "<!-- afterturn:learned -->"
END = "<!-- /afterturn:learned -->"
_NUMBERED = re.compile(r" {0,2}(?:#+ )?(?:step )?\d+[.):] ", re.IGNORECASE)
_NON_STEP_HEADING = re.compile(
    r"#+ .*(?:pitfall|when |mistake|troubleshoot|error|avoid|parameter)", re.IGNORECASE
)
_OPTIONAL = re.compile(r"\b(?:optional(?:ly)?|if|when needed|as needed)\b", re.IGNORECASE)
_FORBIDDEN = re.compile(r"\W*(?:\d+\W+)?(?:never|do not|don't)\b", re.IGNORECASE)
_CODE = re.compile(r"`([^`]{1,300})`")
_SLOT = re.compile(r"<[\w -]{1,40}>")
_TOOL = re.compile(r"[\w.-]+")


def named_steps(package: Package, runs: Sequence[Run]) -> dict[str, bool]:
    """Actions in order, and whether each is required. If the file has a learned section, only that is read."""
    text = text_of(package)
    text = text.partition(BEGIN)[2].partition(END)[0] or text
    body = text[3:].partition("\n---")[2] if text.startswith("---") else text
    known = {step.action for run in runs for step in run.steps}
    keys = {key for run in runs for step in run.steps for key in parameters(step.arguments)}
    lines, skipping, fenced = [], False, False
    for line in body.splitlines():
        if line.lstrip().startswith("```"):
            fenced = not fenced
        elif line.startswith("#") and not fenced and not _NUMBERED.match(line):
            skipping = bool(_NON_STEP_HEADING.match(line))
        elif not skipping and not _FORBIDDEN.match(line):
            lines.append((f"`{line.strip()}`" if fenced else line, fenced or bool(_NUMBERED.match(line))))
    steps: dict[str, bool] = {}
    # Numbered lines and code blocks are tried first, and the prose only if they name no action.
    for chosen in ([line for line, listed in lines if listed], [line for line, _ in lines]):
        for line in chosen:
            for action in _actions(line, known, keys):
                steps.setdefault(
                    action,
                    not _OPTIONAL.search(line.partition(action)[0]) and "(optional" not in line.lower(),
                )
        if steps:
            break
    return steps


def _actions(line: str, known: set[str], keys: set[str]) -> list[str]:
    quoted: list[str] = []
    for code in _CODE.findall(line):
        head = code.partition("(")[0].strip()
        if head in known:
            quoted.append(head)
        elif head not in keys:
            quoted += [action for action, _ in commands(_SLOT.sub("0", head))]
    spaced = f" {' '.join(word.rstrip('.') for word in _TOOL.findall(line))} "
    bare = sorted((spaced.find(f" {a} "), a) for a in known if not a.isalpha() and f" {a} " in spaced)
    # A step that no run took still counts, so that a wrong one can be seen.
    return [action for action in quoted if action in known] or [action for _, action in bare] or quoted[:1]
