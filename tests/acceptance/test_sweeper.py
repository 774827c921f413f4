"""The sweeper in a real pipeline."""

import json
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest

from afterturn.contracts.errors import WaitTimeout
from afterturn.pipeline.recall.embeddings.progress import embedded, journal_size
from afterturn.pipeline.recall.embeddings.vector_file import read_header
from tests.embedder import ScriptedEmbedder
from tests.rig import COMMAND, turn, until


@pytest.fixture
def embedder(rig):
    with closing(ScriptedEmbedder()) as server:
        rig.environment |= server.environment()
        yield server


def all_embedded(rig):
    layout = rig.client.stores.existing("default").layout
    return embedded(layout, read_header(layout).embedder, journal_size(layout))


def test_ingest_tells_of_a_failing_text_and_wait_makes_up_for_it(rig, embedder, tmp_path):
    embedder.fails_on = "Paris"
    events = tmp_path / "events.jsonl"
    events.write_text("\n".join(json.dumps(turn(text, text)) for text in ("I live in Paris.", "I like tea.")))
    done = subprocess.run([*COMMAND, "ingest", events], env=rig.environment, capture_output=True, text=True)
    assert done.returncode == 0 and "HTTP 500" in done.stderr
    assert "HTTP 500" in rig.json("status")["problems"][0]
    assert not all_embedded(rig)
    embedder.fails_on = None
    assert rig.json("wait")["problems"] == []
    assert all_embedded(rig)


def test_a_slow_embedder_holds_up_only_those_who_wait_for_it(rig, embedder, impatient, backend):
    embedder.open.clear()
    memory = rig.store.remember("Ana has a dog.")
    rig.up()
    until(lambda: embedder.texts)
    sweeper, held = rig.roles()["sweeper"], time.monotonic()
    path = Path(memory.path)
    original = path.read_text()
    path.chmod(0o600)
    path.write_text(original.replace("a dog", "a cat"))
    if backend == "disk":
        until(lambda: rig.store.log()[0].stage == "edit")
    else:  # A cluster's sweeper undoes the edit.
        until(lambda: path.read_text() == original)
        rig.store.update(memory.id, text="Ana has a cat.")
    receipt = rig.store.turn_end(turn("I like tea.")["messages"])
    rig.settle()
    with pytest.raises(WaitTimeout):
        receipt.wait(max(0.2, held + 5 - time.monotonic()))
    assert rig.roles()["sweeper"] == sweeper
    embedder.open.set()
    receipt.wait(60)
    assert all_embedded(rig) and "Ana has a cat." in embedder.texts
