"""The forwarder: sends events to the nodes that their stores are placed on.

Each node has its own sending thread, so one that hangs does not delay the others.
"""

import time
from collections.abc import Callable

import structlog

from afterturn.contracts.errors import Unavailable
from afterturn.pipeline.client.peers import Peers
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger.nodes.node import Node

_POLL_SECONDS = 0.1  # The longest delay before an event is forwarded.

log = structlog.get_logger()


def run_forwarder(settings: Settings, beat: Callable[[], None]) -> None:
    node = Node(settings)
    peers, last_error = Peers(node), None
    while True:
        beat()
        try:
            node.remember(node.placement())
            for peer in node.others():
                peers.named(peer).send()
            last_error = None
        except Unavailable as error:
            if last_error != (last_error := str(error)):
                log.warning("cannot forward", reason=last_error)
        time.sleep(_POLL_SECONDS)
