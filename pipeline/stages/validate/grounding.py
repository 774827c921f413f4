"""Check a candidate's structured fields against its text.

The checks judge only the sentence, but the subject and value decide which memories it supersedes.
"""

from collections.abc import Sequence

from afterturn.contracts.candidates import WE, Candidate
from afterturn.contracts.events import THE_USER, Source
from afterturn.pipeline.privacy import redact
from afterturn.pipeline.reasoning.language.dates import find_dates
from afterturn.pipeline.reasoning.language.words import fold, stem, words

_ROOT_LETTERS = 4
_ENDING_LETTERS = 2
"""Two forms of a word share at least a root of four letters, and differ in at most their last two."""


def grounded(candidate: Candidate, cited: Sequence[Source]) -> Candidate:
    """Clear any subject, value, alias or entity that its text and quotes lack, so it supersedes nothing wrongly."""
    said = {stem(word) for word in words(candidate.text)}
    quoted = said | {stem(word) for cited in candidate.citations for word in words(cited.quote)}
    speakers = {WE, THE_USER, "user", *(fold(source.speaker) for source in cited)}
    changes: dict[str, object] = {}
    if not (
        (fold(candidate.subject) in speakers or _mostly_in(candidate.subject, quoted))
        and (_mostly_in(candidate.value, quoted) or _is_its_day(candidate, cited))
    ):
        changes |= {
            "subject": "",
            "attribute": "",
            "value": "",
            "single": False,
            "replaces": "",
            "aliases": [],
        }
    elif not _mostly_in(candidate.replaces, quoted):
        changes["replaces"] = ""
    for name in ("aliases", "entities"):
        changes.setdefault(name, [found for found in getattr(candidate, name) if _mostly_in(found, quoted)])
    return candidate.but(**changes)


def without_secrets(candidate: Candidate) -> Candidate:
    """Redact the candidate. A secret that was split over two messages shows only once they are joined."""
    text = redact(candidate.text)
    if text == candidate.text:
        return candidate
    citations = [citation.but(quote="") for citation in candidate.citations]
    return Candidate(text=text, kind=candidate.kind, citations=citations, refused=candidate.refused)


def _mostly_in(phrase: str, known: set[str]) -> bool:
    # Half, because a value may carry a date or a unit in another form than its sentence does.
    stems = [stem(word) for word in words(phrase)]
    # The stemmer knows only English endings. Names in plain Latin letters stay exact: Maria is not Mario.
    inflects = phrase.islower() or not phrase.isascii()
    found = [word in known or (inflects and any(_same_root(word, one) for one in known)) for word in stems]
    return 2 * sum(found) >= len(stems)


def _same_root(one: str, other: str) -> bool:
    least = max(_ROOT_LETTERS, len(one) - _ENDING_LETTERS, len(other) - _ENDING_LETTERS)
    return one.isalpha() and other.isalpha() and len(one) >= least and one[:least] == other[:least]


def _is_its_day(candidate: Candidate, cited: Sequence[Source]) -> bool:
    """Whether the value is the validated `occurred_on`, which the text may spell in any language."""
    dates = find_dates(candidate.value, cited[-1].at) if candidate.occurred_on else []
    return any(mention.first == candidate.occurred_on == mention.last for mention in dates)
