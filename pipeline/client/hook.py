"""`afterturn-hook`: a new process on every turn, so it uses the standard library only and never waits."""

import os
import sys

from afterturn.contracts.errors import AfterturnError, InvalidInput
from afterturn.pipeline.client.envelope import seal
from afterturn.pipeline.client.outbox import Gatherer, Outbox
from afterturn.pipeline.client.records import read_records
from afterturn.pipeline.home import find_home, setting, store_name

USAGE = """\
Usage: afterturn-hook publish [--store NAME] [--json]

Accepts events on standard input: one JSON object, or JSON Lines. Each is redacted and fsynced to the
outbox before this returns, whatever state the pipeline is in.

  --store NAME  The store for events that name none.
  --json        Print {"events", "messages", "rejected"}.

Exit status: 0 all accepted, 1 the outbox cannot be written, 2 wrong usage or a malformed event.
"""


def main() -> None:
    # Nothing is buffered, and tearing the interpreter down would add a tenth to the agent's wait.
    os._exit(run())


def run() -> int:
    words = [part for word in sys.argv[1:] for part in (word.split("=", 1) if word[:2] == "--" else [word])]
    if "--help" in words or "-h" in words:
        _tell(USAGE, 1)
        return 0
    as_json = "--json" in words
    try:
        match [word for word in words if word != "--json"]:
            case ["publish"]:
                return publish(None, as_json)
            case ["publish", "--store", store]:
                return publish(store, as_json)
    except AfterturnError as error:
        _tell(f"afterturn-hook: {error}\n")
        return 2 if isinstance(error, InvalidInput) else 1
    except OSError as error:
        _tell(f"afterturn-hook: {error.filename or 'standard input'}: {error.strerror}\n")
        return 1
    except KeyboardInterrupt:
        return 130
    _tell(USAGE)
    return 2


def _tell(text: str, descriptor: int = 2) -> None:
    """A caller that has stopped listening must not cost an event."""
    try:  # noqa: SIM105 (contextlib is too dear for the hook)
        os.write(descriptor, text.encode(errors="replace"))
    except OSError:
        pass


def publish(store: str | None, as_json: bool) -> int:
    home = find_home()
    default_store = store_name(store or setting(home, "store") or "default")
    gatherer = Gatherer(Outbox(home), backfill=False)
    events = messages = rejected = 0
    with open(0, "rb", closefd=False) as stream:
        for line, record in read_records(stream):
            for sent in record if isinstance(record, list) and record else [record]:
                try:
                    if isinstance(sent, InvalidInput):
                        raise sent
                    envelope = seal(sent, default_store)
                except InvalidInput as error:
                    _tell(f"afterturn-hook: <stdin>, line {line}: {error}\n")
                    rejected += 1
                else:
                    gatherer.add(envelope)
                    events, messages = events + 1, messages + envelope.messages
    gatherer.flush()
    if as_json:
        _tell(f'{{"events": {events}, "messages": {messages}, "rejected": {rejected}}}\n', 1)
    return 2 if rejected else 0
