"""Work that a backlog must not repeat for each event."""

from unittest.mock import patch

from afterturn.contracts.events import Source
from afterturn.contracts.jobs import Stage
from afterturn.pipeline.reasoning.language import pasted
from tests.inline import drain, texts, user

TURNS = 20


def test_extraction_decodes_and_scans_each_message_once(client):
    store = client.store("default")
    for number in range(TURNS):
        store.turn_end([user(f"Our kiln{number} service uses Postgres. (It is fine.)")], session="one")
    drain([Stage.INTAKE])
    with (
        patch.object(Source, "model_validate_json", wraps=Source.model_validate_json) as decode,
        patch.object(pasted, "_PASTED", wraps=pasted._PASTED) as pattern,
    ):
        drain([Stage.EXTRACT])
    assert decode.call_count == pattern.finditer.call_count == TURNS
    drain()
    assert len(texts(store)) == TURNS
