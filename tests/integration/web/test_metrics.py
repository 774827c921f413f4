import json
import os
import re
import threading
import time
from contextlib import ExitStack, closing
from pathlib import Path
from unittest.mock import patch

import pytest
from prometheus_client.parser import text_string_to_metric_families
from ruamel.yaml import YAML

from afterturn.contracts.errors import ModelUnavailable, PermanentError
from afterturn.contracts.jobs import Stage
from afterturn.pipeline.home import locks, metrics
from afterturn.pipeline.home.processes import REQUIRED_ROLES, ProcessRegistry
from afterturn.pipeline.ledger import control
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.stages.runner import STAGES
from afterturn.testing import ScriptedModel
from tests.inline import drain, tell, user
from tests.serving import bearer, serve

ROOT = Path(__file__).parents[3]


@pytest.fixture
def api(client):
    with serve(client) as api:
        yield api


@pytest.fixture
def workers(home):
    with ExitStack() as stack:
        for role in REQUIRED_ROLES:
            slot = stack.enter_context(ProcessRegistry(home).take_slot(role, only=True))
            slot.record_holder()
            os.utime(slot.path, (time.time() + 600,) * 2)  # In place of its heartbeats.
        yield


def samples(api):
    families = text_string_to_metric_families(api.get("/metrics").text)
    return [sample for family in families for sample in family.samples]


def value(api, name, **labels):
    found = [s for s in samples(api) if s.name == f"afterturn_{name}" and labels.items() <= s.labels.items()]
    assert found
    return sum(sample.value for sample in found)


def fail_extraction(client, error):
    def fail(*_):
        raise error

    client.store("acme").turn_end([user("I live in Oslo.")], session="s")
    with patch.dict(STAGES, {Stage.EXTRACT: fail}):
        drain(allow_failures=True)


def test_an_event_is_followed_from_the_outbox_to_recall(client, api):
    series = [(sample.name, sample.labels) for sample in samples(api)]
    client.store("acme").turn_end([user("I live in Oslo.")], session="s")
    assert value(api, "queue_depth") == value(api, "queue_depth", stage="outbox", lane="live") == 1
    age = value(api, "oldest_pending_seconds")
    drain([Stage.INTAKE])
    assert value(api, "queue_depth", stage="extract") == 1
    assert 0 < age < value(api, "oldest_pending_seconds")
    drain()
    assert value(api, "oldest_pending_seconds") == value(api, "queue_depth") == 0
    with closing(Ledger(client.settings)) as ledger:
        ledger.db.execute("DELETE FROM jobs")
    assert value(api, "verdicts_total") == value(api, "verdicts_total", verdict="pass") == 1
    assert value(api, "jobs_total", stage="validate", outcome="done") == 1
    assert value(api, "stage_seconds_bucket", stage="extract", le="+Inf") == 1
    assert value(api, "event_to_recall_seconds_count", lane="live") == 1
    assert value(api, "event_to_recall_seconds_sum") > age
    assert [(sample.name, sample.labels) for sample in samples(api)] == series


def test_only_a_token_for_every_store_reads_them(client, api):
    assert api.get("/metrics", headers={"Authorization": ""}).status_code == 401
    assert api.get("/metrics", headers=bearer(client, "acme")).status_code == 403


def test_tokens_are_those_of_the_ledger(client, api, monkeypatch):
    with ScriptedModel() as model:
        for name, setting in model.environment().items():
            monkeypatch.setenv(name, setting)
        tell(client.store(), "I live in Oslo.")
    with closing(Ledger(client.settings)) as ledger:
        booked = sum(job.input_tokens for job in ledger.jobs("true"))
    assert value(api, "tokens_total", direction="input") == booked > 0
    assert value(api, "model_calls_total") == len(model.requests)


def test_dead_letters_and_pauses_show(client, api):
    fail_extraction(client, PermanentError("no"))
    assert value(api, "dead_letters", stage="extract") == value(api, "jobs_total", outcome="failed") == 1
    with closing(Ledger(client.settings)) as ledger:
        control.pause(ledger, stage="dream")
        control.pause(ledger, store="acme")
    assert value(api, "paused") == value(api, "paused", stage="dream") == value(api, "paused_stores") == 1


def test_only_a_wait_for_a_taken_lock_is_counted(client, monkeypatch):
    tell(client.store(), "I live in Oslo.")
    assert metrics.lock_waits(client.settings).count == 0
    lock = locks.acquire(client.stores.existing("default").layout.lock)
    # The holder lets go once the job has begun to wait.
    with patch.object(locks, "time", wraps=locks.time) as clock:
        clock.sleep.side_effect = lambda _: lock.close()
        tell(client.store(), "I like tea.")
    waits = metrics.lock_waits(client.settings)
    assert waits.count == 1 and waits.seconds == waits.longest > 0


def test_writers_at_once_add_up(client, home, monkeypatch):
    monkeypatch.setattr(metrics, "_LOCK_TIMEOUT_SECONDS", 30)
    home.mkdir(exist_ok=True)

    def write():
        for _ in range(100):
            with metrics.measuring(client.settings):
                metrics.count("n")

    threads = [threading.Thread(target=write) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert metrics.totals(client.settings)["n"] == 400


@pytest.mark.one_machine  # A cluster's totals are not in this file.
def test_totals_that_are_damaged_locked_or_unwritable_fail_no_job(client, api, home):
    path = home / "measures.json"
    path.write_bytes(b"\xff\0" * 5000)
    tell(client.store(), "I live in Oslo.")
    with locks.acquire(path):
        tell(client.store(), "I like tea.")
        assert value(api, "verdicts_total") == 1
    path.unlink()
    path.mkdir()
    tell(client.store(), "My cat is called Miso.")
    assert len(client.store().list()) == 3


def cause(api):
    answer = api.get("/readyz", headers={"Authorization": ""})
    assert answer.status_code == 503
    return answer.json()["error"]["message"]


def test_not_ready_without_workers(api):
    assert "nothing runs for reconciler" in cause(api) and value(api, "workers_alive") == 0


def test_not_ready_while_the_disk_or_the_provider_refuses(client, api, workers):
    assert api.get("/readyz").status_code == 200 and value(api, "workers_alive") == len(REQUIRED_ROLES)
    with patch("tempfile.TemporaryFile", lambda **_: open("/dev/full", "wb")):
        assert cause(api) == "the home's disk refuses writes" and value(api, "disk_unwritable") == 1
    fail_extraction(client, ModelUnavailable("away"))
    assert cause(api) == "the model's provider holds up extract" and value(api, "provider_down") == 1


def test_alerts_and_the_board_name_what_is_exported_and_each_alert_has_an_entry(api):
    folder = ROOT / "deploy" / "monitoring"
    rules = YAML(typ="safe").load(folder / "alerts.yaml")["groups"][0]["rules"]
    panels = json.loads((folder / "grafana.json").read_text())["panels"]
    queries = " ".join(each["expr"] for each in [*rules, *(t for p in panels for t in p["targets"])])
    named = set(re.findall(r"afterturn_\w+", queries))
    assert named and named <= {sample.name for sample in samples(api)}
    entries = re.findall(r"^\| `(Afterturn\w+)`", (ROOT / "docs/operations/runbook.md").read_text(), re.M)
    assert entries == [rule["alert"] for rule in rules]
