"""Candidates by rule. Each cites the one sentence it came from, and equal windows give equal candidates."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from afterturn.contracts.candidates import Candidate, Citation, Claim, Usage, Verdict, Window
from afterturn.contracts.events import Source
from afterturn.contracts.schemas import Schema
from afterturn.pipeline.language.sentences import sentences
from afterturn.pipeline.language.words import has_cjk
from afterturn.pipeline.reasoners.builtin import chinese, english
from afterturn.pipeline.reasoners.protocol import Known

MESSAGE_CHARACTERS = 200_000
MESSAGE_SENTENCES = 1_000
"""What lies past either limit stays searchable as a raw message."""
SENTENCE_CHARACTERS = 400

_ANOTHER_VOICE = re.compile(
    r"""^(?:let['’]?s\ |please\ )?(?:suppose|pretend|role-?play|hypothetically|imagine\ (?:that|you|we|I)\b)
    |\b(?:wrote|said|says|sent|forwarded|e-?mail|letter|message|transcript|translate|summari[sz]e|proofread
      |rewrite|story|example|draft)\b.{0,60}:$
    |^(?:from|subject):\ |^-+\ ?(?:forwarded|original)\ message
    |^假[设装]|(?:说|写道|翻译|邮件|总结|润色).{0,20}[：:]$""",
    re.VERBOSE | re.IGNORECASE,
)
"""What follows is pasted or made up, so its "I" is not the speaker."""


class BuiltinReasoner:
    name = "builtin"
    prompt_version = "rules-2"

    def __init__(self, schema: Schema | None = None) -> None:
        self._schema = schema or Schema()

    def extract(self, window: Window, known: Known) -> list[Candidate]:
        return [found for source in window.new if source.role == "user" for found in _candidates(source)]

    def judge(self, claims: Sequence[Claim]) -> list[Verdict]:
        """Rules have no opinion beyond the deterministic checks."""
        return [Verdict(verdict="pass", candidate=claim.candidate) for claim in claims]

    def take_usage(self) -> Usage:
        return Usage()


def _candidates(source: Source) -> Iterator[Candidate]:
    seen: set[str] = set()
    for sentence in islice(sentences(source.content[:MESSAGE_CHARACTERS]), MESSAGE_SENTENCES):
        if len(sentence) > SENTENCE_CHARACTERS:
            continue
        if _ANOTHER_VOICE.search(sentence):
            return
        read = chinese.statements if _is_chinese(sentence) else english.statements
        for statement in read(sentence, source):
            if statement.text not in seen and "[REDACTED" not in statement.text:
                seen.add(statement.text)
                yield Candidate(**dict(statement), citations=[Citation(message=source.id, quote=sentence)])


def _is_chinese(sentence: str) -> bool:
    """An English sentence may name someone in Chinese, and a Chinese one may name tools in English."""
    return has_cjk(sentence) and sum(map(has_cjk, sentence)) > sentence.count(" ")
