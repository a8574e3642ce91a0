"""Three-way merging of texts and blocks. "Ours" is the side that comes first in a conflict."""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher

from solid_memory import merge_text
from solid_memory_letta.mapping import BLOCK_SETTINGS, Json


def likeliest_base(bases: Sequence[Json], text: str) -> Json:
    """Return the version from which `text` was most likely edited.

    `bases` are the versions that Letta has had, oldest first. In a tie the older one wins, which
    can cause a needless conflict but can't undo an edit.
    """
    words = Counter(text.split())

    def distance(base: Json) -> tuple[bool, int]:
        other = Counter(base["text"].split())
        return base["text"] != text, (words - other).total() + (other - words).total()

    return min(bases, key=distance)


def merge_block(bases: Sequence[Json], ours: Json, theirs: Json) -> tuple[Json, bool]:
    """Merge the store's block (`ours`) with Letta's, and also return whether they conflicted."""
    # A running agent writes back only the text, so the other fields use the newest base.
    newest = bases[-1] if bases else {**ours, "tags": []}
    merged = {
        name: ours[name] if theirs[name] == newest[name] else theirs[name]
        for name in BLOCK_SETTINGS
    }
    merged["tags"] = sorted(_merge_lists(newest["tags"], ours["tags"], theirs["tags"]))
    base = likeliest_base(bases, theirs["text"])["text"] if bases else None
    text, conflict = merge_lines(base, ours["text"], theirs["text"])
    return {**merged, "text": text}, conflict


def merge_lines(base: str | None, ours: str, theirs: str) -> tuple[str, bool]:
    """Return the line-by-line merge of two texts, and whether there was a conflict.

    In a conflict both versions of a line are kept, without markers that could mislead a model.
    """
    if ours == theirs:
        return ours, False
    if base is not None and (merged := merge_text(base, ours, theirs)) is not None:
        return merged, False
    lines = _merge_lists(*(_lines(each.removesuffix("\n")) for each in (base or "", ours, theirs)))
    return "\n".join(lines) + "\n" * ours.endswith("\n"), True


def added_lines(text: str, removed: Sequence[str]) -> str:
    """Return the lines of `text` that were added to one of the versions in `removed`.

    Edited lines are left out, because they may still hold part of the old text.
    """
    old = _lines(likeliest_base([{"text": each} for each in removed], text)["text"])
    new = _lines(text)
    known = {line.strip() for each in removed for line in _lines(each) if re.search(r"\w", line)}
    return "\n".join(
        line
        for tag, _, _, first, last in SequenceMatcher(None, old, new).get_opcodes()
        if tag == "insert"
        for line in new[first:last]
        if not any(each in line for each in known)
    ).strip("\n")


def _lines(text: str) -> list[str]:
    return text.split("\n") if text else []


def _merge_lists(base: list[str], ours: list[str], theirs: list[str]) -> list[str]:
    """Return our items, without those that they removed and with those that they added."""
    old, mine, yours = set(base), set(ours), set(theirs)
    kept = [each for each in ours if each in yours or each not in old or not each.strip()]
    both = []
    for _, start, end, first, last in SequenceMatcher(None, kept, theirs).get_opcodes():
        both += kept[start:end]
        both += [each for each in theirs[first:last] if each not in mine and each not in old]
    return both
