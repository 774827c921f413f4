"""Running the validation checks on a file of claims, without storing anything."""

import io
from collections.abc import Iterator
from datetime import UTC, datetime

from afterturn.contracts.candidates import Candidate, Claim
from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.events import Event, Source
from afterturn.contracts.results import Checked
from afterturn.pipeline.events import fields
from afterturn.pipeline.events.envelope import CONVERSATION_FIELDS, seal
from afterturn.pipeline.events.files import Rejection
from afterturn.pipeline.events.json_records import read_records
from afterturn.pipeline.reasoning.judgement import judge
from afterturn.pipeline.reasoning.reasoners.protocol import Reasoner

_BATCH_CLAIMS = 25
"""Claims judged together. A batch saves model calls, and a small one lets results appear as the file is read."""


def check_claims(stream: io.BufferedReader, reasoner: Reasoner) -> Iterator[Checked | Rejection]:
    """Yield a verdict for each claim, and a rejection for each record that cannot be read."""
    claims: list[tuple[int, Claim]] = []
    for line, record in read_records(stream):
        for value in record if isinstance(record, list) and record else [record]:
            try:
                claims.append((line, _claim(value, f"line-{line}-{len(claims)}")))
            except InvalidInput as error:
                yield Rejection(line, str(error))
        if len(claims) >= _BATCH_CLAIMS:
            yield from _judge_batch(claims, reasoner)
            claims = []
    yield from _judge_batch(claims, reasoner)


def _claim(value: object, session: str) -> Claim:
    if isinstance(value, InvalidInput):
        raise value
    sent = fields.lowercase_keys(value, "each record")
    if not isinstance(text := sent.get("claim"), str) or not text.strip():
        raise InvalidInput("`claim` must be a sentence")
    # The messages are sealed like an event's, so that they are parsed and redacted in the same way.
    conversation, _ = fields.split_fields(sent, CONVERSATION_FIELDS, "a claim")
    event = Event.model_validate_json(
        seal({**conversation, "kind": "turn_end", "store": None}, "claims").line
    )
    cited = [
        Source(
            **dict(
                vars(message), id=message.id or str(place), at=message.at or event.at or datetime.now(UTC)
            ),
            session=session,
            place=place,
            user=event.user,
            timed=bool(message.at or event.at),
        )
        for place, message in enumerate(event.messages)
    ]
    return Claim(candidate=Candidate(text=fields.sanitize_text(text).strip()), cited=cited)


def _judge_batch(claims: list[tuple[int, Claim]], reasoner: Reasoner) -> Iterator[Checked]:
    for (line, _), verdict in zip(claims, judge([claim for _, claim in claims], reasoner), strict=True):
        failed = list(dict.fromkeys(finding.check for finding in verdict.findings))
        yield Checked(
            line=line,
            verdict=verdict.verdict,
            text=verdict.candidate.text,
            failed=failed,
            findings=verdict.findings,
        )
