"""A pytest plugin that turns every skip into a failure when `CI` is set.

A test whose prerequisite is missing calls `pytest.skip`. That suits a developer's machine, but in CI it would
let the suite pass without running the test.
"""

import os

import pytest

# Read once, because tests change the environment.
_IN_CI = os.environ.get("CI", "").lower() not in ("", "0", "false")


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _fail_if_skipped((yield))


def _fail_if_skipped(report):
    # Pytest reports an expected failure as skipped too, but that test did run.
    if _IN_CI and report.skipped and not hasattr(report, "wasxfail"):
        _, _, reason = report.longrepr
        report.outcome, report.longrepr = "failed", f"{reason}. In CI every test must run."
    return report
