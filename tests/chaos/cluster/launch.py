"""The `afterturn` command with traps put in and safeguards taken out.

python -m tests.chaos.cluster.launch FOLDER [SAFEGUARD...] -- WORDS
"""

import sys
from pathlib import Path

from afterturn.pipeline.store.cluster.rows import StoreRows
from afterturn.workers.cli.main import main
from tests.chaos.cluster.traps import Traps
from tests.chaos.probes import around


def without_head_check():
    """A writer trusts its lock. The journal's primary key would stand in for the check, so it is evaded too."""

    def make_room(rows, entry, record):
        rows.database.query("DELETE FROM journal WHERE store = %s AND number = %s", (rows.name, entry.number))

    assert StoreRows.has_head
    StoreRows.has_head = staticmethod(lambda found, expected, entry: True)
    around(StoreRows, "add_commit", before=make_room)


SAFEGUARDS = {"head-check": without_head_check}

if __name__ == "__main__":
    divide = sys.argv.index("--")
    Traps(Path(sys.argv[1])).install()
    for name in sys.argv[2:divide]:
        SAFEGUARDS[name]()
    main(sys.argv[divide + 1 :], prog_name="afterturn")
