import json

import pytest

from afterturn.contracts.limits import EVENT_BYTES
from afterturn.pipeline.events.envelope import seal
from afterturn.pipeline.home.processes import ProcessRegistry
from afterturn.pipeline.ledger.accepted import accepted_events
from afterturn.pipeline.ledger.ledger import Ledger
from tests.inline import assistant, drain, user
from tests.rig import turn
from tests.serving import serve
from tests.shelving import shelve

STORE = "/v1/stores/default"


@pytest.fixture
def api(client):
    with serve(client) as api:
        yield api


def test_an_event_becomes_a_memory_that_can_be_traced_and_erased(api):
    accepted = api.post("/v1/events", json=turn("Our package manager is pnpm."))
    receipt = f"/v1/receipts/{accepted.json()['id']}"
    assert (accepted.status_code, api.get(receipt).json()["state"]) == (202, "pending")
    drain()
    assert api.get(receipt).json()["state"] == "done"
    assert "pnpm" in api.post(f"{STORE}/recall", json={"query": "Which package manager?"}).json()["context"]
    (memory,) = api.get(f"{STORE}/memories").json()["items"]
    path = f"{STORE}/memories/{memory['id']}"
    assert api.get(path).json() == memory
    assert "pnpm" in api.get(f"{path}/why").json()["sources"][0]["quote"]
    assert api.get(f"{path}/source").json()["messages"][0]["session"] == "s"
    assert [(s["session"], s["messages"]) for s in api.get(f"{STORE}/sessions").json()["items"]] == [("s", 1)]
    assert api.get(f"{STORE}/summary").json()["memories"] == 1
    assert api.delete(path).json()["status"] == "archived"
    forgetting = api.get(f"{STORE}/log").json()["items"][0]["id"]
    assert api.get(f"{STORE}/commits/{forgetting}").json()["stage"] == "forget"
    assert api.post(f"{STORE}/revert", json={"commits": [forgetting]}).json()["reverted"] == [forgetting]
    assert "pnpm" in api.get(f"{STORE}/export?format=jsonl").text
    assert api.post(f"{STORE}/erase", json={"session": "s", "dry": True}).status_code == 422
    assert api.post(f"{STORE}/erase", json={"session": "s"}).json()["memories"] == 1
    assert api.get(path).json()["error"]["code"] == "not_found"
    assert api.get(f"{STORE}/verify").json()["damage"] == []


@pytest.mark.one_machine  # It damages the outbox's file.
def test_a_dead_letter_shows_in_its_receipt(api, client):
    receipt = api.post(f"{STORE}/ingest", json={"messages": [user("I live in Oslo.")]}).json()
    path = client.settings.home / "outbox" / receipt["id"]
    path.write_bytes(path.read_bytes().replace(b'"kind"', b'"mangled"'))
    drain(allow_failures=True)
    state = api.get(f"/v1/receipts/{receipt['id']}").json()
    assert state["state"] == "dead" and "intake" in state["reasons"][0]
    assert api.get(f"/v1/receipts/1{receipt['id'][1:]}").status_code == 404


def test_a_delivery_is_sealed_again_and_keeps_its_time(api, client):
    call = {"id": "c", "function": {"name": "ls", "arguments": "{}"}}
    messages = [user("Hi."), assistant(None, tool_calls=[call]), {"role": "tool", "content": ""}]
    sealed = json.loads(seal({"kind": "turn_end", "messages": messages}, "default").line)
    sealed["accepted_at"] = "2024-01-02T03:04:05+00:00"
    secret = "ghp_" + "aB3dE5gH7j" * 4
    forged = {**sealed, "key": "forged", "messages": [user(f"The token is {secret}")]}
    receipt = api.post("/v1/deliveries", json={"backfill": True, "events": [sealed, forged]}).json()
    first, second = accepted_events(client.settings).lines(receipt["id"])
    assert json.loads(first) == sealed and ".backfill." in receipt["id"]
    assert secret.encode() not in second and b"forged" not in second
    assert api.post("/v1/deliveries", json={"events": [sealed, {**sealed, "store": "b"}]}).status_code == 422


@pytest.mark.parametrize("listing", ["memories", "log", "sessions"])
def test_pages_repeat_and_hide_nothing_while_the_store_is_written(api, client, listing):
    for number in range(5):
        client.store().remember(f"Shelf {number} is oak.", session=f"s{number}")
    before = api.get(f"{STORE}/{listing}").json()["items"]
    seen, cursor = [], ""
    while cursor is not None:
        page = api.get(f"{STORE}/{listing}", params={"limit": 2, "cursor": cursor}).json()
        seen, cursor = seen + page["items"], page["cursor"]
        client.store().remember(f"Door {len(seen)} is pine.", session=f"t{len(seen)}")
    assert len(before) == 5 and [item for item in seen if item in before] == before
    assert api.get(f"{STORE}/{listing}?cursor=nonsense").status_code == 422


def test_refusals_name_the_limit_and_repeat_no_input(api):
    for path, body, status, cause in [
        ("/v1/events", b"x" * (EVENT_BYTES + 1), 413, "16 MiB"),
        ("/v1/events", (b"x" * (1 << 20) for _ in range(17)), 413, "16 MiB"),
        ("/v1/events", b"[" * 65 + b"]" * 65, 413, "64"),
        ("/v1/events", b"[" * 100_000, 413, "64"),
        ("/v1/events", json.dumps({"kind": "idle", "messages": [user("PRIVATE")] * 10_001}), 413, "10,000"),
        (f"{STORE}/ingest", json.dumps({"messages": [user("PRIVATE")] * 10_001}), 413, "10,000"),
        (f"{STORE}/recall", json.dumps({"query": "PRIVATE " * 1100}), 413, "8 kB"),
        (f"{STORE}/recall", '{"query": ["PRIVATE"]}', 422, "query"),
        (f"{STORE}/erase", '{"who": "PRIVATE"}', 422, "unknown field: 'who'"),
        ("/v1/events", '{"kind": "PRIVATE"}', 422, "kind"),
        ("/v1/events", '{"PRIVATE', 422, "JSON"),
        ("/v1/events", b'"\xff"', 422, "UTF-8"),
        ("/v1/stores/.PRIVATE/recall", "{}", 422, "store name"),
        ("/v1/PRIVATE", "", 404, "Not Found"),
    ]:
        answer = api.post(path, content=body)
        assert answer.status_code == status and answer.json()["error"].keys() == {"code", "message"}
        assert cause in answer.text and "PRIVATE" not in answer.text


def test_a_body_is_read_whatever_its_type_and_byte_order_mark(api):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    answer = api.post("/v1/stores/ACME/remember", content='\ufeff{"content": "I like tea."}', headers=form)
    assert answer.json()["text"] == "I like tea."
    assert [store["name"] for store in api.get("/v1/stores").json()["items"]] == ["acme"]


def test_work_is_queued_and_no_request_starts_a_worker(api, client):
    api.post("/v1/events", json=turn("I live in Oslo."))
    drain()
    assert api.post(f"{STORE}/dream?wait=0.05").json()["outcome"] == "queued"
    assert api.post(f"{STORE}/skills/evolve?wait=0.05").status_code == 202
    assert api.post(f"{STORE}/reconsolidate?wait=0.05").json()["pending"]
    assert not ProcessRegistry(client.settings.home).users.exists()
    assert (api.get("/healthz").status_code, api.get("/readyz").status_code) == (200, 503)
    ledger = Ledger(client.settings)
    assert {"dream", "evolve"} <= {job.stage for job in ledger.jobs("open = 1")}
    ledger.close()
    drain()
    assert api.post(f"{STORE}/reconsolidate", json={"apply": True}).json()["applied"]


def test_a_skill_is_shown_and_rolled_back(api, client):
    shelve(client)
    assert [skill["name"] for skill in api.get(f"{STORE}/skills").json()["items"]] == ["release"]
    assert api.get(f"{STORE}/skills/release").json()["status"] == "published"
    assert api.post(f"{STORE}/skills/release/approve").status_code == 404
    assert api.post(f"{STORE}/skills/release/rollback").json()["status"] == "rolled_back"
