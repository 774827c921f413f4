"""Extracts what a person typed from the text that Codex sends in the user's role. Standard library only."""

from __future__ import annotations

import json
import re

from afterturn.pipeline.hosts.command_hooks.turns import as_dict, tag_content

_WRAPPERS = frozenset(
    "skill user_shell_command turn_aborted user_action hook_prompt image audio permissions".split()
)
_WRAPPER_OPENINGS = ("external_", "codex_")
_WRAPPER_ENDINGS = ("_context", "_instructions", "_notification", "_reminder")
_NOTICES = (
    "# AGENTS.md instructions",
    "Another language model started to solve this problem",
    "You were originally given instructions from a user over one or more turns",
    "Warning: apply_patch was requested via",
    "Warning: The maximum number of unified exec processes",
    "Warning: Your account was flagged",
)
_EDITOR_CONTEXT = ("# Context from my IDE setup", "# Files mentioned by the user", "# In app browser")
_ANSWERS = "send_user_message_question_reply"
_OPENING_TAG = r"\s*</?([A-Za-z][\w.-]*)[^<>]{0,1000}>"
_REQUEST_HEADING = r"## My request(?: for Codex)?:"
_COMMENT = r"(?ms)^Comment:\r?\n(.*?)(?=^#|^<|\Z)"


def typed(text: str, kind: str = "unknown") -> str | None:
    """The typed text: None if Codex wrote all of it, and empty for a prompt with only attachments.

    `kind` is Codex's own label for the text, such as `user.text`. Older rollouts have none.
    """
    text, is_labelled_users = text.strip(), kind.startswith("user.")
    if not (is_labelled_users or kind == "unknown") or text.startswith(_NOTICES):
        return None
    if text.startswith(f"<{_ANSWERS}>"):
        return _answers(tag_content(text, _ANSWERS))
    if not (text := _after_wrappers(text, is_labelled_users)):
        return None
    # The app and the editors put sections of context first. Codex takes what follows the last such heading.
    *context, request = re.split(_REQUEST_HEADING, text)
    if context and text.startswith(("#", "<")):
        # Remarks that the user left on a diff or a page are among those sections.
        comments = re.findall(_COMMENT, context[0])
        return "\n".join(filter(None, map(str.strip, [*comments, request])))
    return "" if text.startswith(_EDITOR_CONTEXT) else text


def _after_wrappers(text: str, is_labelled_users: bool) -> str:
    """Remove the XML elements that Codex put at the start of the text."""
    opening_tag, position = re.compile(_OPENING_TAG), 0
    while opening := opening_tag.match(text, position):
        tag, closing = opening[1], f"</{opening[1]}>"
        name = tag.lower().replace("-", "_")
        is_known = name in _WRAPPERS or name.startswith(_WRAPPER_OPENINGS) or name.endswith(_WRAPPER_ENDINGS)
        # Codex adds wrappers often. Each is a whole text in one snake_case element, unlike pasted HTML.
        looks_like_one = "_" in tag and text.endswith(closing) and not is_labelled_users
        if not (is_known or looks_like_one):
            break
        # What a wrapper holds is not escaped, so its last closing tag is the one to trust.
        if (end := text.rfind(closing, opening.start())) >= 0:
            position = end + len(closing)
        elif text.endswith(">"):
            return ""  # Such as the tag before an image, which is closed in another block.
        else:
            break
    return text[position:].strip()


def _answers(listed: str) -> str:
    """The user's answers to the agent's questions, without the questions."""
    try:
        return "\n".join(
            str(answer) for reply in json.loads(listed) if (answer := as_dict(reply).get("answer"))
        )
    except (ValueError, TypeError, RecursionError):
        return ""
