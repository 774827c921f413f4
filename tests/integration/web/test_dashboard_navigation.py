"""Signing out, wrong addresses and the way back from a result."""

import re

import pytest
from fastapi.testclient import TestClient

from afterturn.pipeline.ledger import tokens
from afterturn.pipeline.operations import browsing
from afterturn.workers.web.api.app import create_app
from afterturn.workers.web.dashboard.store import questions
from tests.inline import tell
from tests.serving import bearer, serve

RECALL = "/stores/default/recall"


def test_a_cookie_is_refused_after_signing_out_even_by_a_new_server(client):
    browser = TestClient(create_app(client))

    def sign_in():
        browser.cookies.clear()
        page = browser.post("/sign-in", data={"token": tokens.admin_token(client.settings)})
        return dict(browser.cookies), re.search(r'name="csrf" value="(\w+)"', page.text)[1]

    (other, _), (ended, csrf) = sign_in(), sign_in()
    browser.post("/sign-out", data={"csrf": csrf})
    again, _ = sign_in()
    for app in (browser.app, create_app(client)):
        answers = [TestClient(app, cookies=one).get("/stores").status_code for one in (ended, other, again)]
        assert answers == [401, 200, 200]


def test_errors_are_pages_outside_the_api_and_json_within(client, monkeypatch):
    client.store().remember("Ada likes tea.")
    monkeypatch.setattr(browsing, "list_commits", lambda *_: {}["a secret"])
    web = TestClient(create_app(client), raise_server_exceptions=False)
    assert 'href="/stores"' in web.get("/nowhere").text
    web.headers.update(bearer(client))
    for method, path, status in (
        ("GET", "/nowhere", 404),
        ("GET", "/v1x", 404),
        ("POST", "/stores/default/nowhere", 404),
        ("GET", "/static/none.css", 404),
        ("GET", "/sign-out", 405),
        ("DELETE", "/stores", 405),
        ("GET", "/stores/default/commits", 500),
    ):
        page = web.request(method, path)
        assert (page.status_code, page.headers["content-type"][:9]) == (status, "text/html"), path
        assert "Go to the stores" in page.text and "a secret" not in page.text
    for method, path, code in (
        ("GET", "/v1/nowhere", "not_found"),
        ("GET", "/mcp", "method_not_allowed"),
        ("POST", "/healthz", "method_not_allowed"),
        ("GET", "/v1/stores/default/log", "internal"),
    ):
        assert web.request(method, path).json()["error"]["code"] == code


def test_recall_results_have_an_address_without_the_question(client, monkeypatch):
    client.store().remember("Ada likes tea.", user="ada")
    web = serve(client)
    address = str(web.post(RECALL, data={"query": "Who likes tea?", "user": "ada"}).url)
    assert "tea" not in address
    assert "Ada likes tea." in web.get(address).text
    assert "Ada likes tea." not in web.get(address.replace("user=ada", "user=bob")).text
    assert "Who likes tea?" not in web.get(address, headers=bearer(client, "default")).text
    monkeypatch.setattr(questions, "KEPT_SECONDS", 0)
    assert "Ask it again" in web.get(address).text


@pytest.mark.parametrize("field", ["as_of", "until"])
def test_a_day_includes_that_day(client, field):
    tell(client.store(), "I live in Oslo.", at="2024-03-05T23:30:00Z")
    web = serve(client)
    pages = [
        web.post(RECALL, data={"query": "Where do I live?", field: day})
        for day in ("2024-03-04", "2024-03-05", "someday")
    ]
    assert [(page.status_code, "Oslo" in page.text) for page in pages] == [
        (200, False),
        (200, True),
        (422, False),
    ]
    assert "Where do I live?" in pages[2].text
