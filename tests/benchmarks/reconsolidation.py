"""Re-consolidating against first ingesting, with no model; and peak memory at ten times the size.

Usage: python -m tests.benchmarks.reconsolidation EVENTS_JSONL

Both are whole commands, with the start of their workers. The larger home holds each session ten times over,
under other speakers, in the same stores.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil


def measure(home, *words):
    """Seconds, and the greatest resident size of any one process in MB."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("AFTERTURN_")}
    started, peak = time.monotonic(), 0
    command = psutil.Popen(
        [sys.executable, "-m", "afterturn", *words],
        env={**environment, "AFTERTURN_HOME": str(home)},
        stdout=subprocess.DEVNULL,
    )
    while command.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, *(p.memory_info().rss for p in [command, *command.children(recursive=True)]))
        time.sleep(0.1)
    assert command.returncode == 0
    return time.monotonic() - started, peak / 1e6


def copies(path, times):
    for copy in range(times):
        for event in map(json.loads, path.open()):
            messages = [
                {**m, "name": m["name"] + "x" * copy} if "name" in m else m for m in event["messages"]
            ]
            yield json.dumps({**event, "session": f"{event['session']}-{copy}", "messages": messages}) + "\n"


def main(path):
    peaks = []
    for times in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            events, home = Path(folder) / "events.jsonl", Path(folder) / "home"
            events.write_text("".join(copies(path, times)))
            ingest, _ = measure(home, "ingest", str(events))
            rebuild, peak = measure(home, "reconsolidate", "--all-stores", "--apply")
        peaks.append(peak)
        print(
            f"x{times}: ingest {ingest:.1f} s, rebuild {rebuild:.1f} s ({rebuild / ingest:.2f}), peak {peak:.0f} MB"
        )
    print(f"peak memory at ten times the size: {peaks[1] / peaks[0]:.2f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
