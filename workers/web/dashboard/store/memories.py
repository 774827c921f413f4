"""A store's memories, and for each the words that it rests on."""

import json
from dataclasses import dataclass
from typing import Literal, get_args
from urllib.parse import quote

from fastapi import Request, Response

from afterturn.contracts.candidates import Kind
from afterturn.contracts.events import Source
from afterturn.contracts.memories import Evidence, Memory, Status
from afterturn.pipeline.operations import explain
from afterturn.pipeline.reasoning.language.words import content_stems
from afterturn.pipeline.recall.freshness import reread_changed, scan_if_small
from afterturn.pipeline.store.layout import message_key, session_key
from afterturn.pipeline.store.lookup import find
from afterturn.pipeline.store.store import Store
from afterturn.workers.web.api.access import TheStore
from afterturn.workers.web.api.memories import STATUS_NOW
from afterturn.workers.web.api.paging import NEWEST, Position
from afterturn.workers.web.dashboard.pages import PAGE_ROWS, done, pages, render, with_query
from afterturn.workers.web.dashboard.store.opened import PREFIX, Narrowed, Opened, Words

reading, writing, ruling = pages("read", PREFIX), pages("write", PREFIX), pages("admin", PREFIX)
ROUTERS = (reading, writing, ruling)

_MOST_QUOTES = 20
_CONTEXT_CHARACTERS = 400


@dataclass(frozen=True)
class Passage:
    """A quote, within its message and between that message's neighbours."""

    cited: Evidence
    messages: list[Source]
    around: tuple[str, str] | None = None
    """What its message says before and after it. None if the message does not hold those very words."""


@reading.get("")
def front(request: Request, held: Opened) -> Response:
    return done(with_query(f"/stores/{held.name}/memories", request))


@reading.get("/memories")
def memories(
    request: Request,
    whole: Opened,
    held: Narrowed,
    q: Words = "",
    kind: Kind | Literal["any"] = "any",
    status: Status | Literal["any"] = "active",
    before: Position = NEWEST,
) -> Response:
    scan_if_small(whole)
    # Each stem stands in quotes, so that nothing typed is taken for FTS5 syntax.
    if match := " ".join(f'"{stem}"' for stem in content_stems(q)):
        worded = "number IN (SELECT rowid FROM memory_words WHERE memory_words MATCH ?4)"
    else:
        worded = "instr(lower(text), lower(?4))"
    # A shared memory still holds for a user who cannot see what replaced it.
    still_active = [memory.id for memory in held.catalog.active_only_here()]
    seen_status = f"CASE WHEN id IN (SELECT value FROM json_each(?6)) THEN 'active' ELSE {STATUS_NOW} END"
    rows = held.catalog.query(
        f"SELECT number, body FROM memories WHERE number < ?1 AND ?2 IN ('any', kind) AND {worded} "
        f"AND ?3 IN ('any', {seen_status}) "
        "ORDER BY number DESC LIMIT ?5",
        before,
        kind,
        status,
        match or q.strip(),
        PAGE_ROWS + 1,
        json.dumps(still_active),
    ).fetchall()
    return render(
        request,
        "store/memories.html",
        memories=[held.located(Memory.model_validate_json(body)) for _, body in rows[:PAGE_ROWS]],
        more=rows[PAGE_ROWS - 1][0] if len(rows) > PAGE_ROWS else None,
        filters={"q": q, "kind": kind, "status": status},
        choices={"kind": get_args(Kind), "status": get_args(Status)},
        broken=held.catalog.query("SELECT path, fault FROM files WHERE fault IS NOT NULL LIMIT 5").fetchall(),
    )


@reading.get("/memories/{id}")
def memory(request: Request, id: str, whole: Opened, held: Narrowed) -> Response:
    reread_changed(whole, [find(held, id).id])
    why = explain.why(held, id)
    passages = [_passage(held, cited) for cited in why.sources[-_MOST_QUOTES:]]
    return render(request, "store/memory.html", why=why, memory=why.memory, passages=passages)


@writing.post("/memories/{id}/forget")
def forget(id: str, handle: TheStore) -> Response:
    forgotten = handle.forget(id)
    return done(
        f"/stores/{handle.name}/memories/{quote(forgotten.id)}", "Forgotten: it is no longer recalled."
    )


@ruling.post("/memories/{id}/approve")
def approve(id: str, handle: TheStore) -> Response:
    approved = handle.approve(id)
    return done(f"/stores/{handle.name}/memories/{quote(approved.id)}", "Approved: it is now in effect.")


def _passage(held: Store, cited: Evidence) -> Passage:
    if (source := held.catalog.source(*message_key(cited))) is None:
        return Passage(cited, [])
    near = held.catalog.span(session_key(cited.session, cited.user), source.place - 1, source.place + 1)
    lead, found, rest = source.content.partition(cited.quote) if cited.quote else ("", "", "")
    if not found:
        return Passage(cited, near)
    if len(lead) > _CONTEXT_CHARACTERS:
        lead = f"…{lead[-_CONTEXT_CHARACTERS:]}"
    return Passage(cited, near, (lead, rest))
