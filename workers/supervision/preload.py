"""Loads what the pipeline's processes will need, once, before they are forked from the supervisor.

They then share the memory, and a pool process that is forked for one batch is ready at once.
"""

import gc
import importlib

from afterturn.contracts.candidates import Candidate, Citation, Claim, Statement, Usage, Verdict, Window
from afterturn.contracts.changes import Append, Change, ChangeSet, Entry, Record
from afterturn.contracts.events import Event, Source
from afterturn.contracts.feed import FeedEntry
from afterturn.contracts.jobs import Ending, Job
from afterturn.contracts.memories import Evidence, Memory
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.reasoning.reasoners.choice import choose_model, choose_reasoner
from afterturn.pipeline.stages.proposals import Proposal
from afterturn.workers.broker.transport import Broker

# Celery imports these while a worker starts, and a store when it first indexes a commit.
_MODULES = (
    "billiard.pool",
    "celery.app.amqp",
    "celery.app.control",
    "celery.app.events",
    "celery.app.log",
    "celery.apps.worker",
    "celery.backends.base",
    "celery.concurrency.solo",
    "celery.events.dispatcher",
    "celery.worker.autoscale",
    "celery.worker.components",
    "celery.worker.consumer",
    "celery.worker.consumer.delayed_delivery",
    "celery.worker.strategy",
    "afterturn.pipeline.store.commit_rows",
    "afterturn.pipeline.store.earlier_wordings",
    "afterturn.pipeline.store.feed.indexing",
    "afterturn.pipeline.store.finished_tasks",
    "afterturn.pipeline.store.history_keys",
    "afterturn.pipeline.store.rows",
)
_RECALL_MODULES = ("afterturn.pipeline.recall.recall", "afterturn.pipeline.recall.session_start")
# pydantic builds a contract's validator at its first use. Parts come first, so that the wholes reuse them.
_CONTRACTS = (
    *(Job, Ending, Usage, Event, Source, Window),
    *(Citation, Statement, Candidate, Claim, Verdict, Evidence, Proposal, Memory),
    *(Change, Append, Entry, FeedEntry, ChangeSet, Record),
)


def preload(settings: Settings, broker: Broker, *, recall: bool) -> None:
    """`recall` says whether a process will serve recall."""
    # A collection would leave holes in the pages, and each child that filled one would need its own copy.
    gc.disable()
    for module in (*_MODULES, "kombu.transport.filesystem" if broker.folder else "kombu.transport.redis"):
        importlib.import_module(module)
    for module in _RECALL_MODULES if recall else ():
        importlib.import_module(module)
    for contract in _CONTRACTS:
        contract.model_rebuild()
    choose_reasoner(choose_model(settings))
    if settings.model:
        from afterturn.pipeline.reasoning.models.providers import preload_provider

        preload_provider(settings.model)
    gc.freeze()  # Otherwise the children's collections would write to every page.
    # A large batch keeps many objects alive, and the default of 700 has them examined again and again.
    gc.set_threshold(10_000)
    gc.enable()
