"""Finds which records of a rollout (a Codex transcript) were reverted.

Codex never changes a rollout to revert a thread. It starts another, `rollout-TIME-THREAD_ROLLOUT.jsonl`, whose
`history_base` names the rollout that it continues and the first record that it drops. A fork does the same
under a new thread id. So only the later files tell which turns were reverted.
"""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from afterturn.pipeline.hosts.command_hooks.transcripts import first_records
from afterturn.pipeline.hosts.command_hooks.turns import as_dict

_FILE_NAME = re.compile(r"rollout-.{19}-(?P<thread>[^_.]+)(?:_(?P<rollout>[^_.]+))?\.jsonl(?:\.zst)?")
_FOLDERS = ("sessions", "archived_sessions")


@dataclass(frozen=True)
class _Rollout:
    id: str
    thread: str
    age: tuple[bool, str, str]
    """Sorts a thread's rollouts from its first to its present one."""
    base: str | None
    base_end: int


def end_ordinal(path: Path) -> float:
    """The ordinal of the first record that no thread includes any more. Infinite if none was reverted."""
    if not (name := _FILE_NAME.fullmatch(path.name)):
        return math.inf
    files = [file for folder in _folders(path.absolute()) for file in folder.rglob("rollout-*")]
    if not any(f"{name['thread']}_" in file.name for file in files):
        return math.inf
    rollouts = sorted(filter(None, map(_rollout, files)), key=lambda rollout: rollout.age)
    by_id = {rollout.id: rollout for rollout in rollouts}
    if (wanted := name["rollout"] or name["thread"]) not in by_id:
        return math.inf
    # What one thread has reverted may live on in a fork that was made before.
    present = {rollout.thread: rollout for rollout in rollouts}.values()
    return max(_end_within(rollout, wanted, by_id) for rollout in present)


def _end_within(present: _Rollout, wanted: str, by_id: dict[str, _Rollout]) -> float:
    """How far the history that ends in `present` reaches into the wanted rollout."""
    rollout, end, visited = present, math.inf, set()
    while rollout.id != wanted:
        visited.add(rollout.id)
        if rollout.base not in by_id or rollout.base in visited:
            return 0
        rollout, end = by_id[rollout.base], min(end, rollout.base_end)
    return end


def _folders(path: Path) -> list[Path]:
    """The folders that may hold related rollouts: those of other dates, and the archive."""
    folder = path.parent
    while folder.name.isdigit():
        folder = folder.parent
    return [folder.parent / name for name in _FOLDERS] if folder.name in _FOLDERS else [folder]


def _rollout(path: Path) -> _Rollout | None:
    if not ((name := _FILE_NAME.fullmatch(path.name)) and (records := first_records(path, 1))):
        return None
    base = as_dict(as_dict(records[0].get("payload")).get("history_base"))
    end = base.get("end_ordinal_exclusive")
    return _Rollout(
        id=name["rollout"] or name["thread"],
        thread=name["thread"],
        age=(bool(name["rollout"]), str(records[0].get("timestamp")), path.name),
        # Despite its name, this field holds a rollout's id.
        base=str(base["thread_id"]) if "thread_id" in base else None,
        base_end=end if isinstance(end, int) else 0,
    )
