"""The request bodies of the HTTP API, and the responses that exist only there."""

from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import BeforeValidator, ConfigDict, Field

from afterturn.contracts.annotations import Metadata
from afterturn.contracts.base import Contract
from afterturn.contracts.candidates import Kind
from afterturn.contracts.events import Outcome
from afterturn.contracts.limits import EVENT_BYTES
from afterturn.contracts.schema_learning import ROUNDS
from afterturn.contracts.skills import Package
from afterturn.contracts.stores import StoreFigures
from afterturn.contracts.users import Sharing

DELIVERY_BYTES = 2 * EVENT_BYTES
"""Room for a full delivery of the outbox that ends with an event of the greatest size."""
DELIVERY_EVENTS = 1_000
PAGE_ITEMS = 1_000
WAIT_SECONDS = 60
"""The longest that one request waits for the pipeline."""

T = TypeVar("T")
Level = Literal["read", "write", "admin"]


class Fault(Contract):
    code: str
    message: str


class Failure(Contract):
    error: Fault


class Page(Contract, Generic[T]):
    items: list[T]
    cursor: str | None = None
    """Send it back for the next page. None on the last."""
    warnings: list[str] = Field(default_factory=list)


class Health(Contract):
    ok: bool = True


def _digits(name: object) -> object:
    return str(name) if type(name) is int else name


Name = Annotated[str | None, BeforeValidator(_digits, json_schema_input_type=str | int | None)]
"""Whole numbers are common as ids, and are taken as their digits."""
Expiry = Annotated[str | float | None, Field(examples=["30d"])]
"""A duration or a time."""


class _Body(Contract):
    # FastAPI warns of every body whose model is built late.
    model_config = ConfigDict(defer_build=False, extra="forbid")


class SkillBody(Package):
    model_config = _Body.model_config


class _Turns(_Body):
    id: str | int | None = None
    session: str | int | None = None
    at: str | float | None = Field(None, json_schema_extra={"format": "date-time"})
    agent: str | int | None = None
    user: str | int | None = None
    shared: bool | None = None
    outcome: Outcome | None = None
    tags: list[str] | None = None
    metadata: Metadata | None = None
    expires: Expiry = None
    messages: list[dict[str, Any]] | None = Field(
        None, examples=[[{"role": "user", "content": "Our package manager is pnpm."}]]
    )


class SentEvent(_Turns):
    """Its messages are OpenAI chat messages, or hold Anthropic content blocks."""

    kind: Literal["turn_end", "compaction", "idle"]
    store: str | None = None


class SentConversation(_Turns):
    """A past conversation. It waits behind live work."""


class Delivery(_Body):
    """Events of one store, as they stand in an outbox on another machine."""

    backfill: bool = False
    events: list[dict[str, Any]] = Field(min_length=1, max_length=DELIVERY_EVENTS)


class Accepted(Contract):
    """A receipt: the events are on the server's disk, and will end as done or as dead letters."""

    id: str
    store: str
    session: str
    event: str
    """The first event's key."""


class ReceiptState(Contract):
    id: str
    store: str
    state: Literal["pending", "done", "dead"]
    reasons: list[str] = Field(default_factory=list)
    """The cause of each dead letter."""
    stored: int = 0
    """Once it is no longer pending, the messages that it added. The others were already held."""


class Pending(Contract):
    pending: bool


class ListedStore(StoreFigures):
    name: str
    """The same as `store`."""


class Remember(_Body):
    content: str
    kind: Kind | None = None
    session: Name = None
    user: Name = None
    shared: bool | None = None
    """By default it is for every user only if it has no user, and is in no user's session."""
    pin: bool = False
    agent: Name = None
    tags: list[str | int] | None = None
    metadata: Metadata | None = None
    expires: Expiry = None


class UpdateOrder(_Body):
    """A field that is left out stays as it is."""

    text: str | None = None
    tags: list[str] | None = None
    metadata: dict[str, str | bool | int | float] | None = None
    expires: str | float | None = Field(None, examples=["30d"])
    """A duration, a time, or `never`."""
    user: Name = None
    """With it, the memory must be this user's."""


class PinOrder(_Body):
    user: Name = None
    """With it, the memory must be this user's."""


class Question(_Body):
    query: str
    limit: int | None = None
    budget: int | None = None
    as_of: str | None = None
    known_at: str | None = None
    since: str | None = None
    until: str | None = None
    effort: Literal["low", "high"] | None = None
    answer: bool | None = None
    user: Name = None
    all_users: bool | None = None
    explain: bool | None = None
    tags: list[str | int] | None = None
    metadata: Metadata | None = None
    kind: Kind | None = None
    agent: Name = None
    session: Name = None


class Correction(_Body):
    text: str
    memory: str | None = None
    session: Name = None
    user: Name = None
    all_users: bool = False
    shared: Literal[False] | None = None
    """False for a model's tool: nothing that it writes is then for every user."""


class SchemaOrder(_Body):
    text: str | None = None
    entities: dict[str, Any] | list[str] | None = None
    """As in `schema.yaml`, short forms included."""
    only: bool | None = None
    guidance: str | None = None
    version: str | None = None
    error: str | None = None
    """Ignored. It is taken so that the answer to a `GET` can be edited and sent back whole."""


class LearningOrder(_Body):
    questions: list[dict[str, Any]] | None = None
    """As for `afterturn eval`."""
    rounds: int = ROUNDS
    messages: int | None = None
    apply: bool = False


class StoreSettings(_Body):
    """What is left out stays as it is."""

    sharing: Sharing | None = None
    keep_sources: str | None = None
    keep_history: str | None = None


class WebhookOrder(_Body):
    url: str
    """An http or https address, which may be private."""


class TokenOrder(_Body):
    name: str | None = None
    """A note of whom it is for."""
    store: str | None = None
    """By default the caller's, if its token has only one; else the server's default."""
    level: Level = "write"
    user: Name = None
    expires: str | int | None = Field(None, examples=["30d"])
    """A duration or a time. By default, when the caller's token does."""


class SkillOrder(_Body):
    user: Name = None
    """With it, the skill must be this user's alone."""


class DreamOrder(_Body):
    dry_run: bool = False


class RevertOrder(_Body):
    """A commit must meet every condition that is given."""

    commits: list[str] = Field(default_factory=list)
    since: str | None = None
    until: str | None = None
    session: Name = None
    user: Name = None
    model: str | None = None
    prompt: str | None = None
    dry_run: bool = False
    preview_id: str | None = None
    """From a dry run. The revert is refused if it would no longer do what that showed."""


class RebuildOrder(_Body):
    apply: bool = False
    preview_id: str | None = None
    """The preview to apply. The default is the latest, if there was one."""


class ErasureOrder(_Body):
    """Give one of the first five. `user` may also go with `session`, `memory` or `message`, and narrows it."""

    session: Name = None
    user: Name = None
    memory: str | None = None
    message: str | None = None
    """The `ref` of a recalled message. The replies to it are erased too."""
    everything: bool = False
    dry_run: bool = False
    by_name: bool = True
    """Whether messages with no user go too if they bear `user`'s name. Never for a token that is bound to one."""
