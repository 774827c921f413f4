"""Skills as people save them: given to `skills add`, or edited where they stand."""

import os
from pathlib import Path

import pytest
from skills_ref import validate

from afterturn.contracts.errors import InvalidInput, LimitExceeded
from afterturn.contracts.limits import SKILL_BYTES
from afterturn.pipeline.store.skills.folders import read_package
from tests.inline import drain
from tests.integration.stages.test_skills import work
from tests.shelving import RELEASE, shelve

ABOUT = "Release a new version."
COLON = "Release a new version. Use when: asked"
SAVED = {
    "windows": ("SKILL.md", "\ufeff" + RELEASE.replace("\n", "\r\n"), ABOUT),
    "lower case": ("skill.md", RELEASE, ABOUT),
    "blank lines": ("SKILL.md", "\n \n" + RELEASE, ABOUT),
    "tabs": ("SKILL.md", RELEASE.replace("name: ", "metadata:\n\tby: me\nname:\t"), ABOUT),
    "no-break spaces": ("SKILL.md", RELEASE.replace(": ", ":\xa0"), ABOUT),
    "colon": ("SKILL.md", RELEASE.replace(ABOUT, COLON), COLON),
    "colon, wrapped": ("SKILL.md", RELEASE.replace(ABOUT, COLON.replace(" Use", "\n  Use")), COLON),
}
LITTER = ["SKILL.md~", "#SKILL.md#", "SKILL.md.bak", ".DS_Store", "desktop.ini", "__pycache__/a.pyc"]


def save(folder, files):
    for path, data in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)
    return folder


def offered(client):
    return [(item.id, item.text) for item in client.store().recall("Please release a new version").items]


@pytest.mark.parametrize(("name", "text", "description"), SAVED.values(), ids=SAVED)
def test_a_skill_reads_the_same_added_or_edited(client, tmp_path, name, text, description):
    added = client.store().skills.add(save(tmp_path / "release", {name: text.encode()}))
    folder = Path(added.path)
    assert (added.status, added.description, validate(folder)) == ("published", description, [])
    (folder / "SKILL.md").unlink()
    save(folder, {name: f"{text}4. Rest.".encode()})
    edited = client.store().skills.show("release")
    assert (edited.version, edited.description, edited.reason) == (2, description, None)
    assert edited.text.startswith("---\n") and offered(client) == [("release", description)]


def test_what_editors_leave_behind_is_no_part_of_a_skill(client):
    folder = save(shelve(client).layout.root / "skills/release", dict.fromkeys(LITTER, b"old"))
    assert [skill.version for skill in client.store().skills.list()] == [1]
    assert list(read_package(folder).files) == ["SKILL.md"]


def test_scripts_get_unix_line_ends_and_data_stays_as_it_is(tmp_path):
    files = {"SKILL.md": b"", "a.sh": b"a\r\n", "run": b"\xef\xbb\xbf#!/bin/sh\r\n", "a.csv": b"a\r\n"}
    assert read_package(save(tmp_path, files)).files == files | {"a.sh": b"a\n", "run": b"#!/bin/sh\n"}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (RELEASE.encode("utf-16"), "save it as UTF-8"),
        (RELEASE.encode("utf-16-le"), "save it as UTF-8"),
        (RELEASE.replace(ABOUT, '"Open').encode(), "not valid YAML at line"),
        (RELEASE.replace(ABOUT, f"\x1b[32m{COLON}").encode(), "control character"),
    ],
    ids=["utf-16", "utf-16-le", "quote", "colour code"],
)
def test_an_unreadable_skill_says_why(client, data, cause):
    folder = save(shelve(client).layout.root / "skills/release", {"SKILL.md": data})
    assert cause in client.store().skills.list()[0].reason and offered(client) == []
    with pytest.raises(InvalidInput, match=cause):
        client.store().skills.add(folder)


def test_a_skill_past_the_limit_is_left_alone_and_holds_up_no_other(client):
    shelve(client)
    huge = shelve(client, name="huge").layout.root / "skills/huge/SKILL.md"
    os.truncate(huge, SKILL_BYTES + 1)
    skills = client.store().skills
    refused, other = skills.list()
    assert (refused.status, other.status) == ("rejected", "published") and "2,000,000" in refused.reason
    assert offered(client) == [("release", ABOUT)]
    with pytest.raises(LimitExceeded):
        skills.rollback("huge")
    assert huge.stat().st_size == SKILL_BYTES + 1
    os.truncate(huge, SKILL_BYTES)
    assert skills.list()[0].status == "published"


@pytest.mark.parametrize(
    ("data", "learns"),
    [
        (SAVED["windows"][1].encode(), True),
        (SAVED["colon"][1].encode(), True),
        (f"{RELEASE}Café".encode("latin-1"), False),
        (RELEASE.encode().ljust(SKILL_BYTES + 1), False),
    ],
    ids=["windows", "colon", "latin-1", "too large"],
)
@pytest.mark.one_machine
def test_an_edited_skill_goes_on_learning_or_is_left_as_it_is(client, data, learns):
    work(client.store(), ["pytest -q", "git tag v1", "git push --tags"])
    drain()
    folder = Path(client.store().skills.list()[0].path)
    (folder / "SKILL.md").unlink()
    save(folder, {"skill.md": (data := data.replace(b"name: release", f"name: {folder.name}".encode()))})
    work(client.store(), ["pytest -q", "git tag v1", "npm run build", "git push --tags"], sessions="defg")
    client.store().skills.evolve(wait=False)
    drain()
    now = {path.name: path.read_bytes() for path in folder.iterdir()}
    assert list(now) == ["skill.md"] and client.status().events.dead == 0
    assert (b"Learned from recorded runs" in now["skill.md"]) if learns else now["skill.md"] == data
