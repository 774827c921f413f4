"""Adding, correcting and pinning memories, and editing the schema, in the dashboard."""

import html
import re

import pytest

from tests.inline import tell, texts
from tests.serving import bearer, serve

AT = "/stores/default"


@pytest.fixture
def memory(client):
    tell(
        client.store(),
        "I live in Oslo.",
        user="ada",
        tags=["a, b"],
        metadata={"n": 1, "s": "1"},
        expires="9d",
    )
    return client.store().list(user="ada")[0]


@pytest.fixture
def web(client):
    return serve(client)


def fields(page):
    """The form's text fields, as a browser would send them."""
    areas = re.findall(r'<textarea name="(\w+)"[^>]*>\n(.*?)</textarea>', page.text, re.DOTALL)
    inputs = re.findall(r'<input type="(?:text|hidden)" name="(\w+)" value="([^"]*)"', page.text)
    return {name: re.sub(r"\r?\n", "\r\n", html.unescape(value)) for name, value in [*areas, *inputs]}


def test_a_correction_keeps_the_other_fields_and_loses_the_old_checks(web, client, memory):
    address = f"{AT}/memories/{memory.id}"
    before = web.get(address).text
    assert all(
        part in before for part in (">passed<", ">a, b<", "<code>n</code> 1", f"{memory.expires:%F %T}")
    )
    form = fields(web.get(f"{address}/edit"))
    assert "Nothing was changed" in web.post(f"{address}/edit", data=form).text
    after = web.post(f"{address}/edit", data=form | {"text": "ada lives in Bergen."}).text
    assert ("Bergen" in after, ">passed<" in after, "earlier wording" in after) == (True, False, True)
    (saved,) = client.store().list(user="ada")
    assert (saved.tags, saved.metadata, saved.expires) == (memory.tags, memory.metadata, memory.expires)

    stale = web.post(f"{address}/edit", data=form | {"tags": "", "metadata": "", "expires": ""})
    assert (stale.status_code, texts(client.store(), user="ada")) == (409, ["ada lives in Bergen."])
    web.post(f"{address}/edit", data=fields(stale))
    (saved,) = client.store().list(user="ada")
    assert (saved.tags, saved.metadata, saved.expires) == ([], {}, None)


def test_a_refused_form_keeps_what_was_typed(web, client, memory):
    for wrong in ({"metadata": "{plan"}, {"metadata": "[1]"}, {"expires": "2001-01-01"}, {"text": " "}):
        typed = {"text": "</textarea><b>Tea & cake", "tags": "x\r\ny", "metadata": "", "expires": "", **wrong}
        for address in (f"{AT}/memories/{memory.id}/edit", f"{AT}/remember"):
            page = web.post(address, data=typed)
            assert (page.status_code, "Not saved" in page.text) == (422, True), wrong
            assert typed.items() <= fields(page).items()
    assert client.store().list(all_users=True) == [memory]


def test_an_added_memory_is_shared_only_on_purpose(web, client):
    client.store().remember("The office is in Turin.")
    for tag, query, form, owner in [
        ("tea", "?user=bob", {}, ("bob", False)),
        ("lunch", "", {"owner": " bob "}, ("bob", False)),
        ("supper", "", {}, (None, False)),
        ("yoga", "", {"shared": "true"}, (None, True)),
    ]:
        web.post(
            f"{AT}/remember{query}",
            data={"text": f"The {tag} is at four.", "tags": tag, "pin": "true", **form},
        )
        (added,) = client.store().list(all_users=True, tags=[tag])
        assert (added.user, added.shared, added.pinned) == (*owner, True)


def test_pinning_needs_write_access(web, client, memory):
    address, reader = f"{AT}/memories/{memory.id}", bearer(client, "default", level="read")
    assert not re.search(r"/pin|/edit", web.get(address, headers=reader).text)
    assert web.post(f"{address}/pin", headers=reader).status_code == 403
    assert ">pinned<" in web.post(f"{address}/pin").text
    assert ">pinned<" not in web.post(f"{address}/unpin").text


def test_a_schema_s_error_is_shown_with_its_line_and_the_typed_text(web, client, memory):
    store, opened = client.store(), fields(web.get(f"{AT}/schema"))
    typed = "\r\n# Ours\r\nentities:\r\n  customer:\r\n    propertis: [plan]\r\n"
    refused = web.post(f"{AT}/schema", data=opened | {"text": typed})
    assert (refused.status_code, fields(refused)["text"], store.schema().text) == (422, typed, "")
    assert "5:     propertis: [plan]" in refused.text
    web.post(f"{AT}/schema", data=opened | {"text": typed.replace("propertis", "properties")})
    assert store.schema().text == "\n# Ours\nentities:\n  customer:\n    properties: [plan]\n"

    stale = web.post(f"{AT}/schema", data=opened | {"text": "only: true"})
    assert (stale.status_code, "# Ours" in stale.text, store.schema().only) == (409, True, False)
    web.post(f"{AT}/schema", data=fields(stale))
    assert store.schema().only
    page = web.get(f"{AT}/schema", headers=bearer(client, "default", level="write")).text
    assert ("only: true" in page, "<textarea" in page) == (True, False)
