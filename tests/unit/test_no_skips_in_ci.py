"""Each way of skipping a test fails in CI, and stays a skip elsewhere."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = """
import pytest

@pytest.fixture
def server():
    pytest.skip("no server")

def test_in_a_fixture(server): ...

def test_in_the_body():
    pytest.skip("no root")

@pytest.mark.skipif(True, reason="no browser")
def test_by_a_mark(): ...

def test_that_runs(): ...
"""


@pytest.mark.parametrize(
    ("ci", "status", "summary"), [("true", 1, "1 failed, 1 passed, 3 errors"), ("", 0, "1 passed, 4 skipped")]
)
def test_a_skip_fails_only_in_ci(tmp_path, request, ci, status, summary):
    assert request.config.pluginmanager.has_plugin("tests.no_skips_in_ci")
    (tmp_path / "test_some.py").write_text(TESTS)
    (tmp_path / "test_module.py").write_text("import pytest\npytest.importorskip('no_such_module')\n")
    variables = {
        "CI": ci,
        "PYTHONPATH": str(Path(__file__).parents[2]),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    options = ["-p", "tests.no_skips_in_ci", "-ra", "--continue-on-collection-errors"]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *options],
        cwd=tmp_path,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == status and summary in done.stdout, done.stdout
    assert all(reason in done.stdout for reason in ("no server", "no root", "no browser", "no_such_module"))
