"""Merging of Letta Code's files in a way that keeps their front matter valid."""

import json
import re
from pathlib import PurePosixPath

from solid_memory import merge_text
from solid_memory_letta.merging import merge_lines

INDEX = "MEMORY.md"
_FRONT_MATTER = re.compile(r"\ufeff?---\r?\n(.*?\n)??---(?:\r?\n|\Z)", re.DOTALL)


def merge_file(base: str | None, ours: str | None, theirs: str | None) -> tuple[str | None, bool]:
    """Return the three-way merge of a file, and whether there was a conflict.

    None stands for a file that does not exist. An edit wins over a deletion.
    """
    if ours in (base, theirs) or theirs == base:
        return theirs if ours == base else ours, False
    if ours is None or theirs is None:
        return theirs if ours is None else ours, False
    fronts, bodies = zip(*map(_split, (base or "", ours, theirs)), strict=True)
    front = merge_text(*fronts)
    # Two values for one key are not valid, so ours wins. Theirs stays in the file's history.
    clashes = front is None or _repeats_a_key(front)
    body, conflict = merge_lines(None if base is None else bodies[0], bodies[1], bodies[2])
    return (fronts[1] if clashes or front is None else front) + body, conflict or clashes


def with_front_matter(path: str, text: str, present: str | None) -> str:
    """Return a note with the front matter that Letta Code requires.

    A note from another editor may have none, or may have it with other line endings. If it has
    none, that of the `present` version is used, or else new front matter is made.
    """
    name = PurePosixPath(path)
    if name.suffix != ".md" or name.name == INDEX or path.startswith("skills/"):
        return text
    front, body = _split(text)
    if front:
        return front.removeprefix("\ufeff").replace("\r\n", "\n") + body
    title = json.dumps(name.stem, ensure_ascii=False)
    front = _split(present or "")[0] or f"---\nname: {title}\ndescription: {title}\n---\n"
    return front + body.removeprefix("\ufeff")


def _split(text: str) -> tuple[str, str]:
    found = _FRONT_MATTER.match(text)
    return (found[0], text[found.end() :]) if found else ("", text)


def _repeats_a_key(front: str) -> bool:
    keys = re.findall(r"^(\w+) *:", front, re.MULTILINE)
    return len(keys) != len(set(keys))
