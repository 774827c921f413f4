"""Tokens that are bound to a user, that expire, or that are made over HTTP."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner
from fastapi.testclient import TestClient

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.events.expiry import read_expiry
from afterturn.pipeline.home.documents import documents_of
from afterturn.pipeline.ledger import tokens
from afterturn.workers.cli.main import main
from afterturn.workers.web.api.app import create_app
from tests.serving import bearer, serve


def run(*words):
    return CliRunner().invoke(main, ["tokens", *words])


def from_now(**span):
    return datetime.now(UTC) + timedelta(**span)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("90s", 90),
        ("15m", 900),
        ("15 min", 900),
        ("1.5h", 5400),
        (" 30D ", 30 * 86400),
        ("2 weeks", 14 * 86400),
    ],
)
def test_a_duration_counts_from_now(text, seconds):
    earliest, end, latest = from_now(seconds=seconds), read_expiry(text), from_now(seconds=seconds)
    assert earliest <= end <= latest


@pytest.mark.parametrize("text", ["", "30", "0d", "-1d", "1 month", "soon", "2001-01-01", "99999999999999d"])
def test_an_unclear_or_past_expiry_is_refused(text):
    with pytest.raises(InvalidInput, match="expires must be"):
        read_expiry(text)


def test_the_command_binds_a_token_and_lists_its_end(client):
    issued = json.loads(run("create", "phone", "--user", "alice", "--expires", "2999-01-02", "--json").stdout)
    assert tokens.authenticate(client.settings, issued["token"]).user == "alice"
    assert run("list").stdout.split()[-5:] == ["alice", "2999-01-02", "00:00", "UTC", "phone"]
    for blank in (["--user", ""], ["--user", " "], ["--expires", ""]):
        assert run("create", *blank).exit_code != 0
    assert len(tokens.listed(client.settings)) == 1


@pytest.mark.one_machine
def test_a_token_stored_before_users_and_expiry_still_holds(client, home):
    (home / "tokens").mkdir(parents=True, exist_ok=True)
    (home / "tokens" / f"{tokens.token_hash('aft_old')}.json").write_text(
        '{"id":"0123456789ab","name":"ci","level":"read","stores":["acme"],"created_at":"2026-01-01T00:00:00Z"}'
    )
    answer = serve(client).get("/v1/status", headers={"Authorization": "Bearer aft_old"})
    assert answer.status_code == 200


@pytest.mark.both_backends
def test_expiry_ends_requests_and_a_dashboard_visit(client):
    issued = tokens.create(client.settings, None, "admin", expires_at=from_now(days=1))
    headers = {"Authorization": f"Bearer {issued.token}"}
    with TestClient(create_app(client)) as browser:
        assert browser.post("/sign-in", data={"token": issued.token}).status_code == 200
        assert browser.get("/v1/stores", headers=headers).status_code == 200
        stored, name = documents_of(client.settings, "tokens"), f"{tokens.token_hash(issued.token)}.json"
        expired = json.loads(stored.read(name)) | {"expires_at": "2020-01-01T00:00:00Z"}
        stored.write(name, json.dumps(expired).encode())
        assert browser.get("/stores").status_code == 401
        assert browser.get("/v1/stores", headers=headers).status_code == 401
        assert browser.post("/mcp", headers=headers).status_code == 401
    assert "expired" in run("list").stdout


def test_a_bound_token_cannot_sign_in(client):
    issued = tokens.create(client.settings, None, "admin", user="alice")
    answer = TestClient(create_app(client)).post("/sign-in", data={"token": issued.token})
    assert answer.status_code == 401 and not answer.cookies


def test_a_token_made_over_http_is_no_wider_than_its_makers(client):
    end = from_now(days=2)
    api, maker = serve(client), bearer(client, "acme", expires_at=end)

    def make(headers=maker, **order):
        return api.post("/v1/tokens", json=order, headers=headers)

    grant = tokens.authenticate(client.settings, make(name="phone", user_id=42).json()["token"])
    assert (grant.stores, grant.level, grant.user, grant.expires_at) == (["acme"], "write", "42", end)
    assert datetime.fromisoformat(make(expires="1h").json()["expires_at"]) <= from_now(hours=1)
    assert make(expires="3d").status_code == make(store="other").status_code == 403
    assert make(user="").status_code == make(expires="").status_code == 422
    assert make(bearer(client, "acme", level="write"), level="read").status_code == 403
    assert make(bearer(client, "acme", user="alice"), user="alice").status_code == 403
