"""Stands in for `claude`, with the options and output that Claude Code documents for print mode.

It refuses any other option. Its answer reports what the real program would have been able to do.
"""

import argparse
import json
import os
import sys
from pathlib import Path

parser = argparse.ArgumentParser(allow_abbrev=False)
parser.add_argument("--print", action="store_true", required=True)
parser.add_argument("--output-format", choices=["json"], required=True)
parser.add_argument("--tools", default="default")
parser.add_argument("--model", default="default")
parser.add_argument("--system-prompt-file", type=Path)
for flag in ("--bare", "--strict-mcp-config", "--disable-slash-commands", "--no-session-persistence"):
    parser.add_argument(flag, action="store_true")
options, text = parser.parse_args(), sys.stdin.read()


def finish(result, is_error):
    usage = {"input_tokens": 70, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 10}
    outcome = {"type": "result", "subtype": "success", "is_error": is_error, "result": result}
    print(json.dumps({**outcome, "usage": {**usage, "output_tokens": 5}}))
    sys.exit(is_error)


# The user has a subscription, which only bare mode leaves alone.
if options.bare and not os.environ.get("ANTHROPIC_API_KEY"):
    finish("Not logged in · Please run /login", True)
if len(text) > 1000:
    finish("Prompt is too long", True)
abilities = {
    "tools": options.tools or not options.strict_mcp_config,
    "hooks": not options.bare,
    "session": not options.no_session_persistence,
    "file mentions": not os.environ.get("CLAUDE_CODE_DISABLE_ATTACHMENTS"),
    "subscription": not options.bare or os.environ.get("CLAUDE_CODE_OAUTH_TOKEN"),
}
report = {
    "instructions": options.system_prompt_file.read_text(encoding="utf-8"),
    "text": text,
    "model": options.model,
    "left_on": [name for name, is_on in abilities.items() if is_on],
}
finish(json.dumps(report), False)
