"""Translates the messages of frameworks and SDKs, as objects or as their JSON, into plain chat messages.

Formats are told by their shape, so no framework is imported. Nothing here validates or redacts: `messages.py`
does that to the result. The hook loads this package only for a message that is not plain already.
"""

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.events.fields import Json, object_fields, split_fields
from afterturn.pipeline.events.formats import chat, gemini, langchain, pydantic_ai, responses, vercel
from afterturn.pipeline.events.formats.builder import fields_of, listed

_OWNER_FIELDS = ("user", "session", "agent", "shared", "at")
"""What any message may say about itself. Each of the messages that it becomes says the same."""


def translate(sent: object, what: str) -> list[object]:
    """The chat messages that one message becomes: none for bookkeeping, several if it has tool results."""
    if isinstance(sent, tuple | list) and len(sent) == 2 and isinstance(sent[0], str):
        return translate({"role": sent[0], "content": sent[1]}, what)  # LangChain's short form.
    if callable(to_item := getattr(sent, "to_input_item", None)):
        sent = to_item()  # The OpenAI Agents SDK wraps each Responses item.
    if (message := object_fields(sent)) is None:
        raise InvalidInput(f"{what} must be a JSON object, or a message object of a supported framework")
    if (inner := _inside_response(message)) is not None:
        return [one for item in inner for one in _translate_message(fields_of(item), what)]
    return _translate_message(message, what)


def is_message(record: Json) -> bool:
    """Whether a record of a file has the shape of a message, in any format."""
    shapes = (pydantic_ai.matches, gemini.matches, langchain.matches, responses.matches)
    if "role" in record or any(matches(record) for matches in shapes):
        return True
    return "messages" not in record and bool(_inside_response(record))


def _translate_message(message: Json, what: str) -> list[object]:
    for known in (pydantic_ai, vercel, gemini, langchain, responses):
        if known.matches(message):
            own = {k: v for k, v in split_fields(message, _OWNER_FIELDS, what)[0].items() if v is not None}
            return [own | one for one in known.translate(message)]
    return [*chat.translate(message)]


def _inside_response(sent: Json) -> list[object] | None:
    """The messages in a provider's whole response, of its first choice. None for anything else."""
    if sent.get("object") == "response":
        return listed(sent.get("output"))
    for choices, field in (("choices", "message"), ("candidates", "content")):
        if isinstance(sent.get(choices), list):
            first = [fields_of(choice).get(field) for choice in listed(sent[choices])[:1]]
            return [message for message in first if message is not None]
    return None
