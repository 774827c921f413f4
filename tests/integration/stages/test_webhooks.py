"""Webhooks, against a receiver on loopback: signatures, order, retries, dead letters and who may add one."""

import io
import json
import time
from contextlib import closing

import pytest
from standardwebhooks import Webhook

from afterturn.contracts.errors import InvalidInput, NotFound
from afterturn.pipeline.ledger.job_queries import dead_jobs
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.webhooks import Webhooks
from afterturn.pipeline.operations import job_control
from afterturn.pipeline.stages.deliver.gate import queue_deliveries
from tests.inline import drain
from tests.receiver import Receiver
from tests.serving import bearer, serve


@pytest.fixture(autouse=True)
def quick_retries(home, monkeypatch):
    monkeypatch.setenv("AFTERTURN_RETRY_SECONDS", "0")
    monkeypatch.setenv("AFTERTURN_MAX_ATTEMPTS", "2")


@pytest.fixture
def receiver():
    with Receiver() as started:
        yield started


def sweep(client):
    with closing(Ledger(client.settings)) as ledger:
        queue_deliveries(ledger, Webhooks(client.settings).all())


def deliver(client):
    """One round of the sweeper and the worker. Gives the dead letters."""
    sweep(client)
    drain(allow_failures=True)
    with closing(Ledger(client.settings)) as ledger:
        return dead_jobs(ledger, None)


def memories(receiver):
    return [json.loads(body)["data"]["memory"] for _, body in receiver.requests]


@pytest.mark.both_backends
def test_each_later_change_is_signed_and_sent_once_in_order(client, receiver):
    store = client.store()
    store.remember("This came before the webhook.")
    webhook = store.webhooks.add(receiver.url)
    memory = store.remember("I prefer jasmine tea.", user="ana")
    store.forget(memory.id)
    client.store("other").remember("This is in another store.")
    assert deliver(client) == deliver(client) == []
    assert [Webhook(webhook.secret).verify(body, headers) for headers, body in receiver.requests] == [
        {"type": item["type"], "timestamp": item["at"], "data": {"store": "default", **item}}
        for item in store.changes(all_users=True).model_dump(mode="json")["items"][1:]
    ]
    assert memories(receiver) == [memory.id, memory.id] and b"jasmine" not in receiver.requests[0][1]


@pytest.mark.both_backends
def test_a_failing_receiver_gets_one_dead_letter_and_loses_nothing(client, receiver):
    store = client.store()
    store.webhooks.add(receiver.url)
    receiver.status = 500
    first = store.remember("We deploy on Tuesdays.").id
    sweep(client)
    client.wait(timeout=0)  # A waiting delivery is not pending work.
    [dead] = deliver(client)
    second = store.remember("We use pnpm.").id
    assert deliver(client) == [dead] and "answered 500" in store.webhooks.list()[0].problem

    receiver.status = 204
    job_control.retry(client.settings, [dead.id])
    assert deliver(client) == [] and store.webhooks.list()[0].problem is None
    assert memories(receiver) == [first, first, first, second]
    assert len({headers["webhook-id"] for headers, _ in receiver.requests}) == 2


@pytest.mark.parametrize(("status", "retried"), [(503, True), (410, False)])
def test_a_dead_letter_is_retried_after_a_rest_unless_the_receiver_is_gone(
    client, receiver, monkeypatch, status, retried
):
    client.store().webhooks.add(receiver.url)
    client.store().remember("We deploy on Tuesdays.")
    receiver.status = status
    assert deliver(client)
    receiver.status, later = 200, time.time() + 60
    monkeypatch.setattr(time, "time", lambda: later)
    assert (deliver(client) == []) is retried


def test_discarding_passes_over_one_change(client, receiver):
    store = client.store()
    store.webhooks.add(receiver.url)
    first, second = (store.remember(text).id for text in ("We deploy on Tuesdays.", "We use pnpm."))
    receiver.status = 400
    job_control.discard(client.settings, [job.id for job in deliver(client)])
    receiver.status = 200
    assert deliver(client) == [] and memories(receiver) == [first, first, second]


def test_a_redirect_is_not_followed_and_removal_takes_the_dead_letter(client, receiver):
    store = client.store()
    webhook = store.webhooks.add(receiver.url)
    store.remember("We deploy on Tuesdays.")
    with Receiver() as elsewhere:
        receiver.status, receiver.location = 307, elsewhere.url
        [dead] = deliver(client)
    assert "redirects are not followed" in dead.reason and elsewhere.requests == []
    with pytest.raises(NotFound):
        client.store("other").webhooks.remove(webhook.id)
    store.webhooks.remove(webhook.id)
    assert deliver(client) == store.webhooks.list() == []


def test_erasure_reaches_what_is_still_to_be_sent(client, receiver):
    store = client.store()
    store.webhooks.add(receiver.url)
    store.remember("I prefer tea.", user="ana")
    sweep(client)
    store.erase(user="ana")
    deliver(client)
    sent = [json.loads(body)["data"] for _, body in receiver.requests]
    assert [(data["type"], data["user"]) for data in sent] == [("added", None), ("erased", None)]


@pytest.mark.one_machine
def test_a_torn_end_of_the_journal_is_no_news(client, receiver):
    client.store().webhooks.add(receiver.url)
    client.store().remember("We deploy on Tuesdays.")
    deliver(client)
    with client.stores.existing("default").layout.journal.open("ab") as journal:
        journal.write(b'{"number":2,')
    sweep(client)
    with closing(Ledger(client.settings)) as ledger:
        assert [job.state for job in ledger.jobs("stage = 'deliver'")] == ["done"]


@pytest.mark.one_machine
def test_progress_that_was_stored_with_the_journals_size_still_holds(client, receiver, home):
    store = client.store()
    webhook = store.webhooks.add(receiver.url)
    store.remember("We deploy on Tuesdays.")
    stored = {"cursor": store.changes().cursor, "journal_bytes": 312, "job": "", "skip": False}
    (home / "webhooks" / webhook.id / "progress.json").write_text(json.dumps(stored))
    second = store.remember("We use pnpm.").id
    assert deliver(client) == [] and memories(receiver) == [second]
    store.webhooks.remove(webhook.id)
    assert [*(home / "webhooks").iterdir()] == []


def test_secrets_stay_out_of_lists_errors_and_exports(client, receiver):
    store, exported = client.store(), io.BytesIO()
    webhook = store.webhooks.add(receiver.url.replace("//", "//bot:hunter2@") + "?key=hunter3")
    store.remember("We deploy on Tuesdays.")
    receiver.status = 500
    [dead] = deliver(client)
    store.export(exported, "jsonl")
    shown = f"{store.webhooks.list()[0].model_dump()} {dead} {client.status()} {exported.getvalue()}"
    assert webhook.id in shown and "hunter" not in shown and webhook.secret not in shown
    assert receiver.requests[0][0]["authorization"].startswith("Basic ")


@pytest.mark.parametrize(
    "url", ["", "127.0.0.1/hook", "ftp://127.0.0.1/", "http://", "http://127.0.0.1:99999/", 7]
)
def test_what_is_no_http_address_is_refused(client, url):
    with pytest.raises(InvalidInput, match="address"):
        client.store().webhooks.add(url)


def test_only_an_admin_manages_webhooks(client, receiver):
    url, order = "/v1/stores/default/webhooks", {"url": receiver.url}
    with serve(client) as api:
        added = api.post(url, json=order).json()
        one = f"{url}/{added['id']}"
        refused = [
            bearer(client, "default", level="write"),
            bearer(client, "default", user="ana"),
            bearer(client, "b"),
        ]
        for headers in refused:
            assert api.post(url, json=order, headers=headers).status_code == 403
            assert api.get(url, headers=headers).status_code == 403
            assert api.delete(one, headers=headers).status_code == 403
        assert added.pop("secret").startswith("whsec_") and api.get(url).json()["items"] == [added]
        assert api.delete(one).json() == added and api.get(url).json()["items"] == []
