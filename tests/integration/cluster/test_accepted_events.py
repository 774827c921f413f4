"""How events reach a cluster's database: from HTTP at once, and from a node's outbox by the relay."""

from contextlib import closing, contextmanager

import pytest
from fastapi.testclient import TestClient

from afterturn import Client
from afterturn.contracts.errors import DatabaseUnavailable
from afterturn.pipeline.events.outbox import Outbox
from afterturn.pipeline.home.postgres import database_of
from afterturn.pipeline.ledger.accepted import accepted_events
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.operations.job_control import discard
from afterturn.workers.web.api.app import create_app
from tests.inline import drain, texts, user

pytestmark = pytest.mark.postgres

TOKEN = "a-token-that-every-node-of-the-test-has"
EVENT = {"kind": "turn_end", "session": "s", "messages": [user("Our package manager is pnpm.")]}


@pytest.fixture
def api(home, monkeypatch):
    """A function that gives the HTTP API of the node of that name."""
    monkeypatch.setenv("AFTERTURN_TOKEN", TOKEN)
    headers = {"Authorization": f"Bearer {TOKEN}"}
    return lambda name: TestClient(create_app(Client(home.with_name(name))), headers=headers)


@pytest.fixture
def outage(postgres_server, database_url):
    name = database_url.partition("?")[0].rpartition("/")[2]

    @contextmanager
    def lasting():
        postgres_server.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        postgres_server.execute(
            f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'"
        )
        yield
        postgres_server.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")

    return lasting


def intake_jobs(client):
    with closing(Ledger(client.settings)) as ledger:
        return ledger.jobs("stage = 'intake' ORDER BY turn")


def waiting_bytes(client):
    return b"".join(data for (data,) in database_of(client.settings).query("SELECT data FROM deliveries"))


def test_an_event_acknowledged_over_http_is_known_to_every_node_and_counts_once(api, client, home):
    sent = {**EVENT, "id": "turn-1"}
    first = api("first").post("/v1/events", json=sent)
    assert first.status_code == 202
    assert not Outbox(home.with_name("first")).deliveries()
    second = api("second")
    receipt = f"/v1/receipts/{first.json()['id']}"
    assert second.get(receipt).json()["state"] == "pending"
    assert second.post("/v1/events", json=sent).json()["event"] == first.json()["event"]
    drain()
    assert second.get(receipt).json()["state"] == "done"
    assert texts(client.store()) == ["Our package manager is pnpm."]
    assert (client.status().events.accepted, waiting_bytes(client)) == (1, b"")


def test_in_an_outage_http_refuses_and_a_client_keeps_its_events_in_order(api, client, home, outage):
    server = api("server")
    with outage():
        refused = server.post("/v1/events", json=EVENT)
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
        sent = [client.store().turn_end([user(f"Rack {n} is full.")], session="s").id for n in range(120)]
        with pytest.raises(DatabaseUnavailable):
            accepted_events(client.settings).hand_over()
        client.close()
    assert not Outbox(home.with_name("server")).deliveries()
    client.close()
    assert [job.delivery for job in intake_jobs(client)] == sent
    assert not client.outbox.deliveries()


def test_a_relay_that_died_before_it_removed_the_file_doubles_nothing(client, home):
    path = home / "outbox" / client.store().turn_end(EVENT["messages"], session="s").id
    data = path.read_bytes()
    drain()
    path.write_bytes(data)
    accepted_events(client.settings).hand_over()
    assert (len(intake_jobs(client)), waiting_bytes(client), path.exists()) == (1, b"", False)


def test_an_erasure_reaches_events_that_wait_in_the_database_and_in_its_own_outbox(api, client):
    server = api("server")
    for name, city in (("ann", "Lisbon"), ("bob", "Oslo")):
        said = [user(f"I live in {city}.")]
        server.post("/v1/events", json={**EVENT, "session": name, "user": name, "messages": said})
    client.store().turn_end([user("I work in Porto.")], session="work", user="ann")
    assert client.store().erase(user="ann").queued_events == 2
    left = waiting_bytes(client)
    assert b"Oslo" in left and b"Lisbon" not in left and b"Porto" not in left
    drain()
    [kept] = texts(client.store(), all_users=True)
    assert "Oslo" in kept and not client.status().events.pending


def test_a_damaged_delivery_is_a_dead_letter_whose_discard_deletes_its_row(client, home):
    path = home / "outbox" / client.store().turn_end(EVENT["messages"], session="s").id
    path.write_bytes(b"\0\xff not a delivery")
    drain(allow_failures=True)
    [job] = intake_jobs(client)
    assert job.state == "dead" and waiting_bytes(client)
    discard(client.settings, [job.id])
    assert not waiting_bytes(client)
