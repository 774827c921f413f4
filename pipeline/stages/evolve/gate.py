"""When a store's runs are worth mining again. Talk without tools never gets this far."""

from afterturn.contracts.events import Event
from afterturn.contracts.jobs import Job, Stage
from afterturn.pipeline.home.disk import read_file, replace_file
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger.internal_jobs import own_job
from afterturn.pipeline.store.store import Store

IF_DUE = "if-due"
NOW = "now"

_MARK = "evolved"


def evolution_for(event: Event) -> list[Job]:
    worked = event.outcome or any(message.tool_calls for message in event.messages)
    return [own_job(event.store, Stage.EVOLVE, IF_DUE, unhurried=True)] if worked else []


def is_due(store: Store, settings: Settings) -> bool:
    def at_least(count: int, where: str, *parameters: object) -> bool:
        sql = f"SELECT count(*) FROM (SELECT 1 FROM messages WHERE {where} LIMIT {count})"
        return bool(store.catalog.query(sql, *parameters).fetchone()[0] == count)

    mark = read_file(store.layout.private / _MARK) or b""
    # An erasure numbers the messages anew, which can leave the mark past their end.
    since = int(mark) if mark.isdigit() and int(mark) <= latest(store) else 0
    return (
        at_least(settings.skill_new_turns, "number > ? AND role = 'user'", since)
        and at_least(settings.skill_turns, "role = 'user'")
        and at_least(settings.skill_tool_calls, "role = 'tool'")
    )


def latest(store: Store) -> int:
    return int(store.catalog.query("SELECT coalesce(max(number), 0) FROM messages").fetchone()[0])


def note_evolved(store: Store, through: int) -> None:
    replace_file(store.layout.private / _MARK, b"%d" % through, durable=False)
