"""`--help` lists every command in sections, and a command imports only what it needs."""

import importlib
import pkgutil
import subprocess
import sys

import click
import pytest
from click.testing import CliRunner

from afterturn.workers import cli
from afterturn.workers.cli.main import main

SLOW_LIBRARIES = ("celery", "fastapi", "numpy", "pydantic_ai", "rich", "ruamel", "structlog", "tenacity")
WRITING = ("afterturn.pipeline.stages", "afterturn.pipeline.operations.repair", "afterturn.contracts.http")
SEARCHING = ("afterturn.pipeline.recall.search", "afterturn.pipeline.reasoning.language.words")
EVERYTHING = ("pydantic", "sqlite3", "afterturn.pipeline.client", "afterturn.pipeline.store")


def imported_by(*arguments):
    script = (
        "import atexit, sys; from afterturn.workers.cli.entry import start; "
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); start()"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True
    )
    return set(done.stderr.split())


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], EVERYTHING),
        (["--version"], EVERYTHING),
        (["status"], WRITING + SEARCHING),
        (["list"], WRITING + SEARCHING),
        (["recall", "Which CI do we use?"], WRITING),
    ],
)
def test_a_command_does_not_import_what_it_does_not_need(client, arguments, unwanted):
    client.store().remember("Our CI is Buildkite.")
    imported = imported_by(*arguments)
    assert "click" in imported
    assert not imported & {*SLOW_LIBRARIES, *unwanted}


def test_help_lists_each_command_once_and_the_everyday_ones_first():
    listing = CliRunner().invoke(main, ["--help"]).output.partition("\nEveryday:\n")[2].rpartition("\n\n")[0]
    listed = [line.split()[0] for line in listing.splitlines() if line.startswith("  ") and line[2] != " "]
    assert listed[0] == "recall"
    assert sorted(listed) == sorted(command.name for command in main.commands.values())


def test_every_command_that_is_defined_can_be_reached():
    modules = [
        importlib.import_module(f"{cli.__name__}.{m.name}") for m in pkgutil.iter_modules(cli.__path__)
    ]
    defined = {
        value for module in modules for value in vars(module).values() if isinstance(value, click.Command)
    }
    reachable = {main}
    for command in main.commands.values():
        reachable |= {command, *getattr(command, "commands", {}).values()}
    assert defined == reachable
