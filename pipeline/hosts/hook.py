"""The entry point of `afterturn-hook`. The agent waits for this process, so it starts and ends with little work."""

import gc
import os


def main() -> None:
    # The process is too short-lived to gain from collecting garbage, which would slow its imports.
    gc.disable()
    from afterturn.pipeline.hosts.hook_commands import run

    # Nothing is buffered, and tearing the interpreter down would add a tenth to the agent's wait.
    os._exit(run())


if __name__ == "__main__":
    main()
