"""A query becomes the items that answer it, and the block to put in a prompt.

An embedder or a model that is down makes the result poorer, and says so. It never makes recall fail.
"""

from contextlib import ExitStack, nullcontext
from datetime import UTC, datetime
from typing import Any

from pydantic import ValidationError

from afterturn.contracts.candidates import Usage
from afterturn.contracts.errors import InvalidInput, LimitExceeded, ModelRefused, TransientError
from afterturn.contracts.limits import QUERY_BYTES
from afterturn.contracts.queries import Filter, Query
from afterturn.contracts.results import Item, Profile, Recall
from afterturn.contracts.users import Reader
from afterturn.pipeline.events import fields
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.reasoning.reasoners.choice import choose_model
from afterturn.pipeline.recall.context import STANDING_SHARE, compose, fitting_entries
from afterturn.pipeline.recall.freshness import reread_changed, scan_if_small
from afterturn.pipeline.recall.later import later_statements
from afterturn.pipeline.recall.profile import StandingEntries, standing_entries
from afterturn.pipeline.recall.search import Search
from afterturn.pipeline.recall.similarity import Nearness
from afterturn.pipeline.recall.skills import matching_skills
from afterturn.pipeline.recall.written import profile_items, with_matching_sentences
from afterturn.pipeline.store.filters import read_filter
from afterturn.pipeline.store.importance import Importance
from afterturn.pipeline.store.ownership import read_reader
from afterturn.pipeline.store.store import Store
from afterturn.pipeline.store.users import left_out_warning

_SEARCHES = 3
"""A search is made again when it returns a file that has changed."""
_WRITTEN_SHARE = 0.4
"""The most of a profile's budget that the sentences written by a model take."""
_ANSWERED_FROM = 600
"""Characters of each item that a written answer is based on."""


def read_query(text: object, **options: Any) -> Query:
    if not isinstance(text, str):
        raise InvalidInput("a query must be a string")
    if len(text) > QUERY_BYTES or len(fields.storable(text).encode()) > QUERY_BYTES:
        raise LimitExceeded(f"the query is past the limit of {QUERY_BYTES // 1024} kB")
    options |= {
        name: fields.parse_end_time(options.get(name), name) for name in ("as_of", "known_at", "until")
    }
    options["since"] = fields.parse_time(options.get("since"), "since")
    if options["since"] and options["until"] and options["since"] > options["until"]:
        raise InvalidInput("since must not be after until")
    options |= dict(read_reader(options.get("user"), options.get("all_users")))
    if given := {
        name: value for name in Filter.model_fields if (value := options.pop(name, None)) is not None
    }:
        options["filter"] = read_filter(**given)
    try:
        # Redacted like a message, since it may go to a model or an embedder.
        return Query(
            text=fields.sanitize_text(text).strip(), **{k: v for k, v in options.items() if v is not None}
        )
    except ValidationError as error:
        raise InvalidInput(f"{error.errors()[0]['loc'][0]}: {error.errors()[0]['msg']}") from None


def recall(store: Store | None, settings: Settings, query: Query) -> Recall:
    if store is None:
        return Recall(context="")

    def read() -> Recall:
        with ExitStack() as opened:
            return _Recalling(store, settings, query).result(opened)

    return store.read_consistently(read)


def profile(store: Store | None, reader: Reader, budget: int) -> Profile:
    """The standing entries, who the user is and their written profile, with the whole budget to themselves."""
    if store is None:
        return Profile(context="")
    return store.read_consistently(lambda: _profile(store, reader, budget))


def _profile(store: Store, reader: Reader, budget: int) -> Profile:
    scan_if_small(store)
    for _ in range(_SEARCHES):
        seen = store.seen_by(reader)
        asked = Search(seen, Query(text="", budget=budget))
        standing = standing_entries(asked, budget, Importance.IDENTITY)
        written, taken = profile_items(seen, reader.user, standing.items, int(budget * _WRITTEN_SHARE))
        entries = fitting_entries(standing, budget, budget - taken)
        if not reread_changed(store, [entry.id for entry in entries]):
            break
    later = later_statements(asked, [*entries, *written], 0)
    block = compose(
        entries, standing.total, written, later, budget, datetime.now(UTC).date(), asked.shortened
    )
    warnings = [*filter(None, [left_out_warning(seen)])]
    return Profile(context=block.text, items=[*block.standing, *block.found, *block.later], warnings=warnings)


class _Recalling:
    def __init__(self, store: Store, settings: Settings, query: Query) -> None:
        self._store = store
        self._settings = settings
        self._query = query
        self._seen = self._as_seen(store)
        self._warnings = [*filter(None, [left_out_warning(self._seen)])]
        self._embedding = settings.embedder is not None
        self._model = choose_model(settings, store.name) if query.answer or query.effort == "high" else None

    def result(self, opened: ExitStack) -> Recall:
        store, query = self._store, self._query
        scan_if_small(store)
        # The standing entries are what holds now, and have no place in an answer about another time.
        is_present = not (query.as_of or query.known_at or query.since or query.until)
        room = int(query.budget * STANDING_SHARE)
        for _ in range(_SEARCHES):
            if query.known_at:
                self._seen = self._as_known_at(query.known_at, opened)
            near = self._near(query.text) if query.effort == "low" else None
            # A deep search waits for a model, and a snapshot that lasted so long would hold up an erasure.
            with self._seen.catalog.snapshot() if query.effort == "low" else nullcontext():
                asked = Search(self._seen, query, near)
                items, rounds = self._search(asked) if query.text else ([], 0)
                standing = standing_entries(asked, room) if is_present else StandingEntries()
            entries = fitting_entries(standing, query.budget, room)
            if not reread_changed(store, [item.id for item in [*entries, *items] if item.type == "memory"]):
                break
            self._seen = self._as_seen(store)  # An edit may have changed whose rows there are.
        if is_present:
            items = with_matching_sentences(self._seen, asked, items)
        # A skill has nothing that a filter could match.
        if is_present and not query.filter and (skills := matching_skills(self._seen, query.text)):
            items = [*skills, *items][: query.limit]
        items = [item if item.ref else item.but(ref=item.id) for item in items]
        # A range in the question bounds later statements, except beside standing entries, which are about now.
        bounded = asked if entries else asked.within_range or asked
        with self._seen.catalog.snapshot():
            later = later_statements(bounded, [*items, *entries], len(items))
        today = (query.as_of or datetime.now(UTC)).date()
        block = compose(entries, standing.total, items, later, query.budget, today, asked.shortened)
        # With nothing found, any later statements are there for standing entries, which are in the block only.
        held = [*block.found, *block.later] if items else []
        answer = None
        if query.answer:
            answer = self._answer(
                [asked.shortened(item, _ANSWERED_FROM) for item in [*items, *later.items] if items]
            )
        if items and not held:
            self._warnings.append(f"nothing that was found fits a budget of {query.budget:,} characters")
        return Recall(
            context=block.text,
            answer=answer,
            items=held if query.explain else [item.but(channels={}) for item in held],
            rounds=rounds,
            usage=self._model.take_usage() if self._model else Usage(),
            warnings=self._warnings,
        )

    def _as_known_at(self, moment: datetime, opened: ExitStack) -> Store:
        from afterturn.pipeline.store.past import as_known_at  # Slow to import, and seldom needed.

        return self._as_seen(opened.enter_context(as_known_at(self._store, moment)))

    def _as_seen(self, store: Store) -> Store:
        return store.seen_by(
            Reader(user=self._query.user, all_users=self._query.all_users), self._query.filter
        )

    def _search(self, asked: Search) -> tuple[list[Item], int]:
        if self._query.effort == "low":
            return asked.items(), 1
        from afterturn.pipeline.recall.deep.rounds import search_deeply

        try:
            return search_deeply(self._seen, self._query, self._near, self._model)
        except (TransientError, ModelRefused) as error:
            self._warnings.append(f"searched without the model: {error}")
            return search_deeply(self._seen, self._query, self._near, None)

    def _answer(self, items: list[Item]) -> str | None:
        from afterturn.pipeline.recall.deep.answer import write_answer

        try:
            return write_answer(self._query, items, self._model)
        except (TransientError, ModelRefused) as error:
            self._warnings.append(f"no answer was written: {error}")
            return None

    def _near(self, text: str) -> Nearness | None:
        if not self._embedding:
            return None
        from afterturn.pipeline.recall.vectors import nearness

        try:
            return nearness(self._store, self._settings, text, self._seen.catalog)
        except (TransientError, InvalidInput) as error:
            self._warnings.append(f"searched by keywords only: {error}")
            self._embedding = False
            return None
