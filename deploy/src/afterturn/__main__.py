"""`python -m afterturn` is the `afterturn` command."""

from afterturn.workers.cli.main import main

main(prog_name="afterturn")
