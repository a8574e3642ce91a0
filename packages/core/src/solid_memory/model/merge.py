"""Three-way merges of text, line by line."""

import re
from collections.abc import Iterator
from difflib import Match, SequenceMatcher
from itertools import accumulate
from typing import NamedTuple

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_FENCES = ("```", "~~~")
_BOM = "\ufeff"
_MAX_COMPARISONS = 3_000_000


class _Hunk(NamedTuple):
    """A replacement of the base's lines from `start` up to `end` with `lines`."""

    start: int
    end: int
    lines: list[str]


class _Edit(NamedTuple):
    """One merged region: which sides changed it, and the lines that were removed and added."""

    is_ours: bool
    is_theirs: bool
    removed: set[str]
    added: set[str]


class _Matcher(SequenceMatcher[str]):
    """A `SequenceMatcher` with a budget of comparisons, because matching can take cubic time.

    Once the budget is spent, the remaining lines all count as changed.
    """

    def __init__(self, old: list[str], new: list[str]) -> None:
        # `autojunk` gives coarser hunks, but saves most of the work on a long, repetitive text.
        super().__init__(None, old, new, autojunk=len(new) > 1000)
        places: dict[str, list[int]] = vars(self)["b2j"]
        self._costs = [0, *accumulate(1 + len(places.get(line, ())) for line in old)]
        self._left = _MAX_COMPARISONS

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> Match:
        cost = self._costs[-1 if ahi is None else ahi] - self._costs[alo]
        if cost > self._left:
            return Match(alo, blo, 0)
        self._left -= cost
        return super().find_longest_match(alo, ahi, blo, bhi)


def split_lines(text: str) -> list[str]:
    """Return the lines of a text with their endings. Only a line feed ends a line."""
    return _LINE.findall(text)


def merge_text(base: str, ours: str, theirs: str) -> str | None:
    """Merge two edited versions of a text, line by line.

    Lines that both sides added in the same place are all kept, theirs first.

    Args:
        base: The text that both sides started from.
        ours: Our version.
        theirs: Their version.

    Returns:
        The text with both sides' edits, or None if they conflict, as when both changed the same
        line in different ways.
    """
    if ours in (base, theirs) or theirs == base:
        return theirs if ours == base else ours
    texts = (base, ours, theirs)
    # The BOM, the final newline and the line ending are properties of the whole file, so they must
    # not count as edits of its lines.
    has_bom = _merge_flag(*(text.startswith(_BOM) for text in texts))
    lacks_newline = _merge_flag(*(text[-1:] not in ("", "\n") for text in texts))
    ending = "\r\n" if _merge_flag(*("\r\n" in text for text in texts)) else "\n"
    if all(text.count("\r\n") in (0, text.count("\n")) for text in texts):
        base, ours, theirs = (re.sub(r"\r?\n", ending, text) for text in texts)
    old, one, other = (_whole_lines(t.removeprefix(_BOM), ending) for t in (base, ours, theirs))
    merged: list[str] = []
    done, last = 0, None
    for start, end, mine, yours in _regions([*_hunks(old, one)], [*_hunks(old, other)]):
        here, there = (_applied(old, start, end, hunks) for hunks in (mine, yours))
        if not mine or not yours or here == there:
            lines = here if mine else there
        elif start == end:
            lines = _union(there, here)
        else:
            return None
        edit = _Edit(bool(mine), bool(yours), {*old[start:end]}, {*lines})
        if last and _may_be_same_edit(last, old[done:start], edit):
            return None
        merged += old[done:start] + lines
        done, last = end, edit
    text = "".join(merged + old[done:])
    return _BOM * has_bom + (text.removesuffix(ending) if lacks_newline else text)


def contains_lines(text: str, other: str) -> bool:
    """Return whether `text` has each line of `other`, in order."""
    return _contains(*(each.removeprefix(_BOM).splitlines() for each in (text, other)))


def _contains(long: list[str], short: list[str]) -> bool:
    rest = iter(long)
    return all(line in rest for line in short)


def _may_be_same_edit(first: _Edit, between: list[str], second: _Edit) -> bool:
    """Return whether both sides added or removed the same line, which their diffs place apart."""
    if first[:2] == second[:2]:
        return False
    gap = set(filter(str.strip, between))
    same = (first.added & second.added, first.removed & second.removed)
    return any(any(map(str.strip, lines)) and gap <= lines for lines in same)


def _merge_flag(base: bool, ours: bool, theirs: bool) -> bool:
    """Return the three-way merge of one flag."""
    return theirs if ours == base else ours


def _whole_lines(text: str, ending: str) -> list[str]:
    return split_lines(text if text[-1:] in ("", "\n") else text + ending)


def _common_prefix_length(one: list[str], other: list[str]) -> int:
    """How many lines the two start with alike."""
    differing = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def _hunks(old: list[str], new: list[str]) -> Iterator[_Hunk]:
    head = _common_prefix_length(old, new)
    tail = _common_prefix_length(old[head:][::-1], new[head:][::-1])
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    for tag, start, end, first, last in _Matcher(old, new).get_opcodes():
        if tag != "equal":
            yield _Hunk(head + start, head + end, new[first:last])


def _regions(
    ours: list[_Hunk], theirs: list[_Hunk]
) -> list[tuple[int, int, list[_Hunk], list[_Hunk]]]:
    """Group overlapping hunks, and return each group's start, end, our hunks and their hunks."""
    regions: list[tuple[int, int, list[_Hunk], list[_Hunk]]] = []
    for hunk, side in sorted([(each, 0) for each in ours] + [(each, 1) for each in theirs]):
        start, end, mine, yours = regions[-1] if regions else (-1, -1, [], [])
        if hunk.start < end or (hunk.start, hunk.end) == (start, end):
            regions[-1] = (start, max(end, hunk.end), mine, yours)
        else:
            mine, yours = [], []
            regions.append((hunk.start, hunk.end, mine, yours))
        (yours if side else mine).append(hunk)
    return regions


def _applied(old: list[str], start: int, end: int, hunks: list[_Hunk]) -> list[str]:
    """Return the lines from `start` up to `end`, with the hunks applied."""
    lines: list[str] = []
    for hunk in hunks:
        lines += old[start : hunk.start] + hunk.lines
        start = hunk.end
    return lines + old[start:end]


def _union(first: list[str], second: list[str]) -> list[str]:
    """Combine two insertions at one place, without repeating the lines that both start with."""
    for short, long in ((second, first), (first, second)):
        if _contains(long, short):
            return long
    shared = _common_prefix_length(first, second)
    # The second insertion must keep its own leading blank line and its own opening code fence.
    fences = [at for at, line in enumerate(first[:shared]) if line.lstrip().startswith(_FENCES)]
    shared = fences[-1] if len(fences) % 2 else shared
    while shared and not first[shared - 1].strip():
        shared -= 1
    return first + second[shared:]
