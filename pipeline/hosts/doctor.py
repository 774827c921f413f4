"""The result types of `afterturn doctor`, and its read-only check of a host's installation."""

import json
import os
import re
import time
from pathlib import Path
from typing import Literal, NamedTuple

from afterturn.contracts.base import Contract
from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.home.disk import read_file
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.hosts.setup import is_installed, read_text, setup_of

State = Literal["ok", "note", "broken"]

_DAY_SECONDS = 24 * 3600
_PROGRAM = re.compile(r"""["'](/[^"'\n]*/afterturn-hook)""")


class Diagnosis(NamedTuple):
    state: State
    detail: str
    fix: str | None = None


class Check(Contract):
    name: str
    state: State
    detail: str
    fix: str | None


def check_host(host: str, settings: Settings) -> Diagnosis:
    install = f"`afterturn install {host}`"
    try:
        if not is_installed(host):
            return Diagnosis("note", "not installed", f"If you use it, run {install}.")
    except InvalidInput as error:
        return Diagnosis("note", str(error), f"If you use it, correct that file and run {install}.")
    for path in setup_of(host).uninstall():
        for written in _PROGRAM.findall(read_text(path)):
            if not os.access(program := json.loads(f'"{written}"'), os.X_OK):
                return Diagnosis("broken", f"its hook program {program} is gone", f"Run {install} again.")
    log = settings.home / "logs" / "hook.log"
    if faults := _recent_errors(log, host):
        detail = f"installed; hook faults in the last day: {len(faults)}, the latest: {faults[-1]}"
        return Diagnosis("note", detail, f"See {log}.")
    return Diagnosis("ok", "installed")


def _recent_errors(log: Path, host: str) -> list[str]:
    faults = []
    for line in (read_file(log) or b"").splitlines():
        try:
            fault = json.loads(line)
            if fault["host"] == host and fault["time"] > time.time() - _DAY_SECONDS:
                faults.append(str(fault["reason"]))
        except (ValueError, LookupError, TypeError):
            continue
    return faults
