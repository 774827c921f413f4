"""Importing a file that is not an afterturn export: mem0's memories, or a file of instructions."""

import io
import re
from collections.abc import Callable

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.portability import Imported
from afterturn.pipeline.events import file_kinds
from afterturn.pipeline.portability.instruction_files import read_instructions
from afterturn.pipeline.portability.mem0 import read_mem0
from afterturn.pipeline.portability.statements import import_statements
from afterturn.pipeline.store.store import Store

_MEM0 = re.compile(r'"memory"\s*:\s*"|"(?:results|memories)"\s*:\s*\[\s*\]', re.IGNORECASE)
_MEM0_DETAILS = re.compile(r'"(?:id|hash|user_?id|created_?at|results|memories)"\s*:', re.IGNORECASE)
"""Settings files have a `memory` too, but none of these."""
_OWN_EXPORT = re.compile(r'"afterturn_export"\s*:')
_CONVERSATIONS = re.compile(
    r'"(?:mapping|chat_messages|projectHash|conversations|messages|content|parts|payload)"\s*:', re.IGNORECASE
)


def import_from_other_tool(
    stream: io.BufferedReader, filename: str | None, user: str | None, open_store: Callable[[], Store]
) -> Imported | None:
    """None, with nothing read from `stream`, if the file may be an afterturn export."""
    if filename and file_kinds.is_instruction_file(filename):
        instructions = read_instructions(stream, filename, user)
        return import_statements(open_store(), instructions, "a file of instructions")
    head = stream.peek()
    if head.startswith(file_kinds.ZIP_MAGIC):
        raise InvalidInput(
            f"this is a zip. For an export of ChatGPT or Claude.ai, use `afterturn ingest`. {file_kinds.IMPORT_READS}"
        )
    text = file_kinds.head_text(head)
    if head.startswith(file_kinds.GZIP_MAGIC) or _OWN_EXPORT.search(text) or not file_kinds.has_json(text):
        return None
    # The field that comes first decides, since either may occur further inside the other kind of file.
    memory, conversation = _MEM0.search(text), _CONVERSATIONS.search(text)
    if conversation and (not memory or conversation.start() < memory.start()):
        raise InvalidInput(
            "this file holds conversations, and is not an afterturn export; use `afterturn ingest`"
        )
    if memory and _MEM0_DETAILS.search(text):
        return import_statements(open_store(), read_mem0(stream, user), "mem0")
    return None
