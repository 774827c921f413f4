"""Other spellings of our fields are understood, and a field that we do not know is refused by name."""

from datetime import UTC, datetime

import pytest

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.events.fields import canonical_fields, parse_time

KNOWN = ("user", "session", "agent", "at", "all_users")


@pytest.mark.parametrize(
    ("spelling", "field"),
    [
        *[(spelling, "user") for spelling in ("user", " User", "user_id", "userId", "USER-ID")],
        *[(spelling, "session") for spelling in ("session_id", "sessionId", "thread_id", "conversationId")],
        ("agent_id", "agent"),
        ("timestamp", "at"),
        ("createdAt", "at"),
        ("allUsers", "all_users"),
    ],
)
def test_other_spellings_become_our_names(spelling, field):
    assert canonical_fields({spelling: "x"}, KNOWN, "the body") == {field: "x"}


def test_a_spelling_is_unknown_where_its_field_is():
    with pytest.raises(InvalidInput, match=r"the body has an unknown field: 'user_id'\. It takes query"):
        canonical_fields({"query": "x", "user_id": "ada"}, ["query"], "the body")


def test_spellings_that_agree_are_one_field():
    sent = {
        "user": None,
        "user_id": 7,
        "userId": "7",
        "timestamp": 1773129600,
        "at": "2026-03-10T09:00+01:00",
    }
    assert canonical_fields(sent, KNOWN, "an event") == {"user": 7, "at": "2026-03-10T09:00+01:00"}


@pytest.mark.parametrize(
    "sent",
    [
        {"user": "ada", "user_id": "bob"},
        {"user": "", "user_id": "bob"},
        {"user": "ada", "User": "bob"},
        {"thread_id": "1", "session_id": "2"},
        {"at": "2026-03-10", "timestamp": 1773129600},
    ],
)
def test_spellings_that_disagree_are_refused(sent):
    first, second = sent
    with pytest.raises(InvalidInput, match=f"both '{first}' and '{second}'"):
        canonical_fields(sent, KNOWN, "an event")


def test_the_error_stays_short_whatever_the_fields_are_called():
    with pytest.raises(InvalidInput) as refused:
        canonical_fields({f"{number}\n" + "x " * 5000: 1 for number in range(1000)}, KNOWN, "an event")
    assert len(str(refused.value)) < 1000
    assert "\n" not in str(refused.value)


@pytest.mark.parametrize("scale", [1, 1.0, 10**3, 10**6, 10**9])
@pytest.mark.parametrize("quoted", [False, True])
def test_unix_times_are_read_in_any_usual_unit(scale, quoted):
    sent = 1710101200 * scale
    assert parse_time(str(sent) if quoted else sent, "at") == datetime(2024, 3, 10, 20, 6, 40, tzinfo=UTC)


@pytest.mark.parametrize("sent", [True, 0, -1, 2026, 20260310, 20260310090000, float("nan"), 1e300, [1]])
def test_other_numbers_are_no_times(sent):
    with pytest.raises(InvalidInput, match="or a Unix time"):
        parse_time(sent, "at")
