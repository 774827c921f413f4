"""The real ledger and stages, run in this process without a broker, for tests about what they do."""

from unittest.mock import patch

from afterturn.contracts.changes import ChangeSet
from afterturn.contracts.jobs import Stage
from afterturn.pipeline.home.settings import load_settings
from afterturn.pipeline.ledger.accepted import accepted_events
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.release import Releaser
from afterturn.pipeline.operations import dreams
from afterturn.pipeline.operations.ledger_recovery import recover_jobs
from afterturn.pipeline.stages.runner import Runner


def drain(stages=tuple(Stage), *, allow_failures=False):
    """Run all that is due. Settings are read anew, so a test may change them between drains."""
    settings = load_settings()
    ledger, outbox, runner = Ledger(settings), accepted_events(settings), Runner(settings)
    releaser = Releaser(ledger, uses_model=settings.model is not None)
    recover_jobs(ledger)
    while True:
        outbox.register(ledger)
        batch = next((batch for stage in stages for batch in releaser.release(stage, 1, [])), None)
        if batch is None:
            break
        runner.run(batch.id)
    failed = ledger.jobs("state = 'dead' OR (open = 1 AND reason NOT NULL)")
    ledger.close()
    assert allow_failures or not failed, [job.reason for job in failed]


def dream(client, store="default", **options):
    """A dream on demand, with this process in the workers' place."""
    with patch.object(client.lease, "ensure", lambda: drain(allow_failures=True)):
        return dreams.dream(client, store, timeout=30, **options)


def user(text, **fields):
    return {"role": "user", "content": text, **fields}


def assistant(text, **fields):
    return {"role": "assistant", "content": text, **fields}


def tell(store, text, at=None, session=None, **fields):
    """One turn in a session of its own, run to its end."""
    store.turn_end([user(text)], at=at, session=session or f"{at}-{text}"[:200], **fields)
    drain()


def commit_files(client, files):
    """Put files into the default store as they are given. Unlike editing them by hand, this works in a cluster."""
    with client.stores.for_writing("default").writing() as writer:
        writer.commit(ChangeSet(stage="edit", files={path: text.encode() for path, text in files.items()}))


def texts(store, **options):
    return [memory.text for memory in store.list(**options)]
