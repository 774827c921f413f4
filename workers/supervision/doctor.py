"""The checks of `afterturn doctor`. An optional part that is not set up is only a note. No key is ever shown."""

import sqlite3
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from http.client import HTTPException
from typing import TYPE_CHECKING
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from afterturn.contracts.errors import AfterturnError, DatabaseUnavailable
from afterturn.pipeline.home import tracing
from afterturn.pipeline.home.database import SQLITE_FIX, sqlite_problem
from afterturn.pipeline.home.disk import sync_descriptor
from afterturn.pipeline.home.paths import make_folder
from afterturn.pipeline.home.postgres import database_of
from afterturn.pipeline.home.settings import Settings, load_settings
from afterturn.pipeline.hosts import HOSTS
from afterturn.pipeline.hosts.doctor import Check, Diagnosis, check_host
from afterturn.pipeline.ledger import rebuilds
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.operations.journal_health import damaged_journals
from afterturn.pipeline.operations.ledger_recovery import recover_jobs
from afterturn.pipeline.operations.node_health import NodeHealth
from afterturn.pipeline.operations.unmigrated import require_migrated
from afterturn.pipeline.privacy import redact
from afterturn.pipeline.reasoning.embedders.choice import choose_embedder
from afterturn.pipeline.stages.evolve.sandbox import sandbox_problem
from afterturn.pipeline.store.layout import Layout
from afterturn.pipeline.store.queries.unnamed_users import count_people
from afterturn.pipeline.store.stores import Stores
from afterturn.workers.broker.transport import choose_broker
from afterturn.workers.supervision.database_checks import DATABASE_FIX, check_connections, check_database

if TYPE_CHECKING:
    from afterturn.pipeline.home.postgres.database import Database

_REQUEST_SECONDS = 4  # For one request to an embedder or a server.
_DEADLINE_SECONDS = 8  # For all checks together, which run in parallel.
_SLOW_MODEL_FIX = "Raise AFTERTURN_MODEL_TIMEOUT, check the server's load, or use a faster model."
_STORES_READ = 50  # Those most recently written, so that the check stays quick in a home with thousands.
_PEOPLE_TO_WARN = 3  # One person may correct a name, or have two addresses.


def examine() -> list[Check]:
    try:
        settings = load_settings()
        database = database_of(settings)
    except AfterturnError as error:
        return [
            Check(name="settings", state="broken", detail=redact(str(error)), fix="Correct or remove it.")
        ]
    model_probes = _model_probes(settings)
    probes: dict[str, Callable[[Settings], Diagnosis]] = {
        "settings": lambda _: Diagnosis("ok", "valid"),
        "home": _home,
        "sqlite": _sqlite,
        **(_database_probes(database) if database else {"ledger": _ledger}),
        "journals": _journals,
        "broker": _broker,
        "workers": _workers,
        **model_probes,
        "embedder": _embedder,
        "sandbox": _sandbox,
        "users": _users,
        **({"tracing": _tracing} if tracing.exporter_names() else {}),
        **({"server": _server} if settings.url else {}),
        **{host: partial(check_host, host) for host in HOSTS},
    }
    # A model may reason at length, run on a CPU, or have to be loaded first.
    seconds = {name: settings.model_timeout if name in model_probes else _DEADLINE_SECONDS for name in probes}
    found = {
        name: Diagnosis(
            "note",
            f"the check did not end within {limit:g} s",
            _SLOW_MODEL_FIX if name in model_probes else "Run `afterturn doctor` again.",
        )
        for name, limit in seconds.items()
    }

    if database:
        found["database"] = Diagnosis(
            "broken", f"it did not answer within {_DEADLINE_SECONDS} s", DATABASE_FIX
        )

    def run(name: str) -> None:
        try:
            found[name] = probes[name](settings)
        except DatabaseUnavailable:
            found[name] = Diagnosis("note", "not checked, since the database is unavailable")
        except (AfterturnError, OSError) as error:
            found[name] = Diagnosis("broken", str(error), "Correct that, and run `afterturn doctor` again.")
        except Exception as error:  # noqa: BLE001 (a thread's boundary; a library's message may quote a key)
            found[name] = Diagnosis("broken", f"unexpected {type(error).__name__}", "Check its settings.")

    threads = {name: threading.Thread(target=run, args=(name,), daemon=True) for name in probes}
    for thread in threads.values():
        thread.start()
    began = time.monotonic()
    for name, thread in threads.items():
        thread.join(max(began + seconds[name] - time.monotonic(), 0))
    return [Check(name=name, state=f.state, detail=redact(f.detail), fix=f.fix) for name, f in found.items()]


def _home(settings: Settings) -> Diagnosis:
    try:
        with tempfile.TemporaryFile(dir=make_folder(settings.home, "run"), buffering=0) as file:
            file.write(b"1")
            sync_descriptor(file.fileno())
    except OSError as error:
        fix = "Make room or grant access, or set AFTERTURN_HOME."
        return Diagnosis("broken", f"{settings.home} cannot be written: {error.strerror}", fix)
    require_migrated(settings)
    return Diagnosis("ok", str(settings.home))


def _sqlite(_: Settings) -> Diagnosis:
    if problem := sqlite_problem():
        return Diagnosis("broken", problem, SQLITE_FIX)
    return Diagnosis("ok", sqlite3.sqlite_version)


def _database_probes(database: "Database") -> dict[str, Callable[[Settings], Diagnosis]]:
    return {
        "database": partial(check_database, database),
        "connections": partial(check_connections, database),
    }


def _ledger(settings: Settings) -> Diagnosis:
    if sqlite_problem():
        return Diagnosis("note", "not checked, since SQLite is unusable", SQLITE_FIX)
    with closing(Ledger(settings)) as ledger:
        ledger.check()
        ledger.reopen_if_outdated()
        recover_jobs(ledger)
        if notice := rebuilds.notice(ledger):
            return Diagnosis("broken", notice, "Check the disk, and set again any pause that is lost.")
    return Diagnosis("ok", "whole")


def _journals(settings: Settings) -> Diagnosis:
    if damage := list(damaged_journals(Stores(settings), seconds=_DEADLINE_SECONDS / 2).values()):
        more = f" (and {len(damage) - 1} more, which `afterturn status` lists)" if damage[1:] else ""
        return Diagnosis("broken", damage[0] + more, "Check the disk too.")
    return Diagnosis("ok", "no damage found")


def _broker(settings: Settings) -> Diagnosis:
    broker = choose_broker(settings)
    if broker.folder and settings.broker != "auto":
        return Diagnosis("ok", broker.name)
    if broker.folder:
        return Diagnosis("note", broker.name, "For lower latency, install redis-server 6.2 or newer.")
    if settings.redis_url:
        from afterturn.workers.broker.redis_check import check_redis

        return check_redis(broker)
    return Diagnosis("ok", broker.name)


def _workers(settings: Settings) -> Diagnosis:
    nodes = NodeHealth(settings)
    if not nodes.processes:
        return Diagnosis(
            "note", "none are running", "Commands start their own; `afterturn up` keeps them running."
        )
    if trouble := nodes.broker_problem():
        return Diagnosis("broken", trouble, "Check the broker; the workers resume by themselves.")
    if frozen := nodes.frozen():
        return Diagnosis(
            "broken", frozen[0].frozen_notice(), "If `afterturn up` does not replace it soon, kill it."
        )
    if missing := nodes.missing():
        return Diagnosis("note", f"not running: {', '.join(missing)}", "If that lasts, run `afterturn up`.")
    if notices := nodes.notices():
        return Diagnosis("note", "; ".join(notices), "The other nodes do the work meanwhile.")
    return Diagnosis("ok", "all are running")


def _model_probes(settings: Settings) -> dict[str, Callable[[Settings], Diagnosis]]:
    if settings.model is None:
        unset = Diagnosis(
            "note", "none, so the built-in reasoner is used", "For a model, set AFTERTURN_MODEL."
        )
        return {"model": lambda _: unset}
    # These are slow to import, which must not count against the time of any check.
    from afterturn.pipeline.reasoning.models.providers import preload_provider
    from afterturn.workers.supervision.model_checks import check_extraction, check_tool_call

    preload_provider(settings.model)
    return {"model": check_extraction, "tools": check_tool_call}


def _embedder(settings: Settings) -> Diagnosis:
    if (embedder := choose_embedder(settings)) is None:
        return Diagnosis(
            "note", "none, so recall searches by keywords", "To search by meaning, set AFTERTURN_EMBEDDER."
        )
    return Diagnosis(
        "ok", f"{embedder.name} gives {embedder.embed(['ping'], _REQUEST_SECONDS).size} dimensions"
    )


def _sandbox(_: Settings) -> Diagnosis:
    if problem := sandbox_problem():
        fix = "Install bubblewrap and allow user namespaces."
        return Diagnosis("note", f"{problem}, so skills' scripts are not run", fix)
    return Diagnosis("ok", "bubblewrap works")


def _tracing(_: Settings) -> Diagnosis:
    tracing.make_provider().shutdown()
    return Diagnosis("ok", f"spans are exported by {', '.join(tracing.exporter_names())}")


def _users(settings: Settings) -> Diagnosis:
    stores = Stores(settings)

    def last_written(name: str) -> float:
        journal = Layout(stores.folder / name).journal
        return journal.stat().st_mtime if journal.exists() else 0

    mixed = []
    for name in sorted(stores.cached_names(), key=last_written, reverse=True)[:_STORES_READ]:
        store = stores.find(name)
        if (
            store
            and store.sharing == "private"
            and (people := count_people(store.catalog)) >= _PEOPLE_TO_WARN
        ):
            mixed.append(f"{name} ({people} people)")
    if not mixed:
        return Diagnosis("ok", "no store mixes people without naming them")
    return Diagnosis(
        "note",
        f"a store without users is one person's, but sessions name different people in: {', '.join(mixed)}",
        "Events need a `user`, or one person's memory is served to the next. Send it with every event and read.",
    )


def _server(settings: Settings) -> Diagnosis:
    fix = "Check AFTERTURN_URL, and that `afterturn serve` runs there."
    if not (url := str(settings.url).strip().rstrip("/")).lower().startswith(("http://", "https://")):
        return Diagnosis("broken", "AFTERTURN_URL is not an HTTP URL", fix)
    try:
        request = Request(f"{url}/v1/status")
        if settings.token:
            request.add_unredirected_header("Authorization", f"Bearer {settings.token.strip()}")
        urlopen(request, timeout=_REQUEST_SECONDS).close()
    except HTTPError as error:
        fix = "Set AFTERTURN_TOKEN to a token that it accepts." if error.code in (401, 403) else fix
        return Diagnosis("broken", f"it answers HTTP {error.code}", fix)
    except (OSError, ValueError, HTTPException):
        return Diagnosis("broken", "it cannot be reached", fix)
    return Diagnosis("ok", "it answers")
