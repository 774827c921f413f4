"""Ask the model for cited sentences, and keep those that pass the same checks as a memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from pydantic import AliasChoices, Field

from afterturn.contracts.candidates import Candidate, Citation, Claim, Kind, Verdict
from afterturn.contracts.events import Source
from afterturn.contracts.memories import Evidence
from afterturn.contracts.summaries import SummarySentence
from afterturn.pipeline.reasoning.checks import quarantine_reason
from afterturn.pipeline.reasoning.checks.trust import is_untraced_order
from afterturn.pipeline.reasoning.judgement import judge
from afterturn.pipeline.reasoning.models.answers import Answer, Items, ListAnswer
from afterturn.pipeline.reasoning.models.model import Model
from afterturn.pipeline.reasoning.models.questions import ModelQuestion, Prompt
from afterturn.pipeline.reasoning.reasoners.model.transcript import quoted, section
from afterturn.pipeline.reasoning.reasoners.protocol import Reasoner
from afterturn.pipeline.recall.summary_evidence import SummaryEvidence, as_memory
from afterturn.pipeline.store.layout import message_key

_MOST_SENTENCES = 12
_LONGEST_SENTENCE = 300
"""Characters. Recall looks for later statements only beside texts up to this length."""
_MOST_SOURCES = 8
"""Messages that one sentence rests on. It bounds what the judge reads."""
_OUTPUT_TOKENS = 2048


@dataclass(frozen=True)
class Note:
    """A line of the prompt that a sentence may cite: a message, a memory or an earlier sentence."""

    shown: Mapping[str, str]
    sources: Sequence[Evidence]
    memories: Mapping[str, str] = field(default_factory=dict)


class ProposedSentence(Answer):
    text: str
    notes: Items[int] = Field(default=[], validation_alias=AliasChoices("from", "notes", "lines"))


class ProposedSentences(ListAnswer):
    sentences: Items[ProposedSentence]


@dataclass(frozen=True)
class SentenceWriter:
    model: Model
    reasoner: Reasoner
    evidence: SummaryEvidence

    def rewrite(
        self, prompt: Prompt, kind: Kind, earlier: Sequence[SummarySentence], new: Sequence[Note]
    ) -> list[SummarySentence]:
        """The sentences that replace `earlier`, all of which must still hold."""
        notes = dict(enumerate([*(Note({"text": s.text}, s.sources, s.memories) for s in earlier), *new], 1))
        text = section("notes", [quoted({"n": number, **note.shown}) for number, note in notes.items()])
        question = ModelQuestion(prompt, text, ProposedSentences, output_tokens=_OUTPUT_TOKENS)
        proposed = self.model.ask_all([question])[0].sentences[:_MOST_SENTENCES]

        # A sentence that was copied has been checked before.
        passed = {sentence.text: sentence for sentence in earlier}
        unchecked = [
            sentence
            for one in proposed
            if one.text not in passed
            and (sentence := self._cited(one.text, [notes[n] for n in one.notes if n in notes]))
        ]
        passed |= self._checked(unchecked, kind)
        written: list[SummarySentence] = []
        for one in proposed:
            # A failed attempt to join earlier sentences must not lose them.
            joined = [earlier[number - 1] for number in one.notes if 0 < number <= len(earlier)]
            written += [passed[one.text]] if one.text in passed else joined
        return [*{sentence.text: sentence for sentence in written or earlier}.values()][:_MOST_SENTENCES]

    def _cited(self, text: str, notes: Sequence[Note]) -> SummarySentence | None:
        by_message = {message_key(cited): cited for note in notes for cited in note.sources}
        sources = [*by_message.values()][:_MOST_SOURCES]
        if not (sources and 0 < len(text) <= _LONGEST_SENTENCE):
            return None
        return SummarySentence(
            text=text,
            sources=sources,
            memories={memory_id: said for note in notes for memory_id, said in note.memories.items()},
            sources_hash=self.evidence.hash_of(sources),
        )

    def _checked(self, sentences: Sequence[SummarySentence], kind: Kind) -> dict[str, SummarySentence]:
        """Those that pass, with any correction, by the text that was proposed."""
        claims = [self._claim(sentence, kind) for sentence in sentences]
        return {
            sentence.text: upheld
            for sentence, claim, verdict in zip(sentences, claims, judge(claims, self.reasoner), strict=True)
            if (upheld := self._upheld(sentence, claim, verdict))
        }

    def _claim(self, sentence: SummarySentence, kind: Kind) -> Claim:
        cited: list[Source] = []
        citations = []
        for number, one in enumerate(sentence.sources):
            if message := self.evidence.message(one):
                # An id is unique only within its session, and these may come from several.
                cited.append(message.but(id=str(number), tool_calls=[]))
                citations.append(Citation(message=str(number), quote=one.quote))
        return Claim(candidate=Candidate(text=sentence.text, kind=kind, citations=citations), cited=cited)

    def _upheld(self, sentence: SummarySentence, claim: Claim, verdict: Verdict) -> SummarySentence | None:
        judged = claim.but(candidate=verdict.candidate)
        if verdict.verdict == "drop" or quarantine_reason(judged) or is_untraced_order(judged):
            return None
        quotes = {citation.message: citation.quote for citation in verdict.candidate.citations}
        sources = [one.but(quote=quotes.get(str(number), "")) for number, one in enumerate(sentence.sources)]
        upheld = sentence.but(text=verdict.candidate.text, sources=sources)
        return None if self.evidence.withholding.hides(as_memory(upheld)) else upheld
