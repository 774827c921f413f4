"""Progress reports on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from afterturn.pipeline.home.waiting import report_once
from afterturn.pipeline.operations.status import Watch
from afterturn.workers.cli.output import warn

Advance = Callable[[float, float | None], None]  # Takes the amount done and the total.


@contextmanager
def progress_bar(label: str) -> Iterator[Advance]:
    """Show a progress bar, if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), redirect_stdout=False) as progress:
        task = progress.add_task(label, total=None)
        yield lambda done, total: progress.update(task, completed=done, total=total)


def obstacle_reporter(watch: Watch) -> Callable[[], None]:
    """A function that prints why work is waiting, each reason only once."""
    tell = report_once(warn)
    return lambda: tell(watch.obstacles())
