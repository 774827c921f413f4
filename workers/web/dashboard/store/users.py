"""A store's users, and one user's profile, memories, sessions and export."""

from typing import Annotated
from urllib.parse import urlencode

from fastapi import Depends, Form, Request, Response
from starlette.convertors import PathConvertor, register_url_convertor

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.portability import ExportFormat
from afterturn.contracts.users import Reader
from afterturn.pipeline.operations.erasure.target import given_name
from afterturn.pipeline.recall.freshness import scan_if_small
from afterturn.pipeline.store.queries.user_records import active_memories_of
from afterturn.pipeline.store.users import list_sessions, list_users, user_names
from afterturn.workers.web.api import journal
from afterturn.workers.web.api.access import ClientDep, GrantDep, StoreDep
from afterturn.workers.web.api.paging import MAX_POSITION, Position
from afterturn.workers.web.dashboard.pages import PAGE_ROWS, pages, redirect, render
from afterturn.workers.web.dashboard.store.opened import PREFIX, SearchText, WholeStore
from afterturn.workers.web.dashboard.store.questions import NO_LONGER_KEPT, QUESTIONS, Question

read_routes, admin_routes = pages("read", PREFIX), pages("admin", PREFIX)
ROUTERS = (read_routes, admin_routes)


class _AnyText(PathConvertor):
    """Starlette's `path` stops at a line break, so the name "ada\\n" would open the page of "ada"."""

    regex = "(?s:.+)"


register_url_convertor("any_text", _AnyText())


def _user(user: str) -> str:
    return str(given_name(user, "user"))


UserDep = Annotated[str, Depends(_user)]
"""The user in the page's path or, if that has none, in its query."""


@read_routes.get("/users")
def users(request: Request, store: WholeStore, q: SearchText = "", start: Position = 0) -> Response:
    scan_if_small(store)
    wanted = q.strip().casefold()
    end = start + PAGE_ROWS
    matching = (name for name in user_names(store) if wanted in name.casefold())
    # One more than the page, to tell whether there is a next. `islice` would refuse the highest positions.
    found = [name for _, name in zip(range(end + 1), matching, strict=False)]
    return render(
        request,
        "store/users.html",
        users=list_users(store, found[start:end]),
        total=len(found),
        more=end if len(found) > end else None,
        q=q,
    )


# A browser takes the names "." and ".." out of a path, however they are encoded. They need the second address.
@read_routes.get("/users/{user:any_text}")
@read_routes.get("/user")
def user_page(
    *,
    request: Request,
    store: WholeStore,
    store_client: StoreDep,
    name: UserDep,
    grant: GrantDep,
    question: str = "",
    before: Position = MAX_POSITION,
    start: Position = 0,
) -> Response:
    """`before` is the place in the list of memories, and `start` that in the list of sessions."""
    scan_if_small(store)
    seen = store.seen_by(Reader(user=name))
    rows = active_memories_of(seen.catalog, name, before, PAGE_ROWS + 1)
    sessions = list_sessions(seen, name)
    end = start + PAGE_ROWS
    summary = next(iter(list_users(store, [name])), None)
    asked = QUESTIONS.find(grant.id, question)
    found, problem = None, NO_LONGER_KEPT if question and not asked else ""
    if asked:
        try:
            found = store_client.recall(asked.query, user=name)
        except InvalidInput as error:
            problem = str(error)
    # An unknown user gets the page too, because their events may be queued, and may have to be erased.
    return render(
        request,
        "store/user.html",
        200 if summary else 404,
        user=name,
        summary=summary,
        sharing=store.sharing,
        query=asked.query if asked else "",
        found=found,
        problem=problem,
        profile=store_client.profile(user=name),
        memories=[seen.for_display(memory) for _, memory in rows[:PAGE_ROWS]],
        more_memories=rows[PAGE_ROWS - 1][0] if len(rows) > PAGE_ROWS else None,
        sessions=sessions[start:end],
        more_sessions=end if len(sessions) > end else None,
    )


@read_routes.post("/user/recall")
def ask(store: WholeStore, grant: GrantDep, name: UserDep, query: Annotated[str, Form()]) -> Response:
    parameters = {"user": name, "question": QUESTIONS.keep(grant.id, Question(query))}
    return redirect(f"/stores/{store.name}/user?{urlencode(parameters)}")


@admin_routes.get("/user/export")
def export(
    client: ClientDep, store_client: StoreDep, name: UserDep, format: ExportFormat = "archive"
) -> Response:
    response = journal.export(client, store_client, format, name)
    response.headers["Cache-Control"] = "no-store"
    return response
