"""Every host's transcript keeps the day of this machine."""

import pytest

from afterturn.pipeline.hosts.local_time import in_local_zone
from tests.hosts.conversations import WRITERS
from tests.hosts.test_hermes import identities

LOS_ANGELES = "PST8PDT,M3.2.0,M11.1.0"


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize(
    ("at", "hour", "offset"),
    [
        ("2026-03-04T02:00:00.000Z", "2026-03-03T18", "-08:00"),
        ("2026-07-04T02:00:00.000Z", "2026-07-03T19", "-07:00"),
    ],
)
def test_times_get_the_offset_of_their_moment_and_ids_stay(
    write, at, hour, offset, tmp_path, monkeypatch, set_zone
):
    conversation = write(tmp_path, monkeypatch, at, "Output.")
    set_zone("UTC0")
    in_utc = conversation.backfill()
    set_zone(LOS_ANGELES)
    for events in (conversation.live(), conversation.backfill()):
        stamps = [message["at"] for event in events for message in event["messages"]]
        assert {(stamp[:13], stamp[-6:]) for stamp in stamps} == {(hour, offset)}
        assert identities(events) == identities(in_utc)


@pytest.mark.parametrize("at", ["2026-03-04T02:00:00+09:00", "never", None])
def test_another_offset_or_no_time_is_left_alone(at, set_zone):
    set_zone(LOS_ANGELES)
    assert in_local_zone({"at": at})["at"] == at
