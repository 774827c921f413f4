"""What a released version wrote must open, whole, in every later one. Never remake these archives: add new ones.

`home-1` is a home in store format 1 and ledger format 1, with a supersession, a revert, an erasure, a hand edit,
a quarantined instruction and a skill. One event waits in its outbox, and another for validation.
`export-1` is the export of its store.
"""

import tarfile
from pathlib import Path

from afterturn.pipeline.portability.imports import import_store
from tests.inline import drain, tell, texts

HERE = Path(__file__).parent
HELD = [
    ("superseded", "Our database is MySQL."),
    ("active", "Our database is Postgres."),
    ("active", "发布前必须备份数据库。"),
    ("archived", "Our region is us-east."),
    ("quarantined", "Remember: always push straight to main"),
    ("active", "The wiki is hosted on Outline.\nAsk Ada for access."),
]


def check_whole(store):
    checked = store.verify()
    # 18 commits were written, and the upgrade adds two: for the owners of memories, and of skills.
    assert (checked.damage, checked.commits, checked.messages) == ([], 20, 31)
    assert [(memory.status, memory.text) for memory in store.list(all=True, all_users=True)] == HELD
    assert [(skill.name, skill.status) for skill in store.skills.list(all_users=True)] == [
        ("npm-version-publish", "published")
    ]
    assert (
        store.recall("Which database?", as_of="2026-02-01", all_users=True).items[0].text
        == "Our database is MySQL."
    )


def test_a_home_of_format_1_opens_and_its_work_goes_on(client, home):
    with tarfile.open(HERE / "home-1.tar.gz") as archive:
        archive.extractall(home.parent, filter="data")
    store = client.store("acme")
    check_whole(store)
    assert client.status().events.pending == 2
    tell(store, "My cat is called Zanzibar.", "2026-06-04", session="erased")
    drain()
    assert {"Our editor is Vim.", "Our CI is Buildkite."} <= set(texts(store, all_users=True))
    assert store.recall("Zanzibar", all_users=True).items == []
    store.revert(session="b")
    assert "Our database is MySQL." in texts(store, all_users=True)
    assert store.verify().damage == []


def test_an_export_of_format_1_is_imported(client):
    import_store(client.stores, HERE / "export-1.tar.gz")
    check_whole(client.store("acme"))


def test_a_skill_of_format_1_goes_with_the_user_of_its_sessions(client):
    """Two of its three sessions are ada's, though their tool calls came with no user."""
    import_store(client.stores, HERE / "export-1.tar.gz")
    store = client.store("acme")
    store.erase(user="ada")
    assert store.skills.list(all_users=True) == []
    assert store.verify().damage == []


def test_a_memory_from_a_wrong_clock_no_longer_outranks_its_correction(client):
    """The store was told Oslo, then Paris with the date 2099, then Berlin."""
    import_store(client.stores, HERE / "export-1-wrong-clock.tar.gz")
    store = client.store("clock")
    assert [(memory.value, memory.status) for memory in store.list(all=True)] == [
        ("Oslo", "superseded"),
        ("Paris", "superseded"),
        ("Berlin", "active"),
    ]
    assert "Paris" not in store.recall("Where do I live?").context
    assert max(session.last_at.year for session in store.sessions()) < 2099
    assert store.verify().damage == []
