"""The marker around recalled text. Hosts replay what was injected, and it must never be learned again."""

OPEN = "<afterturn-memory>"
CLOSE = "</afterturn-memory>"


def wrap(block: str) -> str:
    return f"{OPEN}\n{block}\n{CLOSE}"


def escape_markers(text: str) -> str:
    """Replace the marker's tags in stored text, so that it cannot open or close a recalled block."""
    return text.replace(OPEN, "‹afterturn-memory›").replace(CLOSE, "‹/afterturn-memory›")


def strip_recall(text: str) -> str:
    """The text without recalled blocks. A block that a host cut short runs to the end."""
    if OPEN not in text:
        return text
    first, *pieces = text.split(OPEN)
    kept = [first]
    for piece in pieces:
        _, closed, rest = piece.partition(CLOSE)
        if closed:
            kept.append(rest)
        elif not piece.startswith(("\n", "\r\n")):
            kept.append(OPEN + piece)  # Someone is talking about the marker.
    return "".join(kept).strip()
