"""What a candidate says about endings: the day on which it ends, and the memories that it ends."""

from collections.abc import Sequence
from datetime import date, datetime

from afterturn.contracts.candidates import Candidate
from afterturn.contracts.memories import Memory
from afterturn.pipeline.reasoning.language.dates import find_dates
from afterturn.pipeline.store.draft import Draft
from afterturn.pipeline.store.store import Store


def stated_end(candidate: Candidate, said_at: datetime) -> date | None:
    """Its end date, if its sentence bears that out. Only the sentence was checked against the source."""
    if (until := candidate.until) is None:
        return None
    if mentions := find_dates(candidate.text, said_at):
        if any(mention.first <= until <= mention.last for mention in mentions):
            return until
        if any(mention.grain == "day" for mention in mentions):
            return None
    # Of a date in a language that the rules cannot read, only the year can be compared.
    return until if str(until.year) in candidate.text else None


def ended_ids(
    store: Store, candidate: Candidate, memory: Memory, batch: Sequence[tuple[Candidate, Memory]]
) -> list[str]:
    """The ids of the memories that `candidate` names. `memory` was made from it.

    An earlier candidate that it names is either in `batch`, each with its memory, or stored by now.
    """
    ids = list(candidate.ends_memories)
    for text in candidate.ends_candidates:
        ids += [made.id for proposed, made in batch if proposed.text == text]
        ids += [stored.id for stored in Draft(store.catalog).worded_like(memory.but(text=text))]
    return ids
