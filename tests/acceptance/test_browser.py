"""An operator's errands, in Chromium, against the dashboard on loopback."""

import re
import shutil
import socket
import threading

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from afterturn.pipeline.ledger.tokens import admin_token
from tests.inline import assistant, drain, tell, texts, user
from tests.serving import app_for
from tests.shelving import RELEASE, shelve

HOSTILE = """</pre></td>"><img src=x onerror=alert(1)><script>alert(2)</script>{{ 7 * 7 }}"""


@pytest.fixture(scope="module")
def browser():
    if (program := shutil.which("chromium")) is None:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        # No name resolves, so the browser can reach only the loopback address that it is given.
        rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=program, args=[rules, "--no-proxy-server"])


@pytest.fixture
def address(client):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app_for(client), log_config=None))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


@pytest.fixture
def page(browser, address, client):
    with browser.new_context(base_url=address) as context:
        page = context.new_page()
        page.goto("/stores")
        sign_in(page, admin_token(client.settings))
        expect(page.get_by_role("button", name="Sign out")).to_be_visible()
        yield page


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    press(page, "Sign in")


def press_and_answer(page, name, *, yes):
    asked = []
    page.once(
        "dialog", lambda dialog: (asked.append(dialog.type), dialog.accept() if yes else dialog.dismiss())
    )
    press(page, name)
    assert asked == ["confirm"]


def test_signing_in_leads_to_the_page_that_was_wanted(page, client):
    client.store().remember("Ada likes tea.")
    press(page, "Sign out")
    page.goto("/stores/default/memories")
    sign_in(page, "wrong")
    expect(page.get_by_role("alert")).to_contain_text("not valid")
    expect(page.get_by_text("Ada likes tea.")).to_have_count(0)
    sign_in(page, admin_token(client.settings))
    expect(page.get_by_text("Ada likes tea.")).to_be_visible()


@pytest.mark.one_machine  # It mends the event in the outbox folder, which a cluster has emptied by then.
def test_a_dead_letter_is_retried(page, client, home):
    path = home / "outbox" / client.store().turn_end([user("I live in Oslo.")]).id
    whole = path.read_bytes()
    path.write_bytes(whole.replace(b'"kind"', b'"kinx"'))
    drain(allow_failures=True)
    assert client.status().events.dead == 1
    path.write_bytes(whole)
    page.get_by_role("link", name="Dead letters", exact=True).click()
    page.locator("[name=job]").check()
    press(page, "Retry")
    expect(page.get_by_text("No dead letters")).to_be_visible()
    drain()
    assert "Oslo" in texts(client.store())[0]


def test_a_memory_appears_by_itself_and_is_traced_to_its_quote(page, client):
    tell(client.store(), "Hello!")
    page.reload()
    page.get_by_role("link", name="default").click()
    expect(page.get_by_text("No memories yet")).to_be_visible()
    client.store().turn_end([assistant("Where is home?"), user("Good question. I live in Oslo. Why?")])
    drain()
    page.get_by_role("link", name="Oslo").click()
    expect(page.locator("mark")).to_contain_text("I live in Oslo")
    expect(page.locator(".message p")).to_have_text(["Where is home?", "Good question. I live in Oslo. Why?"])


def test_a_commit_is_reverted_after_its_preview(page, client):
    store = client.store()
    tell(store, "I live in Oslo.", at="2020-01-01")
    before = texts(store)
    tell(store, "I live in Bergen.", at="2021-01-01")
    page.goto("/stores/default/commits")
    page.get_by_role("link", name=store.log()[0].id[:12]).click()
    expect(page.locator(".plus", has_text="status: superseded")).to_be_visible()
    press(page, "Preview revert")
    expect(page.get_by_role("row").filter(has_text="Oslo")).to_contain_text("restored")
    press_and_answer(page, "Revert", yes=False)
    assert "Bergen" in texts(store)[0]
    press_and_answer(page, "Revert", yes=True)
    expect(page.get_by_role("status")).to_contain_text("Reverted")
    assert texts(store) == before


def test_a_skill_is_rolled_back(page, client):
    shelve(client)
    shelve(client, RELEASE.replace("pytest -q", "true"))
    page.goto("/stores/default/skills")
    page.get_by_role("link", name="release").click()
    expect(page.locator(".minus")).to_contain_text("pytest -q")
    press_and_answer(page, "Roll back", yes=True)
    expect(page.get_by_role("status")).to_contain_text("Version 2 was rolled back")
    assert client.store().skills.show("release").text == RELEASE


def test_hostile_text_stays_text(page, client):
    store = client.store()
    memory = store.remember(f"Ada likes {HOSTILE}", session=HOSTILE)
    (commit,) = store.log()
    shelve(client, RELEASE + HOSTILE)

    def expect_only_text():
        expect(page.locator("main")).to_contain_text(HOSTILE)
        expect(page.locator("main img, main script")).to_have_count(0)

    for place in ("memories", f"memories/{memory.id}", f"commits/{commit.id}", "skills/release"):
        page.goto(f"/stores/default/{place}")
        expect_only_text()
    page.get_by_role("link", name="Try recall").click()
    page.get_by_label("Question").fill(f"Ada likes {HOSTILE}")
    press(page, "Recall")
    expect_only_text()
    expect(page.get_by_label("Question")).to_have_value(f"Ada likes {HOSTILE}")


@pytest.mark.parametrize("width", [360, 1240])
def test_long_text_neither_overflows_nor_is_squeezed(page, client, width):
    name = "n" * 60
    tell(client.store(name), "I live in Oslo.")
    memory = client.store().remember(f"See https://example.com/{'x' * 200} {'很长的句子' * 40}")
    shelve(client)
    page.set_viewport_size({"width": width, "height": 700})
    within = ("memories", f"memories/{memory.id}", "commits", "skills", "skills/release", "rebuild")
    for path in ("/", "/events", "/stores", f"/stores/{name}", *(f"/stores/default/{one}" for one in within)):
        page.goto(path)
        boxes, cells = page.locator("html, .card, .tabs"), page.locator(".stacks .wide")
        assert boxes.evaluate_all("all => all.every(one => one.scrollWidth <= one.clientWidth)"), path
        assert cells.evaluate_all("all => all.every(one => one.clientWidth > 250)"), path


def test_a_chosen_user_stays_chosen_from_page_to_page(page, client):
    client.store().remember("Alex lives in Oslo.", user=HOSTILE)
    client.store().remember("Alex lives in Lima.", user="bob")
    page.goto("/stores/default/memories")
    expect(page.locator(".owner")).to_have_text(["user bob", f"user {HOSTILE}"])
    page.get_by_label("User", exact=True).fill(HOSTILE)
    press(page, "Show")
    press(page, "Search")
    expect(page.locator(".statement")).to_have_text(["Alex lives in Oslo."])
    page.get_by_role("link", name="Try recall").click()
    page.get_by_label("Question").fill("Where does Alex live?")
    press(page, "Recall")
    expect(page.locator(".statement")).to_have_text(["Alex lives in Oslo."])
    page.get_by_role("link", name="Memories").click()
    page.get_by_role("link", name="All users").click()
    expect(page.locator(".statement")).to_have_count(2)


def test_a_page_that_is_not_live_says_why_and_since_when(page):
    notice = page.locator("#offline")
    page.goto("/")
    page.route("**/*", lambda route: route.abort())
    gone = re.compile(r"Not live since [\d-]+ [\d:]+ UTC: the server does not answer")
    expect(notice).to_have_text(gone, timeout=15_000)
    page.unroute("**/*")
    page.get_by_role("heading", name="Stages").select_text()
    expect(notice).to_contain_text("text is selected", timeout=15_000)
    page.evaluate("getSelection().removeAllRanges()")
    expect(notice).to_be_hidden(timeout=15_000)


def test_back_from_a_recall_hit_shows_the_results(page, client):
    client.store().remember("Ada likes tea.")
    page.goto("/stores/default/recall")
    page.get_by_label("Question").fill("Who likes tea?")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Ada likes tea.").first.press("Enter")
    expect(page.get_by_role("heading", name="Evidence")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("heading", name="The prompt block")).to_be_visible()
    expect(page.get_by_label("Question")).to_have_value("Who likes tea?")
