"""Notices that Ollama has cut a prompt to fit its context. The only sign is a low count of input tokens."""

import re
from collections.abc import Sequence

from pydantic_ai.messages import ModelMessage, ModelResponse, ToolReturnPart, UserPromptPart

PROMPT_CUT = (
    "Ollama cut the prompt to fit its context. "
    "Start it with OLLAMA_CONTEXT_LENGTH=16384 or more, or raise the model's num_ctx."
)

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Japanese kana and Chinese characters.
# The pieces into which tokenizers split a text before they look anything up, so each is at least one token:
# a word with the sign before it, up to three digits, or a run of punctuation.
_PIECE = re.compile(rf"[{_UNSPACED}]{{1,2}}|[^\w\s]?[^\W\d{_UNSPACED}]+|\d{{1,3}}|[^\w\s]+")
_LEAST_TOKENS_PER_PIECE = 0.8
"""A whole prompt has one or more. Ollama keeps at most half of a prompt that it cuts, or about 0.6."""


def was_cut(messages: Sequence[ModelMessage], instructions: str, response: ModelResponse) -> bool:
    # The fingerprint shows an Ollama that is reached as `openai:NAME`.
    fingerprint = (response.provider_details or {}).get("system_fingerprint")
    if response.provider_name != "ollama" and fingerprint != "fp_ollama":
        return False
    parts = [part for message in messages for part in message.parts]
    texts = [str(part.content) for part in parts if isinstance(part, UserPromptPart | ToolReturnPart)]
    pieces = sum(len(_PIECE.findall(text)) for text in [instructions, *texts])
    return 0 < response.usage.input_tokens < pieces * _LEAST_TOKENS_PER_PIECE
