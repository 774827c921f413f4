"""The hook starts on every turn, so it must not load modules that are slow to import."""

import subprocess
import sys

SLOW_MODULES = {
    "dataclasses",
    "hashlib",
    "http",
    "inspect",
    "random",
    "secrets",
    "socket",
    "sqlite3",
    "typing",
}


def test_the_hook_imports_no_slow_module():
    code = (
        "import sys; before = set(sys.modules)\n"
        "import afterturn.pipeline.hosts.hook_commands\n"
        "print(*set(sys.modules) - before)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "afterturn.pipeline.events.outbox" in loaded
    assert not loaded & SLOW_MODULES
