"""`afterturn-hook`: a new process on every turn, so it uses the standard library only and never waits."""

import json
import os
import sys
import time

from afterturn.contracts.errors import AfterturnError, InvalidInput, Unavailable
from afterturn.contracts.limits import EVENT_BYTES, HOOK_INPUT_BYTES
from afterturn.pipeline.events.envelope import event_fields, seal
from afterturn.pipeline.events.fields import has_too_many_values, too_many_values
from afterturn.pipeline.events.json_records import read_records
from afterturn.pipeline.home.paths import find_home, make_folder, setting, store_name
from afterturn.pipeline.hosts import HOSTS
from afterturn.pipeline.hosts.bridge import Bridge

USAGE = """\
Usage: afterturn-hook publish|recall|HOST [--store NAME] [--home FOLDER] [--json]

  publish  Accepts events on standard input: one JSON object, or JSON Lines. Each is redacted and fsynced
           to the outbox before this returns, whatever state the pipeline is in. With --json it prints
           {"events", "messages", "rejected"}.
  recall   Reads a prompt on standard input, and prints the block to put before it, or nothing.
  HOST     What `afterturn install HOST` has the host call. It always exits 0.

Exit status: 0 done; 1 the settings cannot be read or the outbox written, so send it again later;
2 wrong usage or a malformed event.
"""
_LOG_BYTES = 1 << 20
"""The size at which `hook.log` is emptied, since nothing else rotates it."""


def run() -> int:
    words = [part for word in sys.argv[1:] for part in (word.split("=", 1) if word[:2] == "--" else [word])]
    if "--help" in words or "-h" in words:
        _write(USAGE, 1)
        return 0
    command, *rest = [word for word in words if word != "--json"] or [""]
    options = dict(zip(rest[::2], rest[1::2], strict=False))
    if home := options.get("--home"):
        os.environ["AFTERTURN_HOME"] = home
    if command in HOSTS:
        serve_host(command, options.get("--store"))
        return 0
    if command not in ("publish", "recall") or len(rest) % 2 or options.keys() - {"--store", "--home"}:
        _write(USAGE)
        return 2
    home = find_home()
    try:
        bridge = _bridge(home, options.get("--store"))
        if command == "publish":
            return publish(bridge, "--json" in words)
        _write(bridge.recall(sys.stdin.buffer.read(EVENT_BYTES).decode("utf-8-sig", "replace"), None), 1)
    except AfterturnError as error:
        _write(f"afterturn-hook: {error}\n")
        return 2 if isinstance(error, InvalidInput) else 1
    except OSError as error:
        _write(f"afterturn-hook: {error.filename or 'standard input'}: {error.strerror}\n")
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _bridge(home: str, store: str | None) -> Bridge:
    chosen = store and store_name(store)
    try:
        return Bridge(store=chosen or setting(home, "store") or "default")
    except InvalidInput as error:
        # Bad settings are not the sender's fault, so exit with the status that asks for a resend.
        raise Unavailable(str(error)) from None


def _write(text: str, descriptor: int = 2) -> None:
    """Write to standard error or output. A closed pipe is ignored, so that it cannot lose an event."""
    try:
        rest = text.encode(errors="replace")
        while rest:
            rest = rest[os.write(descriptor, rest) :]
    except OSError:
        pass


def publish(bridge: Bridge, as_json: bool) -> int:
    batcher = bridge.batcher()
    events = messages = rejected = 0
    with open(0, "rb", closefd=False) as stream:
        for line, record in read_records(stream, HOOK_INPUT_BYTES):
            for sent in record if isinstance(record, list) and record else [record]:
                try:
                    if isinstance(sent, InvalidInput):
                        raise sent
                    event = event_fields(sent)
                    if event.get("user") is None:
                        event["user"] = bridge.user
                    envelope = seal(event, bridge.store(None))
                except InvalidInput as error:
                    _write(f"afterturn-hook: <stdin>, line {line}: {error}\n")
                    rejected += 1
                else:
                    batcher.add(envelope)
                    events, messages = events + 1, messages + envelope.messages
    bridge.send(batcher)
    if as_json:
        _write(f'{{"events": {events}, "messages": {messages}, "rejected": {rejected}}}\n', 1)
    return 2 if rejected else 0


def serve_host(host: str, store: str | None) -> None:
    """Pass a host's payload to its `handle` function. Errors are logged and never raised."""
    # Set when afterturn runs a host as its model. Those prompts must not be captured as turns.
    if os.environ.get("AFTERTURN_INSIDE"):
        return
    try:
        if len(sent := sys.stdin.buffer.read(HOOK_INPUT_BYTES + 1)) > HOOK_INPUT_BYTES:
            raise InvalidInput(f"the host's payload is past the limit of {HOOK_INPUT_BYTES >> 20} MiB")
        if has_too_many_values(text := sent.decode("utf-8-sig", "replace")):
            raise too_many_values()
        payload = json.loads(text)
        module = __import__(f"afterturn.pipeline.hosts.{HOSTS[host]}.hook", fromlist=["handle"])
        _write(module.handle(payload, Bridge(host, store)) or "", 1)
    except BaseException as error:  # noqa: BLE001 (the hook's boundary: a host may block the turn if its hook fails)
        _log(host, str(error) if isinstance(error, AfterturnError) else f"unexpected {type(error).__name__}")


def _log(host: str, reason: str) -> None:
    _write(f"afterturn-hook: {reason}\n")
    try:
        with open(os.path.join(make_folder(find_home(), "logs"), "hook.log"), "a", encoding="utf-8") as log:
            if log.tell() > _LOG_BYTES:
                log.truncate(0)
            log.write(json.dumps({"time": time.time(), "host": host, "reason": reason}) + "\n")
    except OSError:
        pass
