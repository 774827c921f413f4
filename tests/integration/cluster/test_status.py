"""Status, metrics, probes and `doctor` speak for the whole cluster, on whichever node they are asked."""

import os
import time
from contextlib import ExitStack, closing

import pytest

from afterturn import Client
from afterturn.contracts.errors import DatabaseUnavailable
from afterturn.contracts.jobs import Stage
from afterturn.pipeline.home import metrics
from afterturn.pipeline.home.nodes import send_heartbeat
from afterturn.pipeline.home.postgres import database_of
from afterturn.pipeline.home.processes import REQUIRED_ROLES, ProcessRegistry
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.release import Releaser
from afterturn.pipeline.operations.job_control import pause_and_wait
from afterturn.workers.supervision.doctor import examine
from tests.inline import drain, user
from tests.serving import serve

pytestmark = pytest.mark.postgres


@pytest.fixture
def other(tmp_path):
    """A node with no processes of its own."""
    with Client(tmp_path / "other") as other:
        yield other


@pytest.fixture
def slots(client):
    """Makes the client's node look like one that runs a pipeline."""
    with ExitStack() as stack:
        presence = ProcessRegistry(client.settings.home)
        slots = {role: stack.enter_context(presence.take_slot(role, only=True)) for role in REQUIRED_ROLES}
        for slot in slots.values():
            slot.record_holder()
            os.utime(slot.path, (time.time() + 600,) * 2)  # In place of its heartbeats.
        beat(client)
        yield slots


def beat(node):
    with closing(Ledger(node.settings)) as ledger:
        presence = ProcessRegistry(node.settings.home)
        send_heartbeat(database_of(node.settings), ledger.node, presence, reconciling=True)


def silence_all(node):
    database_of(node.settings).query(
        "UPDATE nodes SET seen_at = now() - interval '20 s', reconciled_at = now() - interval '20 s'"
    )


def test_a_node_without_workers_reports_those_of_another_until_it_dies(client, other, slots):
    here, there = client.status(), other.status()
    assert there.up and here.but(nodes=[]) == there.but(nodes=[])
    [node] = there.nodes
    assert (node.state, set(node.roles)) == ("running", set(REQUIRED_ROLES))
    assert {worker.node for worker in there.workers} == {node.name}
    with serve(other) as api:
        assert api.get("/readyz").status_code == 200

        os.utime(slots["extract"].path, (0, 0))
        beat(client)
        assert other.status().problems == [
            f"the extract process {os.getpid()} is frozen on node {node.name}: it has stopped sending heartbeats"
        ]
        assert "frozen: extract" in api.get("/readyz").text

        silence_all(client)
        status = other.status()
        assert not (status.up or status.workers) and status.nodes[0].state == "down"
        assert status.problems == [f"node {node.name} has stopped sending heartbeats"]
        assert 'afterturn_nodes{state="down"} 1.0' in api.get("/metrics").text
        assert api.get("/readyz").status_code == 503 and api.get("/readyz?scope=api").status_code == 200


def test_counts_of_all_nodes_add_up_once_and_outlast_their_node(client, other):
    for node, seconds in ((client, 3), (other, 2)):
        node.settings.home.mkdir(exist_ok=True)
        with metrics.measuring(node.settings):
            metrics.observe("lock_wait", seconds=seconds)
        metrics.publish(node.settings)
        metrics.publish(node.settings)
    (client.settings.home / "measures.json").unlink()
    assert (
        metrics.lock_waits(other.settings)
        == metrics.lock_waits(client.settings)
        == metrics.LockWaits(2, 5, 3)
    )


def test_a_pause_waits_for_a_batch_on_another_node_while_that_node_lives(client, other, slots):
    client.store("acme").turn_end([user("I live in Oslo.")], session="s")
    drain([])
    with closing(Ledger(client.settings)) as theirs, closing(Ledger(other.settings)) as ours:
        [batch] = Releaser(theirs, uses_model=False).release(Stage.INTAKE, 1, [])
        assert theirs.start(batch.id)
        assert pause_and_wait(ours, "elsewhere", None, 0)
        assert not pause_and_wait(ours, "acme", None, 0)
        silence_all(client)
        assert pause_and_wait(ours, "acme", None, 0)


def test_doctor_checks_the_database_and_makes_no_ledger_file(client, slots, monkeypatch):
    checks = {check.name: check for check in examine()}
    assert checks["database"].detail.startswith("PostgreSQL ") and "fsync off" in checks["database"].detail
    assert checks["connections"].state == checks["workers"].state == "ok"
    monkeypatch.setenv("AFTERTURN_DATABASE_CONNECTIONS", "500")
    [crowded] = [check for check in examine() if check.name == "connections"]
    assert crowded.state == "note" and "max_connections" in crowded.fix
    client.status()
    assert not list(client.settings.home.glob("ledger.sqlite*"))


@pytest.mark.one_machine  # It starts no server.
def test_without_its_database_a_node_says_so_and_keeps_the_password(tmp_path, monkeypatch):
    monkeypatch.setenv("AFTERTURN_DATABASE_URL", f"postgresql://ana:hunter2@/memory?host={tmp_path}")
    monkeypatch.setenv("AFTERTURN_TOKEN", "t" * 32)
    with Client() as client, serve(client) as api:
        with pytest.raises(DatabaseUnavailable):
            client.status()
        assert api.get("/healthz").status_code == 200
        answers = [api.get(path) for path in ("/readyz", "/readyz?scope=api", "/metrics", "/v1/status", "/")]
    for answer in answers:
        assert answer.status_code == 503 and "database" in answer.text and "hunter2" not in answer.text
        assert tmp_path.name not in answer.text
    checks = examine()
    assert [check.name for check in checks if check.state == "broken"] == ["database"]
    assert "hunter2" not in repr(checks)
