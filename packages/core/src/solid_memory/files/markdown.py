"""Splitting a Markdown file into sections at its headings."""

import re
from contextlib import suppress

from solid_memory.errors import InvalidInputError
from solid_memory.model.outline import blocks, front_matter


def sections_of(text: str) -> list[tuple[str, str]]:
    """Return the heading and the body of each section that has a body.

    A heading includes the headings above it, as in "Project / Build".
    """
    lines = [line.rstrip() for line in re.split(r"\r\n?|\n", text.removeprefix("\ufeff"))]
    rest = list(enumerate(lines))
    with suppress(InvalidInputError):  # Front matter that is not closed is read as text.
        rest = list(front_matter(iter(rest))[1])
    titles: dict[int, str] = {}
    starts = [(0, rest[0][0] if rest else len(lines), "")]
    for block in blocks(iter(rest)):
        if block.level:
            titles = {level: title for level, title in titles.items() if level < block.level}
            titles[block.level] = " ".join(block.text.split())
            starts.append((block.line, block.last + 1, " / ".join(filter(None, titles.values()))))
    ends = [start for start, _, _ in starts[1:]] + [len(lines)]
    bodies = (
        "\n".join(lines[first:end]).strip() for (_, first, _), end in zip(starts, ends, strict=True)
    )
    return [(heading, body) for (_, _, heading), body in zip(starts, bodies, strict=True) if body]
