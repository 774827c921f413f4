"""`python -m afterturn` is the `afterturn` command."""

from afterturn.workers.cli.entry import start

start()
