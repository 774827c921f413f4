"""Entities, their aliases and timelines, and a store's schema."""

import json

import pytest
from click.testing import CliRunner

from afterturn.contracts.errors import InvalidInput, NotFound
from afterturn.pipeline.store.schema import PRESETS, parse_vocabulary
from afterturn.workers.cli.main import main
from tests.inline import drain, tell, texts, user


def command(*words, status=0, **options):
    result = CliRunner().invoke(main, words, catch_exceptions=False, **options)
    assert result.exit_code == status, result.output
    return result


def give_schema(tmp_path, text):
    (tmp_path / "schema.yaml").write_text(text)
    command("schema", "use", str(tmp_path / "schema.yaml"), "--force")


def test_an_alias_learned_late_joins_the_timelines(client):
    store = client.store()
    tell(store, "Bob lives in Paris.", "2026-01-01")
    tell(store, "Robert Stone, also known as Bob, works at Acme.", "2026-02-01")
    tell(store, "Robert Stone moved to Berlin.", "2026-03-01")
    tell(store, "Ada reports to Robert Stone.", "2026-04-01")
    found = store.timeline("bob")
    assert found == store.timeline("Robert") == store.timeline("Robert Stone")
    assert (found.entity, found.aliases) == ("Robert Stone", ["Bob"])
    homes = next(spans for spans in found.properties.values() if spans[0].value == "Paris")
    assert [(span.value, span.status) for span in homes] == [("Paris", "superseded"), ("Berlin", "active")]
    assert "Ada" in [span.subject for span in found.relations]
    assert "Berlin" in command("timeline", "Bob").stdout
    with pytest.raises(NotFound):
        store.timeline("Nobody")


def test_a_schema_says_what_holds_one_value(client, tmp_path):
    give_schema(
        tmp_path, "entities:\n  person:\n    properties:\n      language: {single: yes, aliases: speak}\n"
    )
    for store in (client.store(), client.store("plain")):
        tell(store, "Ada speaks French.", "2026-01-01")
        tell(store, "Ada speaks German.", "2026-02-01")
    assert texts(client.store()) == ["Ada speaks German."]
    assert len(client.store("plain").list()) == 2


def test_a_schema_says_what_holds_many_and_what_matters(client, tmp_path):
    give_schema(tmp_path, "only: true\nentities:\n  we:\n    properties:\n      database: many\n")
    store = client.store()
    for text in ("Our database is MySQL.", "Our database is Redis.", "Our region is eu-west.", "Use pnpm."):
        tell(store, text)
    assert texts(store) == ["Our database is MySQL.", "Our database is Redis.", "Use pnpm."]
    assert "schema keeps no such property" in command("dropped").stdout


def test_a_broken_schema_makes_work_wait_and_says_why(client, home, tmp_path):
    give_schema(tmp_path, "")
    (home / "stores/default/schema.yaml").write_text("entites: {}")
    client.store().turn_end([user("Our region is eu-west.")])
    drain(allow_failures=True)
    assert client.status().events.pending == 1
    assert any("`entites`: there is no such key" in problem for problem in client.status().problems)


@pytest.mark.parametrize("name", PRESETS)
def test_the_shipped_schemas_load(name):
    assert json.loads(command("schema", "use", name, "--json").stdout)["entities"]
    assert "(single)" in command("schema", "show").stdout


def test_a_schema_reads_the_same_however_it_was_saved():
    clean = b"entities:\n  order:\n    properties:\n      status: {single: true}\n"
    typed = (
        b"\xef\xbb\xbf\r\nEntities:\r\n  order:\r\n    aliases:\r\n    Properties:\r\n      status: One\r\n"
    )
    assert parse_vocabulary(typed, "f").schema == parse_vocabulary(clean, "f").schema
    with pytest.raises(InvalidInput, match="line 2"):
        parse_vocabulary(b"entities:\n\torder:", "f")


def test_check_gives_a_verdict_a_line_and_stores_nothing(home, tmp_path):
    said = [user("I moved to Porto in 2021.", name="Ana")]
    claims = ["Ana moved to Porto in 2021.", "Ana moved to Porto in 2019.", "Ana owns a yacht."]
    lines = [json.dumps({"claim": claim, "messages": said}) for claim in claims]
    (tmp_path / "claims.jsonl").write_text("\n".join([*lines, "{broken"]))
    result = command("check", str(tmp_path / "claims.jsonl"), "--json", status=2)
    passed, corrected, dropped = map(json.loads, result.stdout.splitlines())
    assert (passed["verdict"], passed["failed"]) == ("pass", [])
    assert (corrected["verdict"], corrected["text"], corrected["failed"]) == ("correct", claims[0], ["time"])
    assert dropped["verdict"] == "drop"
    assert "line 4" in result.stderr
    assert not (home / "stores").exists()


def test_why_shows_the_quote_the_checks_and_the_commit(client):
    tell(client.store(), "Our region is eu-west.")
    shown = command("why", client.store().list()[0].id).stdout
    assert all(part in shown for part in ("“Our region is eu-west.”", "organisation", "builtin", "validate"))
