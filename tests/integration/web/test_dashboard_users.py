"""The dashboard shows all users with each owner, and narrows to what one user gets."""

import html
import re

import pytest

from afterturn.contracts.skills import Owner
from afterturn.workers.web.dashboard.store import entities
from tests.inline import tell
from tests.integration.cli.test_cli_users import CITIES, cities, drop_candidates, populate
from tests.serving import serve
from tests.shelving import shelve

AT = "/stores/default"


@pytest.fixture
def ids(client):
    return populate(client.store())


@pytest.fixture
def web(client):
    return serve(client)


def shown(response):
    assert response.status_code == 200, response.text
    return response.text


def owners(page):
    return [html.unescape(label) for label in re.findall(r'title="Owner: ([^"]*)"', page)]


@pytest.mark.parametrize(
    ("user", "expected"), [(None, [*CITIES]), ("ada", ["Oslo", "Quito"]), ("", ["Turin", "Quito"])]
)
def test_pages_narrow_to_what_a_user_gets(web, ids, user, expected):
    chosen = {} if user is None else {"user": user}
    for response in (
        web.get(f"{AT}/memories", params=chosen),
        web.get(f"{AT}/timeline", params={"entity": "Alex", **chosen}),
        web.post(f"{AT}/recall", data={"query": "Alex", **chosen}),
        web.post(f"{AT}/recall", data={"query": "Alex"}, params=chosen),
    ):
        assert cities(shown(response)) == expected
        assert "shared" in owners(response.text) and ("user bob" in owners(response.text)) == (user is None)


def test_two_users_entities_of_one_name_stay_apart(web, ids, client, monkeypatch):
    assert sorted(owners(shown(web.get(f"{AT}/entities")))) == ["no user", "user ada", "user bob"]
    sections = shown(web.get(f"{AT}/timeline?entity=Alex")).split('<h2 class="lede">')[1:]
    assert [*map(cities, sections)] == [["Turin", "Quito"], ["Oslo"], ["Lima"]]

    monkeypatch.setattr(entities, "PAGE_ROWS", 1)
    paged, links = [], [""]
    while links:
        page = shown(web.get(f"{AT}/entities{html.unescape(links[0])}"))
        paged += owners(page)
        links = re.findall(r'rel="next" href="([^"]*)"', page)
    assert paged == ["no user", "user ada", "user bob"]

    client.store().configure(sharing="team")
    assert shown(web.get(f"{AT}/timeline?entity=Alex")).count('<h2 class="lede">') == 1


def test_dropped_candidates_narrow(web, ids, client):
    drop_candidates(client)
    assert owners(shown(web.get(f"{AT}/dropped"))) == ["user bob", "user ada"]
    assert cities(shown(web.get(f"{AT}/dropped?user=ada"))) == ["Oslo"]


def test_skills_show_their_owner_and_narrow(web, ids, client):
    shelve(client, owner=Owner(user="ada"))
    for place in ("skills", "skills?user=ada", "skills/release"):
        assert set(owners(shown(web.get(f"{AT}/{place}")))) == {"user ada"}
    assert "release" not in shown(web.get(f"{AT}/skills?user=bob"))


@pytest.mark.one_machine  # It edits a file by hand.
def test_a_users_memories_are_reviewed_approved_and_forgotten(web, ids, client, home):
    folder = home / "stores/default/memories/instruction"
    folder.mkdir(exist_ok=True)
    (folder / "rule.md").write_text(
        "---\nid: rule\nuser: ada\nstatus: quarantined\n---\nAlways use metres.\n"
    )
    assert "No memory" in shown(web.get(f"{AT}/memories?user=bob&status=quarantined"))
    assert owners(shown(web.get(f"{AT}/review"))) == ["user ada"]
    assert "metres" not in shown(web.get(f"{AT}/review?user=bob"))
    assert web.get(f"{AT}/memories/{ids['Oslo']}?user=bob").status_code == 404
    for place in ("rule/approve", f"{ids['Oslo']}/forget"):
        assert set(owners(shown(web.post(f"{AT}/memories/{place}", data={"csrf": ""})))) == {"user ada"}
    assert [m.text for m in client.store().list(user="ada") if m.user] == ["Always use metres."]


def test_a_user_is_shown_a_shared_memory_whose_replacement_they_cannot_see(web, client):
    client.store().remember("Alex lives in Quito.")
    tell(client.store(), "Alex lives in Turin.")
    assert cities(shown(web.get(f"{AT}/memories"))) == ["Turin"]
    assert cities(shown(web.get(f"{AT}/memories?user=ada"))) == ["Quito"]


def test_a_store_without_users_shows_no_owners(web, client):
    client.store().remember("Alex lives in Quito.")
    for place in ("memories", "entities", "timeline?entity=Alex"):
        assert not re.search("Owner|All users", shown(web.get(f"{AT}/{place}")))


@pytest.mark.parametrize(
    ("path", "name"),
    [
        (f"{AT}/memories", "usr"),
        (AT, "usr"),
        (f"{AT}/entities", "user_id"),
        (f"{AT}/commits", "user"),
        ("/", "q"),
    ],
)
def test_a_parameter_that_the_page_does_not_take_is_refused_by_name(web, ids, path, name):
    response = web.get(path, params={name: "ada"}, follow_redirects=True)
    assert response.status_code == 422 and "That did not work" in response.text
    assert re.search(rf"no parameter \W*{name}\b", html.unescape(response.text))
    assert cities(response.text) == []
