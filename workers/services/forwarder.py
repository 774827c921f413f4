"""The forwarder: sees that events for other nodes are on their way. A node that hangs holds up no other."""

import time
from collections.abc import Callable

import structlog

from afterturn.contracts.errors import Unavailable
from afterturn.pipeline.client.peers import Peers
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger.nodes.node import Node

_ROUND_SECONDS = 0.1

log = structlog.get_logger()


def run_forwarder(settings: Settings, beat: Callable[[], None]) -> None:
    node = Node(settings)
    peers, told = Peers(node), None
    while True:
        beat()
        try:
            node.remember(node.placement())
            for peer in node.others():
                peers.named(peer).send()
            told = None
        except Unavailable as error:
            if told != (told := str(error)):
                log.warning("cannot forward", reason=told)
        time.sleep(_ROUND_SECONDS)
