import copy
import io
import json

import pytest

from afterturn.pipeline.events.files import Rejection, read_events
from tests.chat_exports import (
    GEMINI_HEADER,
    NO_PARENT,
    chatgpt,
    chatgpt_chat,
    chatgpt_node,
    claude,
    claude_message,
    gemini_message,
)


@pytest.fixture(autouse=True)
def in_utc(set_zone):
    set_zone("UTC")


def read(*records, **options):
    text = "\n".join(map(json.dumps, records))
    found = list(read_events(io.BufferedReader(io.BytesIO(text.encode())), {"store": "s"}, **options))
    events = [json.loads(event.line) for event in found if not isinstance(event, Rejection)]
    return events, [event.cause for event in found if isinstance(event, Rejection)]


def said(*records):
    events, causes = read(*records)
    assert not causes
    return [
        (message["role"], message.get("content") or message["tool_calls"][0]["name"])
        for event in events
        for message in event["messages"]
    ]


EDITED = [
    chatgpt_node("u1", "root", "user", "I live in Porto.", 1),
    chatgpt_node("a1", "u1", "assistant", "Porto it is.", 2),
    chatgpt_node("u2", "root", "user", "I live in Braga.", 3),
    chatgpt_node("a2", "u2", "assistant", "Braga it is.", 4),
]


@pytest.mark.parametrize(
    ("current", "city"), [("a1", "Porto"), ("a2", "Braga"), (None, "Braga"), ("gone", "Braga")]
)
def test_chatgpt_follows_the_current_branch_or_else_the_latest(current, city):
    assert said([chatgpt(EDITED, current)]) == [
        ("user", f"I live in {city}."),
        ("assistant", f"{city} it is."),
    ]


BUSY_CHATGPT = chatgpt(
    [
        chatgpt_node("s", "root", "system", "", None),
        chatgpt_node("c", "s", "user", {"content_type": "user_editable_context", "user_profile": "A vet"}),
        chatgpt_node("h", "c", "user", "Hidden", metadata={"is_visually_hidden_from_conversation": True}),
        chatgpt_node(
            "u",
            "h",
            "user",
            {
                "content_type": "multimodal_text",
                "parts": [
                    {"content_type": "image_asset_pointer", "asset_pointer": "sediment://file_1"},
                    {"content_type": "audio_transcription", "text": "Where is this?"},
                ],
            },
            5,
        ),
        chatgpt_node("t", "u", "assistant", {"content_type": "thoughts", "thoughts": [{"content": "Hm"}]}),
        chatgpt_node("q", "t", "assistant", {"content_type": "code", "text": "f()"}, 6, recipient="python"),
        chatgpt_node(
            "r", "q", "tool", {"content_type": "execution_output", "text": "41.1"}, 7, name="python"
        ),
        chatgpt_node(
            "a",
            "r",
            "assistant",
            'In \ue200entity\ue202["city","Porto",0]\ue201. \ue200cite\ue202t0\ue201',
            None,
        ),
    ],
    "a",
)


def test_chatgpt_keeps_words_and_tools_and_leaves_out_what_was_not_said():
    assert said(BUSY_CHATGPT) == [
        ("user", "[image]\nWhere is this?"),
        ("assistant", "python"),
        ("tool", "41.1"),
        ("assistant", "In Porto."),
    ]
    (event,), _ = read(BUSY_CHATGPT)
    _, call, result, reply = event["messages"]
    assert (event["session"], event["agent"]) == ("c-1", "chatgpt")
    assert call["tool_calls"][0]["id"] == result["tool_call_id"]
    assert reply["at"] == result["at"] == "2026-01-01T10:00:07.250000+00:00"


def test_a_damaged_conversation_is_rejected_alone():
    loop = chatgpt([chatgpt_node("a", "b", "user", "x"), chatgpt_node("b", "a", "user", "y")], "a")
    events, causes = read([loop, chatgpt_chat("Hello there.", conversation_id="c-2")])
    assert [event["session"] for event in events] == ["c-2"]
    assert causes == ["this ChatGPT conversation was not read: its messages' parents form a loop"]


BUSY_CLAUDE = claude(
    [
        claude_message(
            "m1", "human", "Sum it.", attachments=[{"file_name": "a.csv", "extracted_content": "I am"}]
        ),
        claude_message(
            "m2",
            "assistant",
            [
                {"type": "thinking", "thinking": "Hm"},
                {"type": "tool_use", "name": "repl", "input": {"code": "1+1"}},
                {"type": "tool_result", "name": "repl", "content": [{"type": "text", "text": "2"}]},
                {"type": "text", "text": "It is 2."},
            ],
        ),
        claude_message("m3", "human", [], text="Thanks."),
    ]
)


def test_claude_splits_a_reply_at_its_tool_results():
    assert said([BUSY_CLAUDE]) == [
        ("user", "Sum it.\n[file: a.csv]"),
        ("assistant", "repl"),
        ("tool", "2"),
        ("assistant", "It is 2."),
        ("user", "Thanks."),
    ]


def test_claude_follows_the_latest_branch():
    messages = [
        claude_message("m1", "human", "I live in Porto.", 1, parent_message_uuid=NO_PARENT),
        claude_message("m3", "human", "I live in Braga.", 3, parent_message_uuid=NO_PARENT),
        claude_message("m4", "assistant", "Braga it is.", 4, parent_message_uuid="m3"),
        claude_message("m2", "assistant", "Porto it is.", 2, parent_message_uuid="m1"),
    ]
    assert said([claude(messages)]) == [("user", "I live in Braga."), ("assistant", "Braga it is.")]


def test_two_claude_accounts_are_never_one_person():
    export = [claude([claude_message("m", "human", "Hi")], f"k-{name}", name) for name in ("ana", "bo")]
    events, causes = read(export)
    assert len(events) == 1
    assert "another account's" in causes[0]
    assert [event["user"] for event in read(export, by_account=True)[0]] == ["claude:ana", "claude:bo"]


RESULT = [{"functionResponse": {"id": "t1", "name": "shell", "response": {"output": "3 passed"}}}]
CALL = {"id": "t1", "name": "shell", "args": {"command": "pytest"}, "status": "success", "result": RESULT}
GEMINI_TURN = [
    gemini_message("c", "user", [{"text": "<session_context>\nOS: linux</session_context>"}]),
    gemini_message(
        "u", "user", [{"text": "Test @a"}, {"text": "\n--- Content from referenced files ---\nx"}]
    ),
    gemini_message("i", "info", "Update available"),
    gemini_message("g", "gemini", "Running.", toolCalls=[CALL]),
    gemini_message("r", "user", RESULT),
]
GEMINI_SAID = [("user", "Test @a"), ("assistant", "Running."), ("assistant", "shell"), ("tool", "3 passed")]


def test_gemini_session_as_one_object():
    assert said(GEMINI_HEADER | {"messages": GEMINI_TURN}) == GEMINI_SAID
    assert said(GEMINI_HEADER | {"messages": GEMINI_TURN, "kind": "subagent"}) == []


def test_gemini_session_as_lines_is_replayed():
    compressed = [
        gemini_message("z", "user", "<state_snapshot>…"),
        gemini_message("g2", "gemini", "Running."),
    ]
    assert (
        said(
            GEMINI_HEADER | {"kind": "main"},
            *GEMINI_TURN[:3],
            gemini_message("g", "gemini", "Running."),
            *GEMINI_TURN[3:],
            gemini_message("u2", "user", "I live in Porto."),
            gemini_message("a2", "gemini", "Noted."),
            {"$rewindTo": "u2"},
            {"$set": {"lastUpdated": "2026-01-01T11:00:00Z"}},
            {"$set": {"messages": compressed}},
        )
        == GEMINI_SAID
    )


SHAREGPT = {
    "id": 7,
    "system": "Be brief.",
    "conversations": [
        {"from": "human", "value": "Weather?"},
        {"from": "function_call", "value": '{"name": "weather", "arguments": {"city": "Porto"}}'},
        {"from": "observation", "value": "18 C"},
        {"from": "gpt", "value": "Mild."},
    ],
}


def test_sharegpt():
    turn = [("user", "Weather?"), ("assistant", "weather"), ("tool", "18 C"), ("assistant", "Mild.")]
    assert said([SHAREGPT]) == [("system", "Be brief."), *turn]
    assert said(SHAREGPT["conversations"]) == turn
    assert read(SHAREGPT)[0][0]["session"] == "sharegpt-7"


def test_sharegpt_conversations_that_open_alike_stay_apart():
    chats = [
        {"conversations": [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": reply}]}
        for reply in ("Hello.", "Good day.")
    ]
    assert len({event["session"] for event in read(*chats)[0]}) == 2


def _with_each_value_replaced(record, wrong):
    for key, value in record.items() if isinstance(record, dict) else enumerate(record):
        inner = _with_each_value_replaced(value, wrong) if isinstance(value, dict | list) else ()
        for replacement in (wrong, *inner):
            changed = copy.copy(record)
            changed[key] = replacement
            yield changed


@pytest.mark.parametrize(
    "record", [BUSY_CHATGPT, BUSY_CLAUDE, GEMINI_HEADER | {"messages": GEMINI_TURN}, SHAREGPT]
)
def test_a_field_of_the_wrong_type_does_not_stop_the_file(record):
    for wrong in (None, 5, "x", [[]], {"a": 1}):
        for changed in _with_each_value_replaced(record, wrong):
            events, _ = read(changed, {"session": "next", "messages": [{"role": "user", "content": "Hi"}]})
            assert "next" in [event["session"] for event in events]


@pytest.mark.parametrize(
    "extra", [{"memories": [{"memory": "Likes tea"}]}, {"mapping": {}}, {"chat_messages": []}]
)
def test_an_event_with_a_field_of_another_format_is_still_an_event(extra):
    assert said({"messages": [{"role": "user", "content": "Hi"}], **extra}) == [("user", "Hi")]


@pytest.mark.parametrize(
    "record",
    [
        {"history": [{"role": "model", "parts": [{"text": "Mild."}]}]},
        {"contents": [{"role": "model", "parts": [{"text": "Mild."}]}]},
        {"object": "chat.completion", "choices": [{"message": {"role": "assistant", "content": "Mild."}}]},
    ],
)
def test_a_saved_request_or_response(record):
    assert said(record) == [("assistant", "Mild.")]
