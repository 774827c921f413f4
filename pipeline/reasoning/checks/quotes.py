"""Finds the words that a judge quoted in a claim's messages."""

import re
from collections.abc import Iterator

from afterturn.contracts.candidates import Citation, Claim
from afterturn.contracts.events import Source
from afterturn.pipeline.reasoning.checks.passages import QUOTE_CHARACTERS
from afterturn.pipeline.reasoning.language.words import CJK, content_stems, words

_WORD = re.compile(rf"[{CJK}]|[^\W{CJK}]+")
_OMISSION = re.compile(r"…|\.{3}|\[calls ")
"""Where a quote leaves words out, or runs into the prompt's rendering of a tool call."""


def find_quote(quote: str, claim: Claim) -> Citation | None:
    """The exact span that a quote stands for. Letter case, spacing and punctuation may differ.

    A quote with omissions counts if all its parts are found, and gives the longest.
    """
    parts = [part for part in _OMISSION.split(quote) if _WORD.search(part)]
    found = [next(_spans(part, claim), None) for part in parts]
    spans = [span for span in found if span]
    return max(spans, key=lambda span: len(span.quote)) if spans and all(found) else None


def _spans(quote: str, claim: Claim) -> Iterator[Citation]:
    quote = quote.strip()
    in_order = r"\W*".join(_WORD.findall(quote)[:QUOTE_CHARACTERS])
    pattern = re.compile(rf"(?<![a-z0-9]){in_order}(?![a-z0-9])", re.I)
    for source in _quotable(claim):
        # Words such as "the" are in any message, and show nothing unless they are all of it: "I do."
        if not content_stems(quote) and words(quote) != words(source.content):
            continue
        for text in (source.content, *(part for c in source.tool_calls for part in (c.arguments, c.name))):
            if match := pattern.search(text):
                span = quote if quote in text else match[0]
                yield Citation(message=source.id, quote=span[:QUOTE_CHARACTERS])
        for call in source.tool_calls:
            if pattern.search(f"{call.name} {call.arguments}"):
                yield Citation(message=source.id, quote=call.arguments[:QUOTE_CHARACTERS])


def _quotable(claim: Claim) -> list[Source]:
    """The cited messages, and what the assistant said just before a cited reply, which may accept it."""
    replies = {source.place for source in claim.cited if source.role == "user"}
    proposals = [one for one in claim.context if one.role == "assistant" and one.place + 1 in replies]
    return [source for source in claim.cited if source.role != "system"] + proposals
