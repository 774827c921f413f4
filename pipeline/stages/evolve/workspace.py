"""The file tools of the model that revises a skill. They act on a copy in memory, and never touch the disk."""

import json
import re
from collections.abc import Sequence

from pydantic import BaseModel

from afterturn.contracts.skills import Package
from afterturn.pipeline.reasoning.models.markers import escape_markers
from afterturn.pipeline.reasoning.models.questions import Tool

# What the model may write. A skill is loaded into an agent's context, so it has to stay small.
MAX_FILES = 32
FILE_BYTES = 32_000

_PAGE_CHARACTERS = 6000
"""Returned by one read, so that a large file cannot fill the prompt."""
_PATH = re.compile(r"SKILL\.md|(?:scripts|references|assets)(?:/\w[\w.-]{0,63}){1,3}", re.ASCII)
_MISSING = "There is no such file."
_READ_ONLY = "Nothing was done: other skills can only be read."


class ListArguments(BaseModel):
    skill: str | None = None


class ReadArguments(ListArguments):
    path: str
    offset: int = 0


class DeleteArguments(ListArguments):
    path: str


class WriteArguments(DeleteArguments):
    text: str


def as_json_line(value: object) -> str:
    """Escaped, so that it cannot close a section of the prompt or hold a tokenizer's special token."""
    return escape_markers(json.dumps(value, ensure_ascii=False))


def page(data: bytes, offset: int = 0) -> str:
    text, end = data.decode(errors="replace"), offset + _PAGE_CHARACTERS
    return as_json_line({"text": text[offset:end]} | ({"next_offset": end} if end < len(text) else {}))


class Workspace:
    def __init__(self, draft: Package, others: Sequence[Package]) -> None:
        self._name = draft.name
        self._files = dict(draft.files)
        self._others = {other.name: other.files for other in others}

    def package(self) -> Package:
        return Package(name=self._name, files=dict(self._files))

    def tools(self) -> list[Tool]:
        return [
            Tool("list", "List the files of the stage, or of another skill.", ListArguments, self._list),
            Tool("read", "Read a file of the stage, or of another skill.", ReadArguments, self._read),
            Tool("write", "Create or replace a whole file of the stage.", WriteArguments, self._write),
            Tool("delete", "Delete a file of the stage.", DeleteArguments, self._delete),
        ]

    def _folder(self, arguments: ListArguments) -> dict[str, bytes]:
        return self._files if self._is_draft(arguments) else self._others.get(arguments.skill or "", {})

    def _is_draft(self, arguments: ListArguments) -> bool:
        return arguments.skill in (None, "", self._name)

    def _list(self, arguments: ListArguments) -> str:
        return as_json_line(sorted(self._folder(arguments)))

    def _read(self, arguments: ReadArguments) -> str:
        data = self._folder(arguments).get(arguments.path)
        return _MISSING if data is None else page(data, max(0, arguments.offset))

    def _write(self, arguments: WriteArguments) -> str:
        path, data = arguments.path, arguments.text.encode(errors="replace")
        if not self._is_draft(arguments):
            return _READ_ONLY
        if not (path in self._files or _PATH.fullmatch(path)):
            return "Nothing was done: write SKILL.md, or a plain path in scripts/, references/ or assets/."
        if any(held.startswith(f"{path}/") or path.startswith(f"{held}/") for held in self._files):
            return "Nothing was done: one name cannot be both a file and a folder."
        if len(data) > FILE_BYTES or (path not in self._files and len(self._files) >= MAX_FILES):
            return f"Nothing was done: the stage takes {MAX_FILES} files of up to {FILE_BYTES} bytes."
        self._files[path] = data
        return "Written."

    def _delete(self, arguments: DeleteArguments) -> str:
        if not self._is_draft(arguments):
            return _READ_ONLY
        return _MISSING if self._files.pop(arguments.path, None) is None else "Deleted."
