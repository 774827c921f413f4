"""`afterturn eval`, without a model and over HTTP against the scripted server."""

import json
import os
from contextlib import closing

import pytest
from click.testing import CliRunner

from afterturn.testing import Raw, Reply, ScriptedModel, default_script
from afterturn.workers.cli.main import main
from tests.embedder import ScriptedEmbedder


def event(id, text, **fields):
    return {"store": "s", "session": id, "messages": [{"role": "user", "id": id, "content": text}], **fields}


EVENTS = [event("1", "Ines lives in Porto."), event("2", "Our CI is Jenkins.", at="2024-03-01T09:00:00Z")]
QUESTIONS = [
    {"question": "Where does Ines live?", "answer": "Porto", "evidence": ["1"], "category": 4},
    {"question": "Which zeppelin crashed?", "answer": 1937, "evidence": ["2"], "category": 2},
]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


@pytest.fixture
def run(tmp_path, home, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*options, events=EVENTS, questions=QUESTIONS, status=0):
        (tmp_path / "events").write_bytes(lines(events))
        (tmp_path / "questions").write_bytes(questions if isinstance(questions, bytes) else lines(questions))
        done = CliRunner().invoke(main, ["eval", "events", "questions", *options], catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done

    return run


@pytest.fixture
def figures(run):
    return lambda *options, **given: json.loads(run("--json", *options, **given).stdout)


def grading(request):
    if request.task != "grade":
        return default_script(request)
    shown = json.loads(request.text)
    return {"correct": shown["reference"] in shown["answer"]}


@pytest.fixture
def server(home, monkeypatch):
    with ScriptedModel() as server:
        server.script = grading
        for name, value in server.environment().items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("AFTERTURN_RETRY_SECONDS", "0")
        yield server


def test_without_a_model_it_scores_recall_and_leaves_the_home_and_redis_alone(figures, home, monkeypatch):
    monkeypatch.setenv("AFTERTURN_REDIS_URL", f"unix://{home}/no-such.sock")
    result = figures()
    assert (result["questions"], result["evidence_recall"], result["answer_in_block"]) == (2, 0.5, 0.5)
    assert (result["judged_accuracy"], result["calls"], result["without_model"]) == (None, 0, None)
    assert {name: group["evidence_recall"] for name, group in result["categories"].items()} == {
        "4": 1,
        "2": 0,
    }
    assert result["missed"] == [2]
    assert not home.exists()


def test_questions_as_people_save_them_give_the_same_figures(figures):
    typed = [
        {"Question": "Where does Ines live?", "ANSWERS": ["Lisbon", "porto"], "Evidence": 1, "note": "x"}
    ]
    saved = json.dumps(typed, indent=2).replace("\n", "\r\n").encode("utf-16")
    result = figures(questions=saved)
    assert (result["evidence_recall"], result["answer_in_block"], result["warnings"]) == (1, 1, [])


def test_without_evidence_the_answer_is_looked_for_as_whole_words(figures):
    references = [{"answers": ["Porto"]}, {"answer": "Port"}, {"states": ["Porto", "Braga"]}]
    result = figures(questions=[{"question": "Where does Ines live?", **given} for given in references])
    assert result["missed"] == [2, 3]


def test_an_instruction_counts_where_the_block_has_it_as_a_standing_entry(figures):
    rule = "Always answer in metric units."
    asked = {"question": "Where does Ines live?", "evidence": ["3"]}
    result = figures(events=[*EVENTS, event("3", rule)], questions=[asked | {"standing": rule}, asked])
    assert result["missed"] == [2]


def test_a_question_gets_only_what_its_user_may_see(figures):
    events = [event("1", "My locker is number 88.", user="ana"), event("2", "I like tea.", user="bo")]
    questions = [{"question": "Which locker?", "evidence": "1", "user": user} for user in ("ana", "bo", "cy")]
    result = figures(events=events, questions=questions)
    assert result["missed"] == [2, 3]
    assert result["warnings"] == ["1 question with a user who has no events, the first on line 3"]
    assert figures("--sharing", "team", events=events, questions=questions)["missed"] == []


@pytest.mark.parametrize(
    ("questions", "cause"),
    [
        (b"", "holds no questions"),
        (lines(QUESTIONS) + b"{oops\n", "line 3: not valid JSON"),
        ([{"query": "Where?", "answer": "Porto"}], "line 1: a question needs its text in `question`"),
        ([{"question": "Where?"}], "needs `evidence` or an `answer`"),
        ([{"question": "Where?", "answer": "Porto", "store": "other"}], "no event is in the store other"),
    ],
)
def test_bad_questions_are_refused_before_any_request(run, server, questions, cause):
    assert cause in run(questions=questions, status=2).stderr
    assert server.requests == []


def test_the_real_stores_schema_is_used(run, home):
    (home / "stores/s").mkdir(parents=True)
    (home / "stores/s/schema.yaml").write_text("no_such_key: 1")
    assert "no_such_key" in run(status=2).stderr


def test_the_embedder_is_used(figures, monkeypatch):
    with closing(ScriptedEmbedder()) as embedder:
        for name, value in embedder.environment().items():
            monkeypatch.setenv(name, value)
        assert figures()["warnings"] == []
        assert "Which zeppelin crashed?" in embedder.texts


def test_with_a_model_both_runs_are_judged_and_every_call_is_priced(figures, server, monkeypatch):
    monkeypatch.setenv("AFTERTURN_MODEL", "openai:gpt-4o-mini")
    server.script = lambda request: Reply(json.dumps(grading(request)), usage=(1000, 100))
    result = figures()
    baseline = result["without_model"]
    assert (result["judged_accuracy"], baseline["judged_accuracy"], baseline["calls"]) == (0.5, 0.5, 0)
    assert result["calls"] + result["judging"]["calls"] == len(server.requests)
    assert result["input_tokens"] == 1000 * result["calls"] > 0
    assert result["cost"] == pytest.approx(result["calls"] * (1000 * 0.15 + 100 * 0.60) / 1e6)


def test_a_replay_needs_no_model_and_reports_what_was_not_recorded(run, figures, server, monkeypatch):
    recorded = figures("--record", "answers", "--effort", "high")
    assert recorded["cost"] is None
    sent = len(server.requests)
    for name in [name for name in os.environ if name.startswith("AFTERTURN_MODEL")]:
        monkeypatch.delenv(name)
    replayed = figures("--replay", "answers", "--effort", "high")
    for name in ("evidence_recall", "judged_accuracy", "block_tokens", "categories", "without_model"):
        assert replayed[name] == recorded[name]
    assert (replayed["calls"], replayed["not_recorded"]) == (0, {})
    done = run("--replay", "answers", events=[*EVENTS, event("3", "Our tracker is Linear.")], status=1)
    assert "not recorded (extract: 1" in done.stderr
    assert len(server.requests) == sent


def test_a_dream_is_run_on_request_and_replayed(figures, server):
    events = [event("1", "Ines lives in Porto."), event("2", "Ines lives in Porto with her sister Marta.")]
    figures("--record", "answers", "--dream", events=events)
    assert "dream" in [request.task for request in server.requests]
    replayed = figures("--replay", "answers", "--dream", events=events)
    assert (replayed["calls"], replayed["failures"]) == (0, [])


def test_a_refused_key_ends_the_run_with_its_cause(run, server):
    server.script = lambda _: Raw(401, "{}")
    assert "refuses the key" in run(status=1).stderr


def test_a_budget_in_the_homes_file_ends_the_run(run, server, home):
    home.mkdir()
    (home / "afterturn.toml").write_text("store_budgets.s = 1")
    assert "used up a daily token budget" in run(status=1).stderr
    assert len(server.requests) == 1
