"""Splitting Markdown into front matter, headings, list items and paragraphs, line by line.

This is more lenient than CommonMark, to suit notes that people type. It accepts bullets such as
"•", and a code block or comment in a list item lasts until it is closed, however its lines are
indented. A CommonMark parser would end the item there, and take the closing fence for a new block.

The ids of imported notes and of sections are hashes of the texts that this module gives. If a text
changes, a note that someone has erased can be imported again under another id.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import chain, dropwhile, islice

from solid_memory.errors import InvalidInputError

Lines = Iterator[tuple[int, str]]
"""A file's lines, each with its number."""

BULLET = re.compile(r"(?:[-*+•◦▪–]|\d{1,6}[.)])(?:\s+|$)")
HEADING = re.compile(r"(#{1,6})(?:\s+|$)")
RULE = re.compile(r"([-*_=])(?: *\1){2,}$")
FENCE = re.compile(r"`{3,}+(?!.*`)|~{3,}")
_COMMENT = "<!--"
_CODE = 4
"""The indent from which a line is code."""
_KEY = re.compile(r"\s*([\w-]+):(?:\s+|$)")


@dataclass
class Block:
    """A heading, a paragraph, or a top-level list item with all that is nested in it.

    A horizontal rule is a block with no lines.
    """

    line: int
    """The number of its first line."""
    lines: list[str] = field(default_factory=list)
    """Its lines, without the bullet, the heading's marks or the list item's indent."""
    level: int = 0
    """A heading's level, or 0 if it is not a heading."""
    margin: int | None = None
    """The column of a list item's bullet, or None if it is not a list item."""
    last: int = 0
    """The number of its last line."""
    is_unclosed: bool = False
    """Whether the file ends inside one of its code blocks or comments."""

    @property
    def text(self) -> str:
        return "\n".join(self.lines).strip()


def indent_of(line: str) -> int:
    """Return the width of a line's indent, with a tab stop every four columns."""
    return len(line[: len(line) - len(line.lstrip())].expandtabs(4))


def front_matter(lines: Lines) -> tuple[dict[str, list[str]], Lines]:
    """Return the values of each front matter key, and the lines that follow.

    This does not use a YAML parser, because real front matter is often not valid YAML.
    """
    lines = dropwhile(lambda each: not each[1].strip(), lines)
    start = list(islice(lines, 1))
    if not start or start[0][1].strip() != "---":
        return {}, chain(start, lines)
    found: dict[str, list[str]] = {}
    values: list[str] = []
    for number, line in lines:
        text, key = line.strip(), _KEY.match(line)
        if text in ("---", "..."):
            return found, lines
        if text and not found and not key:
            return {}, chain([(number, line)], lines)  # The "---" was a horizontal rule.
        if key and not (indent_of(line) and values):
            values, text = found.setdefault(key[1].lower(), []), line[key.end() :].strip()
        if re.fullmatch(r"[|>][+-]?", text):
            values.append("")
        elif text:
            text = text.removeprefix("- ")
            values.append(text[1:-1] if text[0] == text[-1] and text[0] in "'\"" else text)
    raise InvalidInputError(f'line {start[0][0]}: the front matter is not closed by "---"')


def blocks(lines: Lines, check: Callable[[int, int], None] | None = None) -> Iterator[Block]:
    """Yield the blocks in a file. A code block is part of the paragraph or list item before it.

    `check` is called with a block's first line number and its size each time that the block grows.
    """
    block: Block | None = None
    fence, blanks, size = "", 0, 0
    for number, whole in lines:
        line, text = whole.rstrip(), whole.strip()
        if not text:
            blanks += 1
            continue
        indent = indent_of(line)
        new = None if fence else _new_block(block, Block(number, [text]), indent, blanks)
        if new is not None:
            if block:
                yield block
            block, size = new, 0
        elif block and not fence and block.margin is None and indent < _CODE and RULE.match(text):
            block.level = 1 if text[0] == "=" else 2
        elif block:
            margin = 0 if block.margin is None else block.margin + 2
            block.lines += [""] * blanks + [re.sub(rf"^[ \xa0]{{0,{margin}}}", "", line)]
        assert block is not None
        fence = _fence_after(fence, new.text if new and new.margin is not None else text)
        block.last, block.is_unclosed, blanks, size = number, bool(fence), 0, size + len(line)
        if check:
            check(block.line, size)
    if block:
        yield block


def _fence_after(fence: str, text: str) -> str:
    """Return the opening marker of the code block or comment that is open after a line, or ""."""
    if fence == _COMMENT or (not fence and text.startswith(_COMMENT)):
        return "" if "-->" in text else _COMMENT
    if fence:
        return "" if text.startswith(fence) and not text.strip(fence[0]) else fence
    return opening[0] if (opening := FENCE.match(text)) else ""


def _new_block(current: Block | None, new: Block, indent: int, blanks: int) -> Block | None:
    """Return the block that a line starts, or None if the line belongs to the current block."""
    text = new.lines[0]
    is_open = current is not None and not current.level and bool(current.lines)
    if current and current.margin is not None and indent >= current.margin + 2:
        return None
    if indent >= _CODE and not BULLET.match(text):
        return None if is_open else new
    if RULE.match(text):
        is_underline = current and current.margin is None and len(current.lines) == 1
        is_underline = is_underline and is_open and not blanks and text[0] in "-="
        return None if is_underline else Block(new.line)
    if heading := HEADING.match(text):
        title = text[heading.end() :]
        title = title.rstrip("#") if title.rstrip("#").endswith(" ") else title
        return Block(new.line, [title], level=len(heading[1]))
    if bullet := BULLET.match(text):
        return Block(new.line, [text[bullet.end() :]], margin=indent)
    if current and is_open and (not blanks or FENCE.match(text)):
        return None
    return new
