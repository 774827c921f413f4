"""What commands say where a newcomer could draw the wrong conclusion."""

import pytest
from click.testing import CliRunner

from afterturn.workers.cli.main import main


def run(*words):
    done = CliRunner().invoke(main, words)
    assert done.exit_code == 0, done.output
    return done


@pytest.mark.parametrize(
    ("words", "sought"),
    [([], "active"), (["--status", "quarantined"], "quarantined"), (["--all", "--kind", "task"], "task")],
)
def test_an_empty_list_names_what_was_sought(client, words, sought):
    client.store().forget(client.store().remember("Our CI is Jenkins.").id)
    assert run("list", *words).stdout == f"Store default has no {sought} memories.\n"


def test_no_two_columns_of_an_explanation_share_a_name(client):
    client.store().remember("Our CI is Jenkins.")
    headings = run("recall", "Jenkins", "--explain").stdout.splitlines()[0].split()
    assert "text" in headings and len(set(headings)) == len(headings)


def test_resuming_does_not_read_as_pausing():
    run("pause", "--store", "acme")
    run("pause", "--stage", "extract")
    assert run("resume", "--store", "acme").stdout == "Still paused: extract.\n"


def test_tokens_are_said_to_be_local_when_a_server_is_set(home, monkeypatch):
    assert not run("tokens", "list").stderr
    monkeypatch.setenv("AFTERTURN_URL", "https://memory.example.com")
    for command in ("create", "list"):
        assert f"the tokens of {home}" in run("tokens", command).stderr
