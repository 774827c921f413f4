import socket

import httpx2
import pytest

from afterturn.workers.web.api import listener
from tests.rig import turn
from tests.serving import bearer


def connect(rig):
    return httpx2.Client(base_url=rig.url(), headers=bearer(rig.client), timeout=90, trust_env=False)


@pytest.mark.both_backends
def test_up_serves_the_whole_loop_and_outlives_its_server(rig):
    rig.environment["AFTERTURN_WORKER_NICE"] = "1"
    up = rig.up()
    with connect(rig) as api:
        assert rig.url().startswith("http://127.0.0.1:") and api.get("/readyz").status_code == 200
        receipt = api.post("/v1/events", json=turn("I live in Oslo.")).json()
        assert api.get(f"/v1/receipts/{receipt['id']}?wait=60").json()["state"] == "done"
        assert api.post("/v1/stores/default/dream?wait=60").status_code == 200
        assert api.post("/v1/stores/default/reconsolidate?wait=60").json()["unchanged"] == 1
    lowered = {role for role, process in rig.roles().items() if process.nice() > up.nice()}
    assert {"intake", "sweeper"} <= lowered and not {"api", "recaller"} & lowered
    server = rig.roles()["api"]
    server.kill()
    server.wait()
    with connect(rig) as api:
        assert api.get("/v1/stores/default/timeline?entity=Oslo").json()["entity"]
    up.terminate()
    assert up.wait() == 0 and not (rig.home / "run" / "url").exists()
    assert "Oslo" not in rig.log.read_text()


def test_serve_runs_alone_and_a_taken_port_is_named(rig, backend):
    server = rig.start("serve", "--port", "0")
    with connect(rig) as api:
        receipt = api.post("/v1/events", json=turn("I live in Oslo.")).json()
        assert api.get(f"/v1/receipts/{receipt['id']}?wait=0.1").json()["state"] == "pending"
    # No workers: one process that serves, and in a cluster also its parent, a relay, a sweeper and a keeper.
    assert len(server.children(recursive=True)) == {"disk": 1, "postgres": 5}[backend]
    port = rig.url().rpartition(":")[2]
    assert rig.start("up", "--port", port).wait() == 1
    assert f"port {port} is taken" in rig.log.read_text()
    server.terminate()
    assert server.wait() == 0


def test_a_taken_default_port_gives_way_to_a_free_one(rig, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        monkeypatch.setattr(listener, "DEFAULT_PORT", taken.getsockname()[1])
        with listener.listening(rig.client.settings, "127.0.0.1", None) as bound:
            assert rig.url() == f"http://127.0.0.1:{bound.getsockname()[1]}"
            assert bound.getsockname() != taken.getsockname()
