"""Converts OpenClaw's entries to messages. The format is Pi's, with more branch types and host-added text."""

import re
from datetime import UTC, datetime

from afterturn.pipeline.hosts.pi import entries as pi
from afterturn.pipeline.hosts.pi.entries import Entry
from afterturn.pipeline.hosts.users import user_id

OWN_CLIENTS = "webchat"
"""The channel of the gateway's own web page, apps and commands."""
_GATEWAY_OWNER = "gateway-owner"
"""The sender id for anyone who holds the gateway's token. It does not identify a person."""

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


def is_prompt(entry: Entry) -> bool:
    return isinstance(sent := entry.get("message"), dict) and sent.get("role") == "user"


def sender_of(prompt: Entry, channel: str | None) -> str | None:
    """The user who sent a prompt. `channel` is the session's, for a prompt that does not name its own."""
    about = prompt["message"].get("__openclaw") or {}
    identity = about.get("senderIdentity") or {}
    if about.get("senderId") == _GATEWAY_OWNER:
        return None
    if identity.get("type") == "profile":
        return user_id(OWN_CLIENTS, about.get("senderId"))
    own_channel = (about.get("transport") or {}).get("channel") or identity.get("pluginId")
    return user_id(own_channel or channel or OWN_CLIENTS, about.get("senderId"))


def messages_of(entries: list[Entry], channel: str | None = None, user: str | None = None) -> list[Entry]:
    """Entries as messages, each with its turn's `user`. The argument is the sender of the preceding prompt."""
    messages = []
    for entry in pi.live_branch(_linked(entries)):
        if not isinstance(sent := entry.get("message"), dict):
            continue
        if is_prompt(entry):
            user = sender_of(entry, channel)
        if message := pi.message_of(_unwrapped(entry, sent)):
            speaker = {"name": _guest_name(sent)} if is_prompt(entry) else {}
            messages.append({**message, **speaker, "user": user})
    return messages


def _linked(entries: list[Entry]) -> list[Entry]:
    """Rewrite OpenClaw's own branch entries as the parent links that Pi's format uses."""
    linked = list[Entry]()
    for entry in entries:
        if entry.get("type") == "leaf":
            linked.append({**entry, "parentId": entry.get("targetId")})
        elif entry.get("type") == "reset" and linked and not entry.get("parentId"):
            linked.append({**entry, "parentId": linked[-1].get("id")})
        elif entry.get("appendMode") != "side":
            linked.append(entry)
    return linked


def _guest_name(sent: Entry) -> str | None:
    about = sent.get("__openclaw") or {}
    if about.get("senderIsOwner") is not False:
        return None
    return str(about.get("senderName") or about.get("senderId") or "guest")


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
