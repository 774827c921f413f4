import os
import shlex
import socket
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

import psutil
import pytest
from tenacity import Retrying, stop_after_delay, wait_fixed

from afterturn.contracts.skills import Package
from afterturn.pipeline.stages.evolve.evaluation import evaluate
from afterturn.pipeline.stages.evolve.sandbox import Limits, find_sandbox, sandbox_problem
from afterturn.pipeline.stages.evolve.scripts import check_scripts

TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3
FAILING_CASE = "import unittest\nclass A(unittest.TestCase):\n def test(s): s.fail()"


def package(files):
    return Package(name="tidy", files={path: text.encode() for path, text in files.items()})


def check(code, **limits):
    return check_scripts(package({"scripts/check.py": code}), Limits(**limits))


def assert_only_the_sandbox_stops(code, error):
    assert error in check(code).detail
    subprocess.run([sys.executable, "-c", code], check=True)


def assert_none_runs(mark):
    for attempt in Retrying(stop=stop_after_delay(5), wait=wait_fixed(0.02), reraise=True):
        with attempt:
            assert not [p for p in psutil.process_iter(["cmdline"]) if mark in (p.info["cmdline"] or [])]


@pytest.fixture
def outside():
    """Open to every user, so that only the sandbox can be what keeps a script out."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o777)
        yield Path(folder)


class TestInTheSandbox:
    @pytest.fixture(autouse=True)
    def _needs_sandbox(self):
        if problem := sandbox_problem():
            pytest.skip(problem)

    def test_checks_run_beside_their_scripts(self):
        files = {
            "scripts/add.py": "def add(a, b): return a + b",
            "scripts/never.sh": "exit 1",
            "scripts/add_test.py": "from add import add\ndef test_add(): assert add(1, 2) == 3"
            "\nclass TestAdd:\n def setup_method(self): self.n = 3\n async def test(self): assert self.n == 3",
            "scripts/check": "#!/bin/sh\necho a > made && awk 1 made | grep a",
        }
        trial = check_scripts(package(files))
        assert (trial.result, trial.detail) == ("passed", "scripts: 4, checks run: 2")

    @pytest.mark.parametrize(
        ("path", "code", "result"),
        [
            ("scripts/a.py", "def (", "failed"),
            ("assets/a.sh", "if then", "failed"),
            ("scripts/test.sh", f"echo {TOKEN[:9]}''{TOKEN[9:]}; exit 3", "failed"),
            ("scripts/test_a.py", "def test_a(): assert False", "failed"),
            ("scripts/test_a.py", "async def test_a(): assert False", "failed"),
            ("scripts/test_a.py", "class TestA:\n def test_a(self): assert False", "failed"),
            ("a_test.py", FAILING_CASE, "failed"),
            (
                "a_test.py",
                FAILING_CASE + "\nif __name__ == '__main__': unittest.main()",
                "failed",
            ),
            ("scripts/a.js", "1", "not run"),
        ],
    )
    def test_a_script_that_does_not_pass_is_named(self, path, code, result):
        trial = check_scripts(package({path: code}))
        assert trial.result == result and trial.detail.startswith(path) and TOKEN not in trial.detail

    def test_a_file_outside_is_out_of_reach(self, outside):
        (outside / "old").write_text("private")
        (outside / "old").chmod(0o666)
        assert_only_the_sandbox_stops(f"open('{outside}/old').read()", "FileNotFoundError")
        assert_only_the_sandbox_stops(f"open('{outside}/new', 'x')", "FileNotFoundError")

    def test_a_listener_on_loopback_is_out_of_reach(self):
        with socket.create_server(("127.0.0.1", 0)) as server:
            code = f"import socket; socket.create_connection({server.getsockname()}, 5)"
            assert_only_the_sandbox_stops(code, "ConnectionRefusedError")

    def test_a_socket_file_is_out_of_reach(self, outside):
        with socket.create_server(f"{outside}/s", family=socket.AF_UNIX):
            (outside / "s").chmod(0o777)
            code = f"import socket; socket.socket(socket.AF_UNIX).connect('{outside}/s')"
            assert_only_the_sandbox_stops(code, "FileNotFoundError")

    def test_the_environment_is_not_passed_on(self, monkeypatch):
        monkeypatch.setenv("OF_THE_WORKER", "1")
        assert_only_the_sandbox_stops("import os; os.environ['OF_THE_WORKER']", "KeyError")

    @pytest.mark.parametrize(
        ("code", "limit", "fault"),
        [
            ("bytearray(200 * 2**20)", {"memory_bytes": 100 * 2**20}, "MemoryError"),
            (
                "import subprocess\nfor _ in range(8): subprocess.Popen(['sleep', '9'])",
                {"processes": 5},
                "BlockingIOError",
            ),
            ("print('x ' * 50_000)", {"output_bytes": 10_000}, "wrote more than"),
            ("open('big', 'wb').write(bytes(4 * 2**20))", {"file_bytes": 2**20}, "No space left"),
        ],
    )
    def test_limits_hold(self, code, limit, fault):
        assert check(code).result == "passed"
        trial = check(code, **limit)
        assert trial.result == "failed" and fault in trial.detail and len(trial.detail) < 500

    @pytest.mark.parametrize(
        ("last", "detail"), [("child.wait()", "out of time: started"), ("", "checks run: 1")]
    )
    def test_nothing_outlives_a_check(self, last, detail):
        mark = f"20.{uuid.uuid4().int}"
        start = f"import subprocess\nchild = subprocess.Popen(['sleep', '{mark}'], start_new_session=True)"
        assert detail in check(f"{start}\nprint('started', flush=True)\n{last}", seconds=3).detail
        assert_none_runs(mark)


@pytest.mark.parametrize("bwrap", [None, "#!/bin/sh\necho namespaces are forbidden; exit 1"])
def test_without_a_working_sandbox_nothing_is_run(bwrap, outside, monkeypatch, request):
    if bwrap:
        (outside / "bwrap").write_text(bwrap)
        (outside / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(outside))
    find_sandbox.cache_clear()
    request.addfinalizer(find_sandbox.cache_clear)
    trial = check(f"open('{outside}/ran', 'x')")
    assert trial.result == "not run" and ("forbidden" if bwrap else "not installed") in trial.detail
    assert not (outside / "ran").exists()
    assert check_scripts(package({"SKILL.md": "Steps."})).result == "passed"


def test_an_evaluation_is_given_both_versions():
    code = 'cat "$0/SKILL.md" "$AFTERTURN_SKILL/SKILL.md" "$AFTERTURN_PUBLISHED_SKILL/SKILL.md"'
    new, old = package({"SKILL.md": "new "}), package({"SKILL.md": "old"})
    trial = evaluate(shlex.join(["sh", "-c", code]), new, old, 20)
    assert (trial.result, trial.detail) == ("passed", "new new old")
    assert evaluate("echo $HOME; false", new, None, 20).detail.startswith("$HOME; false ")


@pytest.mark.parametrize(
    ("command", "detail"),
    [
        (f"sh -c 'echo {TOKEN}; exit 2'", "exited with 2: [REDACTED]"),
        ("./not-there", "could not start"),
        ("sh 'open", "cannot be read"),
        (" ", "empty"),
    ],
)
def test_a_failed_evaluation_says_why(command, detail):
    trial = evaluate(command, package({}), None, 20)
    assert trial.result == "failed" and detail in trial.detail


def test_a_published_version_that_cannot_be_copied_fails_the_evaluation():
    trial = evaluate("true", package({}), package({"a": "", "A": ""}), 20)
    assert trial.result == "failed" and "cannot be copied" in trial.detail


def test_a_slow_evaluation_is_ended_with_its_children():
    mark = f"20.{uuid.uuid4().int}"
    assert "out of time" in evaluate(f"sh -c 'sleep {mark} & wait'", package({}), None, 0.3).detail
    assert_none_runs(mark)
