"""Parse a single statement that a person wrote outside a conversation."""

from afterturn.contracts.candidates import Candidate, Citation, Window
from afterturn.contracts.events import Source
from afterturn.pipeline.recall.known import KnownMemories
from afterturn.pipeline.store.store import Store


def parse_statement(store: Store, source: Source) -> Candidate:
    """A candidate with the source's exact text. It has a kind and topic if the rules find exactly one."""
    # Imported late, so that commands which only read do not load the rules.
    from afterturn.pipeline.reasoning.reasoners.builtin import BuiltinReasoner

    found = BuiltinReasoner().extract(Window(new=[source]), KnownMemories(store, source))
    parsed = found[0] if len(found) == 1 else Candidate(text="")
    return parsed.but(text=source.content, citations=[Citation(message=source.id, quote=source.content)])
