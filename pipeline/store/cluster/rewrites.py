"""How nodes learn that a store's history was rewritten, and confirm that they have cleared their copies of it."""

import time
from typing import TYPE_CHECKING

from afterturn.pipeline.home.nodes import DEAD_SECONDS

if TYPE_CHECKING:
    from afterturn.pipeline.home.postgres.database import Database

_POLL_SECONDS = 0.03


def announce(database: "Database", store: str) -> None:
    """Call it last in the rewrite's transaction."""
    # Held until the commit, so whoever sees one number has been able to see all lower ones.
    database.lock_for_transaction("rewrites")
    database.query(
        "INSERT INTO rewrites SELECT %s, coalesce(max(number), 0) + 1 FROM rewrites "
        "ON CONFLICT (store) DO UPDATE SET number = excluded.number",
        (store,),
    )


def last_number(database: "Database") -> int:
    return int(database.query("SELECT coalesce(max(number), 0) FROM rewrites")[0][0])


def stores_after(database: "Database", number: int) -> list[str]:
    return [store for (store,) in database.query("SELECT store FROM rewrites WHERE number > %s", (number,))]


def confirm(database: "Database", node: str, number: int) -> None:
    """Record that the node has cleared all that the rewrites up to this number removed."""
    database.query(
        "UPDATE nodes SET cleared_rewrite = %(number)s "
        "WHERE id = %(node)s AND cleared_rewrite IS DISTINCT FROM %(number)s "
        # One that a crash loses is written again, so this does not wait for the disk.
        "RETURNING set_config('synchronous_commit', 'off', true)",
        {"node": node, "number": number},
    )


def wait_for_nodes(database: "Database", store: str, seconds: float) -> int:
    """Wait until every live node has confirmed the store's last rewrite. Returns how many have not."""
    deadline = time.monotonic() + seconds
    [(number,)] = database.query("SELECT max(number) FROM rewrites WHERE store = %s", (store,))
    sql = "SELECT count(*) FROM nodes WHERE cleared_rewrite < %s AND seen_at > now() - make_interval(secs => %s)"
    while (behind := database.query(sql, (number, DEAD_SECONDS))[0][0]) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    return int(behind)
