"""Where accepted events wait for intake: the home's outbox on one machine, and the database in a cluster."""

from collections.abc import Iterable

from afterturn.pipeline.events.outbox import Outbox
from afterturn.pipeline.home.postgres import database_of
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.home.wake import wake
from afterturn.pipeline.ledger.ledger import Ledger


class AcceptedEvents(Outbox):
    """The outbox that the pipeline reads. On one machine it is the one that hooks and clients write."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.home)
        self.local = Outbox(settings.home)
        """The outbox that hooks and clients write. Only its deliveries can be without jobs."""

    def register(self, ledger: Ledger, deliveries: Iterable[str] | None = None) -> None:
        """Give jobs to these deliveries of the local outbox, or to all of them. It can be repeated."""
        ledger.register(self.local, self.local.deliveries() if deliveries is None else deliveries)

    def hand_over(self) -> None:
        """Make what is in the local outbox visible to every node."""

    def announce(self) -> None:
        """Tell a reconciler that the ledger has new work."""
        wake(self.home)


def accepted_events(settings: Settings) -> AcceptedEvents:
    if database := database_of(settings):
        from afterturn.pipeline.ledger.shared_outbox import SharedOutbox

        return SharedOutbox(settings, database)
    return AcceptedEvents(settings)
