"""The quality command passes at its floors, and fails below them or when something was not measured."""

import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.benchmarks.quality import BENCHMARKS, FLOORS, compare


def quality(*arguments):
    command = [sys.executable, "-m", "tests.benchmarks.quality", *map(str, arguments)]
    return subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)


@pytest.mark.parametrize(("floor", "status", "verdict"), [(50, 0, "ok"), (50.1, 1, "FAILED")])
def test_the_exit_status_follows_the_floors(tmp_path, floor, status, verdict):
    at = "2026-01-05T09:00:00Z"
    messages = [
        {"role": "user", "name": "Bo", "id": "1", "at": at, "content": "Any news?"},
        {
            "role": "user",
            "name": "Ada",
            "id": "2",
            "at": at,
            "content": "I adopted a cat named Miso.",
        },
    ]
    true, false = "Ada adopted a cat named Miso.", "Ada repairs sailing boats in Oslo."
    # The second claim is labelled true though it is not, so half of the "true" claims are kept.
    rows = [(true, None), (false, None), (false, "unrelated")]
    lines = [json.dumps({"claim": claim, "fault": fault, "messages": messages}) for claim, fault in rows]
    (tmp_path / "locomo").mkdir()
    (tmp_path / "locomo/claims.jsonl").write_text("\n".join(lines))
    (floors := tmp_path / "floors.toml").write_text(f"[claims]\ntrue_kept = {floor}\nfalse_stopped = 100\n")
    done = quality(tmp_path, "claims", "--floors", floors)
    assert done.returncode == status, done.stderr
    assert [line.split() for line in done.stdout.splitlines()] == [
        ["claims.true_kept", "50.0", "floor", f"{floor:.1f}", verdict],
        ["claims.false_stopped", "100.0", "floor", "100.0", "ok"],
    ]


def test_missing_data_is_an_error(tmp_path):
    done = quality(tmp_path)
    assert done.returncode == 2 and f"needs {tmp_path / 'locomo'}" in done.stderr


@pytest.mark.parametrize(
    ("scores", "floors"), [({}, {"a": 1}), ({"a": 1}, {}), ({"a": float("nan")}, {"a": 1})]
)
def test_a_missing_score_or_floor_fails(scores, floors):
    assert not compare("benchmark", scores, floors)


def test_every_benchmark_has_floors():
    assert tomllib.loads(FLOORS.read_text()).keys() == BENCHMARKS.keys()
