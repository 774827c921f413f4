"""Converts Hermes's message rows to chat messages, without duplicates or text that Hermes itself added."""

import json
import re
from datetime import UTC, datetime
from typing import Any

from afterturn.pipeline.home.ids import digest

Row = dict[str, Any]

BLOCKS_PREFIX = "\0json:"
"""Marks content that is a JSON list of blocks rather than plain text."""

_SUMMARIES = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]", "[PRIOR CONTEXT")
_SKILL_CALL = '[IMPORTANT: The user has invoked the "'
_AFTER_CHANNEL_HISTORY = "\n\n[New message]\n"
_QUOTE = r'(?s)\A\[Replying to[^:\n]{0,40}: ".*?"\]\n\n'
_NOTICES = (
    "[System:",
    "[SYSTEM:",
    "[IMPORTANT:",
    "[Your active task list",
    "Continue from the compressed conversation context",
    "You just executed tool calls but returned an empty",
    "You've reached the maximum number of tool-calling iterations",
)


def text_of(content: Any) -> str:
    if isinstance(content, str) and content.startswith(BLOCKS_PREFIX):
        content = json.loads(content.removeprefix(BLOCKS_PREFIX))
    if isinstance(content, list):
        return "\n".join(p if isinstance(p, str) else p.get("text", "[image]") for p in content)
    return str(content or "")


def is_summary(row: Row) -> bool:
    return row["role"] != "tool" and text_of(row.get("content")).lstrip().startswith(_SUMMARIES)


def words_of(text: str) -> str:
    """What the user typed: a skill's command is expanded around it, and Hermes sends notices as the user."""
    # The gateway puts what others wrote first: the message that is replied to, and the channel's history.
    text = re.sub(_QUOTE, "", text).rpartition(_AFTER_CHANNEL_HISTORY)[2]
    if not text.startswith(_SKILL_CALL):
        return "" if text.startswith(_NOTICES) else text
    if " skill bundle," in text.partition("\n")[0]:
        return text.partition("\n\n[Loaded as part of the ")[0].partition("\nUser instruction: ")[2].strip()
    _, found, typed = text.rpartition("instruction alongside the skill invocation: ")
    return typed.partition("\n\n[Runtime note:")[0].strip() if found else ""


def originals(rows: list[Row], inherited: list[Row]) -> list[Row]:
    """Remove the copies that Hermes writes on both sides of a summary and at the start of a child session.

    Copies are not marked, so they are detected as unbroken runs of rows there that repeat earlier ones.
    """
    seen, kept = {_fingerprint(row) for row in inherited}, list[Row]()
    copying, repeats = bool(inherited), 0
    for row in rows:
        fingerprint = _fingerprint(row)
        if is_summary(row):
            del kept[len(kept) - repeats :]
            copying, repeats = True, 0
        if _message(row) is None or (copying and fingerprint in seen):
            continue
        copying = copying and is_summary(row)
        repeats = repeats + 1 if fingerprint in seen else 0
        seen.add(fingerprint)
        kept.append(row)
    return kept


def messages_of(rows: list[Row]) -> list[Row]:
    """Rows as messages. Ids come from content and time, since Hermes renumbers rows when it rewrites them."""
    return [
        {
            **message,
            "id": digest(_fingerprint(row), row["timestamp"], length=20),
            "at": datetime.fromtimestamp(row["timestamp"], UTC).isoformat(),
        }
        for row in rows
        if (message := _message(row))
    ]


def skills_of(rows: list[Row]) -> list[str]:
    names = set[str]()
    for row in rows:
        if row["role"] == "user" and (text := _text_without_summary(row)).startswith(_SKILL_CALL):
            names.update(name.lstrip("/") for name in text.split('"', 2)[1].split())
        for function in (call.get("function", call) for call in _calls(row)):
            if function.get("name") == "skill_view":
                try:
                    names.add(str(json.loads(function["arguments"])["name"]))
                except (ValueError, LookupError, TypeError):
                    continue  # A model's arguments may be anything.
    return sorted(names)


def _text_without_summary(row: Row) -> str:
    """A row's text without any summary that Hermes merged into it."""
    text = text_of(row.get("content")).strip()
    if not is_summary(row):
        return text
    if text.startswith("[PRIOR CONTEXT"):
        return text.partition("\n")[2].partition("[END OF PRIOR CONTEXT")[0].strip()
    return text.partition("not the summary above ---")[2].strip()


def _calls(row: Row) -> list[Row]:
    calls = row.get("tool_calls") or []
    return list(json.loads(calls) if isinstance(calls, str) else calls)


def _fingerprint(row: Row) -> str:
    # Compaction shortens tools' arguments and results, and keeps their ids.
    ids = row.get("tool_call_id") or [call.get("id") for call in _calls(row)]
    return digest(row["role"], ids or _text_without_summary(row))


def _message(row: Row) -> Row | None:
    role, text = row["role"], _text_without_summary(row)
    if role == "tool":
        call = row.get("tool_call_id")
        return {"role": role, "content": text, "name": row.get("tool_name"), "tool_call_id": call}
    if role == "assistant" and (text or _calls(row)):
        return {"role": role, "content": text, "tool_calls": _calls(row)}
    if role == "user" and (words := words_of(text)):
        return {"role": role, "content": words}
    return None
