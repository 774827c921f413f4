"""Converts Pi's session entries to chat messages. Only typed text is the user's. Standard library only."""

from typing import Any

from afterturn.pipeline.home.ids import digest

Entry = dict[str, Any]
_SKILL = '<skill name="'
_FILE = '<file name="'


def messages_of(entries: list[Entry]) -> list[Entry]:
    """The branch that ends in the last entry. A message that invoked skills names them in `skills`."""
    return [message for entry in live_branch(entries) if (message := message_of(entry))]


def live_branch(entries: list[Entry]) -> list[Entry]:
    """The last entry and its ancestors, oldest first. Entries on abandoned branches are left out."""
    # The first format has no ids, and so no branches.
    linked = {entry["id"]: entry for entry in entries if "parentId" in entry and "id" in entry}
    if not linked:
        return entries
    branch, wanted = [], next(reversed(linked))
    while entry := linked.pop(wanted, None):
        branch.append(entry)
        wanted = entry["parentId"]
    return branch[::-1]


def message_of(entry: Entry) -> Entry | None:
    sent = entry.get("message") if entry.get("type") == "message" else None
    read = _ROLES.get(str(sent.get("role"))) if isinstance(sent, dict) else None
    if not (read and (message := read(entry["message"]))):
        return None
    at = entry.get("timestamp")
    # Not the entry's id: Pi makes those up anew when it upgrades an old file.
    return {**message, "at": at, "id": digest(at, message, length=20)}


def typed(text: str) -> tuple[str, list[str]]:
    """A prompt without what Pi pasted into it, and the skills that it invoked."""
    skills = []
    if text.startswith(_SKILL) and "\n</skill>" in text:
        skills.append(text[len(_SKILL) :].partition('"')[0])
        text = text.rpartition("\n</skill>")[2].strip() or f"/skill:{skills[0]}"
    # `pi @notes.md` pastes files between what was piped in and what was typed.
    before, opened, rest = text.partition(_FILE)
    if opened and "</file>" in rest:
        text = f"{before}[file]{rest.rpartition('</file>')[2]}"
    return text, skills


def _user(sent: Entry) -> Entry | None:
    text, skills = typed(_text(sent))
    return {"role": "user", "content": text, "skills": skills} if text.strip() else None


def _assistant(sent: Entry) -> Entry | None:
    # The calls of a reply that broke off were never run.
    blocks = [] if sent.get("stopReason") in ("aborted", "error") else _blocks(sent)
    calls = [
        {"id": block.get("id"), "name": block["name"], "arguments": block.get("arguments")}
        for block in blocks
        if block.get("type") == "toolCall" and block.get("name")
    ]
    text, skills = _text(sent), [skill for call in calls if (skill := _skill_read(call))]
    if not (text.strip() or calls):
        return None
    return {"role": "assistant", "content": text, "tool_calls": calls, "skills": skills}


def _skill_read(call: Entry) -> str | None:
    """Pi has no tool for skills: its model reads their files."""
    if call["name"] != "read" or not isinstance(call["arguments"], dict):
        return None
    folder, _, file = str(call["arguments"].get("path")).rpartition("/")
    return folder.rpartition("/")[2] if file == "SKILL.md" else None


def _result(sent: Entry) -> Entry:
    return {
        "role": "tool",
        "content": _text(sent),
        "name": sent.get("toolName"),
        "tool_call_id": sent.get("toolCallId"),
        "is_error": sent.get("isError") is True,
    }


def _blocks(sent: Entry) -> list[Entry]:
    content = sent.get("content")
    blocks = content if isinstance(content, list) else [{"type": "text", "text": content}]
    return [block for block in blocks if isinstance(block, dict)]


def _text(sent: Entry) -> str:
    shown = (block for block in _blocks(sent) if block.get("type") in ("text", "image"))
    return "\n".join(
        "[image]" if block["type"] == "image" else str(block.get("text") or "") for block in shown
    )


# System prompts, extensions' messages, summaries and the user's own shell commands have other roles.
_ROLES = {"user": _user, "assistant": _assistant, "toolResult": _result}
