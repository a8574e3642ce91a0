"""The format of a list pasted from an assistant: one memory a line, often as "[date] - text"."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from solid_memory.errors import InvalidInputError
from solid_memory.model.outline import BULLET, FENCE, HEADING, RULE, Block, indent_of
from solid_memory.plugins.formats import Entry, Invalid, LeftOut, Source
from solid_memory.plugins.hookspecs import Format
from solid_memory.transfer.formats.dates import is_dated, split_date
from solid_memory.transfer.formats.lines import check_size, numbered_lines
from solid_memory.transfer.formats.plain import BARE_HEADING, plain_entries

_BOLD = re.compile(r"\*\*[^*]+\*\*:?")


def _strip_bullet(line: str) -> str:
    text = line.strip()
    return text[bullet.end() :] if (bullet := BULLET.match(text)) else text


def _content_lines(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str, bool]]:
    """Yield each line that has content, with its number and whether it is in a code block."""
    is_fenced = False
    for number, line in lines:
        if FENCE.match(text := line.strip()):
            is_fenced = not is_fenced
        elif _strip_bullet(text) and not RULE.match(text):
            yield number, line.rstrip(), is_fenced


def _is_heading(line: str) -> bool:
    text = _strip_bullet(line)
    looks_like_one = HEADING.match(line.strip()) or _BOLD.fullmatch(text) or text.endswith(":")
    return bool(looks_like_one) and not is_dated(text)


def _count_lines(lines: Iterable[tuple[int, str]]) -> Counter[tuple[bool, bool]]:
    """Count the lines that are not headings, keyed by (is in a code block, has a date)."""
    return Counter(
        (is_fenced, is_dated(_strip_bullet(line)))
        for _, line, is_fenced in _content_lines(lines)
        if not _is_heading(line)
    )


def _read(source: Source) -> Iterator[Entry]:
    if source.file.read(5) == b"{\\rtf":
        raise InvalidInputError("it is rich text; save it as plain text")
    counts = _count_lines(numbered_lines(source))
    # An assistant often puts the list in a code block, with remarks before and after it.
    has_chatter = counts[True, True] > 0 or counts[True, False] > counts.total() / 2
    tags: list[str] = []
    held, size, bare_heading = Block(0), 0, 0
    for number, line, is_fenced in _content_lines(numbered_lines(source)):
        text, indent = _strip_bullet(line), indent_of(line)
        is_chatter = has_chatter and not is_fenced
        if held.margin is not None and indent >= held.margin + 2 and not is_dated(text):
            held.lines.append(line.strip())
            check_size(held.line, size := size + len(line))
            continue
        yield from _entries(held, tags, source)
        held, size = Block(number), 0
        if is_chatter and not is_dated(text):
            yield Entry(number, LeftOut("lines outside the code block"))
        elif _is_heading(line):
            if bare_heading:
                yield Entry(bare_heading, BARE_HEADING)
            bare_heading = number
            tags = [title] if (title := _strip_bullet(text.strip("#*: "))) else []
        else:
            held, bare_heading = Block(number, [text], margin=indent), 0
    yield from _entries(held, tags, source)
    if bare_heading:
        yield Entry(bare_heading, BARE_HEADING)


def _entries(block: Block, tags: list[str], source: Source) -> Iterator[Entry]:
    if not block.lines:
        return
    try:
        created, text = split_date(block.text, source.day_first)
    except InvalidInputError as error:
        yield Entry(block.line, Invalid(str(error)))
    else:
        fields = {"text": text, "created": created, "keywords": tags}
        yield from plain_entries(block.line, fields, source)


def _recognises(head: str) -> bool:
    counts = _count_lines(enumerate(head.splitlines()))
    is_mostly_dated = counts[True, True] + counts[False, True] >= counts.total() / 2
    return is_mostly_dated and counts.total() > 0 and not head.lstrip().startswith("---")


LIST = Format((".txt",), _read, recognises=_recognises)
