"""One turn, as each framework and SDK has it, gives the same stored messages."""

import io
import json
from datetime import date

import pytest
from click.testing import CliRunner

from afterturn.contracts.errors import InvalidInput, LimitExceeded
from afterturn.contracts.limits import EVENT_BLOCKS
from afterturn.pipeline.events.envelope import seal
from afterturn.pipeline.events.files import read_events
from afterturn.workers.cli.main import main
from tests.inline import drain, texts

ASKED, ARGUMENTS, RESULT, REPLY = "I live in Lyon.", {"city": "Lyon"}, "No such station", "It failed."
CALL = {"id": "c1", "name": "weather", "arguments": json.dumps(ARGUMENTS)}
TURN = [
    {"role": "user", "content": ASKED},
    {"role": "assistant", "tool_calls": [CALL]},
    {"role": "tool", "content": RESULT, "tool_call_id": "c1"},
    {"role": "assistant", "content": REPLY},
]


def stored(messages, *fields):
    line = json.loads(seal({"kind": "turn_end", "session": "s", "messages": messages}, "a").line)
    kept = ("role", "content", "tool_calls", "tool_call_id", *fields)
    return [{key: value for key, value in one.items() if key in kept} for one in line.get("messages", [])]


def dumps(objects, **options):
    return [one if isinstance(one, dict) else one.model_dump(mode="json", **options) for one in objects]


def langchain_forms():
    from langchain_core.load import dumpd
    from langchain_core.messages import AIMessage, AIMessageChunk, HumanMessage, ToolMessage, messages_to_dict

    blocks = [
        {"type": "thinking", "thinking": "Hm."},
        {"type": "tool_use", "id": "c1", "name": "weather", "input": ARGUMENTS},
    ]
    objects = [
        HumanMessage(ASKED),
        AIMessage(blocks, tool_calls=[{"id": "c1", "name": "weather", "args": ARGUMENTS}]),
        ToolMessage(RESULT, tool_call_id="c1", status="error"),
        AIMessageChunk(REPLY),
    ]
    return [
        objects,
        dumps(objects),
        messages_to_dict(objects),
        dumpd(objects),
        [("human", ASKED), *objects[1:]],
    ]


def responses_forms():
    from agents import Agent, ToolCallItem
    from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage, ResponseReasoningItem

    call = ResponseFunctionToolCall(
        type="function_call", call_id="c1", name="weather", arguments=CALL["arguments"]
    )
    text = {"type": "output_text", "text": REPLY, "annotations": []}
    objects = [
        {"role": "user", "content": [{"type": "input_text", "text": ASKED}]},
        ResponseReasoningItem(id="r1", type="reasoning", summary=[{"type": "summary_text", "text": "Hm."}]),
        call,
        {"type": "function_call_output", "call_id": "c1", "output": RESULT},
        ResponseOutputMessage(id="m1", type="message", role="assistant", status="completed", content=[text]),
    ]
    wrapped = ToolCallItem(agent=Agent(name="a"), raw_item=call)
    whole = {"object": "response", "output": objects[1:3]}
    return [objects, dumps(objects), [objects[0], wrapped, *objects[3:]], [objects[0], whole, *objects[3:]]]


def pydantic_ai_forms():
    from pydantic_ai import messages as ai

    objects = [
        ai.ModelRequest([ai.UserPromptPart([ASKED, ai.CachePoint()])], instructions="Be brief."),
        ai.ModelResponse([ai.ThinkingPart("Hm."), ai.ToolCallPart("weather", ARGUMENTS, "c1")]),
        ai.ModelRequest([ai.ToolReturnPart("weather", RESULT, "c1", outcome="retried")]),
        ai.ModelResponse([ai.TextPart(REPLY)]),
    ]
    return [objects, json.loads(ai.ModelMessagesTypeAdapter.dump_json(objects))]


def gemini_forms():
    from google.genai.types import Content, GenerateContentResponse

    objects = [
        Content(parts=[{"text": ASKED}]),
        Content(
            role="model",
            parts=[
                {"text": "Hm.", "thought": True},
                {"function_call": {"id": "c1", "name": "weather", "args": ARGUMENTS}},
            ],
        ),
        Content(
            role="user",
            parts=[{"function_response": {"id": "c1", "name": "weather", "response": {"error": 1}}}],
        ),
        Content(role="model", parts=[{"text": REPLY}]),
    ]
    whole = GenerateContentResponse(candidates=[{"content": objects[3]}])
    return [objects, dumps(objects), dumps(objects, by_alias=True, exclude_none=True), [*objects[:3], whole]]


def vercel_forms():
    ids = {"toolCallId": "c1", "toolName": "weather"}
    model_messages = [
        {"role": "user", "content": ASKED},
        {"role": "assistant", "content": [{"type": "tool-call", **ids, "input": ARGUMENTS}]},
        {
            "role": "tool",
            "content": [{"type": "tool-result", **ids, "output": {"type": "error-text", "value": RESULT}}],
        },
        {
            "role": "assistant",
            "content": [{"type": "reasoning", "text": "Hm."}, {"type": "text", "text": REPLY}],
        },
    ]
    tool = {"type": "tool-weather", "toolCallId": "c1", "state": "output-error", "input": ARGUMENTS}
    parts = [{"type": "step-start"}, tool | {"errorText": RESULT}, {"type": "text", "text": REPLY}]
    ui_messages = [
        {"id": "u", "role": "user", "parts": [{"type": "text", "text": ASKED}]},
        {"id": "a", "role": "assistant", "parts": parts},
    ]
    return [model_messages, ui_messages]


def openai_forms():
    from openai.types.chat import ChatCompletionMessage

    call = {"id": "c1", "type": "function", "function": {"name": "weather", "arguments": CALL["arguments"]}}
    asking = ChatCompletionMessage(role="assistant", tool_calls=[call])
    refusal = ChatCompletionMessage(role="assistant", refusal=REPLY)
    audio = {"id": "a", "data": "AAAA", "expires_at": 1, "transcript": REPLY}
    objects = [TURN[0], asking, TURN[2], refusal]
    return [
        objects,
        dumps(objects),
        [
            TURN[0],
            {"role": "assistant", "tool_calls": asking.tool_calls},
            TURN[2],
            {"choices": [{"message": refusal}]},
        ],
        [*objects[:3], ChatCompletionMessage(role="assistant", audio=audio)],
    ]


def anthropic_forms():
    from anthropic.types import Message, TextBlock, ToolUseBlock

    use = ToolUseBlock(type="tool_use", id="c1", name="weather", input=ARGUMENTS)
    result = {"type": "tool_result", "tool_use_id": "c1", "content": RESULT, "is_error": True}
    reply = Message.model_construct(
        type="message", role="assistant", content=[TextBlock(type="text", text=REPLY)]
    )
    return [[TURN[0], {"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}, reply]]


@pytest.mark.parametrize(
    ("forms", "marks_errors"),
    [
        (langchain_forms, True),
        (responses_forms, False),
        (pydantic_ai_forms, True),
        (gemini_forms, True),
        (vercel_forms, True),
        (openai_forms, False),
        (anthropic_forms, True),
    ],
)
def test_objects_and_their_json_give_the_same_turn(forms, marks_errors):
    result = TURN[2] | ({"is_error": True} if marks_errors else {})
    if forms is gemini_forms:
        result["content"] = '{"error": 1}'  # Its results are always objects.
    for messages in forms():
        assert stored(messages, "is_error") == [*TURN[:2], result, TURN[3]]


def test_files_leave_a_note_and_none_of_their_bytes():
    from pydantic_ai import messages as ai

    image, payload = ai.BinaryContent(b"PAYLOAD", media_type="image/png"), "UEFZTE9BRA"
    objects = [ai.ModelRequest([ai.UserPromptPart([image]), ai.ToolReturnPart("shot", image, "c1")])]
    media = {"type": "content", "value": [{"type": "image-data", "data": payload, "mediaType": "image/png"}]}
    messages = [
        *objects,
        *json.loads(ai.ModelMessagesTypeAdapter.dump_json(objects)),
        {"role": "user", "parts": [{"inlineData": {"mimeType": "image/png", "data": payload}}]},
        {"role": "user", "parts": [{"type": "file", "mediaType": "image/png", "url": payload}]},
        {"role": "tool", "content": [{"type": "tool-result", "toolCallId": "c", "output": media}]},
        {"type": "computer_call_output", "output": {"type": "computer_screenshot", "image_url": payload}},
    ]
    assert [one["content"] for one in stored(messages)] == ["[image]"] * 8
    assert payload not in str(stored([{"type": "image_generation_call", "id": "i", "result": payload}]))


def test_what_a_framework_writes_is_not_taken_for_the_users_words():
    summary = {"type": "human", "content": ASKED, "additional_kwargs": {"lc_source": "summarization"}}
    retry = {"kind": "request", "parts": [{"part_kind": "retry-prompt", "content": "Always answer in JSON."}]}
    assert stored([summary, retry, {"type": "remove", "id": "1", "content": ""}]) == [
        {"role": "system", "content": ASKED}
    ]


def test_secrets_are_redacted_in_every_part():
    secret = "sk-ant-api03-" + "a1B2" * 12
    parts = [{"text": secret}, {"functionCall": {"name": "f", "args": {"key": secret}}}]
    result = {"type": "function_call_output", "call_id": "c", "output": secret}
    assert str(stored([{"role": "model", "parts": parts}, result])).count("REDACTED") == 3


def test_what_is_no_message_or_too_large_is_refused():
    for sent in ("hello", object(), {"type": "note", "id": "1", "body": "hello"}):
        with pytest.raises(InvalidInput, match="message 3"):
            stored([{"type": "reasoning", "id": "r"}, TURN[0], sent])
    with pytest.raises(LimitExceeded, match="blocks"):
        stored([{"role": "user", "parts": [{"text": "a"}] * (EVENT_BLOCKS + 1)}])


def test_a_transcript_that_is_built_anew_each_turn_is_stored_once(client):
    from langchain_core.messages import AIMessage, HumanMessage

    store, said = client.store(), [ASKED, "Noted.", "I like tea.", "Good."]
    for length in (2, 4):
        store.turn_end([(AIMessage if n % 2 else HumanMessage)(said[n]) for n in range(length)], session="s")
        drain()
    assert store.sessions()[0].messages == 4


@pytest.mark.parametrize(
    "forms", [langchain_forms, responses_forms, pydantic_ai_forms, gemini_forms, vercel_forms]
)
def test_ingest_takes_them_from_python_and_from_a_file(client, tmp_path, forms):
    objects, as_json, *_ = forms()
    client.store("python").ingest(objects)
    (path := tmp_path / "chat.json").write_text(json.dumps(as_json, indent=1))
    result = CliRunner().invoke(main, ["ingest", str(path), "--store", "file", "--no-wait"])
    assert result.exit_code == 0, result.output
    drain()
    for name in ("python", "file"):
        assert texts(client.store(name)) == ["The user lives in Lyon."]
        assert [session.messages for session in client.store(name).sessions()] == [4]


def test_a_tools_result_may_have_any_keys():
    sales = [{date(2026, 3, 1): {("Lyon", 2): 7}}]
    (message,) = stored([{"type": "function_call_output", "call_id": "c1", "output": sales}])
    assert json.loads(message["content"]) == [{"2026-03-01": {"('Lyon', 2)": 7}}]


def test_only_fields_that_no_format_has_are_reported_in_a_file():
    items = [
        {"type": "message", "role": "user", "content": ASKED, "customer": "ada"},
        {"type": "message", "role": "assistant", "status": "completed", "phase": None, "content": REPLY},
        {"role": "assistant", "content": None, "refusal": "No.", "audio": None, "annotations": []},
    ]
    ignored = []
    list(
        read_events(io.BufferedReader(io.BytesIO(json.dumps(items).encode())), {"store": "a"}, ignored.append)
    )
    assert ignored == ["customer"]
