"""The next step of a session's rolling summary: the summary so far, and the messages that came after it."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from afterturn.contracts.events import Source
from afterturn.contracts.memories import Evidence
from afterturn.contracts.summaries import WrittenSummary
from afterturn.pipeline.reasoning.models.questions import Prompt
from afterturn.pipeline.reasoning.reasoners.model.chunks import size_of
from afterturn.pipeline.reasoning.reasoners.model.transcript import clipped, quoted
from afterturn.pipeline.recall.summary_evidence import SummaryEvidence
from afterturn.pipeline.stages.dream.summaries.revision import NOTES_BYTES, Revision
from afterturn.pipeline.stages.dream.summaries.sentences import Note
from afterturn.pipeline.store.layout import message_key
from afterturn.pipeline.store.queries.summary_inputs import dialogue_from
from afterturn.pipeline.store.retired import is_forgotten

_PROMPT = Prompt.load(Path(__file__).parents[1] / "prompts" / "summary.md")
_FEWEST_MESSAGES = 2
"""A single message is its own summary."""
_MESSAGE_CHARACTERS = 1_200


def session_revision(summary: WrittenSummary, evidence: SummaryEvidence) -> Revision | None:
    """None if the summary is current."""
    current = [sentence for sentence in summary.sentences if evidence.supports(sentence)]
    # What is left of the messages behind a stale sentence may still be worth telling.
    behind_stale = {message_key(c): c for s in summary.sentences if s not in current for c in s.sources}
    reread = sorted(_readable(behind_stale.values(), evidence), key=lambda message: message.place)
    notes, _ = _first_notes(reread, NOTES_BYTES // 2)
    room = NOTES_BYTES - sum(size_of(quoted(note.shown)) for note in notes)
    unread = dialogue_from(evidence.catalog, summary.user, summary.session or "", summary.next_place)
    new, next_place = _first_notes(_readable(unread, evidence), room)
    if not behind_stale and len(new) < (1 if summary.next_place else _FEWEST_MESSAGES):
        return None
    revised = summary.but(sentences=current, next_place=next_place or summary.next_place)
    return Revision(revised, _PROMPT, "event", [*notes, *new])


def _readable(cited: Iterable[Source | Evidence], evidence: SummaryEvidence) -> Iterator[Source]:
    for message in filter(None, map(evidence.message, cited)):
        # A memory can say more than its quote, so the rest of its message may still tell what was forgotten.
        citing = evidence.withholding.citing(message_key(message))
        if any(map(str.isalnum, message.content)) and not any(is_forgotten(memory) for _, memory in citing):
            yield message


def _first_notes(messages: Iterable[Source], room: int) -> tuple[list[Note], int]:
    """Notes for as many messages as fit into `room` bytes, and the place after the last of them."""
    notes: list[Note] = []
    next_place = 0
    for message in messages:
        shown = {
            "role": message.role,
            "speaker": message.speaker,
            "said": message.at.date().isoformat(),
            "text": clipped(message.content, _MESSAGE_CHARACTERS),
        }
        room -= size_of(quoted(shown))
        if room < 0 and len(notes) >= _FEWEST_MESSAGES:
            break
        whose = message.model_dump(include={"session", "at", "user", "shared", "agent"})
        notes.append(Note(shown, [Evidence(message=message.id, **whose)]))
        next_place = message.place + 1
    return notes, next_place
