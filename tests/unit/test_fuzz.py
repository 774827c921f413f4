"""Whatever a parser is given, it answers or refuses with `InvalidInput`, and it does not hang.

Good inputs are damaged at random from a fixed seed. `FUZZ_ROUNDS=50` searches fifty times as long.
"""

import io
import json
import os
import random
import signal
from contextlib import suppress
from datetime import UTC, datetime
from importlib.resources import files

import pytest

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.events import Event
from afterturn.pipeline.events.envelope import Envelope
from afterturn.pipeline.events.files import read_events
from afterturn.pipeline.hosts.backfill import read_transcript, reader_of
from afterturn.pipeline.privacy.redaction import redact
from afterturn.pipeline.reasoning.language.dates import describe, find_dates, make_absolute
from afterturn.pipeline.store import memory_file
from afterturn.pipeline.store.schema import parse_vocabulary

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "1"))
CPU_SECONDS = 5
AT = "2026-03-10T09:00:00Z"
MARKS = [
    *" \t\n\r\0\"'\\:=-.,/@<>[]{}#&*!|?%09aZé年十²٣İ\u2028\ufeff\ud800",
    *["---\n", "\n  - ", "&a ", "*a", "!!int ", "? ", "<<: ", "%YAML 1.3\n", "\\U99999999", "\\ud800"],
    *["0000", "9999", "99999999999999999999", "1e999", "<private>", "-----BEGIN "],
]
VALUES = [None, True, 0, -1, 10**30, 1e308, float("nan"), "", "x", "\ud800", "\0", [], {}, [[]], [None], [{}]]
VALUES += [{"type": []}, "0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59-23:00", "x" * 2000]

SECRETS = [
    'export API_KEY="abc123def456ghi789" and my password is hunter2!',
    "postgres://ada:s3cret@db.example/app Authorization: Bearer abcdef0123456789abcdef",
    "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBg\n-----END PRIVATE KEY----- <private>mine</private>",
    'card 4111 1111 1111 1111, 密码是 abc12345, {"token": "a1b2c3d4e5"} curl -u ada:pw --password x1',
]
DATES = [
    "We met 3 weeks ago, on March 5th, 2024, and again last Friday; it is due in 10 days.",
    "From 2023-02-28 to 12/31/2025, the day after tomorrow, next summer, two years from now, Q3 2021.",
    "我们三天前见过，2024年2月29日，下周五，去年十二月，10个月后，上个月15号。",
]
MEMORY = f"""---
id: "d39dc54cc96f"
kind: fact
status: active
subject: "we"
single: true
occurred_on: 2026-03-10
valid_from: "{AT}"
supersedes: ["d43be3226418"]
sources:
  - session: "s"
    message: "m7"
    quote: "Our CI moved."
mine: {{a: [1, 2]}}
---
Our CI moved.
"""
TEXT = {"type": "text", "text": "I live in Oslo."}
CALL = {"id": "c", "type": "function", "function": {"name": "bash", "arguments": '{"command": "ls"}'}}
USE = {"type": "tool_use", "id": "c", "name": "Skill", "input": {"skill": "release"}}
RESULT = {"type": "tool_result", "tool_use_id": "c", "content": [TEXT], "is_error": False}
CHAT = [
    {"role": "user", "content": "I live in Oslo.", "id": "m", "name": "Ada", "at": AT},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "content": "ok", "tool_call_id": "c"},
]
EVENTS = [
    {"kind": "turn_end", "store": "a", "id": "e", "session": "s", "at": AT, "user": "u", "messages": CHAT},
    {"messages": [{"role": "assistant", "content": [TEXT, USE]}], "outcome": {"score": 1, "skills": ["a"]}},
    {"role": "user", "content": [RESULT]},
    CHAT,
]


def chained(id_field, parent_field, records):
    return [
        {id_field: f"r{n}", parent_field: f"r{n - 1}" if n else None, "timestamp": AT, **record}
        for n, record in enumerate(records)
    ]


def pi_session(version):
    call = {"type": "toolCall", "id": "c", "name": "read", "arguments": {"path": "a/SKILL.md"}}
    messages = [
        {"role": "user", "content": [TEXT]},
        {"role": "assistant", "content": [TEXT, call], "stopReason": "toolUse"},
        {"role": "toolResult", "content": [TEXT], "toolCallId": "c", "toolName": "read"},
    ]
    entries = chained("id", "parentId", [{"type": "message", "message": message} for message in messages])
    return [{"type": "session", "version": version, "id": "s", "cwd": "/app", "timestamp": AT}, *entries]


TRANSCRIPTS = {
    "pi": pi_session(3),
    "openclaw": pi_session(4),
    "claude-code": chained(
        "uuid",
        "parentUuid",
        [
            {"type": role, "sessionId": "s", "cwd": "/app", "message": {"role": role, "content": blocks}}
            for role, blocks in [("user", [TEXT]), ("assistant", [TEXT, USE]), ("user", [RESULT])] * 2
        ],
    ),
    "codex": [
        {"type": kind, "timestamp": AT, "payload": payload}
        for kind, payload in [
            ("session_meta", {"id": "s", "cwd": "/app", "source": "cli"}),
            (
                "response_item",
                {"type": "message", "role": "user", "content": [TEXT | {"type": "input_text"}]},
            ),
            ("response_item", {"type": "function_call", "call_id": "c", "name": "shell", "arguments": "{}"}),
            ("response_item", {"type": "function_call_output", "call_id": "c", "output": "ok"}),
            ("event_msg", {"type": "thread_rolled_back", "num_turns": 0}),
        ]
    ],
    "hermes": [
        {
            "id": "s",
            "source": "cli",
            "parent_session_id": None,
            "tool_call_count": 1,
            "cwd": "/app",
            "messages": [message | {"timestamp": 1773133200} for message in CHAT],
        }
    ],
}


@pytest.fixture
def survives():
    """A hang is measured in this process's CPU time, which a busy machine does not stretch."""

    def hangs(*_):
        pytest.fail(f"no answer after {CPU_SECONDS} s of CPU")

    def check(parse, inputs):
        for given in inputs:
            signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS)
            try:
                with suppress(InvalidInput):
                    parse(given)
            except BaseException as error:
                error.add_note(f"Given {len(given)} of: {given[:2000]!r}")
                raise

    previous = signal.signal(signal.SIGVTALRM, hangs)
    yield check
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    signal.signal(signal.SIGVTALRM, previous)


def damaged_texts(texts, count):
    """One in fifty repeats a piece to 20,000 characters, which is what makes a pattern backtrack."""
    chance = random.Random(0)
    for number in range(count * ROUNDS):
        text = chance.choice(texts)
        for _ in range(chance.randint(1, 4)):
            start, other = chance.randrange(len(text) + 1), chance.choice(texts)
            piece = chance.choice(["", chance.choice(MARKS), other[chance.randrange(len(other)) :][:12]])
            text = text[:start] + piece + text[start + chance.choice([0, 0, 1, 3, 10]) :]
        if number % 50 == 0:
            piece = text[start : start + chance.randint(1, 8)] or " "
            text = text[:start] + piece * (20_000 // len(piece)) + text[start:]
        yield text


def damaged_records(records, count):
    """Files in which values have the wrong type or are missing, and then files with broken syntax."""
    chance = random.Random(0)
    for _ in range(count * ROUNDS):
        copy = json.loads(json.dumps(records))
        for _ in range(chance.randint(1, 3)):
            holder, key = chance.choice(list(places(copy)))
            if holder is not copy and chance.random() < 0.2:
                del holder[key]
            else:
                holder[key] = json.loads(json.dumps(chance.choice(VALUES)))
        yield lines(copy)
    yield from damaged_texts([lines(records)], count // 3)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def saved(text):
    return text.encode(errors="surrogatepass")


def accepted(results):
    """What is accepted must be readable by intake."""
    return [Event.model_validate_json(result.line) for result in results if isinstance(result, Envelope)]


def test_redaction(survives):
    def parse(text):
        assert "hidden-words" not in redact(f"<private>hidden-words</private> {text}")

    survives(parse, damaged_texts(SECRETS, 1500))


@pytest.mark.parametrize("year", [1, 2024, 9999])
def test_dates(survives, year):
    said_at = datetime(year, 12, 31, tzinfo=UTC) if year > 1 else datetime(1, 1, 1, tzinfo=UTC)

    def parse(text):
        end = 0
        for mention in find_dates(text, said_at):
            assert end <= mention.start < mention.end <= len(text)
            assert describe(mention)
            end = mention.end
        make_absolute(text, said_at)

    survives(parse, damaged_texts(DATES, 200))


def test_event_records(survives):
    def parse(text):
        return accepted(read_events(io.BufferedReader(io.BytesIO(saved(text))), {"store": "default"}))

    assert len(parse(lines(EVENTS))) == len(EVENTS)
    survives(parse, damaged_records(EVENTS, 400))


@pytest.mark.parametrize("host", TRANSCRIPTS)
def test_host_transcripts(survives, tmp_path, host):
    path = tmp_path / "session.jsonl"

    def store_of(folder):
        assert folder is None or isinstance(folder, str)
        return "default"

    def parse(text):
        path.write_bytes(saved(text))
        reader = reader_of(path)
        return reader and accepted(read_transcript(path, reader, {}, store_of))

    assert parse(lines(TRANSCRIPTS[host]))[0].agent == host
    survives(parse, damaged_records(TRANSCRIPTS[host], 300))


def test_memory_files(survives):
    path = "memories/fact/ci.md"

    def parse(text):
        memory = memory_file.parse(saved(text), path)
        try:
            assert memory_file.parse(memory_file.render(memory), path).text == memory.text
        except InvalidInput as error:
            pytest.fail(f"what was read cannot be read once it is written: {error}")

    rendered = memory_file.render(memory_file.parse(saved(MEMORY), path)).decode()
    survives(parse, damaged_texts([MEMORY, rendered], 400))


def test_schemas(survives):
    shipped = sorted((files("afterturn.pipeline.store") / "schemas").iterdir(), key=str)
    texts = ["".join(schema.read_text().splitlines(keepends=True)[:14]) for schema in shipped]
    survives(lambda text: parse_vocabulary(saved(text), "schema.yaml"), damaged_texts(texts, 300))


@pytest.mark.parametrize(
    "text", ["%YAML 1.3\n--- a", 'a: "\\U99999999"', 'a: "\\U00110000"', "? [{a: b}]\n: c"]
)
def test_yaml_that_trips_its_library_is_refused(text):
    with pytest.raises(InvalidInput, match="not valid YAML"):
        parse_vocabulary(text.encode(), "schema.yaml")
    with pytest.raises(InvalidInput, match="not valid YAML"):
        memory_file.parse(f"---\n{text}\n---\nText.".encode(), "memories/fact/a.md")
