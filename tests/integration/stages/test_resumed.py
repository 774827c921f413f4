"""A dream or an evolution whose worker dies after its commit leaves nothing undone."""

from unittest.mock import patch

import pytest

from afterturn.contracts.errors import DiskUnavailable
from afterturn.contracts.jobs import Stage
from afterturn.pipeline.events.envelope import seal
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.testing import ScriptedModel
from tests.chaos import workload
from tests.inline import drain, dream

TURNS = (Stage.INTAKE, Stage.EXTRACT, Stage.VALIDATE)


@pytest.fixture
def send(client, monkeypatch):
    waves = iter(workload.waves(seed=1, count=12, stores=1, number=2))

    def send():
        client.put([seal(event, "") for event in next(waves)])
        drain(TURNS, allow_failures=True)

    with ScriptedModel(workload.script) as model:
        for name, value in model.environment().items():
            monkeypatch.setenv(name, value)
        yield send


def cut_short(client, stage, after_commit):
    with patch(after_commit, side_effect=DiskUnavailable("full")):
        drain([stage], allow_failures=True)
    ledger = Ledger(client.settings)
    with ledger.writing():
        ledger.db.execute("UPDATE jobs SET due = 0")
    return ledger


def test_a_dream_asked_for_meanwhile_still_happens(client, send):
    store = client.store("store-0")
    send()
    store.dream(wait=False)
    with patch("afterturn.pipeline.stages.dream.stage.due_at", return_value=float("inf")):
        cut_short(client, Stage.DREAM, "afterturn.pipeline.stages.dream.stage.write_bookmark").close()
        send()
        report = dream(client, "store-0")
    assert [m.text for m in store.list() if "now belongs" in m.text] == []
    assert report.outcome == "applied"


def test_a_dream_follows_the_skill(client, send):
    send()
    ledger = cut_short(client, Stage.EVOLVE, "afterturn.pipeline.stages.evolve.gate.note_evolved")
    drain([Stage.EVOLVE])
    assert client.store("store-0").skills.list()
    assert ledger.jobs("stage = 'dream' AND argument = 'now'")
    ledger.close()


def test_the_report_of_a_dream_outlasts_its_worker(client, send):
    store = client.store("store-0")
    send()
    store.dream(wait=False)
    cut_short(client, Stage.DREAM, "afterturn.pipeline.stages.dream.stage.write_bookmark").close()
    report = dream(client, "store-0")
    assert report.outcome == "applied" and report.changes
    assert [commit.id for commit in store.log() if commit.stage == "dream"] == [report.commit]
