"""The manual's pages, and a reader who runs their examples in order and compares what they show."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import redirect_stdout
from datetime import UTC, datetime, timedelta
from io import StringIO
from pathlib import Path
from typing import NamedTuple

import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt

from afterturn.workers.cli.main import main

ROOT = Path(__file__).parents[1]
README, DOCS = ROOT / "README.md", ROOT / "docs"
PAGES = [README, *sorted(DOCS.rglob("*.md"))]

# Only these run unasked, so that a new example cannot change the machine that tests it.
_PROGRAMS = {"afterturn", "afterturn-hook", "curl", "echo", "export", "jq", "mkdir", "python", "tar"}
_COMMAND = re.compile(r"^(?:.*<<'(\w+)'\n[\s\S]*?\n\1|[^#\s](?:.*\\\n)*.*)$", re.M)
_PROGRAM = re.compile(r"""(?:^|[|;(] ?|&& )(?:\w+=(?:"[^"]*"|\S*) ?)*+([\w./-]+)""")
_VARYING = re.compile(r"(…|\b[0-9a-f]{12}\b|\d{4}-\d\d-\d\d|\d+ \w+ ago)")


class Step(NamedTuple):
    language: str
    text: str


def read(page):
    return page.read_text(encoding="utf-8")


def tokens(page):
    for token in MarkdownIt().enable("table").parse(read(page)):
        yield from (token, *(token.children or ()))


def steps(page):
    """Each command of a shell block, and each other block whole."""
    for token in tokens(page):
        if token.type == "fence" and token.info == "sh":
            yield from (Step("sh", found[0]) for found in _COMMAND.finditer(token.content))
        elif token.type in ("fence", "code_block"):
            yield Step(token.info, token.content)


def rows(page, heading):
    """The cells of the table whose first column has this heading."""
    table = read(page).partition(f"\n| {heading}")[2].partition("\n\n")[0].splitlines()[2:]
    assert table
    return [[cell.strip(" `") for cell in line.split("|")[1:-1]] for line in table]


class Reader:
    def __init__(self, page, monkeypatch, passed_over=()):
        self.page = page
        self.left = [step for step in steps(page) if not step.text.startswith(tuple(passed_over))]
        self.words = {}
        """What to put for the page's placeholders, and this run's ids for the printed ones."""
        self.output = ""
        self.names = {}
        """Of the Python examples."""
        self._setenv = monkeypatch.setenv
        self._setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)

    def take(self, language):
        """The next step, for the caller to check."""
        step = self.left.pop(0)
        assert step.language == language, step
        return self._filled(step.text)

    def follow(self, until=None):
        """Up to the step that opens so, else to the end. Gives the last output."""
        while self.left and not (until and self.left[0].text.startswith(until)):
            self.step()
        assert self.left or not until, f"no step opens with {until}"
        return self.output

    def step(self, status=0):
        language, text = self.left[0]
        match language:
            case "sh":
                self.output = self._command(self.take("sh"), status)
            case "python":
                with redirect_stdout(StringIO()) as printed:
                    exec(self.take("python"), self.names)
                self.output = printed.getvalue()
            case "text":
                self._compare(self.take("text"))
            case _:
                pytest.fail(f"{self.page.name}: check this block, or list it in NOT_RUN:\n{text}")
        return self.output

    def _filled(self, text):
        known = "|".join(map(re.escape, sorted(self.words, key=len, reverse=True))) or "(?!)"
        return re.sub(rf"(?<!\w)(?:{known})(?!\w)", lambda found: str(self.words[found[0]]), text)

    def _command(self, text, status):
        """A plain `afterturn …` runs in this process, and the rest in Bash, whose variables last."""
        bare = re.sub(r"'[^']*'|\"[^\"$]*\"| #.*", "", text.partition("\n")[0])
        for program in _PROGRAM.findall(bare):
            if program not in _PROGRAMS:
                pytest.fail(f"{self.page.name}: allow `{program}`, or list this in NOT_RUN:\n{text}")
            if program in ("curl", "jq") and not shutil.which(program):
                pytest.skip(f"{program} is not on PATH")
        if bare.startswith("afterturn ") and not re.search(r"[|&;<>$*\\]", bare):
            words = [os.path.expanduser(word) for word in shlex.split(text, comments=True)]
            done = CliRunner().invoke(main, words[1:], catch_exceptions=False)
            assert done.exit_code == status, f"{text}\n{done.output}"
            return done.stdout
        script = f"set -aeuo pipefail\n{text}\nprintf '\\0'; env -0"
        done = subprocess.run(
            ["bash", "-c", script], stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8"
        )
        assert done.returncode == status, f"{text}\n{done.stderr}"
        output, *variables = done.stdout.split("\0")
        for name, _, value in (variable.partition("=") for variable in variables if variable):
            if f"{name}=" in text:
                self._setenv(name, value)
        return output

    def _compare(self, shown):
        """All of the last output, but for spacing. `…` is any text, a date may be today's, and an id any."""
        now = datetime.now(UTC)
        days = "|".join(str(moment.date()) for moment in (now, now - timedelta(hours=1)))
        pattern, ids = "", []
        for number, part in enumerate(_VARYING.split(" ".join(shown.split()))):
            if number % 2 == 0:
                pattern += " ?".join(map(re.escape, part.split(" ")))
            elif part == "…":
                pattern += ".*?"
            elif part.endswith(" ago"):
                pattern += r".+? ago"
            elif "-" in part:
                pattern += f"(?:{part}|{days})"
            elif part in self.words.values():
                pattern += part
            else:
                pattern += "([0-9a-f]{12})"
                ids.append(part)
        found = re.fullmatch(pattern, " ".join(self.output.split()))
        assert found, f"{self.page.name} shows:\n{shown}\nbut this was printed:\n{self.output}"
        self.words.update(zip(ids, found.groups(), strict=True))
