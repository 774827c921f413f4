"""Turn a tool call into steps: none if it only browses or edits files, and one for each command of a shell call."""

import json
import re
import shlex
from collections.abc import Iterator
from typing import Any

from pydantic import Field

from afterturn.contracts.events import Message, ToolCall
from afterturn.contracts.skills import ToolStep
from afterturn.pipeline.reasoning.language.words import words
from afterturn.pipeline.reasoning.skills.shell import commands

_SHELL_TOOLS = frozenset(
    """bash sh zsh shell exec execute terminal powershell cmd command run runcommand runshell execcommand
    executecommand executebash runshellcommand shellcommand localshell runterminalcmd runinterminal""".split()
)
_IGNORED_TOOLS = frozenset(
    """read write edit multiedit view glob grep ls find readfile writefile editfile createfile listdir listfiles
    listdirectory searchfiles applypatch patch strreplace strreplaceeditor strreplacebasededittool notebookedit
    todowrite todoread todo updateplan think task agent bashoutput killshell writestdin exitplanmode
    askuserquestion toolsearch""".split()
)
"""Coding agents' tools for files and planning. Every job uses them, so they tell no job from another."""
_SKILL_TOOLS = frozenset("skill useskill loadskill readskill skillview viewskill activateskill".split())
_LOOKUP_VERBS = frozenset(
    """get list search find lookup look fetch read query retrieve describe show view check calculate compute
    count inspect browse""".split()
)
_SKILL_FILE = re.compile(r"[/\\\"' ]([a-z0-9-]{1,64})[/\\]{1,2}SKILL\.md")
_FAILURE = re.compile(
    r"\s*(?:error|fatal|failed|exception|traceback|npm err)\b(?!s|\W{0,3}0\b)", re.IGNORECASE
)
_EXIT = re.compile(r"exit(?:ed with)?[ _](?:code|status)\W{0,3}(\d+)", re.IGNORECASE)
_ERROR_LINE = re.compile(
    r"error|err!|fatal|fail|denied|not found|cannot|rejected|missing|no such", re.IGNORECASE
)
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_ARGUMENT_CHARACTERS = 20_000
"""Longer arguments are file contents and not parameters, and are not parsed."""


class TracedStep(ToolStep):
    origins: dict[str, str] = Field(default_factory=dict)
    """By parameter, where its value was first seen: the action that returned it, or "" for the user."""


def name_words(action: str) -> list[str]:
    return words(_CAMEL.sub(" ", action.rpartition("__")[2]))


def in_shell(step: ToolStep) -> bool:
    return step.action != step.tool


def looks_up(action: str) -> bool:
    """Whether the action's name says that it only reads, such as `get_order` or `kubectl get`."""
    named = name_words(action)
    return not _LOOKUP_VERBS.isdisjoint(named[1:2] if " " in action else named[:1] + named[-1:])


def only_looks(step: ToolStep) -> bool:
    return looks_up(step.action)


def parameters(arguments: str) -> dict[str, Any]:
    """The arguments as a JSON object. Empty if they are anything else."""
    try:
        found = json.loads(arguments) if len(arguments) < _ARGUMENT_CHARACTERS else {}
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def leaves(value: object) -> Iterator[str]:
    """The scalar values in nested JSON, in order, as text."""
    pending = [value]
    while pending:
        one = pending.pop()
        if isinstance(one, dict | list):
            pending += reversed([*(one.values() if isinstance(one, dict) else one)])
        else:
            yield str(one)


def skills_used(call: ToolCall) -> list[str]:
    """The skills that the call loads, through a host's skill tool or by reading their `SKILL.md`."""
    tool = "".join(name_words(call.name))
    if tool in _SKILL_TOOLS:
        given = parameters(call.arguments)
        return [str(given[key]) for key in ("skill", "name", "skill_name", "command") if key in given][:1]
    writes = any(verb in tool for verb in ("write", "edit", "patch", "create"))
    return [] if writes else _SKILL_FILE.findall(call.arguments[:_ARGUMENT_CHARACTERS])


def steps_of(call: ToolCall, result: Message | None, seen: list[tuple[str, str]]) -> list[ToolStep]:
    """`seen` holds the earlier texts that a value may come from, each with its action, or "" for the user."""
    tool, given = "".join(name_words(call.name)), parameters(call.arguments)
    error = _error(result) if result else None
    if tool in _SHELL_TOOLS:
        line = next((given[key] for key in ("command", "cmd", "script") if key in given), None)
        if line is not None or not given:
            return _shell_steps(call, line or call.arguments, error, result.content[:4000] if result else "")
    if tool in _IGNORED_TOOLS or tool in _SKILL_TOOLS:
        return []
    origins = {}
    for key, value in given.items():
        first = next(leaves(value), "").lower()
        if (
            len(first) > 2
            and (origin := next((who for who, text in seen if first in text), None)) is not None
        ):
            origins[key] = origin
    return [
        TracedStep(action=call.name, tool=call.name, arguments=call.arguments, error=error, origins=origins)
    ]


def _shell_steps(call: ToolCall, line: object, error: str | None, output: str) -> list[ToolStep]:
    found = commands(shlex.join(map(str, line)) if isinstance(line, list) else str(line))
    steps = [ToolStep(action=action, tool=call.name, arguments=shlex.join(rest)) for action, rest in found]
    if not (error and steps):
        return steps
    # The command that the output names most fully failed, and those after it never ran.
    said = set(words(output))
    failed = max(range(len(steps)), key=lambda n: (len(said.intersection(words(steps[n].action))), n))
    return [*steps[:failed], steps[failed].but(error=error)]


def _error(result: Message) -> str | None:
    """The line of the result that states its error. None if the call succeeded."""
    text, fields = result.content[:4000], parameters(result.content)
    code = _EXIT.search(text[:200]) or _EXIT.search(result.content[-100:])
    if not (result.is_error or fields.get("error") or (int(code[1][:4]) if code else _FAILURE.match(text))):
        return None
    if reported := next((fields[key] for key in ("error", "stderr", "output") if fields.get(key)), None):
        text = str(reported.get("message", reported) if isinstance(reported, dict) else reported)
    lines = [line.strip() for line in text.splitlines() if line.strip() and not _EXIT.match(line)]
    return next((line for line in lines if _ERROR_LINE.search(line)), lines[-1] if lines else "failed")[:300]
