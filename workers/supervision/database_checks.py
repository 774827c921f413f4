"""The checks of `afterturn doctor` on a cluster's database."""

import math
from typing import TYPE_CHECKING

from afterturn.contracts.errors import DatabaseUnavailable
from afterturn.contracts.jobs import Stage
from afterturn.pipeline.home.processes import BROKER, RECONCILER, Process
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.hosts.doctor import Diagnosis
from afterturn.pipeline.operations.node_health import NodeHealth
from afterturn.workers.services.worker import batches_per_process
from afterturn.workers.web.api.processes import most_api_processes

if TYPE_CHECKING:
    from afterturn.pipeline.home.postgres.database import Database

DATABASE_FIX = "Check that PostgreSQL runs, and the address, user and password in AFTERTURN_DATABASE_URL."
_CONNECTIONS_FIX = "Raise max_connections, or lower AFTERTURN_DATABASE_CONNECTIONS."
_SPARE_CONNECTIONS = 5  # For commands such as this one.


def check_database(database: "Database", _: Settings) -> Diagnosis:
    """Connecting also refuses a server that is too old, and a schema from a newer release."""
    names = ("server_version", "fsync", "synchronous_commit", "synchronous_standby_names")
    try:
        found = dict(
            database.query("SELECT name, current_setting(name) FROM unnest(%s::text[]) AS name", ([*names],))
        )
    except DatabaseUnavailable as error:
        return Diagnosis("broken", str(error), DATABASE_FIX)
    server = f"PostgreSQL {found['server_version'].split()[0]}"
    if off := [name for name in ("fsync", "synchronous_commit") if found[name] == "off"]:
        detail = f"{server} has {' and '.join(off)} off, so a crash can lose accepted events"
        return Diagnosis("note", detail, "Change that in its settings.")
    replicated = found["synchronous_standby_names"] and found["synchronous_commit"] != "local"
    return Diagnosis("ok", f"{server}, {'with a' if replicated else 'with no'} synchronous standby")


def check_connections(database: "Database", settings: Settings) -> Diagnosis:
    [(allowed, in_use)] = database.query(
        "SELECT current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int, "
        "(SELECT sum(numbackends)::int FROM pg_stat_database)"
    )
    processes = NodeHealth(settings).processes
    needed = _SPARE_CONNECTIONS + sum(_most_connections(settings, process) for process in processes)
    detail = f"{in_use} of {allowed} are in use, and the running nodes may need about {needed} under load"
    if in_use + _SPARE_CONNECTIONS > allowed:
        return Diagnosis("broken", detail, _CONNECTIONS_FIX)
    return Diagnosis("note", detail, _CONNECTIONS_FIX) if needed > allowed else Diagnosis("ok", detail)


def _most_connections(settings: Settings, process: Process) -> int:
    """For a process with its children, if its node has the same settings and as many cores as this one."""
    if process.role in tuple(Stage):
        threads = batches_per_process(settings, Stage(process.role), process.capacity)
        return 1 + math.ceil(process.capacity / threads) * min(threads, settings.database_connections)
    if process.role == "api":
        return most_api_processes(settings) * settings.database_connections
    return {BROKER: 0, RECONCILER: 3}.get(process.role, settings.database_connections)
