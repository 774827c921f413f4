"""Finds `<private>` spans and private keys, also when their end is missing."""

import re

from afterturn.pipeline.privacy.values import Span

_TAG = r"<(/?)private(?:\s[^<>]{0,200}+)?>"
_KEY_START = r"-----? ?begin [a-z0-9 ]{0,30}private key(?: block)? ?-----?"
# What may follow the first line: armour headers, then base64, with real or JSON-escaped line ends.
_KEY_BODY = (
    r"(?:[\s\"',>+]|\\++[nr]|(?:proc-type|dek-info|version|comment|charset):[^\n\\]*+"
    r"|(?:[a-z0-9+/=]|\\/){16,}+|[a-z0-9+/=]++(?=[ \"']*+(?:[\r\n\\…-]|\.\.\.|\Z)))*+"
)
_KEY_END = r"-----? ?end [a-z0-9 ]{0,30}private key(?: block)? ?-----?"
_HEADLESS_BODY = (
    r"(?<![a-z0-9+/=])(?:[a-z0-9+/=]{40,}+(?:\s|\\++[nr])++)++(?:[a-z0-9+/=]++(?:\s|\\++[nr])++)?"
)


def private_spans(text: str, lowered: str) -> list[Span]:
    """Outermost `<private>` spans. One that is never closed runs to the end."""
    if "<private" not in lowered:
        return []
    spans = []
    depth = start = 0
    for tag in re.finditer(_TAG, lowered):
        if not tag[1]:
            start = start if depth else tag.start()
            depth += 1
        elif depth:
            depth -= 1
            if not depth:
                spans.append((start, tag.end()))
    return [*spans, (start, len(text))] if depth else spans


def private_keys(text: str, lowered: str) -> list[Span]:
    """PEM, OpenSSH and PGP private keys, also with their head or their tail cut off."""
    if "private key" not in lowered or "----" not in lowered:
        return []
    spans = []
    # A body stops at the next marker, so no stretch of text is read twice.
    pieces = list(re.finditer(f"({_KEY_START})|{_KEY_END}", lowered))
    for index, marker in enumerate(pieces):
        before = pieces[index - 1] if index else None
        after = pieces[index + 1] if index + 1 < len(pieces) else None
        if marker[1] and after and not after[1]:
            spans.append((marker.start(), after.end()))
        elif marker[1]:
            body = re.compile(_KEY_BODY).match(lowered, marker.end(), after.start() if after else len(text))
            if body and (length := len(body[0].rstrip("\r\n\t \"',>"))):
                spans.append((marker.start(), marker.end() + length))
        elif not (before and before[1]):
            bodies = re.compile(_HEADLESS_BODY).finditer(
                lowered, before.end() if before else 0, marker.start()
            )
            spans += [(body.start(), marker.end()) for body in bodies if body.end() == marker.start()]
    return spans
