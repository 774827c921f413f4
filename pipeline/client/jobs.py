"""`JobsClient`: an operator's control of the pipeline's jobs, in the local home or on a server."""

import re
from collections.abc import Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from afterturn.contracts.errors import NotFound
from afterturn.contracts.jobs import Job
from afterturn.pipeline.client.remote.routes import all_pages
from afterturn.pipeline.client.timeouts import WHOLE_STORE_SECONDS
from afterturn.pipeline.ledger import control
from afterturn.pipeline.ledger.job_queries import dead_jobs
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.operations import job_control
from afterturn.pipeline.operations.job_control import Discarded, Paused, Retried, Spending

if TYPE_CHECKING:
    from afterturn.pipeline.client.client import Client
    from afterturn.pipeline.client.remote.remote import Remote

_DELIVERY = re.compile(r"[0-9]{20}-[0-9a-z._-]{1,200}")
"""The name of a file in an outbox."""


class JobsClient:
    """Without a `store`, a method concerns every store. On a server, a token for one store means that one."""

    def __init__(self, client: "Client") -> None:
        self._remote = client.remote
        self._settings = client.settings

    def dead(self, store: str | None = None) -> list[Job]:
        """The dead letters, oldest first."""
        if self._remote:
            query = {"store": store} if store else {}
            found = all_pages(self._remote.server, "/v1/dead", query, WHOLE_STORE_SECONDS)
            return [*map(Job.model_validate, found)]
        with self._ledger() as ledger:
            return dead_jobs(ledger, store)

    def retry(self, jobs: Sequence[str] = (), store: str | None = None) -> Retried:
        """Queue these dead letters again or, with none given, all of them."""
        if self._remote:
            return Retried.model_validate(_post(self._remote, "dead/retry", jobs=[*jobs], store=store))
        with self._ledger() as ledger:
            chosen = job_control.choose_dead_letters(ledger, store, jobs)
        return Retried(retried=job_control.retry(self._settings, chosen), jobs=[*chosen])

    def discard(self, jobs: Sequence[str] = (), store: str | None = None, *, all: bool = False) -> Discarded:
        """Mark these dead letters, or `all`, as skipped."""
        job_control.require_jobs_or_all(jobs, all)
        if self._remote:
            answer = _post(self._remote, "dead/discard", jobs=[*jobs], store=store, all=all)
            return Discarded.model_validate(answer)
        with self._ledger() as ledger:
            chosen = job_control.choose_dead_letters(ledger, store, jobs)
        return Discarded(discarded=job_control.discard(self._settings, chosen))

    def trace(self, event_or_receipt: str) -> list[Job]:
        """The jobs that an event, or a receipt's events, caused in each stage."""
        if self._remote:
            names = _names_on_server(self._remote, event_or_receipt.strip())
            found = (_get(self._remote, "trace", id=name)["items"] for name in names)
            return [Job.model_validate(job) for jobs in found for job in jobs]
        with self._ledger() as ledger:
            return job_control.trace_event(ledger, event_or_receipt)

    def pause(self, store: str | None = None, stage: str | None = None) -> Paused:
        """Stop starting jobs, and return once the running ones have ended."""
        if self._remote:
            from afterturn.contracts.http import WAIT_SECONDS  # Imported late, to keep `status` quick.

            while True:  # The server limits each wait, so ask again until they have ended.
                status, answer = self._remote.server.exchange(
                    "POST",
                    f"/v1/pause?wait={WAIT_SECONDS}",
                    {"store": store, "stage": stage},
                    WHOLE_STORE_SECONDS,
                )
                if status != 202:
                    return Paused.model_validate(answer)
        with self._ledger() as ledger:
            job_control.pause_and_wait(ledger, store, stage)
            return Paused(pauses=control.pauses(ledger))

    def resume(self, store: str | None = None, stage: str | None = None) -> Paused:
        """Lift this pause or, if it does not hold, the narrower ones that match. Returns those that are left."""
        if self._remote:
            return Paused.model_validate(_post(self._remote, "resume", store=store, stage=stage))
        with self._ledger() as ledger:
            control.resume(ledger, store=store, stage=stage)
            return Paused(pauses=control.pauses(ledger))

    def budget(self, store: str | None = None, days: int = job_control.SPENDING_DAYS) -> Spending:
        """Today's token budgets, and the use on each of the last `days`."""
        if self._remote:
            return Spending.model_validate(_get(self._remote, "budget", store=store, days=days))
        with self._ledger() as ledger:
            return job_control.spending(ledger, store, days)

    def _ledger(self) -> closing[Ledger]:
        return closing(Ledger(self._settings))


def _names_on_server(remote: "Remote", name: str) -> list[str]:
    """A receipt that was given on this machine names a local delivery. The server has its own receipts for it."""
    courier = remote.courier
    if name in courier.waiting():
        remote.close()  # This gives the sending a moment to finish.
        if courier.outbox.holds(name):
            raise NotFound("these events have not reached the server yet; `afterturn status` says why")
    outcome = courier.outcome(name) if _DELIVERY.fullmatch(name) else {}
    if outcome and not outcome["receipts"]:
        raise NotFound(f"the server refused these events: {'; '.join(outcome['refusals'])}")
    return outcome["receipts"] if outcome else [name]


def _get(remote: "Remote", route: str, **fields: object) -> Any:
    query = urlencode({name: value for name, value in fields.items() if value is not None}, errors="replace")
    return remote.server.call("GET", f"/v1/{route}?{query}")


def _post(remote: "Remote", route: str, **fields: object) -> Any:
    return remote.server.call("POST", f"/v1/{route}", fields, WHOLE_STORE_SECONDS)
