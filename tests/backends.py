"""A pytest plugin that runs tests on one machine's disk, on PostgreSQL, or on both.

| Mark | The test runs |
|---|---|
| none | On the disk. With `--postgres`, on PostgreSQL instead |
| `both_backends` | Once on each |
| `postgres` | On PostgreSQL |
| `one_machine` | On the disk, whatever else is said: it needs what a cluster lacks, such as edits by hand |
"""

import pytest

MARKS = ("both_backends", "postgres", "one_machine")


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="run the unmarked tests on PostgreSQL")


def pytest_configure(config):
    for mark in MARKS:
        config.addinivalue_line("markers", f"{mark}: see tests/backends.py")


def pytest_generate_tests(metafunc):
    marks = {mark.name for mark in metafunc.definition.iter_markers()}
    if marks.intersection(MARKS) == {"both_backends"}:
        metafunc.parametrize("backend", ["disk", "postgres"], indirect=True)


@pytest.fixture
def backend(request):
    if request.node.get_closest_marker("one_machine"):
        return "disk"
    wanted = request.node.get_closest_marker("postgres") or request.config.getoption("--postgres")
    return getattr(request, "param", "postgres" if wanted else "disk")


@pytest.fixture(scope="session")
def postgres_server():
    from tests.postgres import PostgresServer

    server = PostgresServer(fsync="off", full_page_writes="off", autovacuum="off")
    yield server
    server.close()


@pytest.fixture
def database_url(postgres_server):
    """A new, empty database."""
    from afterturn.pipeline.home.postgres.database import shared_handle

    yield (url := postgres_server.new_database())
    shared_handle(url, 1).close()
    postgres_server.drop_database(url)
