"""Whatever is done to a store, in whatever order, it verifies, its chains hold, and the erased stays gone."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from afterturn import Client
from afterturn.contracts.errors import NotFound
from tests.inline import drain, user

SESSIONS = st.sampled_from(["s-one", "s-two", "s-three"])
SAID = st.sampled_from(
    [f"Our database is {name}." for name in ("MySQL", "Postgres", "Oracle")]
    + [
        "I like tea.",
        "I dislike tea.",
        "Use pnpm.",
        "Use yarn instead of pnpm.",
        "I need to pay Bob by tomorrow.",
    ]
)
PICK = st.integers(0, 99)


class Crash(BaseException):
    """Nothing catches it, so what is on disk is what a killed process would leave."""


class StoreMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.home = Path(tempfile.mkdtemp())
        os.environ["AFTERTURN_HOME"] = str(self.home)
        self.store = Client().store()
        self.sent, self.erased = [], set()

    def teardown(self):
        shutil.rmtree(self.home)

    def pick(self, number, things):
        return things[number % len(things)] if things else None

    @initialize()
    def start(self):
        self.store.remember("The wiki is hosted on Outline.")

    @rule(session=SESSIONS, text=SAID, month=st.integers(1, 9))
    def ingest(self, session, text, month):
        canary = f"canary{len(self.sent)}x"
        self.sent.append((canary, [user(text), user(canary)], session, f"2025-0{month}-01"))
        self.resend(len(self.sent) - 1)

    @rule(number=PICK)
    def resend(self, number):
        if sent := self.pick(number, self.sent):
            self.store.turn_end(sent[1], session=sent[2], at=sent[3])
            drain()

    @rule()
    def dream(self):
        self.store.dream(wait=False)
        drain()

    @rule(number=PICK, delete=st.booleans())
    def edit(self, number, delete):
        if memory := self.pick(number, self.store.list(all=True)):
            path = Path(memory.path)
            path.unlink() if delete else path.write_text(path.read_text() + "Edited.\n")

    @rule(number=PICK)
    def revert(self, number):
        if commit := self.pick(number, [c for c in self.store.log() if c.stage != "erase"]):
            self.store.revert(commit.id)

    @rule(session=SESSIONS)
    def erase(self, session):
        with suppress(NotFound):
            self.store.erase(session=session)
        self.erased |= {sent[0] for sent in self.sent if sent[2] == session}

    @rule(text=SAID, step=st.integers(1, 9))
    def crash(self, text, step):
        real, calls = os.fsync, iter(range(step - 1, -99, -1))

        def fsync(descriptor):
            if next(calls) == 0:
                raise Crash
            real(descriptor)

        with patch("os.fsync", fsync), suppress(Crash):
            self.store.remember(text)

    @invariant()
    def it_is_whole(self):
        assert self.store.verify().damage == []
        assert (
            sum(m.key == "we/databas" for m in self.store.list() if "Edited" not in m.text and not self.hand)
            <= 1
        )
        held = b"".join(path.read_bytes() for path in self.home.rglob("*") if path.is_file())
        assert not [canary for canary in self.erased if canary.encode() in held]

    @property
    def hand(self):
        """A person may leave two rivals standing, by an edit or by undoing one."""
        return any(commit.stage == "edit" for commit in self.store.log())


TestStoreMachine = pytest.mark.one_machine(StoreMachine.TestCase)  # It edits files by hand.
TestStoreMachine.settings = settings(max_examples=12, stateful_step_count=14)
