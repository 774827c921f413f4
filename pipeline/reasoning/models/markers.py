"""Escapes text that a model's tokenizer could mistake for its own control tokens."""

import re

# Tags and markers such as `</s>`, `<|im_start|>` and `[INST]`, and what JSON leaves bare of line breaks and
# surrogates. In JSON none of these can stand outside a string, so an escape keeps the value. Our own
# placeholder for a secret is no marker.
_MARKUP = re.compile(
    r"<(?=[/|｜A-Za-z])|\[(?!REDACTED)(?=/?[a-z]?[A-Z][A-Z_]{1,30}\])|[\x85\u2028\u2029\ud800-\udfff]"
)


def escape_markers(text: str) -> str:
    """The text with the first character of each marker written as a JSON escape."""
    return _MARKUP.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
