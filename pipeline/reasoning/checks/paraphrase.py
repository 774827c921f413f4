"""The quick pass: a claim that is a user's own plain sentence, word for word, with "I" resolved."""

from afterturn.contracts.candidates import Claim
from afterturn.pipeline.reasoning.checks.passages import QUOTE_CHARACTERS, asks, stands_alone
from afterturn.pipeline.reasoning.checks.terms import keys
from afterturn.pipeline.reasoning.language.dates import find_dates, make_absolute
from afterturn.pipeline.reasoning.language.pasted import pasted_spans
from afterturn.pipeline.reasoning.language.persons import speaker_name
from afterturn.pipeline.reasoning.language.words import capitalised, has_cjk

_SELF = "i"
_AS_RETOLD = dict.fromkeys(["me", "my", "mine", "myself", "我"], _SELF) | {
    "am": "is",
    "has": "have",
    "doe": "do",
}
_AGAIN = frozenset(["they", "them", "their", "themselv"])
_LEAD_IN = frozenset(
    "also and but so yeah yes yep well oh plus actual anyway btw ok okay sure hi hey".split()
)


def narrowed(claim: Claim) -> Claim | None:
    """The claim with only the sentence that it quotes, if that is a user's own plain statement."""
    if len(claim.cited) != 1 or len(claim.candidate.citations) != 1:
        return None
    source, citation = claim.cited[0], claim.candidate.citations[0]
    quote = citation.quote
    if source.role != "user" or citation.message != source.id or not 0 < len(quote) <= QUOTE_CHARACTERS:
        return None
    start = source.content.find(quote)
    end = start + len(quote)
    if start < 0 or not stands_alone(source.content, start, end):
        return None
    if any(first < end and start < last for first, last in pasted_spans(source.content)):
        return None
    return claim.but(cited=[source.but(content=quote)], context=[])


def is_retold(claim: Claim) -> bool:
    """Whether a narrowed claim is its sentence word for word. False says nothing against it."""
    candidate, source = claim.candidate, claim.cited[0]
    quote = source.content
    if asks(quote) or asks(candidate.text):
        return False
    dates = find_dates(quote, source.at)
    if candidate.occurred_on and not any(one.first == one.last == candidate.occurred_on for one in dates):
        return False
    name = speaker_name(source.speaker, chinese=has_cjk(quote))
    told = keys(candidate.text.replace(name, " I ").replace(capitalised(name), " I ").replace(" I 's", " I"))
    absolute = make_absolute(quote, source.at) if dates else quote
    said = keys(absolute.replace("I'm", "I am").replace("I've", "I have"))
    while said and said[0] in _LEAD_IN and told[:1] != said[:1]:
        del said[0]
    return len(set(told)) > 2 and len(told) == len(said) and all(map(_agree, told, said))


def _agree(told: str, said: str) -> bool:
    meant = _AS_RETOLD.get(said, said)
    return _AS_RETOLD.get(told, told) == meant or (meant == _SELF and told in _AGAIN)
