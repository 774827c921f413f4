"""Agent hosts. Each has a package here with three modules.

`hook.py`, which runs on every turn and so uses the standard library only, except to call a tool:
    `handle(payload: dict[str, Any], bridge: Bridge) -> str`, given the JSON that `afterturn-hook HOST` read
    on standard input. What it returns is printed. Whatever it raises is logged, and the hook exits 0.

`transcripts.py`, for backfill:
    `recognises(path: Path) -> bool`, quickly and for any file;
    `read(path: Path) -> Iterator[dict[str, Any] | Rejection]`: events, each within the limits, with `session`
    and `agent`, without `store`, with `cwd` where the transcript names the folder that it worked in, and with
    `user` where it names the sender.

`setup.py`:
    `SETUP`, a `hosts.setup.Setup`.

Modules that the hook loads define `TYPE_CHECKING = False` themselves, because `typing` is slow to import.
"""

HOSTS = {
    "pi": "pi",
    "hermes": "hermes",
    "opencode": "opencode",
    "openclaw": "openclaw",
    "claude-code": "claude_code",
    "codex": "codex",
}
"""Each host's package, by the name that users type."""
