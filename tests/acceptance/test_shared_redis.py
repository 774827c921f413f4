"""A Redis that is the user's own: its URL as they write it, its rules, and its other tenants."""

import socket
import subprocess
import time
from contextlib import closing

import pytest
import redis
from celery import Celery
from kombu import Connection

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.home.settings import load_settings
from afterturn.workers.broker.redis_check import check_redis
from afterturn.workers.broker.transport import choose_broker
from tests.rig import need_redis, turn, until

PASSWORD = "hunter2/@;#?+ é"
ENCODED = "hunter2%2F%40%3B%23%3F%2B%20%C3%A9"
OWN_KEYS = ["~afterturn:*", "resetchannels", "&afterturn:/0.celery.pidbox", "+@all", "-@dangerous"]


@pytest.fixture
def shared(tmp_path_factory):
    """An administrator's connection. The user `ada` may touch only our keys."""
    need_redis()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
    folder = tmp_path_factory.mktemp("r")
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--unixsocket", "s", "--save", ""]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=folder) as server:
        try:
            assert any("eady to accept" in line for line in server.stdout)
            with closing(redis.Redis("127.0.0.1", port, decode_responses=True)) as admin:
                admin.execute_command("ACL", "SETUSER", "ada", "on", f">{PASSWORD}", *OWN_KEYS)
                admin.address, admin.path = f"127.0.0.1:{port}", folder / "s"
                admin.url = f"redis://ada:{ENCODED}@{admin.address}"
                yield admin
        finally:
            server.kill()


@pytest.fixture
def broker_at(monkeypatch):
    def choose(url):
        monkeypatch.setenv("AFTERTURN_REDIS_URL", url)
        return choose_broker(load_settings())

    return choose


def test_each_spelling_reaches_the_same_database_as_the_same_user(shared, broker_at):
    for url in (
        f"{shared.url}/2",
        f"{shared.url}/2/ \r\n",
        f"{shared.url}?db=2",
        f"redis://ada:{ENCODED.replace('%3B', ';').replace('%2B', '+')}@{shared.address}/2",
        f"redis://{shared.address}/2?username=ada&password={ENCODED}",
        f"unix://ada:{ENCODED}@{shared.path}?db=2",
        f"unix://{shared.path}?username=ada&password={ENCODED}&db=2",
        f"redis+socket://ada:{ENCODED}@{shared.path}?virtual_host=2",
    ):
        broker = broker_at(url)
        with Connection(broker.url, transport_options=broker.options) as connection:
            we = connection.default_channel.client.client_info()
        assert (we["user"], we["db"]) == ("ada", 2), url


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("redis://:hunter2/x@127.0.0.1:1/0", "percent-encode"),
        ("redis://:hunter2#x@127.0.0.1:1/0", "percent-encode"),
        ("redis://:12?hunter2=x@127.0.0.1:1/0", "percent-encode"),
        ("redis://:hunter2@127.0.0.1:1/cache", "number"),
        ("redis://:hunter2@127.0.0.1:1/0?decode_responses=True", "option"),
        ("rediss://:hunter2@127.0.0.1:1/0?ssl_cert_reqs=requierd", "ssl_cert_reqs"),
    ],
)
def test_a_url_that_cannot_work_is_refused_without_its_password(broker_at, url, cause):
    with pytest.raises(InvalidInput, match=f"AFTERTURN_REDIS_URL.*{cause}") as refused:
        broker_at(url)
    assert "hunter2" not in str(refused.value)


def test_another_celery_app_in_the_database_is_left_alone_and_cannot_stop_us(shared, rig):
    with Celery("theirs", broker=f"redis://{shared.address}", set_as_current=False) as theirs:
        theirs.send_task("long", queue="theirs")
        with theirs.connection() as connection:
            connection.default_channel.basic_get("theirs")
            # Begun half an hour ago: within their visibility timeout, which no other app may judge.
            (tag,) = shared.hkeys("unacked")
            shared.zadd("unacked_index", {tag: time.time() - 1800})
            before = set(shared.keys())

            rig.environment["AFTERTURN_REDIS_URL"] = shared.url
            rig.up()
            rig.hook(turn("I live in Oslo."))
            assert rig.settle().done == 1
            until(lambda: shared.pubsub_numpat())

            assert (shared.hkeys("unacked"), shared.llen("theirs")) == ([tag], 0)
        assert all(key.startswith("afterturn:") for key in set(shared.keys()) - before - {"theirs"})
        assert theirs.control.ping(timeout=0.3) == []
    assert shared.acl_log() == []


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("PING", None),
        ("ACL SETUSER ada resetpass >other", "password"),
        ("ACL SETUSER ada resetkeys ~theirs:*", "~afterturn:*"),
        ("ACL SETUSER ada resetchannels", "&afterturn:/0.celery.pidbox"),
        ("ACL SETUSER ada -@scripting", "~afterturn:*"),
        ("ACL SETUSER ada -del", "~afterturn:*"),
        ("CONFIG SET maxmemory 1", "memory"),
        ("CONFIG SET min-replicas-to-write 1", "refuses"),
    ],
)
def test_the_doctor_names_what_would_stop_a_worker(shared, broker_at, command, cause):
    shared.execute_command(*command.split())
    found = check_redis(broker_at(shared.url))
    assert found.state == ("broken" if cause else "ok")
    assert (cause or "") in f"{found.detail} {found.fix}"
    assert shared.keys() == []


@pytest.mark.parametrize(("version", "used"), [("6.0.16", False), ("6.2.0", True), ("10.0.1", True)])
def test_a_redis_on_path_is_passed_over_if_it_is_too_old(tmp_path, monkeypatch, version, used):
    program = tmp_path / "redis-server"
    program.write_text(f"#!/bin/sh\necho Redis server v={version} sha=00000000:0 bits=64\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert bool(choose_broker(load_settings()).server) == used
