"""The manual agrees with the product: its examples run, its links resolve, and it names what exists."""

import re
import shlex
import subprocess
from contextlib import closing
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import click
import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt

from afterturn.pipeline.client.hook import USAGE
from afterturn.pipeline.settings import Settings
from afterturn.workers.cli.main import main
from tests.rig import COMMAND, Rig

ROOT = Path(__file__).parents[2]
README, DOCS = ROOT / "README.md", ROOT / "docs"
PAGES = [README, *sorted(DOCS.rglob("*.md"))]
SETTINGS = {f"AFTERTURN_{name.upper()}" for name in Settings.model_fields}
ID = r"\b[0-9a-f]{12}\b"
FLAG = r"(?<![\w-])--[a-z][a-z-]*"

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def read(page):
    return page.read_text(encoding="utf-8")


def tokens(page):
    for token in MarkdownIt().enable("table").parse(read(page)):
        yield from (token, *(token.children or ()))


def blocks(page, *languages):
    return [token for token in tokens(page) if token.type == "fence" and token.info in languages]


def links(page):
    targets = (token.attrGet("href") or token.attrGet("src") for token in tokens(page))
    return [target for target in targets if target and "://" not in target]


def anchors(page):
    found = list(tokens(page))
    titles = [found[n + 1].content for n, token in enumerate(found) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def commands(command=main, name="afterturn"):
    """Every command and group, by its whole name."""
    yield name, command
    for word, child in getattr(command, "commands", {}).items():
        yield from commands(child, f"{name} {word}")


def flags(command):
    shown = [option for option in command.params if not getattr(option, "hidden", False)]
    return {flag for option in shown for flag in option.opts if flag.startswith("--")}


def invocations(page):
    """The words after each `afterturn` that stands as a command."""
    for token in tokens(page):
        if token.type in ("fence", "code_inline") and token.info in ("", "sh"):
            pattern = r"(?:^|\$ |\$\(|\| |&& |bin/|=\S+ |exec \w+ )afterturn ([^\n|&#)]+)"
            yield from map(str.split, re.findall(pattern, token.content, re.M))


def shape(output):
    """Its lines, without what differs from run to run."""
    output = re.sub(r"\d{4}-\d\d-\d\d", "DATE", re.sub(ID, "ID", output))
    return [" ".join(line.split()) for line in output.splitlines() if line.strip() not in ("", "…")]


def run(line, ids):
    """`[echo TEXT |] afterturn …`, with this run's ids for the printed ones. Only a pipe costs a process."""
    match [ids.get(word, word) for word in shlex.split(line, comments=True)]:
        case ["echo", text, "|", "afterturn", *words]:
            return subprocess.check_output([*COMMAND, *words], input=text + "\n", text=True)
        case ["afterturn", *words]:
            done = CliRunner().invoke(main, words)
            assert done.exit_code == 0, done.output
            return done.stdout
    pytest.fail(f"cannot run {line}")


@each_page
def test_links_and_anchors_resolve(page):
    for link in links(page):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@each_page
def test_the_commands_that_a_page_names_exist_with_their_flags(page):
    for words in invocations(page):
        command, rest = main, list(words)
        while isinstance(command, click.Group) and rest and rest[0][0] not in "-…":
            assert rest[0] in command.commands, words
            command = command.commands[rest.pop(0)]
        assert set(re.findall(FLAG, " ".join(rest))) <= flags(command) | {"--help"}, words


@each_page
def test_the_flags_that_a_page_names_on_their_own_exist(page):
    known = {"--help", *re.findall(FLAG, USAGE)}.union(*(flags(command) for _, command in commands()))
    of_others = {"pi.md": {"--no-session"}}.get(page.name, set())
    spans = [token.content for token in tokens(page) if token.type == "code_inline"]
    named = {flag for span in spans if span.startswith("--") for flag in re.findall(FLAG, span)}
    assert page.name == "benchmarks.md" or named <= known | of_others


def test_the_variables_that_the_manual_names_exist():
    files = [path for folder in ("pipeline", "workers") for path in (ROOT / folder).rglob("*.py")]
    code = "\n".join(map(read, [*files, ROOT / ".ci" / "run"]))
    known = SETTINGS | set(re.findall(r"AFTERTURN_[A-Z_]+", code))
    assert set(re.findall(r"AFTERTURN_[A-Z_]+", "\n".join(map(read, PAGES)))) <= known


def test_every_setting_has_its_row():
    cells = "".join(re.findall(r"^\|[^|]+", read(DOCS / "configuration.md"), re.M))
    assert set(re.findall(r"AFTERTURN_[A-Z_]+", cells)) == SETTINGS


def test_every_command_has_its_row_with_its_options():
    rows = re.findall(r"^\| `afterturn .*", read(DOCS / "commands.md") + read(DOCS / "skills.md"), re.M)
    missing = []
    for name, command in commands():
        if not isinstance(command, click.Group):
            row = "".join(row for row in rows if re.search(f"`{name}[ `]", row.split(" | ")[0]))
            options = [option.opts for option in command.params if option.opts[0] in flags(command)]
            wanted = [name, *(opts[0] for opts in options if opts[0] not in ("--store", "--json"))]
            missing += [(name, word) for word in wanted if word not in row]
    assert not missing


def test_the_readme_lists_every_page():
    listed = re.findall(r"\]\((docs/[^)#]+\.md)\)", read(README).partition("## Manual")[2])
    assert {ROOT / path for path in listed} == set(PAGES[1:])


def test_the_readmes_figures_are_those_of_the_benchmarks():
    section = read(README).partition("## Figures")[2].partition("## Manual")[0]
    figures = set(re.findall(r"\d+\.\d+", section))
    assert figures and figures <= set(re.findall(r"\d+\.\d+", read(DOCS / "benchmarks.md")))


def test_ci_runs_the_readmes_test_command():
    _, *steps = blocks(README, "sh")[1].content.strip().split(" && ")
    assert steps and set(steps) <= set(read(ROOT / ".ci" / "run").splitlines())


def test_the_readmes_example_and_the_quickstart_run_as_printed(home, tmp_path, capsys):
    """One pipeline serves them all, so it starts first, and on a free port."""
    with closing(Rig(home, tmp_path / "log")) as rig:
        rig.up()
        (example,) = blocks(README, "python")
        exec(example.content, {})
        assert "Our package manager is pnpm." in capsys.readouterr().out

        installing, *steps = blocks(DOCS / "quickstart.md", "sh", "text")
        assert "pip install" in installing.content
        output, ids = "", {}
        for step in steps:
            if step.info == "text":
                lines = iter(shape(output))
                assert all(line in lines for line in shape(step.content)), output
                ids.update(zip(re.findall(ID, step.content), re.findall(ID, output), strict=False))
            elif step.content == "afterturn up\n":
                with pytest.raises(HTTPError, match="401") as refusal:
                    urlopen(rig.url(), timeout=30)
                with refusal.value as sign_in_page:
                    assert b"afterturn tokens admin" in sign_in_page.read()
            else:
                for line in step.content.splitlines():
                    output = run(line, ids)
        assert output.strip() == read(home / "tokens" / "admin").strip()
        assert (Path.home() / ".pi" / "agent" / "extensions" / "afterturn.js").exists()


def test_the_example_of_redaction_holds():
    (example,) = blocks(DOCS / "privacy.md", "python")
    assert "assert" in example.content
    exec(example.content, {})
