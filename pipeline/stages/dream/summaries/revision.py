"""What one call is to make of a summary or a profile."""

from collections.abc import Sequence
from dataclasses import dataclass

from afterturn.contracts.candidates import Kind
from afterturn.contracts.summaries import WrittenSummary
from afterturn.pipeline.reasoning.models.questions import Prompt, version_of
from afterturn.pipeline.stages.dream.summaries.sentences import Note, SentenceWriter

NOTES_BYTES = 12_000
"""Of the new messages or the memories in one call. With the rest, it fits a context of 8,000 tokens."""


@dataclass(frozen=True)
class Revision:
    summary: WrittenSummary
    """Without its stale sentences, and marked as having read `notes`."""
    prompt: Prompt
    kind: Kind
    """The kind of memory that its sentences are checked as."""
    notes: Sequence[Note]
    """Empty if stale sentences are only to be removed, which needs no call."""

    def written_by(self, writer: SentenceWriter) -> WrittenSummary:
        if not self.notes:
            return self.summary
        sentences = writer.rewrite(self.prompt, self.kind, self.summary.sentences, self.notes)
        return self.summary.but(sentences=sentences, model=writer.model.name, prompt=version_of(self.prompt))
