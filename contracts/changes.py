"""Change sets, and the commits that they become."""

import base64
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, PlainSerializer

from afterturn.contracts.base import Contract, Moment
from afterturn.contracts.candidates import Candidate, Finding
from afterturn.contracts.erasure import Burial
from afterturn.contracts.events import Source, SourceOutcome
from afterturn.contracts.feed import FeedEntry
from afterturn.contracts.memories import Memory


def _readable(data: bytes) -> str | dict[str, str]:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(data).decode()}


def _raw(stored: object) -> object:
    match stored:
        case {"base64": str(encoded)}:
            return base64.b64decode(encoded, validate=True)
    return stored


Content = Annotated[bytes, BeforeValidator(_raw), PlainSerializer(_readable, when_used="json")]
"""A file's bytes. UTF-8 content is serialised as text, so that `grep` finds it in the history."""


class Dropped(Contract):
    """A candidate that validation refused, and why."""

    candidate: Candidate
    session: str
    user: str | None = None
    shared: bool = False
    unattributed: bool = False
    expires: Moment | None = None
    """When the first of its messages does."""
    findings: list[Finding]


class ChangeSet(Contract):
    """Everything that one commit writes."""

    stage: str
    jobs: list[str] = Field(default_factory=list)
    """The jobs it covers. Running one of them again changes nothing."""
    summary: str = ""
    memories: list[Memory] = Field(default_factory=list)
    """Each is written whole to its `path`."""
    files: dict[str, bytes | None] = Field(default_factory=dict)
    """Other files to write or, with None, to remove."""
    expected: dict[str, str | None] = Field(default_factory=dict)
    """The content hash that the plan assumed for a path. A path not listed is expected not to exist."""
    sources: list[Source | SourceOutcome] = Field(default_factory=list)
    dropped: list[Dropped] = Field(default_factory=list)
    model: str | None = None
    prompt: str | None = None


class Change(Contract):
    """One file before and after a commit. None means that it did not exist."""

    path: str
    before: Content | None = None
    after: Content | None = None


class Append(Contract):
    """The location of lines that a commit appended to a source trace. The text is stored only in the trace."""

    path: str
    offset: int
    length: int
    hash: str


class Record(Contract):
    """The part of a commit that may hold text and names, and that erasure can therefore rewrite."""

    version: Literal[1] = 1
    number: int
    id: str
    salt: str
    summary: str = ""
    changes: list[Change] = Field(default_factory=list)
    appends: list[Append] = Field(default_factory=list)
    dropped: list[Dropped] = Field(default_factory=list)
    model: str | None = None
    prompt: str | None = None
    burial: Burial | None = None
    """Set in the records of erasures and of retention, and only there."""
    history_through: int | None = None
    """Set by retention: the number of the last commit whose changes are no longer kept, or 0."""
    feed: list[FeedEntry] | None = None
    """Its entries in the change feed. Set by an erasure or retention: otherwise they follow from `changes`."""


class Entry(Contract):
    """A line of the journal: opaque ids and salted hashes only, chained to the line before."""

    number: int
    id: str
    at: Moment
    stage: str
    jobs: list[str] = Field(default_factory=list)
    record: str
    """The hash of its record, which holds a random salt."""
    rewrote: dict[int, str] = Field(default_factory=dict)
    """The new hashes of the earlier records that it rewrote, by number. Empty for one that retention deleted."""
    previous: str
    hash: str = ""
