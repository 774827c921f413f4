import os
import subprocess
import sys
from pathlib import Path

import pytest
from skills_ref import validate

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.limits import SKILL_BYTES, SKILL_FILES
from afterturn.contracts.skills import Package
from afterturn.pipeline.reasoning.skills.skill_file import describe
from afterturn.pipeline.stages.evolve.commands import copy_of
from afterturn.pipeline.stages.evolve.packages import check_package, is_skill_name
from afterturn.pipeline.store.skills.folders import read_package

HEAD = "name: refund\ndescription: Refund an order.\n"
TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


def skill(head=HEAD, body="Steps.", files=None):
    texts = {"SKILL.md": f"---\n{head}---\n{body}\n", **(files or {})}
    return Package(name="refund", files={path: text.encode() for path, text in texts.items()})


@pytest.mark.parametrize(
    ("head", "valid"),
    [
        (HEAD, True),
        (HEAD + "license: MIT\nallowed-tools: Read Bash(git:*)\nmetadata:\n  version: 1.0\n", True),
        ("name: refund\ndescription: >\n  Two\n  lines: 退款\n", True),
        ("name: refund\ndescription: " + "x" * 1024 + "\n", True),
        ("name: refund\ndescription: " + "x" * 1025 + "\n", False),
        ("name: refund\ndescription: Use when: asked\n", False),
        ('name: refund\ndescription: "a --- b"\n', False),
        ("name: refund\ndescription:\n  - a\n", False),
        ("name: refund\ndescription: ' '\n", False),
        ("name: refund\n", False),
        ("name: other\ndescription: x\n", False),
        (HEAD + "version: 1\n", False),
        (HEAD + "name: refund\n", False),
        (HEAD + "metadata: {a: b}\n", False),
        (HEAD + "license: &a MIT\n", False),
        (HEAD + "license: !!str MIT\n", False),
        (HEAD + "compatibility: " + "x" * 501 + "\n", False),
        ("- a\n", False),
        ("", False),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_the_format_check_agrees_with_the_reference_validator(head, valid):
    with copy_of(skill(head)) as folder:
        assert (not validate(folder)) == valid
    assert (check_package(skill(head)).result == "passed") == valid


def test_a_folder_saved_on_windows_reads_as_a_clean_one(tmp_path):
    folder = tmp_path / "refund"
    (folder / ".git").mkdir(parents=True)
    (folder / ".git" / "HEAD").write_text("x")
    saved = b"\xef\xbb\xbf" + skill().files["SKILL.md"].replace(b"\n", b"\r\n")
    (folder / "skill.md").write_bytes(saved)
    assert describe(Package(name="refund", files={"SKILL.md": saved})) == "Refund an order."
    assert read_package(folder) == skill()
    with copy_of(read_package(folder)) as copy:
        subprocess.run([Path(sys.executable).with_name("agentskills"), "validate", copy], check=True)


@pytest.mark.parametrize("data", [b"", b"\xff", b"---\nname: x", b"---\n[\n---\n", b"---\n? [a]\n: [\n---\n"])
def test_a_broken_file_has_no_frontmatter(data):
    package = Package(name="refund", files={"SKILL.md": data})
    assert (describe(package), check_package(package).result) == ("", "failed")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda folder: (folder / "SKILL.md").unlink(), "no SKILL.md"),
        (lambda folder: (folder / "link").symlink_to("SKILL.md"), "is a link"),
        (lambda folder: os.mkfifo(folder / "pipe"), "not a regular file"),
        (lambda folder: (folder / "big").write_bytes(bytes(SKILL_BYTES)), "too large"),
        (lambda folder: [(folder / str(n)).touch() for n in range(SKILL_FILES)], "too large"),
        (lambda folder: folder.rename(folder.with_name("moved")), "cannot read"),
    ],
)
def test_a_folder_is_refused_with_the_cause(spoil, cause):
    with copy_of(skill()) as folder:
        spoil(folder)
        with pytest.raises(InvalidInput, match=cause):
            read_package(folder)


@pytest.mark.parametrize(
    "path", ["../x", "/x", "a//b", "a\\b", ".env", "a\nb", "skill.md", "SKILL.md/x", "id_rsa"]
)
def test_unsafe_paths_fail(path):
    assert check_package(skill(files={path: ""})).result == "failed"


@pytest.mark.parametrize(
    "body", ["[a](gone.md)", "![a](../x)", "[a](/SKILL.md)", "[a](file:///x)", "[a]\n\n[a]: b"]
)
def test_a_link_to_nothing_fails(body):
    assert "SKILL.md: the link" in check_package(skill(body=body)).detail


def test_links_inside_the_package_and_examples_pass():
    body = "[a](references/a%20b.md#top) [b](references/) [c](https://example.com) [d](#x) `[e](gone)`"
    assert (
        check_package(skill(body=body, files={"references/a b.md": "[up](../SKILL.md)"})).result == "passed"
    )


def test_a_secret_is_located_and_never_repeated():
    assert check_package(skill(files={"a.sh": f"true\necho {TOKEN}"})).detail.startswith("a.sh: line 2 holds")
    for package in (skill(body=f"[a]({TOKEN})"), skill(files={TOKEN: ""}), skill(f"{HEAD}{TOKEN}: x\n")):
        trial = check_package(package)
        assert trial.result == "failed" and TOKEN not in trial.detail


def test_names():
    assert all(map(is_skill_name, ["a", "git-2", "a" * 64]))
    assert not any(map(is_skill_name, ["", "A", "-a", "a-", "a--b", "a\n", "..", "a" * 65]))
