"""Write a procedure as a skill package. The same lessons give the same text, and a person's text is kept."""

import json
import re
from collections.abc import Collection, Sequence

from afterturn.contracts.skills import Package, Procedure, Run
from afterturn.pipeline.events.fields import storable
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.reasoning.skills.calls import looks_up, name_words
from afterturn.pipeline.reasoning.skills.instructions import BEGIN, END, named_steps
from afterturn.pipeline.reasoning.skills.lessons import outline, pitfalls, sequence, usage
from afterturn.pipeline.reasoning.skills.matching import fit, profile
from afterturn.pipeline.reasoning.skills.mining import SESSIONS_NEEDED, core_of
from afterturn.pipeline.reasoning.skills.requests import is_verb, meaning, topic, triggers
from afterturn.pipeline.reasoning.skills.skill_file import SKILL_FILE, skill_file_among, text_of
from afterturn.pipeline.store.skills.serving import PRIVATE_MARK

_CHECKSUM_COMMENT = re.compile(r"<!-- afterturn:written ([a-z]{8}) -->\n\Z")
_LETTERS = str.maketrans("0123456789", "ghijklmnop")
"""Spells the checksum without digits, so that it is not mistaken for an id or a secret."""


def write_skill(procedure: Procedure, name: str, published: Package | None) -> Package:
    """Write the whole `SKILL.md`, or only its learned section if a person wrote or edited the file."""
    files = dict(published.files) if published else {}
    # Bytes that are not UTF-8 are kept, so that the candidate fails and the person's text is not spoilt.
    old = text_of(published, "surrogateescape") if published else ""
    if not old or _unedited_body(old):
        text = _with_checksum(_skill_text(procedure, name))
    else:
        section = f"{BEGIN}\n## Learned from recorded runs\n\n{_lessons(procedure, '###')}{END}"
        before, _, rest = old.partition(BEGIN)
        text = before + section + rest.partition(END)[2] if END in rest else f"{old}\n{section}\n"
    files[skill_file_among(files) or SKILL_FILE] = text.encode(errors="surrogateescape")
    return Package(name=name, files=files)


def marked_private(package: Package) -> Package:
    """Add the mark of a user's own skill. An unedited text gets a new checksum, which stays last."""
    text = text_of(package, "surrogateescape")
    if PRIVATE_MARK in text:
        return package
    if body := _unedited_body(text):
        text = _with_checksum(f"{body}{PRIVATE_MARK}\n")
    else:
        text += f"\n{PRIVATE_MARK}\n"
    path = skill_file_among(package.files) or SKILL_FILE
    return package.but(files={**package.files, path: text.encode(errors="surrogateescape")})


def covers(package: Package, procedure: Procedure) -> bool:
    """Whether the package is about this job, by the actions that it names or else by its description."""
    core = core_of(procedure) or frozenset(procedure.actions)
    steps = named_steps(package, procedure.runs)
    named = {action for action, required in steps.items() if required or action in core}
    named = {a for a in named if a in core or not looks_up(a)}
    if package.name == procedure.name:
        return True
    if named:
        required = {action for action in named if steps[action]}
        return 3 * len(required & core) > 2 * len(core | (named - set(procedure.actions)))
    about, asked = profile(package), [run.request for run in procedure.runs if run.succeeded]
    own = topic(procedure.name)
    return (len(own) > 1 and own <= about.name) or 3 * sum(fit(about, one) > 0 for one in asked) > 2 * len(
        asked
    )


def similar_runs(package: Package, runs: Sequence[Run]) -> list[Run]:
    """Runs that used the skill, tried most of its steps, or asked for what it describes."""
    about = profile(package)
    steps = named_steps(package, runs)
    required = {action for action, needed in steps.items() if needed}
    core = {action for action in required if not looks_up(action)} or required
    return [
        run
        for run in runs
        if package.name in run.skills or _tries_job(run, core, steps.keys()) or fit(about, run.request) > 0
    ]


def _tries_job(run: Run, core: set[str], named: Collection[str]) -> bool:
    """Whether the run tried all of the core, or half of it and nothing else."""
    tried = {step.action for step in run.steps}
    strayed = any(action not in named and not looks_up(action) for action in tried)
    return bool(core) and (core <= tried or (2 * len(core & tried) >= len(core) and not strayed))


def _unedited_body(text: str) -> str | None:
    """The text before its checksum, if the pipeline wrote it and no person has edited it."""
    found = _CHECKSUM_COMMENT.search(text)
    body = text[: found.start()] if found else ""
    return body if found and found[1] == _checksum(storable(body)) else None


def _with_checksum(text: str) -> str:
    return f"{text}<!-- afterturn:written {_checksum(text)} -->\n"


def _checksum(text: str) -> str:
    """Stored at the end of a generated text, to detect a person's edit."""
    return digest(text, length=8).translate(_LETTERS)


def _skill_text(procedure: Procedure, name: str) -> str:
    worked = [run for run in procedure.runs if run.succeeded]
    core = [action for action in procedure.actions if action in core_of(procedure)] or procedure.actions
    title = " ".join(name_words(procedure.name)).capitalize()
    # A run that also did another job was perhaps asked for that one, so its verbs are not taken.
    pure = [
        run for run in procedure.runs if all(looks_up(a) or a in procedure.actions for a in sequence(run))
    ]
    asked = triggers(pure if len(pure) >= SESSIONS_NEEDED else worked)
    asked += [
        word
        for word in triggers(procedure.runs)
        if not (is_verb(word) or meaning(word) in map(meaning, asked))
    ]
    when = "Use when a request needs this job." + (
        f" Such requests often mention: {', '.join(asked)}." if asked else ""
    )
    lines = [
        f"---\nname: {json.dumps(name) if not name[:1].isalpha() else name}",
        f"description: {json.dumps(f'{title}. {when}', ensure_ascii=False)}\n---\n\n# {title}\n",
        f"## When to use\n\n{when} The job is done when `{core[-1]}` has succeeded.\n",
        "## When not to use\n\n- The user only asks a question, or wants something that these steps do not do.",
        "- What you look up shows that the request is not allowed. Your own rules come before this skill.",
    ]
    good = {sequence(run) for run in worked}
    if any(sequence(run) in good for run in procedure.runs if not run.succeeded):
        lines.append(
            f"- You have not made sure that `{core[-1]}` is called for, and with which values: "
            "some runs took these very steps without an error and still ended badly."
        )
    return "\n".join([*lines, "", _lessons(procedure, "##"), ""])


def _lessons(procedure: Procedure, heading: str) -> str:
    learned = outline(procedure.runs, core_of(procedure))
    steps = {action: required for action, required in learned.items() if action in procedure.actions}
    lines = [f"{heading} Steps\n"]
    for number, (action, required) in enumerate(steps.items(), 1):
        written, notes = usage(procedure.runs, action)
        verb = "Run" if any(s.action == action != s.tool for r in procedure.runs for s in r.steps) else "Call"
        lines.append(f"{number}. {'' if required else '(Optional) '}{verb} `{written}`.")
        lines += [f"   - {note}" for note in notes]
    if found := pitfalls(procedure.runs, steps):
        lines += [f"\n{heading} Pitfalls\n", *(f"- {line}" for line in found)]
    return "\n".join(lines) + "\n"
