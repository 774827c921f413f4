"""What commands and clients return."""

from typing import Literal

from pydantic import Field

from afterturn.contracts.annotations import Annotations
from afterturn.contracts.base import Contract, Moment
from afterturn.contracts.candidates import CheckName, Finding, Kind, Usage
from afterturn.contracts.changes import Dropped
from afterturn.contracts.events import Source
from afterturn.contracts.jobs import Stage
from afterturn.contracts.memories import Evidence, Memory


class Item(Annotations):
    type: Literal["memory", "message", "skill", "summary", "profile"]
    """The last two are single sentences of a session's summary and of a user's written profile."""
    id: str
    text: str
    score: float
    user: str | None = None
    shared: bool = False
    sources: list[Evidence] = Field(default_factory=list)
    kind: Kind | None = None
    speaker: str | None = None
    at: Moment | None = None
    """When it was last said."""
    history: bool = False
    """It no longer holds, and is here because the question is about the past."""
    valid_to: Moment | None = None
    ref: str = ""
    """The id that the block shows and `read` accepts. A message's own `id` is unique only in its session."""
    later: bool = False
    """The same person said it after something else in the block, which it may replace."""
    in_reply_to: str | None = None
    """For a short reply, the question that it answers."""
    channels: dict[str, float] = Field(default_factory=dict)
    """Each retrieval channel's contribution to the score. Empty unless requested."""


class Recall(Contract):
    context: str
    """The block to put in a prompt."""
    answer: str | None = None
    items: list[Item] = Field(default_factory=list)
    rounds: int = 1
    usage: Usage = Field(default_factory=Usage)
    warnings: list[str] = Field(default_factory=list)
    """What degraded the result, such as an embedder that is down."""


class Commit(Contract):
    id: str
    at: Moment
    stage: str
    paths: list[str]
    summary: str = ""
    model: str | None = None
    prompt: str | None = None


class Worker(Contract):
    stage: str
    pid: int
    node: str | None = None
    """In a cluster, the name of the node that it runs on."""


NodeState = Literal["running", "degraded", "down"]
"""A `degraded` node has a frozen process, or trouble with the broker or its disk."""


class NodeStatus(Contract):
    id: str
    name: str
    """Its host's name, and the start of its id."""
    state: NodeState
    roles: list[str]
    uptime_seconds: float
    silent_seconds: float
    """The time since its last heartbeat."""


class EventCounts(Contract):
    accepted: int = 0
    done: int = 0
    pending: int = 0
    dead: int = 0
    discarded: int = 0
    """Those with a dead letter that an operator discarded. They are not `done`."""


StageState = Literal["running", "degraded", "waiting", "paused", "stalled", "down"]
"""A stage that cannot work is `stalled` if it has jobs, and else `down`. `degraded` means that it has dead
letters, and `waiting` that its jobs wait for a retry, a budget or a paused store."""


class StageStatus(Contract):
    stage: Stage
    state: StageState
    cause: str | None = None
    """Why it is not simply running."""
    pending: int = 0
    """The events that have got as far as this stage. The stages' counts add up to `events.pending`."""
    background: int = 0
    """Its unfinished jobs that serve no event, such as dreams and webhook deliveries."""
    dead: int = 0
    """Its dead letters."""


class Status(Contract):
    up: bool
    """Whether every process that the pipeline needs is running, and none of them is frozen."""
    workers: list[Worker]
    services: list[Worker] = Field(default_factory=list)
    """The processes that do not run a stage, such as the reconciler."""
    nodes: list[NodeStatus] = Field(default_factory=list)
    """A cluster's nodes, with those that died in the last ten minutes. Empty on one machine."""
    events: EventCounts
    stages: list[StageStatus] = Field(default_factory=list)
    jobs: dict[str, dict[str, int]] = Field(default_factory=dict)
    """By stage, then by state."""
    problems: list[str] = Field(default_factory=list)
    """What keeps work from going on, in plain words."""


class Ingested(Contract):
    events: int = 0
    messages: int = 0
    duplicates: int = 0
    rejected: int = 0
    dead: int = 0


class Verification(Contract):
    store: str
    commits: int = 0
    memories: int = 0
    messages: int = 0
    damage: list[str] = Field(default_factory=list)
    edits: list[str] = Field(default_factory=list)
    """Files that a person changed and no commit has adopted yet. They do not count as damage."""


class JournalRepair(Contract):
    store: str
    repaired: bool
    """False if the journal was whole."""
    restored: list[str] = Field(default_factory=list)
    """The commits whose lines were made again."""
    kept: str | None = None
    """The name of the damaged journal's copy in `.afterturn/`."""


class Verifications(Contract):
    ok: bool
    stores: list[Verification]


class CheckResult(Contract):
    check: CheckName
    result: Literal["passed", "corrected"]
    reason: str | None = None


class Explanation(Contract):
    memory: Memory
    sources: list[Evidence]
    checks: list[CheckResult]
    model: str | None
    prompt: str | None
    history: list[Commit]
    """The commits that touched its file, newest first."""
    versions: list[Memory]
    """The memory with its predecessors and successors, oldest first."""
    warnings: list[str] = Field(default_factory=list)
    """What retention has dropped of its messages and its history."""


class Refusal(Dropped):
    """A dropped candidate, with the commit that recorded it."""

    commit: str
    at: Moment
    model: str | None = None


class Checked(Contract):
    """The verdict on one line of a file of claims."""

    line: int
    verdict: Literal["pass", "correct", "drop"]
    text: str
    failed: list[CheckName]
    findings: list[Finding]


class Span(Contract):
    """A value of a property, and when it held."""

    memory: str
    user: str | None = None
    shared: bool = False
    subject: str
    attribute: str
    value: str
    negated: bool
    text: str
    status: str
    valid_from: Moment | None
    valid_to: Moment | None


class Timeline(Contract):
    entity: str
    aliases: list[str]
    properties: dict[str, list[Span]]
    """Each property's values, oldest first."""
    relations: list[Span]
    """Those that link it to another entity, in either direction."""
    mentions: list[Span]
    """Other memories that name it."""


class Reading(Contract):
    """A memory with the conversation around its sources, or a message with the conversation around it."""

    memory: Memory | None
    """None when a message was read."""
    messages: list[Source]
    """The messages that it cites, or the message itself, with their neighbours."""

    def render(self) -> str:
        lines = [f"{source.at:%Y-%m-%d %H:%M} {source.speaker}: {source.content}" for source in self.messages]
        head = [f"{self.memory.text} ({self.memory.kind}, {self.memory.status})", ""] if self.memory else []
        return "\n".join([*head, *lines]).strip()


class Profile(Contract):
    """Who a user is and what they want, without a query."""

    context: str
    """The block to put in a prompt."""
    items: list[Item] = Field(default_factory=list)
    """All that the block holds, the most important first."""
    warnings: list[str] = Field(default_factory=list)


class Summary(Contract):
    store: str
    session: str | None
    summary: str
    """Markdown."""
    sessions: int
    messages: int
    memories: int
    sentences: list[Item] = Field(default_factory=list)
    """What a model wrote about the session, with the sources of each sentence. `summary` holds them too."""
    warnings: list[str] = Field(default_factory=list)
