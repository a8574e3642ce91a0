"""Telling which turns of a chat are new, when the caller may pass all of it or any part.

Turns are compared only by their hashes, because nothing else remains of one that was erased.
"""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

# This many equal turns in a row are not a coincidence, however brief they are.
_LONG_RUN = 3


class _Run(NamedTuple):
    """Consecutive turns that are both given and stored, and where they start in each list."""

    length: int
    stored_at: int
    given_at: int


def match_turns(
    stored: Sequence[str], given: Sequence[str], is_brief: Sequence[bool]
) -> list[int | None]:
    """Return the position of each given turn among the stored ones, or None if it is new.

    `is_brief` marks the given turns, such as "yes", that are likely to be said more than once.
    """
    shared = min(len(stored), len(given))
    if stored[:shared] == given[:shared]:
        return [i if i < shared else None for i in range(len(given))]
    runs = (run for run in _runs(stored, given) if _is_overlap(run, len(stored), is_brief))
    matches: list[int | None] = [None] * len(given)
    if (run := max(runs, default=None)) is None:
        return matches
    # Around the longest overlap, turns may have been regenerated, dropped or stored late. So they
    # are paired by their texts, in any order.
    unused: dict[str, deque[int]] = defaultdict(deque)
    for j in range(run.stored_at, len(stored)):
        unused[stored[j]].append(j)
    for i in range(run.given_at, len(given)):
        matches[i] = unused[given[i]].popleft() if unused[given[i]] else None
    for j in range(run.stored_at):
        unused[stored[j]].append(j)
    for i in reversed(range(run.given_at)):
        matches[i] = unused[given[i]].pop() if unused[given[i]] else None
    return matches


def _runs(stored: Sequence[str], given: Sequence[str]) -> Iterator[_Run]:
    """Yield each run that can't be made longer."""
    positions = defaultdict(list)
    for j, turn in enumerate(stored):
        positions[turn].append(j)
    for i, turn in enumerate(given):
        for j in positions[turn]:
            if not (i and j and given[i - 1] == stored[j - 1]):
                length, most = 1, min(len(given) - i, len(stored) - j)
                while length < most and given[i + length] == stored[j + length]:
                    length += 1
                yield _Run(length, j, i)


def _is_overlap(run: _Run, stored_count: int, is_brief: Sequence[bool]) -> bool:
    """Return whether a run is the same turns passed again, and not the same words said again."""
    length, stored_at, given_at = run
    if length >= _LONG_RUN or (given_at == 0 and stored_at + length == stored_count):
        return True
    if all(is_brief[given_at : given_at + length]):
        return False
    # The opening turn alone is passed again when the first answer is regenerated.
    is_opening = stored_at == 0 and stored_count <= _LONG_RUN
    return length > 1 or length == len(is_brief) or is_opening
