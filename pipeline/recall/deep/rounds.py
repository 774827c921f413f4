"""High-effort recall: up to three rounds of search, guided by a model if there is one."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from afterturn.contracts.queries import Query
from afterturn.contracts.results import Item
from afterturn.pipeline.privacy import redact
from afterturn.pipeline.recall.deep import model_guidance
from afterturn.pipeline.recall.deep.traversal import deduplicated, follow, identity
from afterturn.pipeline.recall.search import search
from afterturn.pipeline.recall.similarity import Nearness
from afterturn.pipeline.store.store import Store

if TYPE_CHECKING:
    from afterturn.pipeline.reasoning.models.model import Model

NearTo = Callable[[str], Nearness | None]

# These bound the time and the model calls that one question can cost.
_ROUNDS = 3
_QUERIES_PER_ROUND = 3
_QUERY_CHARACTERS = 400
_MIN_ITEMS_JUDGED = 20
"""The model chooses from this many items even if the caller wants fewer."""
_RANK_OFFSET = 5
"""The constant of reciprocal rank fusion. It is small because the rankings are short."""


def search_deeply(
    store: Store, query: Query, near_to: NearTo, model: "Model | None"
) -> tuple[list[Item], int]:
    """At most `query.limit` items, best first, and the rounds that it took."""
    if model is None:
        items, rounds = follow(store, query, search(store, query, near_to(query.text)))
    else:
        items, rounds = _model_guided(
            store, query.but(limit=max(query.limit, _MIN_ITEMS_JUDGED)), near_to, model
        )
    return _descending(items[: query.limit]), rounds


def _model_guided(store: Store, query: Query, near_to: NearTo, model: "Model") -> tuple[list[Item], int]:
    searched = [redact(query.text)[:_QUERY_CHARACTERS]]

    def search_for(texts: Iterable[str]) -> list[list[Item]]:
        fresh = dict.fromkeys(text[:_QUERY_CHARACTERS] for text in texts if text)
        new = [text for text in fresh if text not in searched][:_QUERIES_PER_ROUND]
        searched.extend(new)
        return [search(store, query.but(text=text), near_to(text)) for text in new]

    analysis = model_guidance.analyse(query, model)
    rankings = [follow(store, query, search(store, query, near_to(query.text)))[0]]
    # The hypothesis is only embedded: its invented details are no keywords.
    if analysis.hypothesis and (near := near_to(analysis.hypothesis[:_QUERY_CHARACTERS])):
        rankings.append(search(store, query, near))
    latest = search_for(analysis.queries)
    useful: list[Item] = []
    rounds = 1
    while True:
        rankings += latest
        # What the last searches found comes early, or the earlier rounds would crowd it out.
        newest = [item for ranking in latest for item in ranking[:2]] if rounds > 1 else []
        items = deduplicated([*useful, *newest, *_fused(rankings)])
        if not items:
            return [], rounds
        chosen, wanted = model_guidance.judge(query, items, searched, model)
        useful = deduplicated([*chosen, *useful])
        if rounds == _ROUNDS or not (latest := search_for(wanted)):
            return deduplicated([*useful, *_fused(rankings)]), rounds
        rounds += 1


def _fused(rankings: Sequence[list[Item]]) -> list[Item]:
    """Reciprocal rank fusion, since different searches' scores do not compare. The first ranking counts twice."""
    scores: defaultdict[tuple[str, ...], float] = defaultdict(float)
    for ranking in [rankings[0], *rankings]:
        for rank, item in enumerate(ranking):
            scores[identity(item)] += 1 / (_RANK_OFFSET + rank)
    return sorted(
        (item for ranking in rankings for item in ranking), key=lambda item: -scores[identity(item)]
    )


def _descending(items: list[Item]) -> list[Item]:
    """An item that was moved up scores no less than those it passed, so that scores agree with the order."""
    lifted: list[Item] = []
    for item in reversed(items):
        lifted.append(item.but(score=lifted[-1].score) if lifted and lifted[-1].score > item.score else item)
    return lifted[::-1]
