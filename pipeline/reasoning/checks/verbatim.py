"""Recognises a claim that repeats whole sentences of its source, so that a judge has nothing to decide.

The words must be the same and in the same order. Only letter case, punctuation, articles, an opening "Well,",
relative dates made absolute, and "I live" turned into "Ana lives" may differ.
"""

import re
from collections.abc import Iterator

from afterturn.contracts.candidates import Claim
from afterturn.contracts.events import THE_USER, Source
from afterturn.pipeline.reasoning.checks.passages import Sentence, passages
from afterturn.pipeline.reasoning.checks.terms import CONDITIONS, terms
from afterturn.pipeline.reasoning.language.dates import make_absolute
from afterturn.pipeline.reasoning.language.pasted import pasted_spans
from afterturn.pipeline.reasoning.language.words import CJK

_SPEAKER = "I"
"""Stands for the speaker among a text's words."""
_FIRST_PERSON = frozenset(["i", "me", "my", "我"])
_THIRD_PERSON = frozenset("he him his she her they them their".split())
_ARTICLES = frozenset(["a", "an", "the"])
_THIRD_PERSON_VERBS = {"am": "is", "have": "has"}
_CONTRACTIONS = {"n't": " not", "'m": " am", "'ve": " have", "'ll": " will", "'re": " are"}
_CONTRACTION = re.compile(rf"(?:{'|'.join(_CONTRACTIONS)})\b")
_WORD = re.compile(rf"[{CJK}]|[^\s{CJK}]+")
_OPENING_FILLER = re.compile(
    r"(?:^|(?<=[.!?] ))(?:(?:well|oh|so|also|actually|by the way|btw|fyi),\s+)+", re.I
)
_FINISHED = re.compile(r"(?<!\.)[.!?。！？][\"”')]?$")
_QUALIFYING = CONDITIONS | frozenset("but only not no or until provided providing well actually just".split())
"""A sentence that opens with one of these may limit or take back the one before it."""


def is_verbatim(claim: Claim) -> bool:
    """Whether a claim is whole sentences of a cited message, nearly word for word."""
    if claim.candidate.negated and not any(term.denied for term in terms(claim.candidate.text)):
        return False
    if is_whole_message(claim):
        return True
    return any(_repeats(claim.candidate.text, source) for source in claim.cited if source.role != "system")


def is_whole_message(claim: Claim) -> bool:
    """Whether a claim is an exact copy of the one message that it cites, all in a user's own words."""
    if len(claim.cited) != 1:
        return False
    (source,) = claim.cited
    copied = claim.candidate.text.split() == source.content.split()
    return copied and source.role == "user" and not pasted_spans(source.content)


def _repeats(text: str, source: Source) -> bool:
    claimed = _words(_with_speaker_marked(make_absolute(text, source.at), source))
    sentences = [one.sentence for one in passages(source, claimed, cited=True)]
    said = [_words(make_absolute(sentence.text, source.at)) for sentence in sentences]
    return any(_is_self_contained(sentences, first, last) for first, last in _matching_runs(claimed, said))


def _matching_runs(claimed: list[str], said: list[list[str]]) -> Iterator[tuple[int, int]]:
    """The first and last index of each run of sentences that has the claim's words."""
    for first in range(len(said)):
        run: list[str] = []
        for last in range(first, len(said)):
            run += said[last]
            if len(run) >= len(claimed):
                if len(run) == len(claimed) and _same_words(claimed, run):
                    yield first, last
                break


def _is_self_contained(sentences: list[Sentence], first: int, last: int) -> bool:
    """Whether a run of sentences is the speaker's own statement, and its neighbours leave it as it is."""
    if sentences[last].question or any(sentence.pasted for sentence in sentences[first : last + 1]):
        return False
    if first:
        before = sentences[first - 1]
        if not _FINISHED.search(before.text) or any(term.unsure for term in before.terms):
            return False
    if last + 1 == len(sentences):
        return True
    return (
        bool(_FINISHED.search(sentences[last].text)) and sentences[last + 1].terms[0].word not in _QUALIFYING
    )


def _same_words(claimed: list[str], said: list[str]) -> bool:
    named = False
    for ours, theirs in zip(claimed, said, strict=True):
        if theirs.lower() in _FIRST_PERSON:
            named = named or ours == _SPEAKER
            if not (ours.lower() in (theirs.lower(), _SPEAKER.lower()) or (named and ours in _THIRD_PERSON)):
                return False
        elif ours.lower() != theirs.lower() and not (named and _is_third_person_of(ours, theirs)):
            return False
    return True


def _is_third_person_of(ours: str, theirs: str) -> bool:
    """Names and numbers have no such form: "Williams" is not "William"."""
    forms = (_THIRD_PERSON_VERBS.get(theirs), f"{theirs}s", f"{theirs}es", f"{theirs[:-1]}ies")
    return theirs.isalpha() and theirs.islower() and ours in forms


def _with_speaker_marked(text: str, source: Source) -> str:
    """The text with "I" for the speaker that it opens with."""
    names = [source.speaker, *([THE_USER, "user", "用户"] if source.role == "user" else [])]
    speaker = rf"^(?:{'|'.join(map(re.escape, names))})(?:['’]s)?(?![a-z0-9,!])"
    return re.sub(speaker, f"{_SPEAKER} ", text, flags=re.I)


def _words(text: str) -> list[str]:
    text = _OPENING_FILLER.sub("", text.replace("’", "'"))
    text = _CONTRACTION.sub(lambda match: _CONTRACTIONS[match[0]], text)
    found = [word.lstrip('"“(，').rstrip('.,;:!"”)。，！') for word in _WORD.findall(text)]
    # A capital "A" after the first word is a name, as in "plan A".
    return [word for n, word in enumerate(found) if word and (word if n else word.lower()) not in _ARTICLES]
