"""Formatting tool results for a model: plain text of bounded length, which says how to get the rest."""

from afterturn.contracts.errors import InvalidInput, NotFound
from afterturn.contracts.feedback import FeedbackResult
from afterturn.contracts.memories import Memory
from afterturn.contracts.results import Recall
from afterturn.contracts.users import Reader
from afterturn.pipeline.client.client import Client
from afterturn.pipeline.client.store_client import StoreClient
from afterturn.pipeline.store.users import left_out_warning

SKILL_FILE = "SKILL.md"
# One result is about 4,000 tokens at most, so that it cannot flood the model's context.
PAGE_CHARACTERS = 16_000
_PAGE_ROWS = 40
_ROW_CHARACTERS = 380


def text_page(text: str, offset: int) -> str:
    end = offset + PAGE_CHARACTERS
    return text[offset:end] + (f"\n\n[More follows: read with offset={end}]" if len(text) > end else "")


def list_page(lines: list[str], offset: int) -> str:
    end = offset + _PAGE_ROWS
    shown = "\n".join(_clipped(row, _ROW_CHARACTERS) for row in lines[offset:end]) or "Nothing."
    return shown + (f"\n\n[{len(lines) - end:,} more: list with offset={end}]" if len(lines) > end else "")


def line(memory: Memory) -> str:
    if memory.status == "quarantined":
        return f"{memory.id}, which waits for a person's approval"
    notes = f"{memory.kind}, pinned" if memory.pinned and memory.status == "active" else memory.kind
    return _clipped(f"{memory.id} ({notes}): {memory.text}", _ROW_CHARACTERS)


def recall_text(result: Recall) -> str:
    return "\n\n".join([result.context or "Nothing found.", *result.warnings])


def left_out_notice(client: Client, store: StoreClient, user: str | None) -> str:
    """The warning for a list. `StoreClient.list` gives it as a Python warning, which no model sees."""
    held = None if store.remote else client.stores.find(store.name)
    warning = left_out_warning(held.seen_by(Reader(user=user))) if held else None
    return f"\n\n{warning}" if warning else ""


def feedback_text(result: FeedbackResult) -> str:
    lines = []
    for done in result.actions:
        lines += [f"{done.action}: {line(done.memory)}", *(f"  was {line(old)}" for old in done.replaced)]
    if result.reason:
        lines.append(f"{'Left out' if result.actions else 'Nothing changed'}: {result.reason}.")
    lines += [f"  may mean {line(memory)}" for memory in result.candidates]
    return "\n".join(lines) or "Nothing changed."


def skill_file(store: StoreClient, name: str, path: str, user: str | None) -> str:
    """A file of a published skill. `path` is only a key among its files, and is never opened."""
    skill = store.skills.show(name, user=user)
    if skill.status != "published":
        raise NotFound(f"{skill.name} is not published")
    files = store.skills.package(skill.name, user=user).files | {SKILL_FILE: skill.text.encode()}
    if (content := files.get(path.removeprefix("./"))) is None:
        raise NotFound(f"{skill.name} has no such file; its {SKILL_FILE} lists them")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidInput("that file is not UTF-8 text") from None
    others = sorted(files.keys() - {SKILL_FILE}) if path == SKILL_FILE else []
    return f"{text}\n\n[Its other files: {', '.join(others)}]" if others else text


def _clipped(text: str, characters: int) -> str:
    flat = " ".join(text.split())
    return flat if len(flat) <= characters else flat[: characters - 1] + "…"
