"""A small file system that can be filled. It is mounted in a namespace that only this run sees."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress

_UNSHARE = ["unshare", "--map-root-user", "--mount"]
_INSIDE = "CHAOS_OWN_MOUNTS"


def enter_namespace():
    """Starts this command again in a mount namespace of its own. False where that cannot be done."""
    if os.environ.get(_INSIDE) == str(os.getpid()):
        return True
    if not shutil.which("unshare"):
        return False
    with tempfile.TemporaryDirectory() as folder:
        if subprocess.run([*_UNSHARE, *_mount(folder, 1)], capture_output=True).returncode:
            return False
    os.environ[_INSIDE] = str(os.getpid())
    return os.execvp("unshare", [*_UNSHARE, sys.executable, *sys.orig_argv[1:]])


@contextmanager
def mounted(folder, megabytes):
    subprocess.run(_mount(folder, megabytes), check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(folder):
    assert os.path.ismount(folder), "only the run's own file system may be filled"
    with tempfile.TemporaryFile(dir=folder) as ballast:
        size, step = 0, 1 << 26
        while step >= 4096:
            with suppress(OSError):
                while True:
                    os.posix_fallocate(ballast.fileno(), size, step)
                    size += step
            step //= 4
        yield


def _mount(folder, megabytes):
    return ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "chaos", str(folder)]
