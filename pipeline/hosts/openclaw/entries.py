"""OpenClaw's entries are Pi's, with more kinds of branch and with the host's own words among the user's."""

import re
from datetime import UTC, datetime

from afterturn.pipeline.hosts.pi import entries as pi
from afterturn.pipeline.hosts.pi.entries import Entry

_NOTICES = (
    "[OpenClaw heartbeat poll]",
    "Read HEARTBEAT.md",
    "Pre-compaction memory flush",
    "A new session was started via /new",
    "[Inter-session message]",
    "[cron:",
    "OpenClaw runtime context",
)
_SPANS = (
    ("<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>", "<<<END_OPENCLAW_INTERNAL_CONTEXT>>>"),
    ("<active_memory_plugin>", "</active_memory_plugin>"),
)
_HEADER_ENDS = ("⟦openclaw:ctx⟧", "(untrusted metadata):", "(untrusted, for context):")
_TRAILERS = ("Context: ⟦openclaw:ctx⟧", "Untrusted context (metadata")
_STAMP = re.compile(r"\[\w{3} \d{4}-\d\d-\d\d \d\d:\d\d[^\]\n]{0,40}\] *")


def words_of(text: str) -> str:
    """What the user typed, without what a channel or the host wrapped around it."""
    for opening, closing in _SPANS:
        first, *rest = text.split(opening)
        text = first + "".join(piece.partition(closing)[2] for piece in rest)
    kept, lines = [], iter(text.split("\n"))
    for line in lines:
        if line.startswith(_TRAILERS):
            break
        if not line.rstrip().endswith(_HEADER_ENDS):
            kept.append(line)
            continue
        end = "```" if next(lines, "").startswith("```") else ""
        next((inner for inner in lines if inner.strip() == end), None)
    text = "\n".join(kept).strip()
    text = text[stamp.end() :] if (stamp := _STAMP.match(text)) else text
    return "" if text.startswith(_NOTICES) else text


def messages_of(entries: list[Entry]) -> list[Entry]:
    plain, speakers = list[Entry](), dict[object, str]()
    for entry in entries:
        if entry.get("type") == "leaf":
            plain.append({**entry, "parentId": entry.get("targetId")})
        elif entry.get("type") == "reset" and plain and not entry.get("parentId"):
            plain.append({**entry, "parentId": plain[-1].get("id")})
        elif entry.get("appendMode") == "side":
            continue
        elif isinstance(sent := entry.get("message"), dict):
            plain.append(_unwrapped(entry, sent))
            if (sender := sent.get("__openclaw") or {}).get("senderIsOwner") is False:
                guest = sender.get("senderName") or sender.get("senderId") or "guest"
                speakers[plain[-1]["timestamp"]] = str(guest)
        else:
            plain.append(entry)
    return [
        {**message, "name": speakers.get(message["at"])} if message["role"] == "user" else message
        for message in pi.messages_of(plain)
    ]


def _unwrapped(entry: Entry, sent: Entry) -> Entry:
    # A message keeps its own time when OpenClaw writes it again in a new entry.
    at = entry.get("timestamp")
    if isinstance(milliseconds := sent.get("timestamp"), int):
        at = datetime.fromtimestamp(milliseconds / 1000, UTC).isoformat()
    by_host = (sent.get("provenance") or {}).get("kind", "external_user") != "external_user"
    if by_host or sent.get("model") == "delivery-mirror":
        sent = {}
    elif sent.get("role") == "user":
        content = sent.get("content")
        blocks = content if isinstance(content, list) else [{"type": "text", "text": content}]
        sent = {**sent, "content": [{**block, "text": words_of(block.get("text") or "")} for block in blocks]}
    return {**entry, "timestamp": at, "message": sent}
