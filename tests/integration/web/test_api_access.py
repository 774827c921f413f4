"""The routes are taken from the app itself, so one that is added later is walked too."""

import json
import re
import stat

import anyio
import pytest
from click.testing import CliRunner
from fastapi.routing import iter_route_contexts

from afterturn.workers.cli.main import main
from afterturn.workers.web.api.app import create_app
from tests.inline import drain, user
from tests.rig import turn
from tests.serving import bearer, serve
from tests.shelving import shelve

PROBES = {"/healthz", "/readyz"}
DOORS = {"/static/{name}", "/sign-in", "/sign-out"}


def routes(app):
    found = [(method, route.path) for route in iter_route_contexts(app.routes) for method in route.methods]
    assert len(found) > 35
    return [(method, path) for method, path in found if path not in DOORS]


def files(client):
    root = client.settings.home
    kept = [
        *root.glob("outbox/*"),
        *root.glob("stores/default/**/*.md"),
        *root.glob("stores/default/**/*.jsonl"),
    ]
    return {path: path.read_bytes() for path in kept}


def test_one_stores_token_gets_nothing_of_anothers_on_any_route(client):
    theirs = client.store("default")
    receipt = theirs.turn_end([user("My cat is called Zanzibar.")], session="zanzibar-chat")
    drain()
    shelve(client)
    client.store("mine").remember("I like tea.")
    ids = {"memories": theirs.list()[0].id, "commits": theirs.log()[0].id, "receipts": receipt.id}
    ids |= {"events": receipt.event, "dreams": "no-such-job", "evolutions": "no-such-job"}
    ids["webhooks"] = theirs.webhooks.add(
        "http://127.0.0.1/zanzibar"
    ).id  # No worker runs, so nothing is sent.
    event = turn("I live in Oslo.", store="default")
    bodies = {
        "events": event,
        "deliveries": {"events": [event]},
        "recall": {"query": "cat"},
        "remember": {"content": "I like rye."},
        "feedback": {"text": "That is wrong.", "memory": ids["memories"]},
        **{name: {"store": "default"} for name in ("tokens", "pause", "resume")},
        "revert": {"commits": [ids["commits"]]},
        "erase": {"memory": ids["memories"]},
        "mcp": {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "list"}},
    }
    queries = {
        "timeline": {"entity": "the user"},
        "export": {"format": "jsonl"},
        **{name: {"all": True} for name in ("memories", "log")},
        **{name: {"store": "default"} for name in ("status", "pending", "mcp", "dead", "budget", "import")},
        "trace": {"id": receipt.id},
    }
    headers = bearer(client, "mine") | {"Accept": "application/json, text/event-stream"}
    before = files(client)
    with serve(client) as api:
        for method, route in routes(api.app):
            for store in ("default", "DEFAULT", "mine"):
                path = re.sub(r"(\w+)/\{id\}", lambda kind: f"{kind[1]}/{ids[kind[1]]}", route)
                answer = api.request(
                    method,
                    re.sub(r"\{.*?\}", "release", path.replace("{store}", store)),
                    params=queries.get(route.rpartition("/")[2]),
                    json=bodies.get(
                        route.rpartition("/")[2], {"store": "default"} if "/v1/dead/" in route else {}
                    ),
                    headers=headers,
                )
                assert "zanzibar" not in answer.text.lower(), route
                if route in ("/v1/trace", "/v1/events/{id}", "/events/{key}", "/dead/{job_id}"):
                    assert answer.status_code == 404
                elif (method, route) in (("GET", "/v1/events"), ("GET", "/events"), ("POST", "/dead")):
                    # These keep to the token's stores, as test_event_history.py shows.
                    assert answer.status_code < 500 and receipt.event not in answer.text
                elif route not in PROBES | {"/mcp", "/openapi.json", "/v1/stores", "/stores"}:
                    own = store == "mine" and "{store}" in route
                    assert answer.status_code < 500 if own else answer.status_code == 403, route
        assert api.get("/v1/stores", headers=headers).json()["items"][0]["name"] == "mine"
        assert len(api.get("/v1/stores", headers=headers).json()["items"]) == 1
        assert api.get("/v1/status", headers=headers).json()["events"]["accepted"] == 0
    assert files(client) == before


def test_every_route_refuses_a_stranger_before_it_reads_the_body(client):
    app = create_app(client)

    async def receive():
        raise AssertionError("the body was read")

    async def status(method, path, headers):
        sent = []

        async def send(message):
            sent.append(message)

        scope = {"type": "http", "method": method, "path": path, "headers": headers, "query_string": b""}
        await app(scope, receive, send)
        return sent[0]["status"]

    for method, route in routes(app):
        for headers in [] if route in PROBES else [[], [(b"authorization", b"Bearer wr\xf6ng")]]:
            assert anyio.run(status, method, re.sub("[{}]", "", route), headers) == 401, route


def test_a_level_allows_only_its_own_routes(client):
    reader, writer = (bearer(client, "a", level=level) for level in ("read", "write"))
    with serve(client) as api:
        allowed = {}
        for level, headers in (("read", reader), ("write", writer)):
            allowed[level] = {
                route.removeprefix("/v1/stores/{store}/")
                for method, route in routes(api.app)
                if route.startswith("/v1")
                and (method != "GET" or route.endswith("export"))
                and api.request(
                    method,
                    route.format(store="a", id="x", name="x"),
                    json={"store": "a"} if route == "/v1/events" else None,
                    headers=headers,
                ).status_code
                != 403
            }
    assert allowed["read"] == {"recall"}
    assert allowed["write"] - allowed["read"] == {
        *("memories/{id}/pin", "memories/{id}/unpin"),
        *("/v1/events", "/v1/deliveries", "ingest", "remember", "feedback"),
        *("memories/{id}", "dream", "skills/evolve"),
    }


@pytest.mark.one_machine
def test_a_token_is_kept_hashed_and_ends_at_once(client, home):
    def run(*words):
        return CliRunner().invoke(main, ["tokens", *words], catch_exceptions=False).stdout

    issued = json.loads(run("create", "ci", "--store", "Acme", "--level", "READ", "--json"))
    assert [(t["name"], t["stores"], t["level"]) for t in json.loads(run("list", "--json"))] == [
        ("ci", ["acme"], "read")
    ]
    with serve(client) as api:
        assert api.headers["Authorization"] == f"Bearer {run('admin').strip()}"
        for path in (home / "tokens").iterdir():
            assert issued["token"] not in path.name + path.read_text()
            assert stat.S_IMODE(path.stat().st_mode) == 0o600
        headers = {"Authorization": f"Bearer {issued['token']}"}
        assert api.get("/v1/stores/acme/memories", headers=headers).status_code == 200
        run("revoke", issued["id"])
        assert api.get("/v1/stores/acme/memories", headers=headers).status_code == 401
