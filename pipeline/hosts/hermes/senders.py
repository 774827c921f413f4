"""Who said what in a session of Hermes's gateway. Standard library only.

Hermes records a sender for each session and none for a message. Where several people share a session, only
the plugin learns who sent a turn, while that turn runs.
"""

import re

from afterturn.pipeline.hosts.hermes.rows import Row, words_of
from afterturn.pipeline.hosts.users import user_id

_OBSERVED_SENDER = r"\[[^\n]*\|(\d+)\]\n"
"""How each message opens in a Telegram group that Hermes listens in on."""
_DISPLAY_NAME = r"\[[^\n]{1,300}?\] "
"""How each message opens in any other shared session. People choose that name, so it identifies nobody."""


def is_shared(session: Row) -> bool:
    """Whether everyone in a group or a thread writes to this one session."""
    if session.get("chat_type") in (None, "dm"):
        return False
    # The key of one member's own session ends in that member's id.
    chat = ":".join(str(part) for part in (session.get("chat_id"), session.get("thread_id")) if part)
    key = session.get("session_key")
    return key.endswith(f":{chat}") if key and chat else bool(session.get("thread_id"))


def user_of(session: Row) -> str | None:
    """The one person whose session it is, if the gateway named one."""
    return None if is_shared(session) else user_id(session.get("source"), session.get("user_id"))


def sender_and_words(session: Row, prompt: str) -> tuple[str | None, str]:
    """A prompt's sender as far as the database tells, and the prompt without Hermes's label for them."""
    if not is_shared(session):
        return user_of(session), prompt
    is_observed = session["source"] == "telegram" and not session.get("user_id")
    if is_observed and (label := re.match(_OBSERVED_SENDER, prompt)):
        return user_id("telegram", label[1]), words_of(prompt[label.end() :])
    return None, words_of(prompt[label.end() :]) if (label := re.match(_DISPLAY_NAME, prompt)) else prompt


def with_users(
    session: Row, messages: list[Row], sender: str | None = None, unnamed: str | None = None
) -> list[Row]:
    """Add to each message the `user` whose turn it belongs to.

    The latest turn belongs to `sender` if given, else to the user in the database, else to `unnamed`.
    """
    latest = max((number for number, message in enumerate(messages) if message["role"] == "user"), default=0)
    user, attributed = user_of(session), []
    for number, message in enumerate(messages):
        words = message["content"]
        if message["role"] == "user":
            user, words = sender_and_words(session, words)
        if number == latest:
            user = sender or user or unnamed
        if words or message["role"] != "user":
            attributed.append({**message, "content": words, "user": user})
    return attributed
