"""Registers the hooks in Claude Code's user settings. A plugin could not raise the `SessionEnd` timeout."""

from pathlib import Path

from afterturn.pipeline.hosts.claude_code import records
from afterturn.pipeline.hosts.command_hooks.registration import register
from afterturn.pipeline.hosts.setup import Setup

_TIMEOUT_SECONDS = {
    "SessionStart": 10,
    "UserPromptSubmit": 10,
    "Stop": 30,
    "PreCompact": 30,
    "Notification": 10,
    "SessionEnd": 10,
}


def _settings() -> Path:
    return Path(records.folder(), "settings.json")


SETUP = Setup(
    install=lambda command: register(_settings(), command, _TIMEOUT_SECONDS),
    uninstall=lambda: register(_settings(), [], {}),
    skills_folder=lambda: Path(records.skills_folder()),
    by_hand=("Restart Claude Code, and see that /hooks lists afterturn-hook.",),
)
