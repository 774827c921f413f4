"""Tells the files that `ingest` reads from those that `import` reads, so that each command can name the other."""

import json
import re
from pathlib import PurePath

from afterturn.pipeline.events.fields import Json

HEAD_BYTES = 1 << 16
"""How much of a file's start is looked at."""
ZIP_MAGIC = b"PK\x03\x04"
GZIP_MAGIC = b"\x1f\x8b"

INGEST_READS = (
    "`ingest` reads JSON or JSON Lines with events or chat messages, an export of ChatGPT or Claude.ai "
    "(also as a zip), a Gemini CLI session, ShareGPT data, or an agent host's transcript"
)
IMPORT_READS = (
    "`import` reads what `afterturn export` wrote, mem0's memories as JSON, an AGENTS.md or CLAUDE.md, "
    "or a MemFlywheel folder"
)

_INSTRUCTION_FILE = re.compile(r"(agents?|claude|gemini)(?![a-z]).*\.md", re.IGNORECASE)
"""Also with a suffix, as in CLAUDE.local.md or a download's AGENTS (1).md."""
_JSON_LINE = re.compile(r'^[ \t]*(?:\{\s*(?:["}]|\Z)|\[\s*(?:[\[\]{"]|\Z))', re.MULTILINE)
_CONVERSATION_FIELDS = {"content", "parts", "messages", "kind", "conversations"}
_MEM0_LISTS = ("results", "memories")


def is_instruction_file(name: str) -> bool:
    return _INSTRUCTION_FILE.fullmatch(PurePath(name).name) is not None


def head_text(head: bytes) -> str:
    """A file's start as text, in the encoding in which its records will be read."""
    return head.decode(json.detect_encoding(head), "replace").replace("\r", "\n")


def has_json(text: str) -> bool:
    """Whether any line starts an object or a list. One that does not is no reason to refuse the others."""
    return _JSON_LINE.search(text) is not None


def mem0_memories(record: Json) -> list[object] | None:
    """The memories in a record that is one memory of mem0, or its API's answer with a list of them."""
    if record.keys() & _CONVERSATION_FIELDS:  # An application may log what it recalled beside a turn.
        return None
    if _is_mem0_memory(record):
        return [record]
    for field in _MEM0_LISTS:
        listed = record.get(field)
        if isinstance(listed, list) and (not listed or any(map(_is_mem0_memory, listed))):
            return listed
    return None


def _is_mem0_memory(record: object) -> bool:
    if not isinstance(record, dict):
        return False
    fields = {str(key).strip().lower(): value for key, value in record.items()}
    return isinstance(fields.get("memory"), str) and not fields.keys() & _CONVERSATION_FIELDS
