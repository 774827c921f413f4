"""The page for trying recall.

The question is posted, so that it appears in no URL, browser history or log. The server keeps it in memory for a
while, and the results are at an address that holds only a random id. So Back and Reload show them again.
"""

import secrets
import threading
import time
from dataclasses import asdict, dataclass
from typing import Annotated
from urllib.parse import urlencode

from fastapi import Form, Request, Response

from afterturn.contracts.errors import InvalidInput
from afterturn.workers.web.api.access import GrantDep, StoreDep
from afterturn.workers.web.dashboard.pages import pages, redirect, render
from afterturn.workers.web.dashboard.store.opened import PREFIX, ReaderDep, WholeStore

read_routes = pages("read", PREFIX)
ROUTERS = (read_routes,)

KEPT_SECONDS = 3600
_MOST_KEPT = 200


@dataclass(frozen=True)
class _Question:
    query: str = ""
    limit: int = 10
    as_of: str = ""
    since: str = ""
    until: str = ""


class _RecentQuestions:
    """Each can be read back only with the token that asked it."""

    def __init__(self) -> None:
        self._kept: dict[tuple[str, str], tuple[float, _Question]] = {}
        self._lock = threading.Lock()

    def keep(self, token_id: str, question: _Question) -> str:
        question_id = secrets.token_hex(8)
        with self._lock:
            self._kept[token_id, question_id] = (time.monotonic(), question)
            self._drop_old()
        return question_id

    def find(self, token_id: str, question_id: str) -> _Question | None:
        with self._lock:
            self._drop_old()
            kept = self._kept.get((token_id, question_id))
        return kept[1] if kept else None

    def _drop_old(self) -> None:
        earliest = time.monotonic() - KEPT_SECONDS
        newest = list(self._kept.items())[-_MOST_KEPT:]
        self._kept = {key: (at, question) for key, (at, question) in newest if at > earliest}


_QUESTIONS = _RecentQuestions()


@read_routes.get("/recall")
def results(
    request: Request,
    store_client: StoreDep,
    _: WholeStore,
    reader: ReaderDep,
    grant: GrantDep,
    question: str = "",
) -> Response:
    if (asked := _QUESTIONS.find(grant.id, question)) is None:
        problem = "That question is no longer kept. Ask it again." if question else ""
        return render(request, "store/recall.html", problem=problem, **asdict(_Question()))
    started = time.perf_counter()
    try:
        found = store_client.recall(
            asked.query,
            limit=asked.limit,
            as_of=asked.as_of or None,
            since=asked.since or None,
            until=asked.until or None,
            explain=True,
            user=reader.user,
            all_users=reader.all_users,
        )
    except InvalidInput as error:
        return render(request, "store/recall.html", 422, problem=str(error), **asdict(asked))
    seconds = time.perf_counter() - started
    return render(request, "store/recall.html", found=found, seconds=seconds, **asdict(asked))


@read_routes.post("/recall")
def ask(
    *,
    store: WholeStore,
    reader: ReaderDep,
    grant: GrantDep,
    query: Annotated[str, Form()],
    limit: Annotated[int, Form(ge=1, le=50)] = 10,
    as_of: Annotated[str, Form()] = "",
    since: Annotated[str, Form()] = "",
    until: Annotated[str, Form()] = "",
) -> Response:
    parameters = {"question": _QUESTIONS.keep(grant.id, _Question(query, limit, as_of, since, until))}
    if not reader.all_users:
        parameters["user"] = reader.user or ""
    return redirect(f"/stores/{store.name}/recall?{urlencode(parameters)}")
