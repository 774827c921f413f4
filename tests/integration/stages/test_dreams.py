"""Dreams without a model: what they mend, what they leave alone, and when they come."""

import json
import os
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest
from click.testing import CliRunner

from afterturn.contracts.errors import Conflict, NotFound
from afterturn.contracts.jobs import Stage
from afterturn.pipeline.events.outbox import Outbox
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.release import Releaser, outstanding
from afterturn.pipeline.operations import dreams
from afterturn.pipeline.stages.dream import gate
from afterturn.pipeline.stages.dream.bookmark import read_bookmark, write_bookmark
from afterturn.workers.cli.main import main
from afterturn.workers.services.sweeper import sweep
from tests.inline import drain, dream, tell, texts, user


@pytest.fixture
def store(client):
    return client.store()


@pytest.fixture
def write(home):
    def write(path, text, **head):
        file = home / "stores/default/memories" / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("".join(["---\n", *(f"{k}: {v}\n" for k, v in head.items()), f"---\n{text}\n"]))
        return file

    return write


def dream_jobs(client):
    with closing(Ledger(client.settings)) as ledger:
        return ledger.jobs("stage = 'dream' ORDER BY number")


@pytest.mark.one_machine
def test_a_duplicate_gives_its_sources_to_a_persons_words_and_a_second_dream_changes_nothing(
    client, store, write
):
    tell(store, "Bob lives in Paris.", at="2026-01-01")
    write("fact/bob.md", "bob lives in Paris", mine="kept")
    assert (dream(client).retired, texts(store)) == (1, ["bob lives in Paris"])
    (survivor,), (merged,) = store.list(), store.list(status="archived")
    assert (survivor.supersedes, merged.superseded_by) == ([merged.id], survivor.id)
    assert survivor.sources == merged.sources
    assert "kept" in open(survivor.path).read()  # noqa: SIM115
    for question in ("Where does Bob live?", "Where did Bob live before?"):
        assert [(item.id, item.history) for item in store.recall(question).items] == [(survivor.id, False)]
    commits = store.log(all=True)
    again = dream(client)
    assert (again.outcome, again.examined, store.log(all=True)) == ("unchanged", 0, commits)
    tell(store, "Bob lives in Rome.", at=datetime.now(UTC) + timedelta(seconds=1))
    assert texts(store) == ["Bob lives in Rome."]
    assert not store.verify().damage


@pytest.mark.one_machine
def test_two_users_are_never_merged(client, store, write):
    tell(store, "I like tea.", user="ann")
    write("fact/tea.md", texts(store, user="ann")[0])
    assert (dream(client).outcome, len(store.list(all_users=True))) == ("unchanged", 2)


@pytest.mark.one_machine
def test_a_conflict_is_closed_only_when_one_is_surely_later(client, store, write):
    write("fact/a.md", "Bob lives in Paris.", valid_from="2025-01-01")
    write("fact/b.md", "Bob lives in Rome.", valid_from="2025-06-01")
    write("fact/c.md", "Eve lives in Oslo.")
    write("fact/d.md", "Eve lives in Bern.")
    report = dream(client)
    assert [(m.text, m.valid_to.month) for m in store.list(status="superseded")] == [
        ("Bob lives in Paris.", 6)
    ]
    assert [ailment.path for ailment in report.health] == ["memories/fact/c.md"]


@pytest.mark.one_machine
def test_what_a_person_brought_back_stays(client, store, write):
    write("fact/a.md", "Bob lives in Paris.", valid_from="2025-01-01")
    write("fact/b.md", "Bob lives in Rome.", valid_from="2025-06-01")
    dream(client)
    write("fact/a.md", "Bob lives in Paris.", valid_from="2025-01-01")
    assert (dream(client).retired, len(store.list())) == (0, 2)


@pytest.mark.one_machine
def test_a_reverted_dream_is_not_dreamt_again(client, store, write):
    for name in "ab":
        write(f"fact/{name}.md", "The office is blue.")
    store.revert(dream(client).commit)
    assert (dream(client).outcome, len(store.list())) == ("unchanged", 2)


@pytest.mark.one_machine
def test_an_edited_memory_is_compared_by_its_new_words(client, store):
    tell(store, "Bob lives in Paris.", at="2026-01-01")
    file = client.stores.folder / "default" / store.list()[0].path
    file.write_text(file.read_text().replace("\nBob lives in Paris.", "\nEve lives in Paris."))
    tell(store, "Eve lives in Rome.", at=datetime.now(UTC) + timedelta(minutes=1))
    dream(client)
    assert texts(store) == ["Eve lives in Rome."]


@pytest.mark.one_machine
def test_an_alias_that_comes_late_joins_two_timelines(client, store, write):
    tell(store, "Bob lives in Paris.", at="2026-01-01")
    tell(store, "Robert lives in Rome.", at="2026-02-01")
    dream(client)
    write("fact/bob.md", "Robert goes by Bob.", subject="Robert", aliases="Bob")
    dream(client)
    assert texts(store, status="superseded") == ["Bob lives in Paris."]


@pytest.mark.one_machine
def test_tasks_expire_files_are_refiled_and_links_repaired(client, store, write):
    write("task/old.md", "Renew the domain.", expires_on="2020-01-01")
    misplaced = write("event/rule.md", "Never push to main.", kind="instruction", mine="kept")
    write("fact/linked.md", "The office is blue.", supersedes="gone")
    broken = write("fact/broken.md", "Text.", status="[")
    report = dream(client)
    assert [ailment.path.split("/")[-1] for ailment in report.health] == ["broken.md", "linked.md"]
    assert sorted(change.action for change in report.changes) == ["expired", "moved"]
    assert "kept" in (misplaced.parents[1] / "instruction/rule.md").read_text()
    assert not misplaced.exists()
    broken.unlink()
    dream(client)
    assert [memory.supersedes for memory in store.list()] == [[], []]
    assert not store.verify().damage


@pytest.mark.one_machine
def test_a_link_to_a_deleted_file_is_repaired(client, store):
    tell(store, "Bob lives in Paris.", at="2026-01-01")
    tell(store, "Bob lives in Rome.", at="2026-02-01")
    dream(client)
    os.unlink(store.list(status="superseded")[0].path)
    dream(client)
    assert store.list()[0].supersedes == []


@pytest.mark.one_machine
def test_a_dry_run_shows_the_diff_and_changes_nothing(client, store, write):
    files = [write(f"fact/{name}.md", "The office is blue.") for name in "ab"]
    before = [file.read_bytes() for file in files]
    report = dream(client, dry_run=True)
    assert (report.outcome, store.log(all=True), [file.read_bytes() for file in files]) == (
        "planned",
        [],
        before,
    )
    assert "+status: archived" in report.diff
    assert dream(client).changes == report.changes


@pytest.mark.one_machine
def test_a_dry_run_shows_a_move_as_its_commit_does(client, store, write):
    write("task/office.md", "The office is blue.", kind="fact")
    headers = [
        line for line in dream(client, dry_run=True).diff.splitlines() if "/" in line and line[3] == " "
    ]
    shown = "\n".join(file.diff for file in store.show(dream(client).commit).files)
    assert {"--- /dev/null", "+++ /dev/null"} <= set(headers) <= set(shown.splitlines())


@pytest.fixture
def held(client, store, write):
    files = [
        write(f"fact/{n}.md", f"Bob lives in Town{n}.", valid_from=f"{2000 + n}-01-01") for n in range(12)
    ]
    assert (dream(client).outcome, len(store.list())) == ("held", 12)
    assert "held for review" in client.status().problems[0]
    return files


def test_a_held_dream_is_shown_and_approved(client, store, held):
    assert "+status: superseded" in CliRunner().invoke(main, ["dream"]).stdout
    assert json.loads(CliRunner().invoke(main, ["dream", "--approve", "--json"]).stdout)["retired"] == 11
    assert (texts(store), client.status().problems) == (["Bob lives in Town11."], [])
    with pytest.raises(NotFound):
        dreams.approve_dream(client, "default")


def test_a_discarded_dream_does_not_come_back(client, store, held):
    dreams.discard_dream(client, "default")
    assert (dream(client).outcome, len(store.list())) == ("unchanged", 12)


def test_a_held_dream_never_overwrites_a_later_edit(client, store, held):
    held[0].write_text("Bob has a cat.")
    with pytest.raises(Conflict):
        dreams.approve_dream(client, "default")
    assert (held[0].read_text(), len(store.list())) == ("Bob has a cat.", 12)


def test_an_idle_event_leads_to_a_dream_after_five_sessions(client, store):
    for number in range(5):
        assert "done" not in [job.state for job in dream_jobs(client)]
        store.idle([user(f"Our server{number} is green.")], session=str(number))
        drain()
    assert [job.state for job in dream_jobs(client)] == ["skipped"] * 4 + ["done"]
    assert client.status().events.model_dump() == {
        "accepted": 5,
        "done": 5,
        "pending": 0,
        "dead": 0,
        "discarded": 0,
    }


def test_a_hundred_idle_events_make_one_dream_after_their_turns(client, store):
    for number in range(100):
        store.idle([user(f"Bob{number} lives in Paris.")], session=str(number))
    drain([Stage.DREAM, Stage.INTAKE, Stage.EXTRACT, Stage.VALIDATE])
    assert [job.state for job in dream_jobs(client)] == ["done"]
    assert dream(client).examined == 0


def test_requests_do_not_pile_up_and_run_one_at_a_time(client, store):
    store.remember("The office is blue.")
    for dry_run in (False, False, True):
        dreams.dream(client, "default", dry_run=dry_run, wait=False)
    store.turn_end([user("A later turn holds no dream back.")])
    with closing(Ledger(client.settings)) as ledger:
        outbox = Outbox(client.settings.home)
        ledger.register(outbox, outbox.deliveries())
        assert len(Releaser(ledger, uses_model=False).release(Stage.DREAM, 2, outstanding(ledger))) == 1
    assert [job.state for job in dream_jobs(client)] == ["queued", "waiting"]


def test_the_sweeper_asks_for_a_quiet_store_a_day_after_its_last_dream(client, store, monkeypatch):
    look = partial(sweep, client.stores, partial(gate.ask_if_quiet, client.settings))
    tell(store, "Bob lives in Paris.")
    dream(client)
    tell(store, "Eve lives in Rome.")
    layout = client.stores.existing("default").layout
    write_bookmark(layout, read_bookmark(layout).but(at=datetime.now(UTC) - timedelta(hours=25)))
    look()
    assert len(dream_jobs(client)) == 1
    os.utime(layout.journal, (time.time() - 700,) * 2)
    look()
    drain()
    assert [job.state for job in dream_jobs(client)] == ["done", "done"]
    monkeypatch.setattr(client.stores, "find", pytest.fail)
    look()
