"""One user's page: what it shows, the export, and erasure of the user or of one message."""

import html
import re

import pytest

from afterturn.workers.web.dashboard.store import messages, users
from tests.inline import assistant, drain, tell, texts, user
from tests.serving import bearer, serve

AT = "/stores/default"


@pytest.fixture
def store(client):
    store = client.store()
    store.turn_end(
        [user("I live in Oslo."), assistant("Noted."), user("I work at Acme.")], session="s", user="ada"
    )
    store.turn_end([user("I live in Lima.")], session="s", user="bob")
    drain()
    return store


@pytest.fixture
def web(client):
    return serve(client)


def link(page, text):
    return html.unescape(
        re.search(rf'href="([^"]*)">(?:<bdi>)?{re.escape(html.escape(text))}<', page.text)[1]
    )


def form_action(page, place):
    return html.unescape(re.search(rf'action="({AT}/{place}[^"]*)"', page.text)[1])


@pytest.mark.parametrize("sharing", ["private", "team"])
def test_the_page_lists_only_the_user_s_own_and_shows_what_they_get(web, store, sharing):
    store.configure(sharing=sharing)
    page = web.get(link(web.get(f"{AT}/users?q=AD"), "ada"))
    own, rest = page.text.split('id="profile"')
    assert ("Oslo" in own, "Lima" in own, rest.count("/session?")) == (True, False, 1)
    assert store.profile(user="ada").context in html.unescape(rest)
    found = web.post(form_action(page, "user/recall"), data={"query": "Where do I live?"})
    assert store.recall("Where do I live?", user="ada").context in html.unescape(found.text)
    assert 'id="sessions"' in found.text and "live" not in str(found.url)
    assert "Oslo" in web.get(link(found, "Its items and scores")).text
    exported = web.get(link(page, "Export as JSON Lines")).text
    assert ("Oslo" in exported, "Lima" in exported) == (True, False)


def test_any_name_has_its_own_page_and_is_erased_alone(web, client):
    names = ["ada", "ada\n", "a/../b/", "..", "export", "a?b#c%&d=+", "<b>张 伟</b>"]
    store = client.store()
    for number, name in enumerate(names):
        store.remember(f"The locker is L{number}.", user=name)
    listed = web.get(f"{AT}/users")
    for number, name in reversed([*enumerate(names)]):
        page = web.get(link(listed, name))
        assert set(re.findall(r"locker is L(\d)", page.text)) == {str(number)}, name
        preview = web.get(link(page, "Erase…"))
        assert len(store.users()) == number + 1
        web.post(form_action(preview, "erase"), data={"confirmed": "true"})
        assert [one.user for one in store.users()] == sorted(names[:number])
    assert web.get(f"{AT}/users/ada").status_code == 404


def test_erasure_needs_a_target_a_confirmation_and_an_admin(web, client, store):
    confirmed = {"confirmed": "true"}
    assert web.post(f"{AT}/erase?user=ada").status_code == 422
    for query in ("", "user=", "user=ada&message="):
        assert web.post(f"{AT}/erase?{query}", data=confirmed).status_code == 422
    assert web.get(f"{AT}/user/export?user=").status_code == 422
    writer = bearer(client, "default", level="write")
    assert web.post(f"{AT}/erase?user=ada", data=confirmed, headers=writer).status_code == 403
    assert web.get(f"{AT}/user/export?user=ada", headers=writer).status_code == 403
    page = web.get(f"{AT}/users/ada", headers=writer).text
    assert ("Add a memory" in page, "Erase…" in page, "Export as" in page) == (True, False, False)
    assert len(store.list(all_users=True)) == 3


def test_a_recalled_message_links_to_its_page(web, store):
    said = "ugh, behind the blue shed again"
    tell(store, said, user="ada")
    found = web.post(f"{AT}/recall?user=ada", data={"query": "blue shed"})
    opened = web.get(link(found, said))
    assert (said in opened.text, "Remove…" in opened.text) == (True, True)


def test_a_message_is_opened_and_removed(web, store):
    session = web.get(link(web.get(f"{AT}/users/ada"), "s"))
    address = link(session, "Open")
    assert web.get(f"{address}?user=bob").status_code == 404
    preview = web.get(link(web.get(address), "Remove…"))
    assert re.findall(r"<dt>(?:Messages|Memories)</dt><dd>(\d+)", preview.text) == ["2", "1"]
    done = web.post(form_action(preview, "erase"), data={"confirmed": "true"})
    assert "Erased 2 messages and 1 memory" in done.text
    assert texts(store, user="ada") == ["ada works at Acme."]
    assert web.get(address).status_code == 404


def test_lists_are_paged(web, store, monkeypatch):
    for module in (users, messages):
        monkeypatch.setattr(module, "PAGE_ROWS", 1)
    for address, pattern, count in [
        ("users", r"/users/(\w+)", 2),
        ("users/ada", r"/memories/(\w+)", 2),
        ("session?name=s&owner=ada", r"/messages/(\w+)", 3),
    ]:
        pages = [web.get(f"{AT}/{address}")]
        while "Next page" in pages[-1].text:
            pages.append(web.get(f"{AT}/{address.partition('?')[0]}{link(pages[-1], 'Next page →')}"))
        found = [one for page in pages for one in re.findall(pattern, page.text)]
        assert len(pages) == len(found) == len(set(found)) == count, address
