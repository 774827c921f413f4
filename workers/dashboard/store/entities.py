"""Who and what a store knows of, and what held of each, and when."""

from fastapi import Request, Response

from afterturn.pipeline.store.entities import timeline
from afterturn.pipeline.store.topics import normal_name
from afterturn.workers.dashboard.pages import PAGE_ROWS, pages, render
from afterturn.workers.dashboard.store.opened import PREFIX, Opened, Words

reading = pages("read", PREFIX)
ROUTERS = (reading,)

LONGEST_TIMELINE = 3000


@reading.get("/entities")
def entities(request: Request, held: Opened, q: Words = "", after: str = "") -> Response:
    rows = held.catalog.query(
        "SELECT subject, count(*) AS memories, max(valid_from) AS latest, json_extract(body, '$.subject') AS name "
        "FROM memories WHERE subject > ? AND instr(subject, ?) AND status NOT IN ('archived', 'quarantined') "
        "GROUP BY subject ORDER BY subject LIMIT ?",
        after,
        normal_name(q),
        PAGE_ROWS + 1,
    ).fetchall()
    more = rows[PAGE_ROWS - 1]["subject"] if len(rows) > PAGE_ROWS else None
    return render(request, "store/entities.html", rows=rows[:PAGE_ROWS], more=more, q=q)


@reading.get("/timeline")
def entity(request: Request, held: Opened, entity: Words) -> Response:
    too_long = held.catalog.query(
        "SELECT 1 FROM memories WHERE subject = ?1 UNION ALL SELECT 1 FROM mentions WHERE entity = ?1 "
        "LIMIT 1 OFFSET ?2",
        normal_name(entity),
        LONGEST_TIMELINE,
    ).fetchone()
    found = None if too_long else timeline(held, entity)
    return render(request, "store/timeline.html", timeline=found, entity=entity, longest=LONGEST_TIMELINE)
