"""The manual agrees with the product: its links resolve, and it names what exists."""

import re
import tomllib

import click
import pytest

from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.hosts.hook_commands import USAGE
from afterturn.workers.cli.main import main
from tests.manual import DOCS, PAGES, README, ROOT, read, steps, tokens

SETTINGS = {f"AFTERTURN_{name.upper()}" for name in Settings.model_fields}
FLAG = r"(?<![\w-])--[a-z][a-z-]*"

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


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
    cells = "".join(re.findall(r"^\|[^|]+", read(DOCS / "reference/configuration.md"), re.M))
    assert set(re.findall(r"AFTERTURN_[A-Z_]+", cells)) == SETTINGS


def test_a_default_that_is_a_number_is_the_settings_own():
    stated = {}
    for names, cell in re.findall(
        r"^\| (`AFTERTURN_[^|]+).*\| (\d[^|]+)\|$", read(DOCS / "reference/configuration.md"), re.M
    ):
        numbers = [float(number.replace(",", "")) for number in re.findall(r"\d[\d,.]*", cell)]
        stated.update(zip(re.findall(r"afterturn_(\w+)", names.lower()), numbers, strict=True))
    defaults = {name: field.default for name, field in Settings.model_fields.items()}
    assert stated == {name: value for name, value in defaults.items() if type(value) in (int, float)}


def test_every_command_has_its_row_with_its_options():
    rows = re.findall(
        r"^\| `afterturn .*", read(DOCS / "reference/commands.md") + read(DOCS / "guides/skills.md"), re.M
    )
    missing = []
    for name, command in commands():
        if not isinstance(command, click.Group):
            row = "".join(row for row in rows if re.search(f"`{name}[ `]", row.split(" | ")[0]))
            options = [option.opts for option in command.params if option.opts[0] in flags(command)]
            wanted = [name, *(opts[0] for opts in options if opts[0] not in ("--store", "--json"))]
            missing += [(name, word) for word in wanted if word not in row]
    assert not missing


def test_the_picture_of_the_layers_is_what_import_linter_enforces():
    (picture,) = steps(DOCS / "architecture.md")
    contracts = tomllib.loads(read(ROOT / "pyproject.toml"))["tool"]["importlinter"]["contracts"]
    enforced = {rule["containers"][0]: rule["layers"] for rule in contracts if "containers" in rule}
    drawn = re.findall(r"^  (\w+)/", picture.text, re.M)
    assert drawn == enforced["afterturn.workers"] + enforced["afterturn.pipeline"]


def test_the_readme_lists_every_page():
    listed = re.findall(r"\]\((docs/[^)#]+\.md)\)", read(README).partition("## Manual")[2])
    assert {ROOT / path for path in listed} == set(PAGES[1:])


def test_the_readmes_figures_are_those_of_the_benchmarks():
    section = read(README).partition("## Figures")[2].partition("## Manual")[0]
    figures = set(re.findall(r"\d+\.\d+", section))
    assert figures and figures <= set(re.findall(r"\d+\.\d+", read(DOCS / "reference/benchmarks.md")))


def test_ci_runs_the_readmes_test_command():
    (line,) = [step.text for step in steps(README) if "pytest" in step.text]
    _, *parts = line.split(" && ")
    assert parts and set(parts) <= set(read(ROOT / ".ci" / "run").splitlines())
