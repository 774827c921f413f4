"""The `afterturn` command with probes put in and safeguards taken out.

    python -m tests.chaos.launch FOLDER [SAFEGUARD...] -- WORDS

The pipeline's processes are forked from this one, so each inherits both.
"""

import sys
from pathlib import Path

from afterturn.pipeline.home import locks
from afterturn.pipeline.store.layout import Layout
from afterturn.workers.cli.main import main
from afterturn.workers.services.reconciler import Reconciler
from tests.chaos.probes import Probes


def without_lock():
    """A store's write lock excludes nobody."""
    acquire = locks.acquire

    def share(path, timeout=0, *, shared=False):
        return acquire(path, timeout, shared=shared or path == Layout(path.parent.parent).lock)

    locks.acquire = share


def without_reconciler():
    """It still publishes each batch once, and never looks at what became of it."""
    Reconciler._check_claim = Reconciler._check_queued = lambda self, batch: None


SAFEGUARDS = {"lock": without_lock, "reconciler": without_reconciler}

if __name__ == "__main__":
    divide = sys.argv.index("--")
    Probes(Path(sys.argv[1])).install()
    for name in sys.argv[2:divide]:
        SAFEGUARDS[name]()
    main(sys.argv[divide + 1 :], prog_name="afterturn")
