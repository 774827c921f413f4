"""Run a skill's scripts under bubblewrap, with the system's programs and a copy of the package, and no network.

Where no sandbox works, the scripts are not run.
"""

import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from afterturn.contracts.skills import Package
from afterturn.pipeline.stages.evolve.commands import CommandResult, copy_of, run_command

_NOBODY_UID = 65534
_SYSTEM_PATHS = ("/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache")
_ISOLATION = (
    "--unshare-all --unshare-user --disable-userns --die-with-parent --new-session --cap-drop ALL --clearenv"
).split()
# The work is done on a second copy in memory, whose size is limited, so no script can fill a disk.
_COPY_AND_RUN = 'cp -R "/package/$0" /tmp/ && cd "/tmp/$0" && exec "$@"'


@dataclass(frozen=True)
class Limits:
    seconds: float = 30
    memory_bytes: int = 512 * 2**20
    """For each process."""
    processes: int = 16
    file_bytes: int = 32 * 2**20
    output_bytes: int = 1_000_000


@dataclass(frozen=True)
class Sandbox:
    bwrap: str
    python: Path
    """The installation whose `bin/python3` scripts find first."""

    def run(self, package: Package, command: Sequence[str], limits: Limits) -> CommandResult:
        """Runs `command` in the folder of a fresh copy, which is then thrown away."""
        # The kernel exempts root from the limit on processes, even inside a user namespace.
        user = _NOBODY_UID if os.geteuid() == 0 else None
        with copy_of(package) as folder:
            if user is not None:
                for path in (*folder.parent.rglob("*"), folder.parent):
                    os.chown(path, user, user)
            line = [self.bwrap, *_ISOLATION, *self._mounts(folder, limits)]
            line += ["--chdir", "/tmp", "--setenv", "PATH", f"{self.python}/bin:/usr/bin:/bin", "--"]
            line += ["prlimit", f"--as={limits.memory_bytes}", f"--nproc={limits.processes}"]
            line += ["--core=0", "--nofile=256", "--", "sh", "-c", _COPY_AND_RUN, package.name, *command]
            return run_command(line, {}, limits.seconds, output_bytes=limits.output_bytes, user=user)

    def _mounts(self, folder: Path, limits: Limits) -> list[str]:
        mounts = ["--proc", "/proc", "--dev", "/dev", "--size", str(limits.file_bytes), "--tmpfs", "/tmp"]
        # Not the whole prefix, which may be a folder such as ~/.local that holds much else.
        for path in (*_SYSTEM_PATHS, f"{self.python}/bin", f"{self.python}/lib"):
            mounts += ["--ro-bind-try", path, path]
        mounts += ["--ro-bind", str(folder), f"/package/{folder.name}"]
        return [*mounts, "--remount-ro", "/dev", "--remount-ro", "/"]


@cache
def find_sandbox() -> Sandbox | str:
    """A sandbox that passed a test run on this machine, or the reason why there is none."""
    if not (bwrap := shutil.which("bwrap")):
        return "bubblewrap (bwrap) is not installed"
    # Our own Python may lie where the sandbox's user may not look, as under /root.
    for python in (sys.base_prefix, "/usr"):
        sandbox = Sandbox(bwrap, Path(python))
        try:
            result = sandbox.run(Package(name="probe", files={}), ["python3", "-c", ""], Limits(seconds=10))
        except OSError as error:
            return f"a folder for the sandbox cannot be prepared ({error.strerror})"
        if result.fault is None:
            return sandbox
    return f"bubblewrap cannot run python3 here ({result})"


def sandbox_problem() -> str | None:
    found = find_sandbox()
    return found if isinstance(found, str) else None
