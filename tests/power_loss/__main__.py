"""Cut the power after every write of each operation, and open what is left."""

import argparse
import logging
import tempfile
from pathlib import Path

import structlog

from tests.power_loss.scenarios import SCENARIOS, record, replay

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--only", choices=SCENARIOS, action="append")
parser.add_argument(
    "--mixtures", type=int, default=3, help="Random trees for each step, besides the two extremes."
)
parser.add_argument("--remove-syncs", action="store_true", help="Also repeat it without each sync in turn.")
options = parser.parse_args()
structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR))

failed = False
for name in options.only or SCENARIOS:
    with tempfile.TemporaryDirectory() as scratch:
        recorder = record(name, folder := Path(scratch))
        results = list(replay(name, recorder, folder, options.mixtures))
        faults = [*filter(None, results)]
        print(
            f"{name}: {len(recorder.steps)} steps, {len(results)} distinct trees, {len(faults)} faulty",
            flush=True,
        )
        for fault in dict.fromkeys(faults):
            print(f"  {fault}")
        failed |= bool(faults)
        for number, site in enumerate(recorder.sync_sites if options.remove_syncs else []):
            weaker = record(name, folder / str(number), site)
            caught = any(replay(name, weaker, folder, options.mixtures))
            print(f"  without {site}: {'fails' if caught else 'passes'}", flush=True)
raise SystemExit(int(failed))
