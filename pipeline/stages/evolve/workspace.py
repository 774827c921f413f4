"""The agent's file tools. They act on a copy in memory, so no path can lead anywhere else."""

import json
import re
from collections.abc import Sequence

from pydantic import BaseModel

from afterturn.contracts.skills import Package
from afterturn.pipeline.reasoning.models.markers import escape_markers
from afterturn.pipeline.reasoning.models.questions import Tool

MOST_FILES = 32
FILE_BYTES = 32_000

_PAGE_CHARACTERS = 6000
_PATH = re.compile(r"SKILL\.md|(?:scripts|references|assets)(?:/\w[\w.-]{0,63}){1,3}", re.ASCII)
_MISSING = "There is no such file."
_READ_ONLY = "Nothing was done: other skills can only be read."


class Listing(BaseModel):
    skill: str | None = None


class Reading(Listing):
    path: str
    offset: int = 0


class Deletion(Listing):
    path: str


class Writing(Deletion):
    text: str


def shown(value: object) -> str:
    """As one line of JSON, which can close no section and holds no tokenizer's marker."""
    return escape_markers(json.dumps(value, ensure_ascii=False))


def page(data: bytes, offset: int = 0) -> str:
    text, end = data.decode(errors="replace"), offset + _PAGE_CHARACTERS
    return shown({"text": text[offset:end]} | ({"next_offset": end} if end < len(text) else {}))


class Workspace:
    def __init__(self, draft: Package, others: Sequence[Package]) -> None:
        self._name = draft.name
        self._files = dict(draft.files)
        self._others = {other.name: other.files for other in others}

    def package(self) -> Package:
        return Package(name=self._name, files=dict(self._files))

    def tools(self) -> list[Tool]:
        return [
            Tool("list", "List the files of the stage, or of another skill.", Listing, self._list),
            Tool("read", "Read a file of the stage, or of another skill.", Reading, self._read),
            Tool("write", "Create or replace a whole file of the stage.", Writing, self._write),
            Tool("delete", "Delete a file of the stage.", Deletion, self._delete),
        ]

    def _folder(self, asked: Listing) -> dict[str, bytes]:
        return self._files if self._is_stage(asked) else self._others.get(asked.skill or "", {})

    def _is_stage(self, asked: Listing) -> bool:
        return asked.skill in (None, "", self._name)

    def _list(self, asked: Listing) -> str:
        return shown(sorted(self._folder(asked)))

    def _read(self, asked: Reading) -> str:
        data = self._folder(asked).get(asked.path)
        return _MISSING if data is None else page(data, max(0, asked.offset))

    def _write(self, asked: Writing) -> str:
        path, data = asked.path, asked.text.encode(errors="replace")
        if not self._is_stage(asked):
            return _READ_ONLY
        if not (path in self._files or _PATH.fullmatch(path)):
            return "Nothing was done: write SKILL.md, or a plain path in scripts/, references/ or assets/."
        if any(held.startswith(f"{path}/") or path.startswith(f"{held}/") for held in self._files):
            return "Nothing was done: one name cannot be both a file and a folder."
        if len(data) > FILE_BYTES or (path not in self._files and len(self._files) >= MOST_FILES):
            return f"Nothing was done: the stage takes {MOST_FILES} files of up to {FILE_BYTES} bytes."
        self._files[path] = data
        return "Written."

    def _delete(self, asked: Deletion) -> str:
        if not self._is_stage(asked):
            return _READ_ONLY
        return _MISSING if self._files.pop(asked.path, None) is None else "Deleted."
