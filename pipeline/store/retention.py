"""A store's retention settings, and how far back its history still goes."""

import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from afterturn.contracts.errors import InvalidInput, StoreDamaged
from afterturn.contracts.retention import FOREVER, Retention
from afterturn.pipeline.events.expiry import parse_duration
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.layout import Layout
from afterturn.pipeline.store.settings_file import read_settings

_LONGEST = timedelta(days=365 * 1000)


class Horizon(NamedTuple):
    """The last commit whose changes retention has dropped."""

    number: int
    at: datetime

    def __str__(self) -> str:
        return (
            f"the history up to {self.at.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ} is no longer kept (keep-history)"
        )


def history_horizon(catalog: Catalog) -> Horizon | None:
    sql = "SELECT number, at FROM commits WHERE number = (SELECT max(through) FROM dropped_history)"
    row = catalog.query(sql).fetchone()
    return Horizon(row["number"], datetime.fromisoformat(row["at"])) if row else None


def read_retention(layout: Layout) -> Retention:
    found = read_settings(layout)
    try:
        return Retention(
            **{name: read_period(found.get(name, FOREVER), name) for name in Retention.model_fields}
        )
    except InvalidInput as error:
        raise StoreDamaged(f"in {layout.settings}, {error}") from None


def read_period(value: object, what: str) -> str:
    """Check a period as a person typed it, and return it in the form in which it is stored."""
    text = "".join(str(value).lower().split())
    if text in (FOREVER, "off"):
        return FOREVER
    # Elsewhere `6m` is minutes. Here someone who meant months would lose their data.
    if re.fullmatch(r"[0-9.]+m", text):
        raise InvalidInput(f"{what} is ambiguous: write minutes as 6min, and months in days, such as 180d")
    try:
        length = parse_duration(text)
    except OverflowError:
        length = None
    if not length or length > _LONGEST:
        raise InvalidInput(f"{what} must be a duration, such as 12h, 90d or 2y, or {FOREVER}")
    return text


def length_of(period: str) -> timedelta | None:
    """None for `forever`."""
    return parse_duration(period)
