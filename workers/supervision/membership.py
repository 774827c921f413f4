"""What a supervisor does for its node at the start and the end. On one machine, nothing."""

from contextlib import closing, suppress

import structlog

from afterturn.contracts.errors import DatabaseUnavailable
from afterturn.pipeline.home import nodes
from afterturn.pipeline.home.postgres import database_of
from afterturn.pipeline.home.processes import ProcessRegistry
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger.ledger import Ledger

log = structlog.get_logger()


class Membership:
    def __init__(self, settings: Settings, presence: ProcessRegistry) -> None:
        """Raises if the database will never do, for instance because it is too old. An outage is waited out."""
        self._presence = presence
        self._database = database_of(settings)
        if self._database is None:
            return
        with closing(Ledger(settings)) as ledger:
            self._node = ledger.node  # Read now, since the home may have been deleted by the end.
        try:
            self._database.connect().close()
        except DatabaseUnavailable as error:
            log.warning("waiting for the database", reason=str(error))

    def end(self) -> None:
        """Once the node has no process left, remove its row. Other nodes then take its batches at once."""
        if self._database and not (self._presence.run.is_dir() and self._presence.processes()):
            with suppress(DatabaseUnavailable):  # The others then notice its silence.
                nodes.remove_node(self._database, self._node)
