"""Three days of a bad model are undone and rebuilt, through real workers, and later work is intact."""

import json
from pathlib import Path

from afterturn.testing import ScriptedModel
from tests.rig import turn

DAYS = {2: "Our database is Postgres.", 3: "Our region is eu-west.", 4: "Our CI is Buildkite."}


def script(asked):
    """The bad model files everything as the database, so that each day retires the one before."""
    if asked.task == "judge":
        return {"verdicts": [{"claim": n, "verdict": "pass"} for n, _ in enumerate(asked.claims, 1)]}
    memories = []
    for line in asked.new_lines:
        _, attribute, _, value = line.text.rstrip(".").split()
        attribute = "database" if asked.body["model"] == "bad" else attribute
        triple = {"subject": "we", "attribute": attribute, "value": value, "single": True}
        memories.append({"lines": [line.number], "text": line.text, **triple})
    return {"memories": memories}


def test_a_bad_model_is_reverted_and_its_days_are_rebuilt(rig, tmp_path, backend):
    def ingest(model, days):
        events = [turn(text, f"day-{day}", at=f"2026-03-0{day}") for day, text in days.items()]
        (tmp_path / "events.jsonl").write_text("\n".join(map(json.dumps, events)))
        rig.environment["AFTERTURN_MODEL"] = f"openai:{model}"
        rig.run("ingest", str(tmp_path / "events.jsonl"))

    with ScriptedModel(script) as server:
        rig.environment |= server.environment() | {"AFTERTURN_MODEL_CONCURRENCY": "1"}
        ingest("good", {1: "Our database is MySQL."})
        ingest("bad", DAYS)
        ingest("good", {5: "Our editor is Vim.", 6: "Our wiki is Outline."})
        later = ["Our editor is Vim.", "Our wiki is Outline.\nAsk Ada for access."]
        wiki = rig.store.list()[-1]
        if backend == "disk":
            Path(wiki.path).write_text(Path(wiki.path).read_text() + "Ask Ada for access.\n")
        else:  # A cluster's files are read-only.
            rig.store.update(wiki.id, text=later[1])
        assert rig.texts() == ["Our CI is Buildkite.", *later]

        assert rig.json("revert", "--model", "openai:bad")["conflicts"] == []
        assert rig.texts() == ["Our database is MySQL.", *later]

        (rebuilt,) = rig.json("reconsolidate", "--apply")["stores"]
    assert (len(rebuilt["added"]), rebuilt["dropped"]) == (3, [])
    assert rig.texts() == sorted([*DAYS.values(), *later])
    rig.run("verify")
