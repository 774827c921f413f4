"""Reading an AGENTS.md or CLAUDE.md as separate instructions, each of which can be reviewed on its own."""

import json
import re
import textwrap
from collections.abc import Iterator
from datetime import datetime
from pathlib import PurePath
from typing import IO

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from afterturn.contracts.errors import InvalidInput, LimitExceeded
from afterturn.contracts.events import Source
from afterturn.pipeline.events.fields import parse_name, sanitize_text
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.portability.statements import ImportedStatement, statement_text

FILE_BYTES = 256 * 1024
"""Hosts put the whole file into every prompt, so real ones are far smaller."""

_EXAMPLES = ("fence", "code_block", "table", "ordered_list")
"""Blocks that belong to the paragraph before them. A numbered list is one procedure, and stays whole."""
_FRONTMATTER = re.compile(r"\A---[ \t]*\n\w[^\n]*:.*?\n---[ \t]*$", re.DOTALL | re.MULTILINE)
_COMMENT = re.compile(r"^[ \t]*<!--.*?(?:-->|\Z)", re.DOTALL | re.MULTILINE)
_INCLUDES = re.compile(r"(?:@\S+\s*)+")


def read_instructions(stream: IO[bytes], filename: str, user: str | None) -> list[ImportedStatement | str]:
    """Each instruction, or why it cannot be imported. Without a user they are shared, as with `remember`."""
    name, now = parse_name(PurePath(filename).name, "the file's name"), datetime.now().astimezone()
    found: list[ImportedStatement | str] = []
    for line, context, words in _instructions(_read_text(stream)):
        try:
            if _INCLUDES.fullmatch(words):
                raise InvalidInput("it includes another file, which is not followed; import that file too")
            text = statement_text(context + words)
        except InvalidInput as error:
            found.append(f"line {line}: {error}")
            continue
        source = Source(
            role="user",
            content=text,
            id=f"imported-{digest(text)}",
            at=now,
            session="imported-instructions",
            user=user,
            shared=user is None,
        )
        found.append(ImportedStatement(source, review=f"imported from {name}, line {line}"))
    if not found:
        raise InvalidInput(f"{name} holds no instructions")
    return found


def _read_text(stream: IO[bytes]) -> str:
    if len(data := stream.read(FILE_BYTES + 1)) > FILE_BYTES:
        raise LimitExceeded(f"a file of instructions is past the limit of {FILE_BYTES >> 10} KiB")
    try:
        text = data.decode(json.detect_encoding(data)).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError:
        raise InvalidInput("the file is not UTF-8 text; save it as UTF-8") from None
    for hidden in (_FRONTMATTER, _COMMENT):
        text = hidden.sub(lambda found: "\n" * found[0].count("\n"), text)  # Line numbers stay the same.
    # As a whole, because a private span or a key may cover several paragraphs.
    return sanitize_text(text)


def _instructions(text: str) -> Iterator[tuple[int, str, str]]:
    """Each paragraph and list item: its line, the headings and lead-in that give it meaning, and its words."""
    lines = text.split("\n")
    blocks = SyntaxTreeNode(MarkdownIt().enable("table").parse(text)).children
    headings: dict[str, str] = {}
    lead_in, joined = "", 0
    for number, block in enumerate(blocks):
        if number < joined or block.type == "hr":
            continue
        if block.type == "heading":
            headings = {tag: heading for tag, heading in headings.items() if tag < block.tag}
            if not _is_title(block, blocks):
                headings[block.tag] = block.children[0].content.rstrip(": ")
            continue
        context = f"{' > '.join(headings.values())}: " if headings else ""
        if block.type == "bullet_list":
            yield from ((_line(item), context + lead_in, _words(item, lines)) for item in block.children)
            lead_in = ""
            continue
        words, joined = _words(block, lines), number + 1
        following = blocks[joined].type if joined < len(blocks) else None
        # "Never commit:" must stay with each item of its list, or the items would say the opposite.
        if block.type == "paragraph" and following == "bullet_list" and _leads_in(words):
            lead_in = f"{words} "
            continue
        while joined < len(blocks) and blocks[joined].type in _EXAMPLES:
            words, joined = f"{words}\n{_words(blocks[joined], lines)}", joined + 1
        yield _line(block), context, words


def _is_title(heading: SyntaxTreeNode, blocks: list[SyntaxTreeNode]) -> bool:
    """Whether it is the only first-level heading, and so says nothing about any one instruction."""
    return heading is blocks[0] and [block for block in blocks if block.tag == "h1"] == [heading]


def _leads_in(paragraph: str) -> bool:
    """Whether it ends in a colon, or is an unfinished sentence. A note such as "Updated: May" is neither."""
    words = paragraph.rstrip("*_`)\"' ")
    is_finished = words.endswith((".", "!", "?", "。", "！", "？"))
    return words.endswith((":", "：")) or not (is_finished or ": " in words)


def _line(block: SyntaxTreeNode) -> int:
    return block.map[0] + 1 if block.map else 0


def _words(block: SyntaxTreeNode, lines: list[str]) -> str:
    """A block as it was written, but for a list item's marker and the line breaks within a paragraph."""
    if block.type == "paragraph":
        return " ".join(block.children[0].content.split())
    if block.type == "list_item":
        return "\n".join(_words(child, lines) for child in block.children)
    written = lines[slice(*block.map)] if block.map else []
    return textwrap.dedent("\n".join(line.rstrip() for line in written)).strip("\n")
