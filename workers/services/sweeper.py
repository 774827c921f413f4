"""The sweeper: periodic work. It commits hand edits, requests dreams and webhook deliveries, and updates vectors.

It also applies each store's retention. Sweeping, webhooks, retention and embedding each have a thread, so a
download or a held lock delays neither the others nor the heartbeat.

In a cluster every node has a sweeper, which works on that node's caches. Dreams and retention are shared among
the sweepers, so that no node fetches every store.
"""

import math
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import structlog

from afterturn.contracts.errors import AfterturnError, DatabaseUnavailable
from afterturn.contracts.retention import Retention
from afterturn.pipeline.home.disk import read_file, replace_file
from afterturn.pipeline.home.ids import content_hash
from afterturn.pipeline.home.postgres import database_of
from afterturn.pipeline.home.processes import ProcessRegistry
from afterturn.pipeline.home.reserve import keep_reserve
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.webhooks import Webhooks
from afterturn.pipeline.operations.journal_health import check_all_journals
from afterturn.pipeline.portability.backups.home_files import clear_abandoned_links
from afterturn.pipeline.reasoning.embedders.choice import ConfiguredEmbedder, choose_embedder
from afterturn.pipeline.recall.embeddings.progress import Report
from afterturn.pipeline.recall.embeddings.vector_file import prune
from afterturn.pipeline.stages.deliver.gate import queue_deliveries
from afterturn.pipeline.stages.dream.gate import ask_if_due, ask_if_quiet
from afterturn.pipeline.store import open_stores
from afterturn.pipeline.store.cluster.sweeps import SharedTask
from afterturn.pipeline.store.edits import adopt_edits
from afterturn.pipeline.store.layout import Layout
from afterturn.pipeline.store.retention import read_retention
from afterturn.pipeline.store.skills.edits import adopt_skill_edits, skill_stamps
from afterturn.pipeline.store.stores import Stores
from afterturn.pipeline.store.surveys import open_sizes
from afterturn.pipeline.store.write_ahead_logs import trim_quiet_logs

_HEARTBEAT_SECONDS = 0.5  # Below the smallest `stall_seconds`, which is 1.
_LONGEST_SWEEP_SECONDS = 50  # Between sweeps, so that a hand edit is committed within a minute.
_SHORTEST_SWEEP_SECONDS = 5
_SHARE_OF_A_CORE = 0.002  # Between those bounds, sweeps are spaced to use this much CPU.
_RETENTION_SHARE_OF_A_CORE = 0.05  # While old conversations are ingested, retention is due all the time.
_WEBHOOK_POLL_SECONDS = 0.5  # About the longest delay between a commit and its webhook's job.
_EMBEDDING_POLL_SECONDS = 0.05  # Short, because `wait` also waits for vectors.
_KEEP_ALL = Retention()

log = structlog.get_logger()


def run_sweeper(settings: Settings, beat: Callable[[], None]) -> None:
    """Returns if a thread dies; the supervisor then starts a new sweeper."""
    tasks = [
        partial(_keep_sweeping, settings),
        partial(_keep_queuing_deliveries, settings),
        partial(_keep_applying_retention, settings),
    ]
    if choice := choose_embedder(settings):
        tasks.append(partial(_keep_embedding, settings, choice))
    else:
        with suppress(OSError):
            report = Report(pid=os.getpid()).model_dump_json()
            replace_file(ProcessRegistry(settings.home).sweeper_report, report.encode(), durable=False)
    threads = [threading.Thread(target=task, daemon=True) for task in tasks]
    for thread in threads:
        thread.start()
    while all(thread.is_alive() for thread in threads):
        beat()
        time.sleep(_HEARTBEAT_SECONDS)


def sweep(stores: Stores, *further: Callable[[Stores, str], None]) -> None:
    """Commit each store's hand edits, and run any `further` checks on it."""
    _check_each(stores, stores.cached_names(), _adopt_edits, *further)


def request_quiet_dreams(settings: Settings, stores: Stores) -> None:
    if database := database_of(settings):
        task = SharedTask(database, "dream", settings.quiet_seconds)
        _share(task, stores, lambda name: ask_if_due(settings, stores.existing(name)))
    else:
        _check_each(stores, stores.names(), partial(ask_if_quiet, settings))


def check_journals(settings: Settings, stores: Stores) -> None:
    for name, damage in check_all_journals(stores).items():
        if (database := database_of(settings)) is None:
            log.warning("a journal is damaged", store=name, reason=damage)
            continue
        from afterturn.pipeline.store.cluster.node_cache import NodeCache

        log.warning("a cache is damaged, and is dropped", store=name)
        with suppress(AfterturnError):  # The next sweep tries again.
            NodeCache(database, settings).drop(name)


def _share(task: SharedTask, stores: Stores, work: Callable[[str], float]) -> None:
    with suppress(DatabaseUnavailable):  # Other processes report the outage.
        due = task.due_stores(stores.cached_names())
        _check_each(stores, due, lambda _, name: task.run(name, partial(work, name)))


def _check_each(stores: Stores, names: list[str], *checks: Callable[[Stores, str], None]) -> None:
    for name in names:
        for check in checks:
            try:
                with open_stores.holding_caches():
                    check(stores, name)
            except DatabaseUnavailable:
                return  # Other processes report the outage, and every store would wait for it in turn.
            except Exception as error:  # noqa: BLE001 (the sweeper's boundary: no store may stop another)
                reason = (
                    str(error) if isinstance(error, AfterturnError) else f"unexpected {type(error).__name__}"
                )
                log.warning("cannot sweep", store=name, reason=reason)


def _adopt_edits(stores: Stores, name: str) -> None:
    """Commit hand edits. The index is opened only if the files' stamps have changed since the last sweep."""
    layout = Layout(stores.folder / name)
    stamps = content_hash(
        ascii(sorted((layout.memory_files() | skill_stamps(layout)).items())).encode()
    ).encode()
    if read_file(layout.swept) == stamps or not (store := stores.find(name)):
        return
    if entry := adopt_edits(store):
        log.info("adopted hand edits", store=name, commit=entry.id)
        prune(store)
    else:
        store.update_index_unlocked(cues=True)  # A writer may have died between its commit and `MEMORY.md`.
    for path in store.catalog.broken_files():
        log.warning("a memory file is broken; `afterturn verify` says why", store=name, path=path)
    adopt_skill_edits(store)
    replace_file(layout.swept, stamps, durable=False)
    store.index.free_cache()


def _trim_logs(stores: Stores, name: str) -> None:
    trim_quiet_logs(Layout(stores.folder / name))


def _keep_sweeping(settings: Settings) -> None:
    stores, pause = Stores(settings), float(_SHORTEST_SWEEP_SECONDS)
    while True:
        keep_reserve(settings.home)
        time.sleep(pause)
        started, spent = time.monotonic(), time.thread_time()
        sweep(stores, _trim_logs)
        request_quiet_dreams(settings, stores)
        _count_sizes(settings, stores)
        check_journals(settings, stores)
        affordable = (time.thread_time() - spent) / _SHARE_OF_A_CORE
        pause = max(
            _SHORTEST_SWEEP_SECONDS, min(affordable, _LONGEST_SWEEP_SECONDS - (time.monotonic() - started))
        )


def _keep_applying_retention(settings: Settings) -> None:
    stores, pause = Stores(settings), float(_SHORTEST_SWEEP_SECONDS)
    while True:
        time.sleep(pause)
        spent = time.thread_time()
        applied = apply_due_retention(settings, stores)
        with suppress(OSError):
            clear_abandoned_links(stores.folder)
        spent = time.thread_time() - spent
        busy_pause = spent / _RETENTION_SHARE_OF_A_CORE
        idle_pause = min(spent / _SHARE_OF_A_CORE, _LONGEST_SWEEP_SECONDS)
        pause = max(_SHORTEST_SWEEP_SECONDS, busy_pause, 0 if applied else idle_pause)


def apply_due_retention(settings: Settings, stores: Stores) -> list[str]:
    """Returns the stores in which something was due. One without retention is not opened."""
    applied = []

    def apply(name: str) -> float:
        # Most homes never need it.
        from afterturn.pipeline.operations.retention.apply import apply_retention, next_due

        if not (store := stores.find(name)):
            return math.inf
        if entry := apply_retention(settings, store):
            log.info("applied retention", store=name, commit=entry.id)
            applied.append(name)
        due = next_due(store)
        store.index.free_cache()
        return due

    def apply_if_set(stores: Stores, name: str) -> None:
        if read_retention(Layout(stores.folder / name)) != _KEEP_ALL:
            apply(name)

    if database := database_of(settings):
        _share(SharedTask(database, "retention", settings=[*Retention.model_fields]), stores, apply)
    else:
        _check_each(stores, stores.names(), apply_if_set)
    return applied


def _count_sizes(settings: Settings, stores: Stores) -> None:
    try:
        with open_stores.holding_caches(), open_sizes(settings, stores) as sizes:
            sizes.keep_current()
    except DatabaseUnavailable:
        pass  # Other processes report the outage.
    except Exception as error:  # noqa: BLE001 (the sweeper's boundary: a cache must not stop it)
        log.warning("cannot count the stores' sizes", reason=type(error).__name__)


def _keep_queuing_deliveries(settings: Settings) -> None:
    webhooks, ledger = Webhooks(settings), None
    while True:
        try:
            if listed := webhooks.all():
                ledger = ledger or Ledger(settings)
                ledger.reopen_if_outdated()
                with ledger.replacing_if_damaged():
                    queue_deliveries(ledger, listed)
        except DatabaseUnavailable:
            time.sleep(_SHORTEST_SWEEP_SECONDS)  # Other processes report the outage.
        except AfterturnError as error:
            log.warning("cannot queue webhook deliveries", reason=str(error))
            time.sleep(_SHORTEST_SWEEP_SECONDS)
        time.sleep(_WEBHOOK_POLL_SECONDS)


def _keep_embedding(settings: Settings, choice: ConfiguredEmbedder) -> None:
    from afterturn.pipeline.recall.embeddings.refresh import Rounds  # It brings numpy.

    rounds = Rounds(settings, choice)
    while True:
        if not rounds.run():
            time.sleep(_EMBEDDING_POLL_SECONDS)
