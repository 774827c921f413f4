"""Renders claims for the judge prompt, in batches of bounded size. A message cited twice is shown once."""

from collections.abc import Iterator, Sequence

from afterturn.contracts.candidates import Claim
from afterturn.contracts.events import Source
from afterturn.pipeline.reasoning.reasoners.model.chunks import size_of
from afterturn.pipeline.reasoning.reasoners.model.transcript import (
    Line,
    clipped,
    quoted,
    rows_of,
    section,
    text_of,
)

_BATCH_BYTES = 15_000
"""With the prompt and the answer, a batch fits a context of 16,000 tokens."""
_BATCH_CLAIMS = 25
_CITED_CHARACTERS = 3_000
_CONTEXT_CHARACTERS = 400
_CONTEXT_MESSAGES = 2
_JUDGED_FIELDS = {
    "text",
    "kind",
    "subject",
    "attribute",
    "value",
    "negated",
    "replaces",
    "aliases",
    "occurred_on",
}

ShownExcerpt = tuple[str, str, str]
"""A session, a message's id, and the part of it that is shown."""


def batches_of(claims: dict[int, Claim]) -> Iterator[list[int]]:
    """The claims' indexes in batches. A batch never mixes owners, so no user's words reach another's prompt."""
    by_owner: dict[object, dict[int, Claim]] = {}
    for place, claim in claims.items():
        # Unattributed events may each be another user's.
        owners = frozenset((s.user, s.shared, s.unattributed and s.event) for s in claim.cited)
        by_owner.setdefault(owners, {})[place] = claim
    for own in by_owner.values():
        yield from _bounded(own)


def _bounded(claims: dict[int, Claim]) -> Iterator[list[int]]:
    batch: list[int] = []
    texts: set[str] = set()
    for place, claim in claims.items():
        own = {text for _, _, text in _evidence(claim) | _context(claim)} | {quoted(_judged(claim))}
        if batch and (len(batch) == _BATCH_CLAIMS or sum(map(size_of, texts | own)) > _BATCH_BYTES):
            yield batch
            batch, texts = [], set()
        batch.append(place)
        texts |= own
    if batch:
        yield batch


def render_claims(claims: Sequence[Claim]) -> str:
    evidence = [_evidence(claim) for claim in claims]
    cited = {passage: source for passages in evidence for passage, source in passages.items()}
    in_full = {passage[:2] for passage in cited}
    context = {p: source for claim in claims for p, source in _context(claim).items() if p[:2] not in in_full}
    shown = sorted((context | cited).items(), key=lambda item: (item[1].session, item[1].place))
    lines = {passage: Line(number, source, passage[2]) for number, (passage, source) in enumerate(shown, 1)}
    rows = [
        quoted(
            {"claim": number, "lines": sorted(lines[passage].number for passage in passages)} | _judged(claim)
        )
        for number, (claim, passages) in enumerate(zip(claims, evidence, strict=True), 1)
    ]
    return section("transcript", rows_of(lines.values())) + section("claims", rows)


def _judged(claim: Claim) -> dict[str, object]:
    fields = claim.candidate.model_dump(mode="json", include=_JUDGED_FIELDS, exclude_defaults=True)
    return fields | ({"doubts": [doubt.reason for doubt in claim.doubts]} if claim.doubts else {})


def _context(claim: Claim) -> dict[ShownExcerpt, Source]:
    return {
        (source.session, source.id, clipped(text_of(source), _CONTEXT_CHARACTERS)): source
        for source in claim.context[-_CONTEXT_MESSAGES:]
        if text_of(source)
    }


def _evidence(claim: Claim) -> dict[ShownExcerpt, Source]:
    quotes = {citation.message: citation.quote for citation in claim.candidate.citations}
    return {
        (source.session, source.id, _excerpt_around(quotes.get(source.id, ""), source)): source
        for source in claim.cited
        if text_of(source)
    }


def _excerpt_around(quote: str, source: Source) -> str:
    text = text_of(source)
    found = source.content.find(quote) if quote else -1
    if len(text) <= _CITED_CHARACTERS or found < 0:
        return clipped(text, 4 * _CITED_CHARACTERS)
    # Excerpts start on a grid, so that claims from one stretch share theirs.
    third = _CITED_CHARACTERS // 3
    start = max(0, found // third - 1) * third
    return source.content[start : max(start + _CITED_CHARACTERS, found + len(quote))]
