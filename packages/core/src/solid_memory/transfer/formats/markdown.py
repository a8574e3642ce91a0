"""The Markdown format. It writes a list for people to read, and reads that list or any notes.

An export escapes the markup in each text, and keeps the other fields as JSON in a comment.
"""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import chain, groupby, pairwise
from typing import Any, BinaryIO

from solid_memory.errors import InvalidInputError
from solid_memory.model.data import Memory
from solid_memory.model.jsontext import from_json, to_json
from solid_memory.model.outline import Block, Lines, blocks, front_matter
from solid_memory.model.times import in_local_time
from solid_memory.model.users import OWNER
from solid_memory.plugins.formats import Contents, Entry, Invalid, LeftOut, Source
from solid_memory.plugins.hookspecs import Format
from solid_memory.transfer.formats.dates import read_date, split_date
from solid_memory.transfer.formats.lines import check_size, numbered_lines
from solid_memory.transfer.formats.plain import BARE_HEADING, as_row, field_name, plain_entries

_MARK = "<!-- solid-memory "
_MARKED = re.compile(r"(?<!\\)<!--\s*solid-memory\s")
_TITLE = re.compile(r"\s*#.*" + _MARKED.pattern)
_MARKUP = re.compile(
    r"(?P<invisible>\A\s|\s\Z|(?<=\n)[^\S\n]|[^\S\n](?=\n)"
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069])"
    r"|(?P<number>^\d+)(?P<stop>[.)])|^[-+=:]|[\\`*_\[\]<>&~|$#]",
    re.MULTILINE,
)
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])|&#(\d{1,5});")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_LEAD_IN = 7
"""The level of a line that introduces a list with a colon. It ranks below all real headings."""


def _escaped(text: str) -> str:
    """Escape a text so that none of it is taken for markup, and no white space is lost."""

    def replacement(found: re.Match[str]) -> str:
        if found["invisible"]:
            return f"&#{ord(found[0])};"
        return f"{found['number']}\\{found['stop']}" if found["number"] else "\\" + found[0]

    return _MARKUP.sub(replacement, text)


def _one_line(text: str) -> str:
    return _escaped(" ".join(text.split()))


def _comment(fields: dict[str, str]) -> str:
    """Return the HTML comment that holds a memory's or a heading's fields."""
    text = re.sub("[<>\x7f-\x9f]|(?<=-)-", lambda c: f"\\u{ord(c[0]):04x}", to_json(fields))
    return f"{_MARK}{text} -->"


def _write(contents: Contents, file: BinaryIO) -> None:
    file.write(f"# Memories {_comment({})}\n".encode())
    for user, memories in groupby(contents.memories(), lambda memory: memory.user):
        about = _comment({"user": user} if user else {})
        file.write(f"\n## {_one_line(user or 'No user')} {about}\n\n".encode())
        for memory in memories:
            file.write(_list_item(memory).encode())


def _list_item(memory: Memory) -> str:
    row = as_row(memory)
    row.pop("text", None)
    shown = [
        _local_day(memory.created) if memory.created else "",
        memory.origin or "",
        *(f"#{keyword}" for keyword in memory.keywords),
        *(state for state in ("private", "forgotten") if state in row),
    ]
    details = _one_line(" · ".join(filter(None, shown)) or "undated")
    # Two spaces at the end of a line make Markdown keep the line break.
    text = _escaped(memory.text).replace("\n", "  \n  ")
    return f"- {text}  \n  *{details}* {_comment(row)}\n"


def _local_day(moment: datetime) -> str:
    return in_local_time(moment).date().isoformat()


def _comment_fields(line: str) -> dict[str, Any]:
    """Return the fields in the comment at the end of an exported line."""
    fields = from_json(_MARKED.split(line)[-1].removesuffix("-->").strip())
    if not isinstance(fields, dict):
        raise InvalidInputError("it is not a JSON object")
    return fields


def _exported_fields(block: Block) -> dict[str, Any]:
    """Return the fields of a memory or a heading that an export wrote."""
    *lines, last = (line.strip() for line in block.text.split("\n"))
    try:
        fields = _comment_fields(last)
    except InvalidInputError:
        raise InvalidInputError("its closing comment is damaged, or has text after it") from None
    if any(map(_MARKED.search, lines)):
        raise InvalidInputError("it runs into the next memory, whose bullet is missing")
    text = _ESCAPE.sub(lambda found: found[1] or chr(int(found[2])), "\n".join(lines))
    return fields if block.level else fields | {"text": text}


def _read(source: Source) -> Iterator[Entry]:
    front, lines = front_matter(numbered_lines(source))
    shared = _file_fields(front, source)
    if "description" in front and "name" in front:
        text = f"{' '.join(front['description']).strip()}\n\n{_body(lines)}"
        yield from plain_entries(1, shared | {"text": text}, source)
        return
    sections = [(0, shared)]
    for block, following in pairwise(chain(blocks(lines, check_size), [Block(0)])):
        if block.margin is None and not block.level:
            sections = [each for each in sections if each[0] < _LEAD_IN]
            ends_in_colon = len(block.lines) == 1 and block.text.rstrip("*_").endswith(":")
            block.level = _LEAD_IN if ends_in_colon and following.margin is not None else 0
        try:
            if block.is_unclosed:
                raise InvalidInputError("a code block or comment is not closed")
            if block.level:
                is_bare = not following.line or 0 < following.level <= block.level
                if is_bare and not _MARKED.search(block.text):
                    yield Entry(block.line, BARE_HEADING)
                sections = [each for each in sections if each[0] < block.level]
                sections.append((block.level, _fields_under(block, sections[-1][1], source)))
            elif _MARKED.search(block.text):
                yield from plain_entries(block.line, _exported_fields(block), source)
            elif block.text.startswith("<!--") and block.text.partition("-->")[1:] == ("-->", ""):
                yield Entry(block.line, LeftOut("comments"))
            elif block.text:
                created, text = split_date(block.text, source.day_first)
                fields = sections[-1][1] | ({"created": created} if created else {})
                yield from plain_entries(block.line, fields | {"text": text}, source)
        except InvalidInputError as error:
            yield Entry(block.line, Invalid(str(error)))


def _body(lines: Lines) -> str:
    """Return the rest of a file as one text."""
    found, size = [], 0
    for _, line in lines:
        found.append(line.rstrip())
        check_size(1, size := size + len(line))
    return "\n".join(found).strip()


def _file_fields(front: dict[str, list[str]], source: Source) -> dict[str, Any]:
    """Return the fields that a file's name and front matter give to all of its memories."""
    fields: dict[str, Any] = {"keywords": []}
    if (day := _DAY.match(source.name)) and read_date(day[0], None):
        fields["created"] = day[0]
    for key, values in front.items():
        name = "keywords" if key in ("type", "title") else field_name(key)
        if name == "keywords":
            words = values if key == "title" else ",".join(values).strip("[]").split(",")
            fields[name] += [word for each in words if (word := each.strip(" '\"#"))]
        elif name in ("user", "created", "modified") and values:
            fields[name] = values[0]
    return fields


def _fields_under(heading: Block, above: dict[str, Any], source: Source) -> dict[str, Any]:
    """Return the fields for the memories under a heading, which gives them a tag or a date."""
    if _MARKED.search(heading.text):
        marked = _exported_fields(heading)
        # A line added by hand has no exported id, so it may not use the reserved owner label.
        return above | (marked if marked.get("user") != OWNER else {"user": None})
    title = heading.text.strip("*_: ")
    # A heading such as "2027" or "May 2027" may well be a topic.
    if len(re.findall(r"\w+", title)) >= 3 and (created := read_date(title, source.day_first)):
        return above | {"created": created}
    return above | {"keywords": [*above["keywords"], *filter(None, [title])]}


MARKDOWN = Format((".md", ".markdown"), _read, _write, lambda head: bool(_TITLE.match(head)))
