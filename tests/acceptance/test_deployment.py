"""The commands of the systemd units, as separate processes, on the Compose file's Redis with a password and TLS."""

import re
import shutil
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

import httpx2
import pytest
from ruamel.yaml import YAML

from afterturn.contracts.jobs import MEMORY_STAGES
from afterturn.pipeline.home import locks
from afterturn.pipeline.ledger.accepted import accepted_events
from tests.rig import need_redis, turn, until
from tests.serving import bearer, serve

DEPLOY = Path(__file__).parents[2] / "deploy"
SERVICES = YAML(typ="safe").load(DEPLOY / "compose.yaml")["services"]
WORKERS = set(re.findall(r"worker@(\w+)", (DEPLOY / "systemd" / "afterturn.target").read_text()))
PASSWORD = "sesame-4f9c1e"


def certificate(folder, name):
    key, cert = folder / f"{name}.key", folder / f"{name}.pem"
    words = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj".split()
    names = [f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*words, *names, "-keyout", key, "-out", cert], check=True, capture_output=True)
    return key, cert


def command_of(unit):
    return re.search(r"^ExecStart=\S+ (.*)", (DEPLOY / "systemd" / unit).read_text(), re.M)[1]


def filled(text):
    return re.sub(r"\$\{REDIS_PASSWORD[^}]*\}", PASSWORD, text)


@pytest.fixture
def redis_urls(tmp_path):
    """The Compose file's Redis on loopback: its URL there, and one for TLS."""
    need_redis()
    key, cert = certificate(tmp_path, "ours")
    with ExitStack() as stack:
        taken = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(2)]
        plain, tls = (str(each.getsockname()[1]) for each in taken)
    options = ["--bind", "127.0.0.1", "--port", plain, "--tls-port", tls, "--tls-auth-clients", "no"]
    options += ["--tls-key-file", key, "--tls-cert-file", cert, "--dir", tmp_path]
    command = [*map(filled, SERVICES["redis"]["command"]), *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert any("Ready to accept" in line for line in server.stdout)
            url = filled(SERVICES["node"]["environment"]["AFTERTURN_REDIS_URL"])
            yield (
                url.replace("@redis:6379", f"@127.0.0.1:{plain}"),
                f"rediss://:{PASSWORD}@127.0.0.1:{tls}/0?ssl_ca_certs={cert}",
            )
        finally:
            server.kill()


def test_the_systemd_units_commands_make_a_pipeline_whose_backup_restores(
    rig, redis_urls, make_rig, tmp_path, backend
):
    rig.environment["AFTERTURN_REDIS_URL"] = redis_urls[0]
    commands = [command_of("afterturn-api.service").replace("7317", "0")]
    commands += [command_of("afterturn-worker@.service").replace("%i", name) for name in WORKERS]
    headers = bearer(rig.client)
    started = [rig.start(*command.split()) for command in commands]
    with httpx2.Client(base_url=rig.url(), headers=headers, timeout=60, trust_env=False) as api:
        until(lambda: api.get("/readyz").status_code == 200)
        assert api.post("/v1/events", json=turn("I live in Oslo.")).status_code == 202
        until(lambda: 'afterturn_verdicts_total{verdict="pass"} 1.0' in api.get("/metrics").text)
    for process in started:
        process.terminate()
    assert [process.wait(45) for process in started] == [0] * len(started)
    assert PASSWORD not in rig.log.read_text()

    rig.hook(turn("I like tea.", session="later"))
    restored = tmp_path / "restored"
    restored.mkdir()
    archive = tmp_path / "backup.tar.gz"
    if backend == "disk":
        rig.json("backup", str(archive))
    else:  # A node needs no backup, once its events are in the database.
        accepted_events(rig.client.settings).hand_over()
    shutil.rmtree(rig.home)
    again = make_rig(restored)
    if backend == "disk":
        again.json("restore", str(archive))
    again.environment["AFTERTURN_REDIS_URL"] = redis_urls[1]
    assert again.json("verify")["ok"]
    again.up()
    assert again.settle().done == 2 and len(again.texts()) == 2
    assert PASSWORD not in again.log.read_text()


@pytest.mark.parametrize("fault", ["password", "certificate", "no authority", "host name"])
def test_a_redis_that_cannot_be_trusted_or_entered_gets_no_work(rig, redis_urls, tmp_path, fault):
    url = redis_urls[1]
    rig.environment["AFTERTURN_REDIS_URL"] = {
        "password": url.replace(PASSWORD, f"{PASSWORD}-wrong"),
        "certificate": url.replace("ours.pem", certificate(tmp_path, "theirs")[1].name),
        "no authority": url.partition("?")[0],
        "host name": url.replace("127.0.0.1", "localhost"),
    }[fault]
    rig.store.turn_end(turn("I live in Oslo.")["messages"], session="s")
    rig.start("worker", "intake")
    until(lambda: "cannot publish" in " ".join(rig.client.status().problems) or rig.jobs("state = 'done'"))
    assert not rig.jobs("state = 'done'")
    until(lambda: "Cannot connect" in rig.log.read_text() or "ended;" in rig.log.read_text())
    with serve(rig.client) as api:
        assert "the broker cannot be reached" in api.get("/readyz").text
    assert PASSWORD not in rig.log.read_text() + rig.run("status")


def test_systemd_runs_every_stage():
    assert {"reconciler", *MEMORY_STAGES} == WORKERS


def test_a_pid_from_another_container_is_not_taken_for_one_of_ours(tmp_path, monkeypatch):
    with locks.acquire(tmp_path / "claim") as claim:
        claim.record_holder()
        assert locks.holder_in_this_namespace(claim.path)
        monkeypatch.setattr(locks, "_pid_namespace", lambda: 1)
        assert locks.holder(claim.path) and not locks.holder_in_this_namespace(claim.path)
