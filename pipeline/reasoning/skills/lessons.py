"""Derive a job's steps, parameters and pitfalls from its runs, without any run's values.

Shares are taken over distinct sequences of actions, so a run that repeats another changes nothing.
"""

import re
import shlex
from collections.abc import Collection, Sequence
from statistics import mean

from afterturn.contracts.skills import Run, ToolStep
from afterturn.pipeline.reasoning.language.words import STOP_WORDS, has_cjk, words
from afterturn.pipeline.reasoning.skills.calls import TracedStep, in_shell, only_looks, parameters
from afterturn.pipeline.reasoning.skills.common import GAP
from afterturn.pipeline.reasoning.skills.requests import PERSON_NOUNS, private_words

_MAX_PITFALLS = 12
"""Lines in a skill. Those with a known fix come first."""
_KEY = re.compile(r"[A-Za-z_][A-Za-z_-]{0,40}\d?")
_FLAG = re.compile(r"--[a-z][a-z-]{0,30}|-[A-Za-z]{1,3}")
_COMMON_ARGUMENTS = frozenset(
    """. origin main master HEAD dist dist/ dist/* build build/ src src/ tests tests/ head latest staging
    production prod requirements.txt package.json pyproject.toml Dockerfile""".split()
)
"""Shell arguments that identify nobody, so a skill may show them in place of a placeholder."""
_QUOTED = re.compile(r"(?<!\w)(?:'[^']{0,200}'|\"[^\"]{0,200}\"|`[^`]{0,200}`)")
_PREFIX = re.compile(r"(?:npm err!|error|fatal)\W{0,3}", re.IGNORECASE)
_ERROR_FIRST_WORDS = STOP_WORDS | frozenset(
    """not no cannot invalid missing unknown permission access failed unable insufficient connection file
    module user request rate timeout target build authentication""".split()
)
"""An error's capitalized first word is kept only if it is one of these. Any other may be a name."""
_STATE_WORDS = frozenset("not already must cannot".split())


def sequence(run: Run) -> tuple[str, ...]:
    """The actions that succeeded, in order, without repeats."""
    return tuple(dict.fromkeys(step.action for step in run.steps if not step.error))


def outline(runs: Sequence[Run], core: Collection[str]) -> dict[str, bool]:
    """The actions of successful runs in order, and whether each is required."""
    sequences = sorted({sequence(run) for run in runs if run.succeeded})
    looks = {step.action for run in runs for step in run.steps if only_looks(step)}
    share = {
        a: mean(a in order for order in sequences) for a in sorted({a for order in sequences for a in order})
    }
    # A lookup is harmless, so it is listed at a lower share than an action that changes something.
    kept = [a for a in share if a in core or share[a] >= (0.2 if a in looks else 0.5)]

    supplies = {
        (origin, step.action)
        for run in runs
        for step in run.steps
        if run.succeeded and isinstance(step, TracedStep)
        for origin in step.origins.values()
    }

    def precedence(a: str, b: str) -> int:
        """Above 0 if `a` goes before `b`: because it supplies a value to `b`, or else because it mostly came first."""
        if needed := ((a, b) in supplies) - ((b, a) in supplies):
            return needed
        return sum(1 if s.index(a) < s.index(b) else -1 for s in sequences if a in s and b in s and a != b)

    steps = {}
    while kept:
        first = min(kept, key=lambda a: (sum(precedence(b, a) > 0 for b in kept), a not in looks))
        kept.remove(first)
        steps[first] = first in core or share[first] >= 0.75
    # What was sometimes looked up after the job was done belongs to the user's next question.
    while steps and (last := next(reversed(steps))) in looks and not steps[last]:
        del steps[last]
    return steps


def usage(runs: Sequence[Run], action: str) -> tuple[str, list[str]]:
    """How to write the action in a skill, and a line for each parameter that says where its value comes from."""
    calls = [
        (run, s) for run in runs if run.succeeded for s in run.steps if s.action == action and not s.error
    ]
    if calls and in_shell(calls[0][1]):
        forms = {_argument_template(step) for _, step in calls}
        form = min(forms, key=lambda one: (-len(one), one))
        asked = {
            slot
            for run, step in calls
            for slot, value in zip(_argument_template(step), shlex.split(step.arguments), strict=True)
            if set(words(value)) & set(words(run.request)) - STOP_WORDS
        }
        slots = dict.fromkeys(slot for slot in form if "<" in slot)
        notes = [f"`{s}`: from {'the request' if s in asked else 'the work at hand'}" for s in slots]
        return " ".join([action, *form]), notes
    given = [parameters(step.arguments) for _, step in calls]
    notes = []
    for key in sorted({key for one in given for key in one if _KEY.fullmatch(key)}):
        origins = {s.origins[key] for _, s in calls if isinstance(s, TracedStep) and key in s.origins} - {
            action
        }
        sources = [f"`{origin}`" if origin else "the user" for origin in sorted(origins)]
        where = f"from {' or '.join(sources[:3])}" if sources else "work it out from the conversation, or ask"
        notes.append(f"`{key}`{'' if all(key in one for one in given) else ' (if needed)'}: {where}")
    return action, notes


def _argument_template(step: ToolStep) -> tuple[str, ...]:
    """A shell step's arguments, with placeholders such as `<path>` for the values."""
    form: list[str] = []
    for word in shlex.split(step.arguments):
        flag, equals, _ = word.partition("=")
        if word in _COMMON_ARGUMENTS or _FLAG.fullmatch(word):
            form.append(word)
        elif equals and _FLAG.fullmatch(flag):
            form.append(f"{flag}=<{flag.lstrip('-')}>")
        elif form and form[-1].startswith("--") and "=" not in form[-1]:
            form.append(f"<{form[-1][2:]}>")
        else:
            slot = "text" if " " in word else "path" if "/" in word else "value"
            earlier = sum(one.startswith(f"<{slot}") for one in form)
            form.append(f"<{slot}{earlier + 1 if earlier else ''}>")
    return tuple(form)


def pitfalls(runs: Sequence[Run], steps: dict[str, bool]) -> list[str]:
    """A line for each error and its fix, and for each step that failed runs skipped."""
    private = private_words(runs)
    fixes: dict[tuple[str, str], set[str]] = {}
    for run in runs:
        for place, step in enumerate(run.steps):
            if step.error and step.error != GAP and step.action in steps:
                fixes.setdefault((step.action, _masked(step.error, private)), set()).update(_fix(run, place))
    lines = [
        f'`{action}` can fail with "{error}". '
        + (
            f"What fixed it: {min(found, key=lambda fix: (len(fix), fix))}."
            if found
            else "No fix is known: do not repeat the call unchanged."
        )
        for (action, error), found in sorted(fixes.items(), key=lambda pair: (not pair[1], pair[0]))
    ]
    required = [action for action, needed in steps.items() if needed]
    failed = [sequence(run) for run in runs if not run.succeeded]
    for action in required[:-1]:
        always = all(action in sequence(run) for run in runs if run.succeeded)
        if always and any(required[-1] in order and action not in order for order in failed):
            lines.append(f"Do not skip `{action}`: runs that went on to `{required[-1]}` without it failed.")
    return lines[:_MAX_PITFALLS]


def _fix(run: Run, place: int) -> list[str]:
    """What differed when the action next worked. If another error came first, this one's fix is unclear."""
    failed, later = run.steps[place], run.steps[place + 1 :]
    end = next((n for n, step in enumerate(later) if step.action == failed.action), None)
    if end is None or later[end].error:
        return []
    if in_shell(failed):
        changed = [part for part in _argument_template(later[end]) if part not in _argument_template(failed)]
    else:
        before, after = parameters(failed.arguments), parameters(later[end].arguments)
        changed = sorted(k for k in {*before, *after} if before.get(k) != after.get(k) and _KEY.fullmatch(k))
    between = dict.fromkeys(f"`{step.action}`" for step in later[:end] if not step.error)
    parts = [f"running {', '.join([*between][:3])}"] if between else []
    again = f" with {'' if in_shell(failed) else 'a corrected '}{', '.join(f'`{k}`' for k in changed)}"
    return [", then ".join([*parts, "trying again" + (again if changed else "")])]


def _masked(error: str, private: set[str]) -> str:
    """Replace the names, numbers and values in an error message with "…"."""
    opening = _PREFIX.match(error)
    kept: list[str] = []
    for token in _QUOTED.sub("…", error[opening.end() if opening else 0 :]).split()[:30]:
        word = token.strip(".,:;!?()[]")
        low = word.lower()
        opens = not kept and (low in _ERROR_FIRST_WORDS or word.endswith(("Error", "Exception")))
        plain = word.replace("'", "").replace("-", "", 1).isalpha() and not has_cjk(word)
        may_be_name = bool(kept) and kept[-1].lower() in PERSON_NOUNS and low not in STOP_WORDS | _STATE_WORDS
        if plain and (word.islower() or opens) and private.isdisjoint(words(low)) and not may_be_name:
            kept.append(word + (token[-1] if token[-1] in ",:" else ""))
        elif kept[-1:] != ["…"]:
            kept.append("…")
    return " ".join(kept)
