"""A digest of a store or of one session, in Markdown. It calls no model, and shows what a dream wrote."""

from collections import Counter
from collections.abc import Iterable

from afterturn.contracts.errors import NotFound
from afterturn.contracts.memories import Memory
from afterturn.contracts.results import Item, Summary
from afterturn.pipeline.recall.withholding import Withholding
from afterturn.pipeline.recall.written import written_items
from afterturn.pipeline.store.ownership import EVERYTHING
from afterturn.pipeline.store.queries import digests
from afterturn.pipeline.store.queries.summary_inputs import users_of_session
from afterturn.pipeline.store.store import Store
from afterturn.pipeline.store.users import left_out_warning

_HEADINGS = {"instruction": "Instructions", "task": "Open tasks", "fact": "Facts", "event": "Events"}
_SECTION_LINES = 15
_LINE_CHARACTERS = 240


def summarise(store: Store, session: str | None = None) -> Summary:
    messages, sessions = digests.count_messages_and_sessions(store.catalog, session)
    warnings = [*filter(None, [left_out_warning(store)])]
    if session and not messages:
        raise NotFound("; ".join([f"store {store.name} holds no session of that name", *warnings]))
    also_active = [] if session else store.catalog.active_only_here()
    counts = digests.count_active_by_kind(store.catalog, session) + Counter(
        memory.kind for memory in also_active
    )
    memories = sum(counts.values())
    lines = [
        f"# {_line(session or store.name)}",
        "",
        f"Messages: {messages:,}. Active memories: {memories:,}.",
    ]
    lines += _session_facts(store, session) if session else [f"Sessions: {sessions:,}."]
    names_owners = store.catalog.view == EVERYTHING
    users = users_of_session(store.catalog, session) if session else []
    sentences = [item for user in users for item in written_items(store, user, session)]
    if sentences:
        lines += ["", "## Summary", "", *(_sentence(item, owners=names_owners) for item in sentences)]
    withholding = Withholding(store.catalog)
    for kind, heading in _HEADINGS.items():
        newest = digests.newest_active(store.catalog, session, kind, _SECTION_LINES)
        newest += [memory for memory in also_active if memory.kind == kind]
        kept = [*withholding.kept(newest)]
        count = counts.get(kind, 0) - (len(newest) - len(kept))
        lines += _section(heading, kept[:_SECTION_LINES], count, owners=names_owners)
    return Summary(
        store=store.name,
        session=session,
        summary="\n".join(lines),
        sessions=sessions,
        messages=messages,
        memories=memories,
        sentences=sentences,
        warnings=warnings,
    )


def _session_facts(store: Store, session: str) -> list[str]:
    sources = digests.spoken_messages(store.catalog, session)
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
    if scores := digests.outcome_scores(store.catalog, session):
        lines.append(f"Outcome: {scores[-1]:g}.")
    return lines


def _sentence(item: Item, *, owners: bool) -> str:
    owner = f" (user {_line(item.user)})" if owners and item.user else ""
    return f"- {' '.join(item.text.split())} [{item.ref}]{owner}"


def _section(heading: str, memories: Iterable[Memory], count: int, *, owners: bool) -> list[str]:
    lines = [
        f"- {_line(memory.text)} [{memory.id}]"
        + (f" (user {_line(memory.user)})" if owners and memory.user else "")
        for memory in memories
    ]
    more = [f"- … and {count - len(lines):,} older"] if count > len(lines) else []
    return ["", f"## {heading}", "", *lines, *more] if lines else []


def _line(text: str) -> str:
    flat = " ".join(text.split())
    return flat if len(flat) <= _LINE_CHARACTERS else flat[: _LINE_CHARACTERS - 1] + "…"
