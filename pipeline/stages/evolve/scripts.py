"""The scripts trial: in the sandbox, every script must parse and the package's own checks must succeed."""

import re
import time
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.skills import Package, Trial
from afterturn.pipeline.privacy import redact
from afterturn.pipeline.stages.evolve.sandbox import Limits, Sandbox, find_sandbox


@dataclass(frozen=True)
class _Language:
    parse: tuple[str, ...]
    run: tuple[str, ...]


# Run as a script, a file of test functions would pass without one of them being called.
_PYTHON_CHECK = """
import asyncio, functools, inspect, io, os, runpy, sys, unittest
path = sys.argv.pop()
sys.argv[0], sys.path[0] = path, os.path.abspath(os.path.dirname(path))
names = runpy.run_path(path, run_name="__main__")
def call(test):
    if inspect.iscoroutine(result := test()):
        asyncio.run(result)
def case(test, owner=None):
    steps = [getattr(owner, name, None) for name in ("setup_method", "teardown_method")]
    around = [s and (functools.partial(s, test) if inspect.signature(s).parameters else s) for s in steps]
    return unittest.FunctionTestCase(functools.wraps(test)(lambda: call(test)), *around)
if "__main__" not in open(path, errors="replace").read():
    suite, report = unittest.TestSuite(), io.StringIO()
    for name, found in names.items():
        if isinstance(found, type) and issubclass(found, unittest.TestCase):
            suite.addTests(unittest.defaultTestLoader.loadTestsFromTestCase(found))
        elif isinstance(found, type) and name.startswith("Test"):
            for method in unittest.defaultTestLoader.getTestCaseNames(found):
                suite.addTest(case(getattr(owner := found(), method), owner))
        elif name.startswith("test") and callable(found):
            suite.addTest(case(found))
    sys.exit(None if unittest.TextTestRunner(report).run(suite).wasSuccessful() else report.getvalue())
"""
_PYTHON = _Language(("python3", "-I", "-m", "py_compile"), ("python3", "-c", _PYTHON_CHECK))
_SHELL = _Language(("bash", "-n"), ("bash",))
_BY_SUFFIX = {".py": _PYTHON, ".sh": _SHELL, ".bash": _SHELL}
_OTHER_CODE_SUFFIXES = {
    ".js",
    ".mjs",
    ".cjs",
    ".ts",
    ".rb",
    ".pl",
    ".php",
    ".ps1",
    ".bat",
    ".zsh",
    ".lua",
    ".exe",
}
_DATA_SUFFIXES = {".md", ".txt", ".json", ".jsonl", ".yaml", ".yml", ".toml", ".csv", ".tsv", ".xml", ".xsd"}
_LIMITS = Limits()


def check_scripts(package: Package, limits: Limits = _LIMITS) -> Trial:
    """`limits.seconds` is for all of its scripts together."""
    scripts = {path: _language(path, data) for path, data in package.files.items() if _is_script(path, data)}
    if not scripts:
        return Trial(name="scripts", result="passed", detail="it has no scripts")
    sandbox = find_sandbox()
    if isinstance(sandbox, str):
        return Trial(name="scripts", result="not run", detail=f"there is no sandbox: {sandbox}")
    known = sorted((path, language) for path, language in scripts.items() if language)
    checks = [(path, language.run) for path, language in known if _is_check(path)]
    try:
        _run_all(sandbox, package, [(path, language.parse) for path, language in known] + checks, limits)
    except InvalidInput as fault:
        return Trial(name="scripts", result="failed", detail=redact(str(fault)))
    if unknown := [path for path, language in scripts.items() if not language]:
        detail = redact(f"{min(unknown)}: only Python and shell scripts can be tested")
        return Trial(name="scripts", result="not run", detail=detail)
    return Trial(name="scripts", result="passed", detail=f"scripts: {len(known)}, checks run: {len(checks)}")


def _run_all(
    sandbox: Sandbox, package: Package, runs: list[tuple[str, tuple[str, ...]]], limits: Limits
) -> None:
    deadline = time.monotonic() + limits.seconds
    for path, command in runs:
        # `./` keeps a file's name from being read as an option.
        result = sandbox.run(
            package, [*command, f"./{path}"], replace(limits, seconds=deadline - time.monotonic())
        )
        if result.fault:
            raise InvalidInput(f"{path} {result}")


def _is_script(path: str, data: bytes) -> bool:
    suffix = PurePosixPath(path).suffix.lower()
    if suffix in _BY_SUFFIX or suffix in _OTHER_CODE_SUFFIXES or data.startswith((b"#!", b"\x7fELF")):
        return True
    return path.lower().startswith("scripts/") and suffix not in _DATA_SUFFIXES


def _is_check(path: str) -> bool:
    lowered = path.lower()
    return lowered.startswith(("scripts/check", "scripts/test")) or PurePosixPath(lowered).stem.endswith(
        "_test"
    )


def _language(path: str, data: bytes) -> _Language | None:
    if found := re.match(rb"#!.*\b(?:(python[\d.]*)|bash|sh|dash)\b", data[:200]):
        return _PYTHON if found[1] else _SHELL
    return _BY_SUFFIX.get(PurePosixPath(path).suffix.lower())
