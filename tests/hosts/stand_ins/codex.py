"""Stands in for `codex`, with the options and events that Codex documents for `codex exec --json`.

It refuses any other option. Its answer reports what the real program would have been able to do.
"""

import argparse
import json
import os
import sys
import tomllib
from pathlib import Path

parser = argparse.ArgumentParser(allow_abbrev=False)
parser.add_argument("command", choices=["exec"])
parser.add_argument("prompt", choices=["-"])
parser.add_argument("--json", action="store_true", required=True)
parser.add_argument("--skip-git-repo-check", action="store_true", required=True)
parser.add_argument("--ephemeral", action="store_true")
parser.add_argument("--ignore-user-config", action="store_true")
parser.add_argument("--sandbox", choices=["read-only", "workspace-write", "danger-full-access"])
parser.add_argument("--model", default="default")
parser.add_argument("--config", action="append", default=[])
options, text = parser.parse_args(), sys.stdin.read()
settings = tomllib.loads("\n".join(options.config))
features = settings.get("features", {})


def emit(kind, **fields):
    print(json.dumps({"type": kind, **fields}))


def fail(message):
    emit("turn.failed", error={"message": message})
    sys.exit(1)


emit("thread.started", thread_id="t1")
emit("turn.started")
emit("error", message="Reconnecting... 1/5")
if not os.environ.get("CODEX_API_KEY"):
    fail("unexpected status 401 Unauthorized: Not logged in")
if len(text) > 1000:
    fail("Codex ran out of room in the model's context window. Start a new thread.")
abilities = {
    "shell": features.get("shell_tool", True),
    "hooks": features.get("hooks", True),
    "web search": settings.get("web_search") != "disabled",
    "MCP servers": not options.ignore_user_config,
    "writing": options.sandbox != "read-only",
    "session": not options.ephemeral,
}
report = {
    "instructions": Path(settings["model_instructions_file"]).read_text(encoding="utf-8"),
    "text": text,
    "model": options.model,
    "left_on": [name for name, is_on in abilities.items() if is_on],
}
emit("item.completed", item={"id": "item_0", "type": "agent_message", "text": "I will answer in JSON."})
emit("item.completed", item={"id": "item_1", "type": "agent_message", "text": json.dumps(report)})
emit("item.completed", item={"id": "item_2", "type": "reasoning", "text": "Done."})
emit("turn.completed", usage={"input_tokens": 100, "cached_input_tokens": 20, "output_tokens": 5})
