"""A host that sends some events twice, and sends again what a full disk refused."""

import random
from collections import deque

from afterturn.contracts.errors import DiskUnavailable
from afterturn.pipeline.events.envelope import seal
from tests.chaos import workload


class Sender:
    def __init__(self, seed, client, waves):
        self.refusals = 0
        self.waves = deque(waves)
        """Those that are not finished."""
        self._client = client
        self._sent = 0
        self._chance = random.Random(seed)

    def send_up_to(self, share):
        """Of the next wave."""
        try:
            self._send(share)
        except DiskUnavailable:
            self.refusals += 1

    def finish_wave(self):
        """The disk must have room."""
        self._send(1)
        workload.ask(self._client, self.waves.popleft()[0]["store"])
        self._sent = 0

    def _send(self, share):
        wave = self.waves[0]
        while self._sent < share * len(wave):
            for _ in range(1 + (self._chance.random() < 0.03)):
                self._client.put([seal(wave[self._sent], "")])
            self._sent += 1
