"""Tries a schema: runs a store's messages through the pipeline in a temporary home, and asks the questions."""

import statistics
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby

from afterturn.contracts.candidates import Usage
from afterturn.contracts.errors import DeadLettered, OverBudget
from afterturn.contracts.events import Message, Source
from afterturn.contracts.memories import Memory
from afterturn.contracts.repairs import MemoryChange
from afterturn.contracts.users import Reader
from afterturn.pipeline.events.envelope import Envelope, seal
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger.budget import Account, Budgets
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.operations.evaluation import scratch
from afterturn.pipeline.operations.evaluation.inputs import Question
from afterturn.pipeline.operations.evaluation.scoring import score
from afterturn.pipeline.operations.schemas import set_schema
from afterturn.pipeline.recall.recall import profile, read_query, recall
from afterturn.pipeline.store.store import Store
from afterturn.pipeline.store.stores import Stores


@dataclass(frozen=True)
class Trial:
    text: str
    """The schema that was tried."""
    memories: list[Memory]
    """Of every status."""
    scores: dict[Question, float]

    def mean(self, questions: Sequence[Question]) -> float:
        return statistics.fmean(self.scores[question] for question in questions)


class Trials:
    def __init__(
        self, settings: Settings, store: Store, sources: Sequence[Source], questions: Sequence[Question]
    ) -> None:
        self._settings, self._store, self._questions = settings, store, questions
        self._events = _events(sources, store.name)
        self.spent: list[Usage] = []

    def run(self, text: str) -> Trial:
        self._check_budget()
        with scratch.scratch_home(self._settings, [self._store.name], self._store.sharing) as home:
            store = Stores(home).for_writing(self._store.name)
            try:
                set_schema(store, text, {})
                # A job that failed would pass for a difference that the schema made.
                if failures := scratch.ingest(home, self._events, lambda ended: None, dream=False):
                    raise DeadLettered(f"a schema could not be tried, because a job failed: {failures[0]}")
                store.refresh()
                scores = {question: _score(question, store, home) for question in self._questions}
                return Trial(text, list(store.catalog.memories()), scores)
            finally:
                store.index.close()
                self._charge(scratch.spent(home))

    def _check_budget(self) -> None:
        if self._settings.model:
            with closing(Ledger(self._settings)) as ledger:
                if used_up := Budgets(ledger).used_up(self._store.name):
                    raise OverBudget(used_up.notice())

    def _charge(self, usages: Sequence[Usage]) -> None:
        """The temporary home has a ledger of its own, but the tokens count against the real store's budget."""
        self.spent += usages
        for usage in usages:
            Account(self._settings, self._store.name, can_wait=False).charge(usage)


def differences(before: Trial, after: Trial) -> list[MemoryChange]:
    """One entry for each memory that is active in either trial: added, changed, dropped or unchanged."""
    old, new = _active(before), _active(after)
    found = [
        MemoryChange(id=old[key].id, change="dropped", text=old[key].text) for key in old if key not in new
    ]
    for key, memory in new.items():
        change = (
            "added" if key not in old else "unchanged" if _topic(old[key]) == _topic(memory) else "changed"
        )
        found.append(MemoryChange(id=memory.id, change=change, text=memory.text))
    return found


def _active(trial: Trial) -> dict[tuple[str | None, str], Memory]:
    return {(memory.user, memory.text): memory for memory in trial.memories if memory.status == "active"}


def _topic(memory: Memory) -> tuple[str, str, bool]:
    return memory.subject, memory.attribute, memory.single


def _score(question: Question, store: Store, home: Settings) -> float:
    """The mean of `afterturn eval`'s two figures that need no judge: evidence recall, and answer in block."""
    query = read_query(question.text, user=question.user)
    standing = profile(store, Reader(user=question.user), query.budget).items if question.standing else []
    scored = score(question, recall(store, home, query), standing, query.limit)
    if scored.answer_in_block is None:
        return scored.evidence_recall
    return (scored.evidence_recall + scored.answer_in_block) / 2


def _events(sources: Sequence[Source], store: str) -> list[Envelope]:
    """The messages in the turns in which they arrived."""
    events = []
    for _, grouped in groupby(sources, lambda source: (source.event, source.session, source.user)):
        first, *_ = turn = list(grouped)
        sent = {
            "kind": "turn_end",
            "messages": [_message(source) for source in turn],
            **first.model_dump(include={"session", "user", "shared", "agent"}),
        }
        events.append(seal(sent, store, first.at))
    return events


def _message(source: Source) -> dict[str, object]:
    fields = source.model_dump(mode="json", include=set(Message.model_fields))
    return fields | {"id": source.sent_id or source.id, "at": fields["at"] if source.timed else None}
