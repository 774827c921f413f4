"""The receipt for a published event."""

from typing import TYPE_CHECKING, Self

from afterturn.contracts.errors import DeadLettered
from afterturn.pipeline.events.envelope import Envelope

if TYPE_CHECKING:
    from afterturn.pipeline.client.client import Client


class Receipt:
    """Proof that an event is on disk. `wait` blocks until it has been processed."""

    def __init__(self, client: "Client", delivery: str, envelope: Envelope) -> None:
        self.id = delivery
        self.event = envelope.key
        self.store = envelope.store
        self.session = envelope.session
        self._client = client

    def wait(self, timeout: float | None = None) -> Self:
        """Return when the event is done and can be recalled. Raises `WaitTimeout` or `DeadLettered`."""
        from afterturn.pipeline.ledger import counts
        from afterturn.pipeline.operations.status import Watch

        if remote := self._client.remote:
            if causes := remote.wait_for([self.id], timeout)[0]:
                raise DeadLettered(causes[0])
            return self
        with Watch(self._client.settings) as watch:
            watch.wait_for([self.id], self._client.lease, timeout)
            if dead := counts.dead_of(watch.ledger, [self.id]):
                raise DeadLettered(
                    f"job {dead[0].id} was dead-lettered in {dead[0].stage}: {dead[0].shown_reason}"
                )
        return self

    def __repr__(self) -> str:
        return f"Receipt(id={self.id!r})"
