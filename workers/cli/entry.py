"""The entry point of the `afterturn` script."""

import gc
import os
import sys


def start() -> None:
    # To find its plugins pydantic reads the metadata of every installed package. afterturn uses none.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # Imports create many objects and almost no garbage, so collecting during them only slows the start.
    gc.disable()
    try:
        from afterturn.workers.cli.main import main

        if len(sys.argv) > 1:
            main.commands.get(sys.argv[1])  # Imports the command while the collector is off.
    except KeyboardInterrupt:
        raise SystemExit(1) from None  # click is not yet there to turn Ctrl-C into a quiet exit.
    gc.freeze()  # Later collections skip what was imported.
    gc.enable()
    main(prog_name="afterturn")
