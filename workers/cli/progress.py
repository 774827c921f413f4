"""Progress on standard error: a bar on a terminal, and anywhere a line for what holds the work up."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from afterturn.pipeline.home.waiting import report_once
from afterturn.pipeline.operations.status import Watch
from afterturn.workers.cli.output import warn

Advance = Callable[[float, float | None], None]
"""Takes how much is done, and of how much."""


@contextmanager
def bar(label: str) -> Iterator[Advance]:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, disable=not console.is_terminal, redirect_stdout=False) as progress:
        task = progress.add_task(label, total=None)
        yield lambda done, total: progress.update(task, completed=done, total=total)


def obstacle_teller(watch: Watch) -> Callable[[], None]:
    """A function that says why work is waiting, each reason once."""
    tell = report_once(warn)
    return lambda: tell(watch.obstacles())
