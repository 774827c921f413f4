"""Several users in one store, over HTTP. Routes are taken from the app, so one that is added later is walked too."""

import re

import pytest
from fastapi.routing import iter_route_contexts

from afterturn.workers.web.api.access import STORE as STORE_ROUTE
from afterturn.workers.web.api.access import guarded
from tests.inline import drain, tell, texts, user
from tests.serving import bearer, serve
from tests.shelving import shelve

STORE = "/v1/stores/default"
OPEN_TO_USERS = {
    *("GET /openapi.json", "GET /v1/pending", "GET /v1/receipts/{id}"),
    *("POST /v1/events", "POST /v1/deliveries", "POST ingest"),
    *("POST recall", "POST remember", "POST feedback", "POST erase", "GET export"),
    *("GET memories", "GET memories/{id}", "GET memories/{id}/why", "GET memories/{id}/source"),
    *("DELETE memories/{id}", "GET sessions", "GET summary", "GET timeline", "GET dropped"),
    *("PATCH memories/{id}", "GET profile", "POST memories/{id}/pin", "POST memories/{id}/unpin"),
    *("GET skill-packages", "GET skill-packages/{name}"),
    *("GET changes", "GET skills", "GET skills/{name}", "POST /mcp"),
}
OPEN_TO_ALL = {"GET /healthz", "GET /readyz", "GET /static/{name}"}


@pytest.fixture
def api(client):
    tell(client.store(), "I live in Oslo.", session="chat", user="alice")
    tell(client.store(), "I live in Zanzibar.", session="chat", user="bob")
    tell(client.store(), "Our package manager is pnpm.", session="build")
    client.store().remember("The office closes at six.")
    with serve(client) as api:
        yield api


@pytest.fixture
def alice(client):
    return bearer(client, "default", level="write", user="alice")


def memory_about(client, word):
    return next(memory for memory in client.store().list(all_users=True) if word in memory.text)


def every_route(app):
    """Each as its method, its name in the docs, and its path with the store filled in."""
    for route in iter_route_contexts(app.routes):
        for method in route.methods:
            name = f"{method} {route.path.removeprefix(STORE_ROUTE + '/')}"
            yield method, name, route.path.replace("{store}", "default")


def words_in(answer):
    assert answer.status_code == 200, answer.text
    return {word for word in ("Oslo", "Zanzibar", "pnpm", "office") if word in answer.text}


@pytest.mark.parametrize(
    ("reader", "seen"),
    [
        ({"user": "alice"}, {"Oslo", "office"}),
        ({"user_id": "bob"}, {"Zanzibar", "office"}),
        ({"userId": "carol"}, {"office"}),
        ({}, {"pnpm", "office"}),
        ({"user": ""}, {"pnpm", "office"}),
        ({"user": None}, {"pnpm", "office"}),
        ({"all_users": True}, {"Oslo", "Zanzibar", "pnpm", "office"}),
    ],
)
def test_each_read_gets_its_readers_part(client, api, reader, seen):
    question = {"query": "live package manager office", **reader}
    answers = [api.get(f"{STORE}/{route}", params=reader) for route in ("memories", "summary")]
    for answer in [*answers, api.post(f"{STORE}/recall", json=question)]:
        assert words_in(answer) == seen
        assert bool(answer.json()["warnings"]) == (not any(reader.values()))
    for word in ("Oslo", "Zanzibar", "pnpm", "office"):
        for part in ("", "/why", "/source"):
            answer = api.get(f"{STORE}/memories/{memory_about(client, word).id}{part}", params=reader)
            assert answer.status_code == (200 if word in seen else 404)


def test_sessions_are_per_user_and_paged(api):
    def sessions(**reader):
        found, cursor = [], ""
        while cursor is not None:
            page = api.get(f"{STORE}/sessions", params={"limit": 1, "cursor": cursor, **reader}).json()
            found, cursor = found + page["items"], page["cursor"]
        return [(item["session"], item["user"]) for item in found if item["session"] in ("chat", "build")]

    assert sessions(all_users=True) == [("build", None), ("chat", "bob"), ("chat", "alice")]
    assert sessions(user="bob") == [("chat", "bob")]
    assert sessions() == [("build", None)]


def test_users_stores_and_sharing(client, api):
    assert [item["user"] for item in api.get(f"{STORE}/users").json()["items"]] == ["alice", "bob"]
    settings = api.get(f"{STORE}/settings").json()
    assert (settings["sharing"], settings["users"], settings["memories"]) == ("private", 2, 4)
    (listed,) = api.get("/v1/stores").json()["items"]
    assert listed.items() >= {"name": "default", **settings}.items()
    team, writer = {"sharing": "team"}, bearer(client, "default", level="write")
    assert api.post(f"{STORE}/settings", json=team, headers=writer).status_code == 403
    assert api.post(f"{STORE}/settings", json=team).json()["sharing"] == "team"
    assert "Zanzibar" in words_in(api.get(f"{STORE}/memories?user=alice"))


def test_every_route_refuses_what_it_does_not_take_by_name(api):
    walked = [
        route for route in every_route(api.app) if re.match("/(v1|healthz|readyz|metrics|open)", route[2])
    ]
    assert len(walked) > 40
    for method, name, path in [*walked, ("POST", "mcp", "/mcp")]:
        for place in ("params",) if name in ("mcp", "POST /v1/import") else ("params", "json"):
            answer = api.request(method, re.sub("[{}]", "", path), **{place: {"customer": "Zanzibar"}})
            assert answer.status_code == 422, name
            assert "'customer'" in answer.text and "Zanzibar" not in answer.text, name


@pytest.mark.parametrize(
    ("query", "status"),
    [
        ("user=alice&user=alice&User-ID=alice", 200),
        ("user=alice&user=bob", 422),
        ("user=alice&user_id=bob", 422),
        ("user=alice&all_users=true", 422),
        ("user=&all_users=true", 422),
    ],
)
def test_parameters_must_agree(api, query, status):
    assert api.get(f"{STORE}/memories?{query}").status_code == status


def test_a_bound_token_opens_only_the_routes_that_say_so(client, api):
    later = guarded("read", STORE_ROUTE)
    later.get("/later")(lambda user=None: "Zanzibar")
    api.app.include_router(later)
    shelve(client)
    headers = bearer(client, "default", level="admin", user="alice")
    theirs, opened = memory_about(client, "Zanzibar"), set()
    bodies = {
        "POST recall": {"query": "Where do I live?"},
        "POST feedback": {"text": "That is wrong.", "memory": theirs.id},
        "POST erase": {"memory": theirs.id},
    }
    queries = {"GET timeline": {"entity": "bob"}, "GET export": {"format": "jsonl"}}
    for method, name, path in every_route(api.app):
        path = re.sub(r"\{.*?\}", "release", path.replace("{id}", theirs.id))
        answer = api.request(method, path, params=queries.get(name), json=bodies.get(name), headers=headers)
        assert "zanzibar" not in answer.text.lower(), name
        if answer.status_code not in (401, 403):
            opened.add(name)
    assert opened == OPEN_TO_USERS | OPEN_TO_ALL
    assert memory_about(client, "Zanzibar") == theirs
    assert api.get(f"{STORE}/later").status_code == 200


@pytest.mark.parametrize(
    ("route", "sent"),
    [
        ("GET memories", {"user_id": "bob"}),
        ("GET memories", {"all_users": "yes"}),
        ("GET export", {"user": "bob"}),
        ("POST recall", {"query": "live", "userId": "bob"}),
        ("POST recall", {"query": "live", "allUsers": 1}),
        ("POST remember", {"content": "I like rye.", "shared": True}),
        ("POST feedback", {"text": "I live in Rome.", "all_users": True}),
        ("POST erase", {"everything": True}),
        ("POST erase", {"user": "bob"}),
        ("POST ingest", {"messages": [user("I like rye.")], "user": "bob"}),
        ("POST /v1/events", {"kind": "turn_end", "messages": [user("I like rye.")], "shared": True}),
        ("POST /v1/deliveries", {"events": [{"kind": "idle"}, {"kind": "idle", "User_Id": "bob"}]}),
        ("POST /v1/deliveries", {"events": [{"kind": "idle", "Shared": True}]}),
    ],
)
def test_a_bound_token_may_not_reach_past_its_user(client, api, alice, route, sent):
    method, path = route.split()
    path = path if path.startswith("/") else f"{STORE}/{path}"
    before = client.store().log(all=True)
    answer = api.request(method, path, headers=alice, **{"params" if method == "GET" else "json": sent})
    assert (answer.status_code, answer.json()["error"]["code"]) == (403, "other_user")
    assert (client.outbox.deliveries(), client.store().log(all=True)) == ([], before)


def test_all_that_a_bound_token_writes_is_its_users(client, api, alice):
    def turn(text):
        return {"session": "build", "messages": [user(text, user="bob")]}

    before = {memory.id for memory in client.store().list(all_users=True)}
    receipts = [
        api.post(path, json=body, headers=alice).json()["id"]
        for path, body in (
            ("/v1/events", {"kind": "turn_end", "user": None, **turn("My cat is called Miso.")}),
            ("/v1/deliveries", {"events": [{"kind": "turn_end", **turn("I work at Initech.")}]}),
            (f"{STORE}/ingest", turn("I am allergic to nuts.")),
        )
    ]
    api.post(f"{STORE}/remember", json={"content": "I like rye."}, headers=alice)
    drain()
    added = [memory for memory in client.store().list(all_users=True) if memory.id not in before]
    assert [(memory.user, memory.shared) for memory in added] == [("alice", False)] * 4
    bob = bearer(client, "default", user="bob")
    for receipt in receipts:
        assert api.get(f"/v1/receipts/{receipt}", headers=alice).json()["state"] == "done"
        assert api.get(f"/v1/receipts/{receipt}").json()["state"] == "done"
        for sent in (receipt, receipt.partition("~")[0]):
            assert api.get(f"/v1/receipts/{sent}", headers=bob).status_code == 404


def test_a_bound_token_changes_and_erases_only_its_users(client, api, alice):
    client.store().turn_end([user("I like jazz.", name="alice")], session="radio")
    drain()
    own = memory_about(client, "Oslo")
    others = [memory for memory in client.store().list(all_users=True) if memory != own]
    for memory in others:
        assert not api.delete(f"{STORE}/memories/{memory.id}", headers=alice).is_success
        api.post(f"{STORE}/feedback", json={"text": "That is wrong.", "memory": memory.id}, headers=alice)
        api.post(f"{STORE}/erase", json={"memory": memory.id}, headers=alice)
    api.post(f"{STORE}/erase", json={"session": "build"}, headers=alice)
    assert "Oslo" in words_in(api.get(f"{STORE}/export?format=jsonl", headers=alice))
    reader = bearer(client, "default", level="read", user="alice")
    assert api.post(f"{STORE}/erase", json={"session": "chat"}, headers=reader).status_code == 403
    assert api.post(f"{STORE}/erase", json={"session": "chat"}, headers=alice).json()["messages"] == 1
    assert api.post(f"{STORE}/erase", json={"by_name": True}, headers=alice).status_code == 200
    assert texts(client.store(), all_users=True) == [memory.text for memory in others]
