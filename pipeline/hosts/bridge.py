"""The API for a host's hook: publish, recall within a deadline, run a tool, copy skills. Standard library only."""

import json
import os
import time

from afterturn.contracts.errors import InvalidInput, Unavailable
from afterturn.contracts.limits import QUERY_BYTES, RECALL_SECONDS
from afterturn.pipeline.events.envelope import Envelope, seal
from afterturn.pipeline.events.outbox import DeliveryBatcher, Outbox, outbox_for
from afterturn.pipeline.home.disk import read_file, replace_file
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.home.paths import find_home, make_folder, setting, store_name
from afterturn.pipeline.hosts import resident
from afterturn.pipeline.hosts.identity import git_folder, repository_of, store_for
from afterturn.pipeline.hosts.local_time import in_local_zone
from afterturn.pipeline.hosts.users import default_user

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]

_BUDGET = 4000
"""Characters of a block: about 1,000 tokens."""
_EVENT_MESSAGES = 500
"""Longer events are split, to stay well within the limits on one event."""


class Bridge:
    def __init__(self, host: str | None = None, store: str | None = None) -> None:
        self.home = find_home()
        self.user = default_user()
        """The default user for events and recalls that name none."""
        self._host = host
        self._store = store and store_name(store)
        self._url = setting(self.home, "url")

    def store(self, cwd: str | None) -> str:
        return self._store or store_for(self.home, cwd or os.getcwd())

    def publish(self, events: "list[Json]", cwd: str | None, places: "dict[str, Json] | None" = None) -> None:
        """Publish events of any length, then save `places`: the read position in each transcript or session.

        A position holds only numbers and opaque ids, and losing it only causes a resend. An invalid event
        raises last, because it must not block later turns and reading it again would not help.
        """
        store, envelopes, refusals = self.store(cwd), [], []
        for part in (part for event in events for part in _parts(event)):
            try:
                named = {"agent": self._host, **part, "user": part.get("user") or self.user}
                envelopes.append(seal(in_local_zone(named), store))
            except InvalidInput as refusal:
                refusals.append(refusal)
        self.deliver(envelopes)
        for key, place in (places or {}).items():
            make_folder(self.home, "places")
            replace_file(self._place_path(key), json.dumps(place).encode(), durable=False)
        if refusals:
            raise refusals[0]

    def deliver(self, envelopes: list[Envelope]) -> None:
        batcher = self.batcher()
        for envelope in envelopes:
            batcher.add(envelope)
        self.send(batcher)

    def batcher(self) -> DeliveryBatcher:
        if self._url:
            return DeliveryBatcher(
                outbox_for(self.home, self._url, setting(self.home, "token")), backfill=False
            )
        return DeliveryBatcher(Outbox(self.home), backfill=False)

    def send(self, batcher: DeliveryBatcher) -> None:
        """Write the batched events to the outbox, and start the pipeline or the courier if needed."""
        batcher.flush()
        if batcher.deliveries and self._url:
            from afterturn.pipeline.hosts.remote_server import dispatch, update_skills

            dispatch(self.home, self._url)
            update_skills(self.home, self._url, self.user)
        elif batcher.deliveries:
            resident.keep_running(self.home)

    def recall(
        self,
        prompt: str,
        cwd: str | None,
        budget: int = _BUDGET,
        user: str | None = None,
        *,
        first: bool = False,
    ) -> str:
        """The block to put in the prompt. Empty if there is nothing, or nothing by the deadline.

        `first` marks a session's first prompt, in a host that takes no context when a session starts. The
        profile then goes before the block, if it comes within the same deadline.
        """
        query = prompt.encode(errors="replace")[:QUERY_BYTES].decode(errors="ignore")
        seconds, started = self._seconds(), time.monotonic()
        block = self._block(query, cwd, budget, user, seconds)
        if not first or (left := seconds - (time.monotonic() - started)) <= 0:
            return block
        return "\n".join(filter(None, [self._block(None, cwd, budget, user, left), block]))

    def profile(self, cwd: str | None, budget: int = _BUDGET) -> str:
        """The block that a session starts with: the user's profile and their cues. Empty as for `recall`."""
        return self._block(None, cwd, budget, None, self._seconds())

    def _seconds(self) -> float:
        return float(setting(self.home, "recall_seconds") or RECALL_SECONDS)

    def _block(
        self, query: str | None, cwd: str | None, budget: int, user: str | None, seconds: float
    ) -> str:
        options: dict[str, object] = {"budget": budget, "user": user or self.user}
        if self._url:
            from afterturn.pipeline.hosts.remote_server import recall

            return recall(self.home, self._url, self.store(cwd), query, options, seconds)
        return resident.recall(self.home, self.store(cwd), query, options, seconds)

    def call_tool(self, payload: "Json", cwd: str | None, user: str | None = None) -> str:
        """Run the memory tool that the payload names, on the store and for the user that `recall` would use."""
        # This loads the whole client, which only a tool's call may wait for.
        from afterturn.pipeline.hosts import tools

        return tools.call(payload["tool"], payload["arguments"], self.store(cwd), user or self.user)

    def mirror_skills(self, cwd: str | None, several_users: bool = False) -> str:
        """Keep the store's published skills in a folder of the home, and return it for the host to scan."""
        reader = digest(self._host, self._server_key(), None if several_users else self.user, length=12)
        folder = os.path.join(make_folder(self.home, "host-skills"), f"{self.store(cwd)}.{reader}", "skills")
        os.makedirs(folder, exist_ok=True)
        self.mirror_skills_to(folder, "", cwd, several_users)
        return folder

    def mirror_skills_to(
        self, folder: str, within: str, cwd: str | None, several_users: bool = False
    ) -> None:
        """Keep them in a folder that the host scans by itself. `within` is the project that holds it, if any."""
        from afterturn.pipeline.store.skills import mirror, registrations

        if within:
            folder, within = os.path.realpath(folder), repository_of(within) or os.path.realpath(within)
            if os.path.commonpath([folder, within]) != within:
                return  # A link out of the project may lead to a folder that other projects use.
        registration = registrations.Registration(
            store=self.store(cwd),
            folder=folder,
            reader=registrations.reader_of(folder, self.user, several_users),
            host=self._host or "any",
            within=within,
            git=git_folder(within) if within else "",
            server=self._server_key(),
        )
        if not self._url and resident.catch_up(self.home, registration.store, self._seconds()):
            mirror.mirror(self.home, registration)
            return
        registrations.register(self.home, registration)
        if not self._url:
            mirror.withhold(self.home, registration.store)  # The cache keeper puts them back when it can.
            return
        from afterturn.pipeline.hosts import remote_skills

        try:
            remote_skills.update(self.home, self._url, registration, self.user, self._seconds())
        except Unavailable:
            return  # The session starts with the copies that it has. They are updated after its first turn.

    def _server_key(self) -> str:
        """Empty for a local store."""
        if not self._url:
            return ""
        from afterturn.pipeline.hosts.remote_server import server_key

        return server_key(self.home, self._url)

    def place(self, key: str) -> "Json":
        """The read position that `publish` last saved for a transcript or session."""
        try:
            return dict(json.loads(read_file(self._place_path(key)) or b"{}"))
        except ValueError:
            return {}

    def _place_path(self, key: str) -> str:
        return os.path.join(self.home, "places", digest(self._host, key))


def _parts(event: "Json") -> "list[Json]":
    """Split a long event. Only the last part has the outcome, so that it counts once."""
    messages = event.get("messages", [])
    if len(messages) <= _EVENT_MESSAGES:
        return [event]
    starts = range(0, len(messages), _EVENT_MESSAGES)
    parts = [{**event, "messages": messages[n : n + _EVENT_MESSAGES], "outcome": None} for n in starts]
    parts[-1]["outcome"] = event.get("outcome")
    return parts
