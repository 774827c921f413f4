"""What all the frameworks' integrations do: recall for a turn, publish it, and run the memory tools."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from importlib import import_module
from typing import Any, TypeAlias, TypedDict, TypeVar, Unpack
from uuid import UUID

from pydantic import ValidationError

from afterturn.contracts.errors import InvalidInput, PermanentError
from afterturn.contracts.limits import QUERY_BYTES
from afterturn.contracts.queries import Filter
from afterturn.pipeline.client.asynchronous import AsyncStoreClient
from afterturn.pipeline.client.client import Client
from afterturn.pipeline.client.receipt import Receipt
from afterturn.pipeline.client.store.reading import RecallOptions
from afterturn.pipeline.client.store_client import StoreClient
from afterturn.pipeline.client.timeouts import parse_timeout
from afterturn.pipeline.events.annotations import parse_metadata, parse_tags
from afterturn.pipeline.events.envelope import derived_session
from afterturn.pipeline.events.expiry import parse_expiry
from afterturn.pipeline.events.fields import canonical_fields, parse_name, user_name
from afterturn.pipeline.integrations import identity
from afterturn.pipeline.integrations.calls import Call, cause, log
from afterturn.pipeline.integrations.tools import TOOLS, MemoryTool
from afterturn.pipeline.store.filters import read_filter

Value = TypeVar("Value")
PerRun: TypeAlias = Value | Callable[[Any], Value | None] | None
"""A value, or a function that takes the framework's context for a run and gives one."""
StoreChoice = str | StoreClient | AsyncStoreClient | None

_TIMEOUT_SECONDS = 2
_TOOL_SECONDS = 10
"""The least that a tool is given. The model has asked for it, so it is worth a longer wait than the block."""
_BLOCK_SECONDS = 60
"""How long a turn's model calls share one block. A long or paused turn then sees what was forgotten or erased."""
_UNAVAILABLE = "Memory did not answer. Go on without it."
_LABELS: dict[str, Callable[[object], object]] = {
    "tags": parse_tags,
    "metadata": parse_metadata,
    "expires": parse_expiry,
}
_RECALL_OPTIONS = RecallOptions.__annotations__.keys() - {"user", "all_users", "timeout"}


class Options(TypedDict, total=False):
    """See docs/guides/frameworks.md."""

    user: PerRun[str | int | UUID]
    require_user: bool
    private_sessions: bool
    session: PerRun[str | int | UUID]
    agent: PerRun[str]
    tags: PerRun[Sequence[str]]
    metadata: PerRun[Mapping[str, str | float | bool]]
    expires: PerRun[str | datetime]
    recall: PerRun[Mapping[str, Any]]
    outcome: Callable[[Any, Any], float | Mapping[str, Any] | None] | None
    tools: bool
    publish: bool
    timeout: float


@dataclass(frozen=True)
class Run:
    """What a framework knows about the run in progress."""

    context: object
    """The framework's own object, which the application's functions are given."""
    sources: Sequence[object]
    """Mappings or objects that may name the user and the session. The first to name a session decides it."""
    agent: str | None = None


class AgentMemory:
    """One store's memory for an agent. It serves any number of users and runs at once.

    Wrong options are refused here. After that, nothing that happens during a run raises: the cause is logged.
    """

    def __init__(self, store: StoreChoice = None, **options: Unpack[Options]) -> None:
        self._options: dict[str, Any] = canonical_fields(options, Options.__annotations__, "the integration")
        self._seconds = parse_timeout(options.get("timeout")) or _TIMEOUT_SECONDS
        if not callable(options.get("recall")):
            recall = self._recall_options(Run(None, ()))
            read_filter(**{name: recall.get(name) for name in Filter.model_fields})
        # A wrong label would otherwise lose every turn, with only a warning.
        for name, parse in _LABELS.items():
            if not callable(label := self._options.get(name)):
                parse(label)
        if not callable(self._options.get("user")):
            identity.find_user((), self._options.get("user"))
        if isinstance(store, AsyncStoreClient):
            store = store.plain
        self.store = store if isinstance(store, StoreClient) else Client().store(store)
        self.tools = TOOLS if options.get("tools") else ()
        self._blocks: dict[tuple[str | None, str, str, str], tuple[float, Call]] = {}
        """By user, turn, query and options: when recall began, and its call. The oldest is first."""
        self._lock = threading.Lock()
        if not self.store.remote:
            # The client loads recall on first use, which would take much of the first turn's deadline.
            import_module("afterturn.pipeline.recall.recall")

    def block(self, run: Run, turn: str, query: str) -> Call | None:
        """Start to recall, unless an earlier model call of this turn has. `turn` is any id of the turn."""
        try:
            user, options = self._user(run), self._recall_options(run)
        except Exception as error:  # noqa: BLE001 - the application's functions may raise anything
            log.warning("afterturn recalled nothing: %s", cause(error))
            return None
        query = query.encode(errors="replace")[:QUERY_BYTES].decode(errors="ignore")

        def recall() -> str:
            return self.store.recall(query, user=user, timeout=self._seconds, **options).context

        key, now = (user, turn, query, repr(options)), time.monotonic()
        with self._lock:
            while self._blocks and now - self._blocks[oldest := next(iter(self._blocks))][0] > _BLOCK_SECONDS:
                del self._blocks[oldest]
            if key not in self._blocks:
                self._blocks[key] = now, Call("recall", recall, self._seconds)
            return self._blocks[key][1]

    def own_prompt(self, names: Sequence[str | None], *, may_be_saved: bool) -> slice:
        """Which of the user messages that begin a turn are the run's user's. `names` has each one's `name`.

        The last one is. A framework does not say which of the others came with this run, and one from a saved
        history may be another user's that went unanswered. Published here, it would become this user's memory.
        """
        user = self._options.get("user")
        serves_one_person = (
            not self._options.get("require_user", True) if user is None else not callable(user)
        )
        if not names or self._options.get("private_sessions", serves_one_person):
            return slice(None)
        start = len(names) - 1
        while start and names[start - 1] == names[-1] and (names[-1] or not may_be_saved):
            start -= 1
        if start:
            log.warning(
                "afterturn left out %d unanswered message(s) that may be another user's; "
                "pass private_sessions=True if users never share a session",
                start,
            )
        return slice(start, None)

    def end_turn(self, run: Run, messages: Sequence[Any], opening: str, result: object) -> Call | None:
        """Start to publish a turn, in the framework's own messages.

        `opening` is the user's first message in the conversation, which stands for the session if none is named.
        """
        try:
            user = self._user(run)
            self._drop_blocks(user)
            if not (messages and self._options.get("publish", True)):
                return None
            fields = {
                "user": user,
                "session": self._session(run)
                or derived_session([{"role": "user", "content": opening}], user, None),
                "agent": self._option("agent", run) or run.agent,
                # Its own time tells a turn that was really said again from a resend.
                "at": datetime.now().astimezone(),
                **self._labels(run),
            }
        except Exception as error:  # noqa: BLE001 - the application's functions may raise anything
            log.warning("afterturn did not publish the turn: %s", cause(error))
            return None
        outcome, turn = self._outcome(run, result), list(messages)

        def publish() -> str:
            if outcome:
                try:
                    return self.store.turn_end(turn, outcome=outcome, **fields).id
                except InvalidInput as error:  # A bad score must not lose the turn.
                    log.warning("afterturn left out the turn's outcome: %s", error)
            return self.store.turn_end(turn, **fields).id

        return Call("publish the turn", publish, self._seconds, writes=True)

    def use_tool(self, run: Run, tool: type[MemoryTool], arguments: Mapping[str, Any] | str) -> Call:
        """Start a tool call, whose arguments may be JSON text. Every result is text for the model, errors too."""

        def use() -> str:
            user = self._user(run)
            options = self._labels(run) if tool.writes else self._recall_options(run)
            try:
                if isinstance(arguments, str):
                    return tool.model_validate_json(arguments).run(self.store, user, options)
                return tool.model_validate(arguments).run(self.store, user, options)
            except ValidationError:
                return f"Error: {tool.name} takes only this, as text: {', '.join(tool.model_fields)}."
            except PermanentError as error:
                return f"Error: {error}"
            finally:
                if tool.writes:
                    self._drop_blocks(user)

        seconds = max(self._seconds, _TOOL_SECONDS)
        return Call(f"run {tool.name}", use, seconds, writes=tool.writes, fallback=_UNAVAILABLE)

    def report_outcome(
        self,
        score: float,
        *,
        session: str | int | UUID,
        user: str | int | UUID | None = None,
        skills: Sequence[str] = (),
    ) -> Receipt:
        """Score a session's latest turn from 0 to 1 after its run has ended, as when the user rates the answer."""
        if user is None and not callable(fixed := self._options.get("user")):
            user = fixed
        self._require(user)
        fields: dict[str, Any] = {"user": identity.as_id(user), "session": identity.as_id(session)}
        return self.store.turn_end([], outcome={"score": score, "skills": skills}, **fields)

    def _option(self, name: str, run: Run) -> Any:
        option = self._options.get(name)
        return option(run.context) if callable(option) else option

    def _user(self, run: Run) -> str | None:
        chosen = self._option("user", run)
        if callable(self._options.get("user")):
            user = user_name(identity.as_id(chosen))
        else:
            user = identity.find_user(run.sources, chosen)
        self._require(user)
        return user

    def _require(self, user: object) -> None:
        # Otherwise everyone whose id went missing would share one memory.
        if user is None and self._options.get("require_user", True):
            raise InvalidInput(
                "no user is named; put user_id in the run's context, or pass require_user=False if the agent "
                "serves one person"
            )

    def _session(self, run: Run) -> str | None:
        chosen = parse_name(identity.as_id(self._option("session", run)), "session")
        return chosen or identity.find_session(run.sources)

    def _labels(self, run: Run) -> dict[str, Any]:
        labels = {name: self._option(name, run) for name in _LABELS}
        return {name: value for name, value in labels.items() if value is not None}

    def _recall_options(self, run: Run) -> dict[str, Any]:
        return canonical_fields(self._option("recall", run) or {}, _RECALL_OPTIONS, "recall=")

    def _outcome(self, run: Run, result: object) -> Mapping[str, Any] | None:
        if (judge := self._options.get("outcome")) is None:
            return None
        try:
            outcome = judge(run.context, result)
            return outcome if outcome is None or isinstance(outcome, Mapping) else {"score": float(outcome)}
        except Exception as error:  # noqa: BLE001 - the application's functions may raise anything
            log.warning("afterturn left out the turn's outcome: %s", cause(error))
            return None

    def _drop_blocks(self, user: str | None) -> None:
        with self._lock:
            self._blocks = {key: block for key, block in self._blocks.items() if key[0] != user}
