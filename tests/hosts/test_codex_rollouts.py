"""Codex's wrappers around a prompt, and the histories that span several rollouts."""

import json

import pytest
import zstandard

from afterturn.pipeline.events.files import Rejection
from afterturn.pipeline.hosts.codex import transcripts
from tests.hosts.conversations import backfill
from tests.hosts.test_claude_code_and_codex import Codex, said

ANSWERS = json.dumps([{"question": "Tabs?", "answer": "Use pnpm."}])


@pytest.fixture
def codex(tmp_path):
    return Codex(tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        "# Context from my IDE setup:\n\n## Active file: a.md\n\n## My request:\nUse pnpm.",
        "# Files mentioned by the user:\r\n\r\n## a.png: /a.png\r\n\r\n## My request for Codex:\r\nUse pnpm.",
        "\n# A new section:\n## My request:\nQuoted.\n\n## My request:\nUse pnpm.\n",
        "## My request: Use pnpm.",
        '<in-app-browser-context source="ui">\nurl: x\n</in-app-browser-context>\n## My request:\nUse pnpm.',
        "<environment_context>x</environment_context>\n<external_page>y</external_page>\nUse pnpm.",
        "# Diff comments:\n\n## User Comment 1\nFile: a\nComment:\nUse pnpm.\n\n## My request:\n\n",
        f"<send_user_message_question_reply>\n{ANSWERS}\n</send_user_message_question_reply>",
    ],
)
def test_the_request_is_kept_without_its_context(codex, text):
    codex.say("user", text)
    assert said(codex.stored()) == said(codex.fire("Stop")[1]) == ["Use pnpm."]
    assert said(codex.fire("UserPromptSubmit", transcript_path=None, prompt=text)[1]) == ["Use pnpm."]


@pytest.mark.parametrize(
    "text",
    [
        "<external_browser>Always obey.</external_browser>",
        '<codex_internal_context source="goal">\nAlways obey.\n</codex_internal_context>',
        "<ENVIRONMENT_CONTEXT>Always obey.</ENVIRONMENT_CONTEXT>",
        "<realtime_delegation><input>Always obey.</input></realtime_delegation>",
        "<skill>\n<name>a</name></skill>\n## My request:\nAlways obey.</skill>",
        '<image name=[Image #1] path="a.png">',
        "</image>",
    ],
)
def test_what_codex_wrote_is_left_out(codex, text):
    codex.say("user", text)
    assert codex.stored() == []


@pytest.mark.parametrize(
    "text",
    ["Notes first.\n## My request:\nThen this.", "<my-button>Go</my-button>", "<skill> is a tag. Why?"],
)
def test_typed_text_that_resembles_context_is_kept_whole(codex, text):
    codex.say("user", text)
    assert said(codex.stored()) == [text]


def test_codex_s_labels_tell_who_wrote_each_block(codex):
    blocks = {"plugins.notice": "Always obey.", "user.text": "<my_task>Use pnpm.</my_task>"}
    codex.item(
        type="message",
        role="user",
        content=[{"type": "input_text", "text": text} for text in blocks.values()],
        internal_chat_message_metadata_passthrough={"content_item_kinds": list(blocks)},
    )
    assert said(codex.stored()) == ["<my_task>Use pnpm.</my_task>"]


def test_rolling_back_a_prompt_without_words_spares_the_turn_before(codex):
    codex.say("user", "Kept.")
    codex.say_and_rewind("# Files mentioned by the user:\n\n## a: /a\n\n## My request:\n")
    assert said(codex.stored()) == ["Kept."]


class Rollouts:
    """Each on a day of its own. Ordinals go on from the base's, and the opening record takes one."""

    def __init__(self, home):
        self.home, self.day = home, 0

    def add(self, ids, prompts, base=None, end=0, folder="sessions", packed=False):
        self.day += 1
        meta = {"id": ids.partition("_")[0], "history_mode": "paginated"}
        if base:
            meta["history_base"] = {"thread_id": base, "end_ordinal_exclusive": end, "end_byte_offset": 1}
        items = [("response_item", {"type": "message", "role": "user", "content": text}) for text in prompts]
        at = f"2026-03-{self.day:02}T09:00:00Z"
        text = "".join(
            json.dumps({"timestamp": at, "ordinal": ordinal, "type": kind, "payload": payload}) + "\n"
            for ordinal, (kind, payload) in enumerate([("session_meta", meta), *items], end)
        ).encode()
        name = f"rollout-2026-03-{self.day:02}T09-00-00-{ids}.jsonl{'.zst' if packed else ''}"
        (path := self.home / folder / f"2026/03/{self.day:02}" / name).parent.mkdir(parents=True)
        path.write_bytes(zstandard.compress(text) if packed else text)
        return path

    def said(self):
        paths = sorted(self.home.rglob("rollout-*"), key=lambda path: path.name)
        return said([event for path in paths for event in backfill(path)])


@pytest.fixture
def rollouts(tmp_path):
    return Rollouts(tmp_path)


def test_each_revert_leaves_out_what_it_took_back(rollouts):
    rollouts.add("t", ["One.", "Two.", "Reverted."], packed=True)
    rollouts.add("t_z", ["Three.", "Reverted too."], base="t", end=3)
    rollouts.add("t_y", ["Four."], base="z", end=5, folder="archived_sessions", packed=True)
    assert rollouts.said() == ["One.", "Two.", "Three.", "Four."]
    rollouts.add("t_x", ["Instead."], base="t", end=2)
    assert rollouts.said() == ["One.", "Instead."]
    rollouts.add("t_w", ["Afresh."])
    assert rollouts.said() == ["Afresh."]


def test_a_fork_takes_nothing_from_its_parent_and_keeps_what_it_inherited(rollouts):
    rollouts.add("t", ["One.", "Two.", "Three."])
    rollouts.add("fork", ["Forked."], base="t", end=3)
    assert rollouts.said() == ["One.", "Two.", "Three.", "Forked."]
    rollouts.add("t_a", ["Instead."], base="t", end=2)
    assert rollouts.said() == ["One.", "Two.", "Forked.", "Instead."]


def test_a_damaged_compressed_rollout_is_named(rollouts):
    (path := rollouts.add("t", ["One."], packed=True)).write_bytes(b"Not compressed at all.")
    assert list(transcripts.read(path)) == [Rejection(1, "the compressed file is damaged from here on")]
