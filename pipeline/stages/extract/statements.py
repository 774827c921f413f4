"""Reading one statement that a person made or wrote, outside a conversation."""

from afterturn.contracts.candidates import Candidate, Citation, Window
from afterturn.contracts.events import Source
from afterturn.pipeline.recall.known import KnownMemories
from afterturn.pipeline.store.store import Store


def parse_statement(store: Store, source: Source) -> Candidate:
    """The source's own words, with the kind and topic that the rules see in them, if they see just one."""
    from afterturn.pipeline.reasoning.reasoners.builtin import (
        BuiltinReasoner,  # Readers need not pay for the import.
    )

    found = BuiltinReasoner().extract(Window(new=[source]), KnownMemories(store, source))
    parsed = found[0] if len(found) == 1 else Candidate(text="")
    return parsed.but(text=source.content, citations=[Citation(message=source.id, quote=source.content)])
