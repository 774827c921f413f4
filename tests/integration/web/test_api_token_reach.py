"""What a token can do to other tokens, and to other users' memories in a team's store."""

from click.testing import CliRunner

from afterturn.pipeline.ledger import tokens
from afterturn.workers.cli.main import main
from tests.inline import drain, tell, texts, user
from tests.serving import bearer, serve

STORE = "/v1/stores/default"


def test_revoking_a_token_revokes_those_that_it_made(client):
    first = tokens.create(client.settings, ["default"], "admin").model_dump()
    with serve(client) as api:

        def sent(issued):
            return {"Authorization": f"Bearer {issued['token']}"}

        def made_by(maker, **order):
            return api.post("/v1/tokens", json=order, headers=maker and sent(maker)).json()

        second = made_by(first, level="admin")
        third, sibling, unrelated = made_by(second, user="ann"), made_by(first), made_by(None)
        everyone = (first, second, third, sibling, unrelated)

        def statuses():
            return [api.get(f"{STORE}/memories", headers=sent(one)).status_code for one in everyone]

        tokens.revoke(client.settings, sibling["id"])
        assert statuses() == [200, 200, 200, 401, 200]
        said = CliRunner().invoke(main, ["tokens", "revoke", first["id"]]).stdout
        assert said == f"Revoked {first['id']}, and 2 tokens that it made.\n"
        assert statuses() == [401, 401, 401, 401, 200]


def test_a_teammate_may_replace_a_memory_but_not_take_it_away(client):
    store = client.store()
    store.configure(sharing="team")
    tell(store, "Our kiln is Rohde.", "2026-01-01", user="ann")
    theirs = store.list()[0]
    ann, bo = (bearer(client, "default", level="write", user=name) for name in ("ann", "bo"))
    path = f"{STORE}/memories/{theirs.id}"
    with serve(client) as api:
        assert api.get(path, headers=bo).status_code == 200
        for method, route, body in (
            ("DELETE", path, None),
            ("POST", f"{path}/pin", None),
            ("POST", f"{STORE}/feedback", {"text": "That is wrong.", "memory": theirs.id}),
            ("POST", f"{STORE}/erase", {"memory": theirs.id}),
        ):
            assert api.request(method, route, json=body, headers=bo).status_code in (404, 422), route
        forget = "Forget what was said about the kiln."
        assert not api.post(f"{STORE}/feedback", json={"text": forget}, headers=bo).json()["actions"]
        api.post("/v1/events", json={"kind": "turn_end", "messages": [user(forget)]}, headers=bo)
        drain()
        assert store.list() == [theirs]
        assert api.post(f"{path}/pin", headers=ann).status_code == 200
        api.post(f"{STORE}/remember", json={"content": "Our kiln is Skutt."}, headers=bo)
        assert texts(store) == ["Our kiln is Skutt."]
        assert api.post(f"{STORE}/feedback", json={"text": forget}, headers=bo).json()["actions"]
