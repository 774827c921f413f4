"""A digest of a store or of one session, in Markdown. It is put together from memories, by no model."""

from collections import Counter
from collections.abc import Iterable

from afterturn.contracts.errors import NotFound
from afterturn.contracts.memories import Memory
from afterturn.contracts.results import Summary
from afterturn.pipeline.store.catalog import ACTIVE
from afterturn.pipeline.store.layout import session_key
from afterturn.pipeline.store.store import Store

_HEADINGS = {"instruction": "Instructions", "task": "Open tasks", "fact": "Facts", "event": "Events"}
_SECTION_LINES = 15
_LINE_CHARACTERS = 240
_OF_SESSION = "number IN (SELECT memory FROM evidence WHERE session = ?1)"


def summarise(store: Store, session: str | None = None) -> Summary:
    query, key = store.catalog.query, session and session_key(session)
    scope = _OF_SESSION if session else "?1 IS NULL"
    held = "session = ?1" if session else "?1 IS NULL"
    messages, sessions = query(
        f"SELECT count(*), count(DISTINCT session) FROM messages WHERE {held}", key
    ).fetchone()
    if session and not messages:
        raise NotFound(f"store {store.name} holds no session of that name")
    counts = dict(
        query(f"SELECT kind, count(*) FROM memories WHERE {ACTIVE} AND {scope} GROUP BY kind", key).fetchall()
    )
    memories = sum(counts.values())
    lines = [
        f"# {_line(session or store.name)}",
        "",
        f"Messages: {messages:,}. Active memories: {memories:,}.",
    ]
    lines += _course(store, session) if session else [f"Sessions: {sessions:,}."]
    for kind, heading in _HEADINGS.items():
        where = f"{ACTIVE} AND {scope} AND kind = ?2 ORDER BY valid_from DESC LIMIT ?3"
        lines += _section(
            heading, store.catalog.memories(where, key, kind, _SECTION_LINES), counts.get(kind, 0)
        )
    return Summary(
        store=store.name,
        session=session,
        summary="\n".join(lines),
        sessions=sessions,
        messages=messages,
        memories=memories,
    )


def _course(store: Store, session: str) -> list[str]:
    sources = store.catalog.sources("session = ? AND role != 'system' ORDER BY place", session_key(session))
    if not sources:
        return []
    speakers = dict.fromkeys(source.speaker for source in sources if source.role == "user")
    times = [source.at for source in sources]
    lines = [
        f"From {min(times):%Y-%m-%d %H:%M} to {max(times):%Y-%m-%d %H:%M}, with {_line(', '.join(speakers))}."
    ]
    if tools := Counter(call.name for source in sources for call in source.tool_calls):
        lines.append(
            f"Tools: {_line(', '.join(f'{name} ({count})' for name, count in tools.most_common()))}."
        )
    if scores := [
        held.outcome.score for held in store.catalog.outcomes(session) if held.outcome.score is not None
    ]:
        lines.append(f"Outcome: {scores[-1]:g}.")
    return lines


def _section(heading: str, memories: Iterable[Memory], count: int) -> list[str]:
    lines = [f"- {_line(memory.text)} [{memory.id}]" for memory in memories]
    more = [f"- … and {count - len(lines):,} older"] if count > len(lines) else []
    return ["", f"## {heading}", "", *lines, *more] if lines else []


def _line(text: str) -> str:
    flat = " ".join(text.split())
    return flat if len(flat) <= _LINE_CHARACTERS else flat[: _LINE_CHARACTERS - 1] + "…"
