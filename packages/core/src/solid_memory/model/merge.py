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
    """The lines of the base from `start` up to `end` become `lines`."""

    start: int
    end: int
    lines: list[str]


class _Edit(NamedTuple):
    is_ours: bool
    is_theirs: bool
    removed: set[str]
    added: set[str]


class _Matcher(SequenceMatcher[str]):
    """It can take cubic time. Once its allowance is spent, what is left counts as all changed."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        # Its shortcut gives coarser hunks, and spares a long, repetitive text most of the work.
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
    """With their ends. Unlike `splitlines`, only a line feed ends one."""
    return _LINE.findall(text)


def merge_text(base: str, ours: str, theirs: str) -> str | None:
    """Both sides' edits of `base`, or None if they changed one line in different ways.

    Lines that both added in one place are all kept, theirs first.
    """
    if ours in (base, theirs) or theirs == base:
        return theirs if ours == base else ours
    texts = (base, ours, theirs)
    # These belong to the file, and so must not count as edits of its lines.
    has_bom = _merge_flag(*(text.startswith(_BOM) for text in texts))
    lacks_newline = _merge_flag(*(text[-1:] not in ("", "\n") for text in texts))
    ending = "\r\n" if _merge_flag(*("\r\n" in text for text in texts)) else "\n"
    if all(text.count("\r\n") in (0, text.count("\n")) for text in texts):
        base, ours, theirs = (re.sub(r"\r?\n", ending, text) for text in texts)
    old, one, other = (
        _terminated_lines(t.removeprefix(_BOM), ending) for t in (base, ours, theirs)
    )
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
    """Whether `text` has each line of `other`, in order."""
    return _contains(*(each.removeprefix(_BOM).splitlines() for each in (text, other)))


def _contains(long: list[str], short: list[str]) -> bool:
    rest = iter(long)
    return all(line in rest for line in short)


def _may_be_same_edit(first: _Edit, between: list[str], second: _Edit) -> bool:
    """Whether both sides added or removed one line, and their diffs only place it differently."""
    if first[:2] == second[:2]:
        return False
    gap = set(filter(str.strip, between))
    same = (first.added & second.added, first.removed & second.removed)
    return any(any(map(str.strip, lines)) and gap <= lines for lines in same)


def _merge_flag(base: bool, ours: bool, theirs: bool) -> bool:
    return theirs if ours == base else ours


def _terminated_lines(text: str, ending: str) -> list[str]:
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
    """Runs of hunks that overlap, with those of each side."""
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
    lines: list[str] = []
    for hunk in hunks:
        lines += old[start : hunk.start] + hunk.lines
        start = hunk.end
    return lines + old[start:end]


def _union(first: list[str], second: list[str]) -> list[str]:
    for short, long in ((second, first), (first, second)):
        if _contains(long, short):
            return long
    shared = _common_prefix_length(first, second)
    # The second needs its own blank line before it, and its own start of a code block.
    fences = [at for at, line in enumerate(first[:shared]) if line.lstrip().startswith(_FENCES)]
    shared = fences[-1] if len(fences) % 2 else shared
    while shared and not first[shared - 1].strip():
        shared -= 1
    return first + second[shared:]
