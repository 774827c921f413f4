"""Choosing a part of a store's messages."""

import json
from collections.abc import Collection

from afterturn.contracts.events import Source
from afterturn.pipeline.store.catalog import Catalog


def sample_messages(catalog: Catalog, limit: int, wanted_ids: Collection[str]) -> list[Source]:
    """Up to `limit` messages in order of arrival: from the sessions with a wanted id, then from the latest."""
    return catalog.sources(
        """number IN (
            SELECT number FROM messages
            WINDOW whole_session AS (PARTITION BY session)
            ORDER BY
                max(coalesce(sent_id, id) IN (SELECT value FROM json_each(?))) OVER whole_session DESC,
                max(number) OVER whole_session DESC,
                number DESC
            LIMIT ?
        ) ORDER BY number""",
        json.dumps(sorted(wanted_ids)),
        limit,
    )
