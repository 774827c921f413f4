"""Changing a memory's text, tags, metadata or expiry, as one commit that keeps its id."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from afterturn.contracts.errors import InvalidInput, LimitExceeded
from afterturn.contracts.events import THE_USER
from afterturn.contracts.limits import MEMORY_CHARACTERS
from afterturn.contracts.memories import Memory
from afterturn.pipeline.events import fields
from afterturn.pipeline.events.annotations import parse_metadata, parse_tags, read_metadata, read_tags
from afterturn.pipeline.events.expiry import parse_expiry
from afterturn.pipeline.store import topics
from afterturn.pipeline.store.draft import Draft, commit_draft
from afterturn.pipeline.store.edits import notice_edits_to
from afterturn.pipeline.store.layout import memory_path, message_key
from afterturn.pipeline.store.lookup import as_id, find, find_own, find_unexpired
from afterturn.pipeline.store.rewording import with_text
from afterturn.pipeline.store.schema import load_vocabulary
from afterturn.pipeline.store.skills.cues import pointed_at
from afterturn.pipeline.store.store import Store
from afterturn.pipeline.store.supersession import task_expiry


def update(store: Store, memory_id: str, sent: Mapping[str, Any], user: str | None = None) -> Memory:
    """Replace the fields that are in `sent`. `user` is as for `forget`."""
    changes: dict[str, Any] = {name: read(sent[name]) for name, read in _READERS.items() if name in sent}
    if not changes:
        raise InvalidInput("there is nothing to update; give text, tags, metadata or expires")

    def plan(draft: Draft) -> Memory:
        if user is not None:
            memory = find_own(store, memory_id, user or None)
        elif "expires" in changes and (changes["expires"] is None or changes["expires"] > draft.now):
            memory = find(store, memory_id)  # An operator may bring an expired memory back.
        else:
            memory = find_unexpired(store, memory_id)
        _require_changeable(memory, rewording="text" in changes)
        different = {name: value for name, value in changes.items() if _differs(value, getattr(memory, name))}
        if not different:
            return memory
        draft.summary = f"1 updated: {', '.join(different)}"
        if "text" in different:
            memory = _reworded(store, memory, different["text"], draft.now)
        return draft.put(memory.but(**different, decided=True))

    notice_edits_to(store, as_id(memory_id))
    return commit_draft(store, plan, stage="update")


def sendable(given: Mapping[str, Any]) -> dict[str, Any]:
    """A caller's changes, validated, as JSON without nulls. An empty value stands for a removal."""
    changes = {} if given.get("text") is None else {"text": given["text"]}
    if "tags" in given:
        changes["tags"] = parse_tags(given["tags"])
    if "metadata" in given:
        changes["metadata"] = parse_metadata(given["metadata"])
    if "expires" in given:
        changes["expires"] = end.isoformat() if (end := _read_expires(given["expires"])) else "never"
    return changes


def _read_text(sent: object) -> str:
    if not isinstance(sent, str):
        raise InvalidInput("text must be a string")
    if (
        len(sent) > 2 * MEMORY_CHARACTERS
        or len(text := fields.sanitize_text(sent).strip()) > MEMORY_CHARACTERS
    ):
        raise LimitExceeded(f"the text is past the limit of {MEMORY_CHARACTERS:,} characters")
    if not text:
        raise InvalidInput("the text is blank; to take a memory away, use `forget`")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _read_expires(sent: object) -> datetime | None:
    return None if isinstance(sent, str) and sent.strip().lower() in ("", "never") else parse_expiry(sent)


_READERS = {"text": _read_text, "tags": read_tags, "metadata": read_metadata, "expires": _read_expires}


def _differs(new: object, old: object) -> bool:
    """In Python `True == 1`, but they are different values of metadata."""
    return repr(new) != repr(old) if isinstance(new, dict) else new != old


def _require_changeable(memory: Memory, *, rewording: bool) -> None:
    if memory.status == "archived" or (rewording and memory.status != "active"):
        later = f"; {memory.superseded_by} took its place" if memory.superseded_by else ""
        what = "its text" if rewording else "it"
        raise InvalidInput(f"memory {memory.id} is {memory.status}, so {what} cannot be updated{later}")
    if rewording and pointed_at(memory):
        raise InvalidInput(f"memory {memory.id} points at a skill, so its text cannot be updated")


def _reworded(store: Store, old: Memory, text: str, now: datetime) -> Memory:
    """The memory in a person's words. No model wrote them, and no check has seen them."""
    said = store.catalog.source(*message_key(old.sources[0])) if old.sources else None
    speaker = said.speaker if said and said.role == "user" else old.user or THE_USER
    new = load_vocabulary(store.layout).conform(with_text(old, text, speaker, now))
    if new.kind == "task" and new.occurred_on != old.occurred_on and not new.pinned:
        new = new.but(expires_on=task_expiry(now, new.occurred_on))
    # The file's name repeats the old words, and agents see it in `MEMORY.md`. A name that a person chose stays.
    path = memory_path(new.kind, text, new.id)
    if old.path == memory_path(old.kind, old.text, old.id) and not (store.layout.root / path).exists():
        new = new.but(path=path)
    return new.but(
        key=topics.topic_key(new),
        origin="written" if old.origin == "written" else "edited",
        edited_at=now,
        model=None,
        prompt=None,
        findings=[],
    )
