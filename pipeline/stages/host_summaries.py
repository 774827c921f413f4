"""What a host's summary of earlier turns may change in a store.

A summary bears the time at which it was written, but retells what was said before, perhaps before a correction.
So it may add what is unknown, and never replaces a memory or brings one back.
"""

import re

from afterturn.contracts.candidates import Candidate, Citation, Finding, Statement
from afterturn.contracts.changes import Dropped
from afterturn.contracts.events import THE_USER, Source
from afterturn.contracts.memories import Memory
from afterturn.pipeline.reasoning.language.restatements import is_conversation_summary
from afterturn.pipeline.reasoning.language.words import fold
from afterturn.pipeline.recall.withholding import Withholding
from afterturn.pipeline.store.draft import Draft
from afterturn.pipeline.store.layout import message_key
from afterturn.pipeline.store.supersession import place, rivals

_USER_NOUN = re.compile(rf"{THE_USER}|用户", re.IGNORECASE)


def is_headed_as_summary(source: Source) -> bool:
    """Whether it says that it is a summary. Naming "the user" is not enough: that may be "the user table"."""
    return is_conversation_summary(source.but(content=_USER_NOUN.sub("someone", source.content)))


def place_extracted(draft: Draft, memory: Memory) -> Memory | None:
    """Add an extracted memory to the draft. None if it rests on summaries alone, and is dropped as outdated."""
    if not (_rests_on_summaries(draft, memory) and (reason := _why_outdated(draft, memory))):
        return place(draft, memory)
    candidate = Candidate(
        **{name: getattr(memory, name) for name in Statement.model_fields},
        citations=[Citation(message=cited.message, quote=cited.quote) for cited in memory.sources],
    )
    whose = memory.sources[-1].model_dump(include={"session", "user", "unattributed"})
    findings = [Finding(check="support", reason=reason)]
    draft.dropped.append(Dropped(candidate=candidate, findings=findings, shared=memory.shared, **whose))
    return None


def _rests_on_summaries(draft: Draft, memory: Memory) -> bool:
    is_about_user = fold(memory.subject) in {THE_USER, "user", "用户", fold(memory.user or THE_USER)}
    is_summary = is_conversation_summary if is_about_user else is_headed_as_summary
    sources = (draft.catalog.source(*message_key(cited)) for cited in memory.sources)
    return all(source and is_summary(source) for source in sources)


def _why_outdated(draft: Draft, memory: Memory) -> str | None:
    # Reads hide only facts that restate a corrected value. Here a corrected instruction counts too.
    as_fact = memory.but(kind="fact") if memory.kind == "instruction" else memory
    withholding = Withholding(draft.catalog)
    if withholding.hides(memory) or withholding.hides(as_fact):
        return "Only a summary of earlier turns says so, and it was forgotten or corrected."
    # One summary may tell of a value and then of its change.
    own = set(map(message_key, memory.sources))
    if any(set(map(message_key, rival.sources)) != own for rival in rivals(draft, memory)):
        return "Only a summary of earlier turns says so, and a memory says otherwise."
    return None
