"""The next version of a user's profile, from their memories as the dream leaves them."""

from collections.abc import Iterator
from pathlib import Path

from afterturn.contracts.memories import Memory
from afterturn.contracts.summaries import WrittenSummary
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.reasoning.models.questions import Prompt
from afterturn.pipeline.reasoning.reasoners.model.chunks import size_of
from afterturn.pipeline.reasoning.reasoners.model.transcript import quoted
from afterturn.pipeline.recall.summary_evidence import SummaryEvidence
from afterturn.pipeline.stages.dream.summaries.revision import NOTES_BYTES, Revision
from afterturn.pipeline.stages.dream.summaries.sentences import Note
from afterturn.pipeline.store.conflicts import last_said
from afterturn.pipeline.store.draft import Draft
from afterturn.pipeline.store.queries.summary_inputs import profile_memories

_PROMPT = Prompt.load(Path(__file__).parents[1] / "prompts" / "profile.md")
_FEWEST_MEMORIES = 2
"""A single memory is its own profile."""
_MOST_MEMORIES = 80


def profile_revision(profile: WrittenSummary, evidence: SummaryEvidence, draft: Draft) -> Revision | None:
    """None if the profile is current."""
    notes = list(_notes(evidence, draft))
    texts = {memory_id: text for note in notes for memory_id, text in note.memories.items()}
    memories_hash = digest(sorted(texts.items()))
    current = [
        sentence
        for sentence in profile.sentences
        if evidence.supports(sentence) and all(_is_kept(draft, *cited) for cited in sentence.memories.items())
    ]
    has_enough = len(notes) >= _FEWEST_MEMORIES
    if current == profile.sentences and (memories_hash == profile.memories_hash or not has_enough):
        return None
    revised = profile.but(sentences=current, memories_hash=memories_hash)
    return Revision(revised, _PROMPT, "fact", notes if has_enough else [])


def _is_kept(draft: Draft, memory_id: str, text: str) -> bool:
    memory = draft.get(memory_id)
    return memory is not None and (memory.status, memory.text) == ("active", text)


def _notes(evidence: SummaryEvidence, draft: Draft) -> Iterator[Note]:
    room = NOTES_BYTES
    for memory in _memories(evidence, draft):
        shown = {"said": last_said(memory).date().isoformat(), "text": memory.text}
        if (size := size_of(quoted(shown))) <= room:
            room -= size
            first_and_last = memory.sources[:1] + memory.sources[1:][-1:]
            yield Note(shown, [cited.but(file="") for cited in first_and_last], {memory.id: memory.text})


def _memories(evidence: SummaryEvidence, draft: Draft) -> Iterator[Memory]:
    """Those that hold after this dream, and rest on the user's own messages alone."""
    stored = profile_memories(evidence.catalog, evidence.user, _MOST_MEMORIES)
    added = [
        after for before, after in draft.changes() if after and not before and after.user == evidence.user
    ]
    for memory in filter(None, (draft.get(one.id) for one in [*added, *stored])):
        if (
            memory.status == "active"
            and memory.kind in ("fact", "event")
            and memory.sources
            and all(map(evidence.message, memory.sources))
            and not evidence.withholding.hides(memory)
        ):
            yield memory
