"""An application behind a load balancer. It sends each event to the next node until one acknowledges it."""

import itertools
import random
import time
from collections import Counter, deque

import httpx

from tests.chaos.pipeline import Stuck

_TIMEOUT_SECONDS = 3
_AVOID_SECONDS = 5
"""How long a node that gave no answer is left out, unless no node answers."""


class Sender:
    def __init__(self, seed, nodes, waves, patience):
        self.failures = Counter()
        """Requests that were not acknowledged, by cause."""
        self.waves = deque(waves)
        """Those that are not finished."""
        self._nodes, self._patience = nodes, patience
        self._turns = itertools.cycle(nodes)
        self._avoided_until = dict.fromkeys(nodes, 0.0)
        self._sent = 0
        self._chance = random.Random(seed)

    def send_up_to(self, share):
        """Of the next wave. A few events are sent twice, as if the acknowledgement had been lost."""
        wave = self.waves[0]
        while self._sent < share * len(wave):
            for _ in range(1 + (self._chance.random() < 0.03)):
                self._post("/v1/events", wave[self._sent])
            self._sent += 1

    def finish_wave(self):
        self.send_up_to(1)
        store = self.waves.popleft()[0]["store"]
        self._sent = 0
        # Unasked, a store evolves and dreams only when it has no turn left.
        self._post(f"/v1/stores/{store}/skills/evolve")
        self._post(f"/v1/stores/{store}/dream")

    def _post(self, path, body=None):
        deadline = time.monotonic() + self._patience
        while time.monotonic() < deadline:
            node = self._next_node()
            try:
                answer = node.request("POST", path, body, _TIMEOUT_SECONDS)
            except httpx.TransportError:
                self.failures["no answer"] += 1
                self._avoided_until[node] = time.monotonic() + _AVOID_SECONDS
            else:
                if answer.is_success:
                    return
                if answer.status_code != 503:
                    raise Stuck(f"POST {path} got {answer.status_code}: {answer.text}")
                self.failures["503"] += 1
            time.sleep(0.1)
        raise Stuck(f"no node has acknowledged POST {path} in {self._patience:g} s")

    def _next_node(self):
        for node in itertools.islice(self._turns, len(self._nodes)):
            if self._avoided_until[node] <= time.monotonic():
                return node
        return next(self._turns)
