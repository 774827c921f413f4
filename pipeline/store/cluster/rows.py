"""One store's rows. The tables are described in `home/postgres/migrations/0001_stores.sql`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from afterturn.contracts.changes import Entry, Record
from afterturn.contracts.errors import Conflict
from afterturn.pipeline.home.ids import random_id
from afterturn.pipeline.home.paths import SHADOW
from afterturn.pipeline.store import journal
from afterturn.pipeline.store.layout import FORMAT

if TYPE_CHECKING:
    from afterturn.pipeline.home.postgres.database import Database

_STATE = "generation, version, head, head_hash"
_NEW_STORE = {".afterturn-format": b"%d\n" % FORMAT, ".gitignore": b"/sources/\n/.afterturn/\n"}
_IN_GENERATION = "FROM stores WHERE name = %(store)s AND generation = %(generation)s"


class State(NamedTuple):
    generation: str
    version: int
    head: int
    head_hash: str


class Piece(NamedTuple):
    """A whole file, or the part of a source trace that begins at `start`. No `data` means that it was deleted."""

    path: str
    start: int
    data: bytes | None


def store_names(database: "Database") -> list[str]:
    return [
        name for (name,) in database.query("SELECT name FROM stores WHERE strpos(name, '@') = 0 ORDER BY 1")
    ]


class StoreRows:
    def __init__(self, database: "Database", name: str) -> None:
        self.database = database
        self.name = name
        self.lock_name = f"store {name}"

    def state(self) -> State | None:
        found = self.database.query(f"SELECT {_STATE} FROM stores WHERE name = %s", (self.name,))
        return State(*found[0]) if found else None

    def create(self) -> None:
        """Make the store, empty, unless it exists."""
        with self.database.transaction():
            if self.name.endswith(SHADOW):
                # Or an erasure that is under way would miss the new shadow, which must not outlive it.
                self.database.lock_for_transaction(f"store {self.name.removesuffix(SHADOW)}")
            sql = "INSERT INTO stores VALUES (%s, %s, 1, 0, %s) ON CONFLICT DO NOTHING RETURNING 1"
            if self.database.query(sql, (self.name, random_id(16), journal.ORIGIN)):
                self.put(1, [Piece(path, 0, data) for path, data in _NEW_STORE.items()])

    def delete(self) -> None:
        self.database.query("DELETE FROM stores WHERE name = %s", (self.name,))

    @contextmanager
    def changing(
        self, expected: State, entry: Entry | None = None, *, rewrites: bool = False
    ) -> Iterator[State]:
        """One transaction under the store's lock, if its head is still the one expected. Gives the new state."""
        with self.database.transaction():
            # Taken again, because the caller has lost its lock if it was paused or cut off for long.
            self.database.lock_for_transaction(self.lock_name)
            found = self.state()
            if found is None or not self.has_head(found, expected, entry):
                raise Conflict(f"another node changed store {self.name} meanwhile; try again")
            state = State(
                random_id(16) if rewrites else found.generation,
                found.version + 1,
                entry.number if entry else found.head,
                entry.hash if entry else found.head_hash,
            )
            self.database.query(
                f"UPDATE stores SET ({_STATE}, changed_at) = (%s, %s, %s, %s, now()) WHERE name = %s",
                (*state, self.name),
            )
            yield state

    @staticmethod
    def has_head(found: State, expected: State, entry: Entry | None) -> bool:
        """The check that keeps a writer who has lost its lock from overwriting a later commit."""
        same = (found.generation, found.head_hash) == (expected.generation, expected.head_hash)
        return same and (entry is None or entry.previous == found.head_hash)

    def add_commit(self, entry: Entry, record: Record) -> None:
        self.database.query(
            "INSERT INTO journal VALUES (%s, %s, %b, %b)",
            (self.name, entry.number, journal.line(entry), journal.recorded(record)),
        )

    def put(self, version: int, pieces: Sequence[Piece]) -> None:
        if pieces:
            self.database.query(
                "INSERT INTO files SELECT %s, path, start, %s, data "
                "FROM unnest(%b::text[], %b::bigint[], %b::bytea[]) AS piece (path, start, data) "
                "ON CONFLICT (store, path, start) DO UPDATE SET version = excluded.version, data = excluded.data",
                (self.name, version, *map(list, zip(*pieces, strict=True))),
            )

    def replace_files(self, version: int, files: Mapping[str, bytes | None]) -> None:
        """For a rewrite. It voids every cache, so no row need tell of a deleted file, whose path may be personal."""
        self.database.query("DELETE FROM files WHERE store = %s AND path = ANY(%s)", (self.name, [*files]))
        self.database.query("DELETE FROM files WHERE store = %s AND data IS NULL", (self.name,))
        self.put(version, [Piece(path, 0, data) for path, data in files.items() if data is not None])

    def replace_records(self, records: Mapping[int, bytes | None]) -> None:
        self.database.query(
            "UPDATE journal SET record = new.record FROM unnest(%b::bigint[], %b::bytea[]) AS new (number, record) "
            "WHERE store = %s AND journal.number = new.number",
            ([*records], [*records.values()], self.name),
        )

    def delete_derived(self) -> None:
        self.database.query("DELETE FROM snapshots WHERE store = %s", (self.name,))
        self.database.query("DELETE FROM stores WHERE name = %s", (self.name + SHADOW,))

    def delete_work_under_way(self) -> None:
        self.database.query("DELETE FROM handovers WHERE store = %s", (self.name,))
        self.database.query(
            "DELETE FROM files WHERE store = %s AND path LIKE '.afterturn/staging/%%'", (self.name,)
        )

    def lines_after(self, number: int) -> Iterator[bytes]:
        sql = "SELECT line FROM journal WHERE store = %s AND number > %s ORDER BY number"
        return (line for (line,) in self.database.stream(sql, (self.name, number)))

    def pieces_after(self, version: int) -> Iterator[Piece]:
        sql = "SELECT path, start, data FROM files WHERE store = %s AND version > %s"
        return (Piece(*row) for row in self.database.stream(sql, (self.name, version)))

    def whole_files(self, paths: Iterable[str]) -> dict[str, bytes | None]:
        sql = "SELECT path, data FROM files WHERE store = %s AND path = ANY(%s) AND start = 0"
        return dict(self.database.query(sql, (self.name, [*paths])))

    def holds(self, entry: Entry) -> bool:
        """Whether its journal has this entry, and therefore all before it."""
        sql = "SELECT line FROM journal WHERE store = %s AND number = %s"
        found = self.database.query(sql, (self.name, entry.number))
        return bool(found) and Entry.model_validate_json(found[0][0]).hash == entry.hash

    def recorded(self, number: int, generation: str) -> bytes | None:
        found = self.database.query(
            f"SELECT (SELECT record FROM journal WHERE store = name AND number = %(number)s) {_IN_GENERATION}",
            {"store": self.name, "generation": generation, "number": number},
        )
        if not found:
            # The record may have been rewritten, and no longer fit the caller's source traces.
            raise Conflict(f"an erasure or retention changed store {self.name} meanwhile; try again")
        record: bytes | None = found[0][0]
        return record

    def save_handovers(self, by_job: Mapping[str, bytes], generation: str) -> None:
        """Does nothing if history was rewritten since. The row lock makes it wait for an erasure under way."""
        self.database.query(
            f"WITH store AS (SELECT name {_IN_GENERATION} FOR SHARE) "
            "INSERT INTO handovers SELECT * FROM store, unnest(%(jobs)b::text[], %(data)b::bytea[]) "
            "ON CONFLICT (store, job) DO UPDATE SET data = excluded.data "
            # One that a crash loses is made again, so this does not wait for the disk.
            "RETURNING set_config('synchronous_commit', 'off', true)",
            {"store": self.name, "generation": generation, "jobs": [*by_job], "data": [*by_job.values()]},
        )

    def handovers(self, jobs: Iterable[str], *, hashed: bool = False) -> dict[str, bytes]:
        if not (jobs := list(jobs)):
            return {}
        sql = f"SELECT job, {'sha256(data)' if hashed else 'data'} FROM handovers WHERE store = %s AND job = ANY(%s)"
        return dict(self.database.query(sql, (self.name, jobs)))

    def delete_handovers(self, jobs: Iterable[str]) -> None:
        self.database.query(
            "DELETE FROM handovers WHERE store = %s AND job = ANY(%s) "
            "RETURNING set_config('synchronous_commit', 'off', true)",
            (self.name, [*jobs]),
        )
