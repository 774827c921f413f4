"""Tokens, logins and webhooks belong to the cluster: what one node does holds on the others."""

import json
from contextlib import closing

import pytest
from fastapi.testclient import TestClient

from afterturn.pipeline.client.client import Client
from afterturn.pipeline.home.documents import documents_of
from afterturn.pipeline.ledger import tokens
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.webhooks import Webhooks
from afterturn.pipeline.stages.deliver import gate
from afterturn.workers.web.api.app import create_app
from tests.inline import drain
from tests.receiver import Receiver
from tests.serving import bearer, serve

pytestmark = pytest.mark.postgres
MEMORIES = "/v1/stores/acme/memories"


@pytest.fixture
def other(client, tmp_path):
    with Client(tmp_path / "other") as node:
        yield node


def sweep(node):
    with closing(Ledger(node.settings)) as ledger:
        gate.queue_deliveries(ledger, Webhooks(node.settings).all())
        return ledger.jobs("stage = 'deliver' AND state = 'waiting'")


def test_a_document_is_created_once_and_stays_in_its_collection(client, other):
    here, there = (documents_of(node.settings, "tokens") for node in (client, other))
    assert here.create("a.json", b"first") and not there.create("a.json", b"second")
    there.write("b", b"")
    assert here.read_all() == {"a.json": b"first", "b": b""} and here.read_all(".json") == {
        "a.json": b"first"
    }
    assert documents_of(client.settings, "logins").read("b") is None


def test_a_token_holds_on_every_node_until_any_revokes_it(client, other, home):
    api, maker = serve(other), tokens.create(client.settings, ["acme"], "admin")
    assert api.headers["Authorization"] == bearer(client)["Authorization"]
    made = api.post("/v1/tokens", json={}, headers={"Authorization": f"Bearer {maker.token}"}).json()
    headers = {"Authorization": f"Bearer {made['token']}"}
    assert api.get(MEMORIES, headers=headers).status_code == 200
    assert tokens.revoke(client.settings, maker.id).also_revoked == [made["id"]]
    assert api.get(MEMORIES, headers=headers).status_code == 401
    assert not (home / "tokens").exists()


def test_a_login_holds_on_every_node_until_any_ends_it(client, other):
    here, there = (TestClient(create_app(node), follow_redirects=False) for node in (client, other))
    token = tokens.admin_token(client.settings)
    cookies = dict(here.post("/sign-in", data={"token": token}).cookies)
    there.cookies = cookies
    assert there.get("/stores").status_code == 200
    there.post("/sign-in", data={"token": token})  # A new login ends the earlier one.
    assert here.get("/stores").status_code == 401


@pytest.mark.parametrize("admin_token", ["", "an-admin-token-of-the-operators-choice"])
def test_without_the_database_nobody_is_refused_or_let_in(client, monkeypatch, tmp_path, admin_token):
    monkeypatch.setenv("AFTERTURN_TOKEN", admin_token)
    token = tokens.create(client.settings, None, "admin").token
    signed_in = TestClient(create_app(Client())).post(
        "/sign-in", data={"token": token}, follow_redirects=False
    )
    monkeypatch.setenv("AFTERTURN_DATABASE_URL", f"postgresql:///afterturn?host={tmp_path}")
    api = TestClient(create_app(Client()))
    for sent in (token, "aft_unknown"):
        headers = {"Authorization": f"Bearer {sent}"}
        answers = [api.get(path, headers=headers) for path in (MEMORIES, "/stores")]
        answers += [api.post("/mcp", headers=headers), api.post("/sign-in", data={"token": sent})]
        assert [answer.status_code for answer in answers] == [503] * 4
    api.cookies = dict(signed_in.cookies)
    assert (api.get("/stores").status_code, api.get("/healthz").status_code) == (503, 200)


def test_changes_are_sent_once_in_order_whichever_node_works(client, other, monkeypatch):
    with Receiver() as receiver:
        client.store().webhooks.add(receiver.url)
        written = []
        for writer, worker, text in (
            (client, other, "We deploy on Tuesdays."),
            (other, client, "We use pnpm."),
        ):
            written.append(writer.store().remember(text).id)
            assert len(sweep(worker)) == len(sweep(writer)) == 1
            monkeypatch.setenv("AFTERTURN_HOME", str(worker.settings.home))
            drain()
            assert sweep(client) == sweep(other) == []
        assert [json.loads(body)["data"]["memory"] for _, body in receiver.requests] == written


def test_a_sweeper_that_was_paused_queues_no_second_job(client, other, monkeypatch):
    client.store().webhooks.add("http://127.0.0.1:1/never-contacted")
    client.store().remember("We use pnpm.")

    def other_node_goes_first(*_):
        monkeypatch.setattr(gate, "find_job", find_job)
        sweep(other)

    find_job = gate.find_job
    monkeypatch.setattr(gate, "find_job", other_node_goes_first)
    assert len(sweep(client)) == 1


def test_a_worker_that_was_paused_does_not_set_the_progress_back(client, other, monkeypatch):
    from afterturn.pipeline.stages.deliver import sending

    client.store().webhooks.add("http://127.0.0.1:1/never-contacted")
    for text in ("We deploy on Tuesdays.", "We use pnpm."):
        client.store().remember(text)
    webhooks, end, sent = Webhooks(other.settings), client.store().changes().cursor, []

    def other_node_finishes_meanwhile(webhook, item):
        sent.append(item)
        before = webhooks.progress(webhook)
        webhooks.save_progress(webhook, before, before.but(cursor=end))

    monkeypatch.setattr(sending, "send", other_node_finishes_meanwhile)
    sweep(client)
    drain()
    assert len(sent) == 1 and webhooks.progress(webhooks.all()[0]).cursor == end
