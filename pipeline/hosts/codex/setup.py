"""Our hooks in Codex's `hooks.json`. Trusting them is left to the user."""

import os
from pathlib import Path

from afterturn.pipeline.hosts.codex import records
from afterturn.pipeline.hosts.command_hooks.registration import register
from afterturn.pipeline.hosts.setup import Setup

# Codex allows `SessionEnd` three seconds at most.
_TIMEOUT_SECONDS = {"SessionStart": 10, "UserPromptSubmit": 10, "Stop": 30, "PreCompact": 30, "SessionEnd": 3}


def _settings() -> Path:
    return Path(os.environ.get("CODEX_HOME") or "~/.codex", "hooks.json").expanduser().absolute()


SETUP = Setup(
    install=lambda command: register(_settings(), command, _TIMEOUT_SECONDS),
    uninstall=lambda: register(_settings(), [], {}),
    skills_folder=lambda: Path(records.skills_folder()),
    by_hand=("Restart Codex, and trust the afterturn hooks in /hooks. Until then it skips them.",),
)
