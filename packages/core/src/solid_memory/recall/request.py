"""`Request`: what one search asks for, whoever makes it and however it is ranked."""

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Generic, Protocol, TypeVar

from solid_memory.errors import InvalidInputError
from solid_memory.index.column import Mask
from solid_memory.index.index import Index
from solid_memory.index.partition import Rule
from solid_memory.index.selection import Selection
from solid_memory.model.data import Memory

T = TypeVar("T")
Ranked = Iterable[tuple[Memory, float | None]]
"""Memories with their scores, the best first. A memory that was not scored has None."""


class Visibility(Rule, Protocol):
    """Which memories a caller may see. Call it with a memory's labels to test that memory."""

    def partitions(self, index: Index) -> list[str]:
        """Return the partitions that can hold a visible memory."""

    @property
    def expired(self) -> Rule | None:
        """The rule for which expired memories are visible, or None if none is."""

    @property
    def hides_copies(self) -> bool:
        """Whether a memory that repeats a forgotten text is hidden."""


class Filter(Protocol):
    """Which of the visible memories a caller wants."""

    @property
    def passes(self) -> Callable[[Memory], bool]:
        """The test of one memory."""

    def candidates(self, selection: Selection) -> Mask | None:
        """Return a mask of at least the memories that pass, or None if it could be any of them."""


class Results(list[T]):
    """The results of a search, in a list that also says whether the search was complete."""

    pending = 0
    """How many memories had yet to be embedded. If any, better matches may be missing."""


@dataclass(slots=True)
class Request(Generic[T]):
    """One search: what the caller may see, its filter, its page, and the form of its results."""

    visibility: Callable[[tuple[str, ...]], Visibility]
    """Return what is visible, given the owner's labels as they are when the search runs."""
    filter: Filter | None
    present: Callable[[Memory, float | None], T | None]
    """Turn a memory and its score into a result, or into None to leave it out."""
    limit: int | None = None
    offset: int = 0

    def __post_init__(self) -> None:
        check_count("limit", self.limit)
        check_count("offset", self.offset)

    def page(self, ranked: Ranked) -> Results[T]:
        """Return the wanted page of a ranking, and read no further than its end."""
        passes, present = self.filter.passes if self.filter else None, self.present
        results = (
            result
            for memory, score in ranked
            if (passes is None or passes(memory)) and (result := present(memory, score)) is not None
        )
        rest = islice(results, min(self.offset, sys.maxsize), None)
        return Results(islice(rest, self.limit and min(self.limit, sys.maxsize)))


def check_count(name: str, count: object) -> None:
    """Raise unless a limit or an offset is None or a whole number that is not negative."""
    if count is not None and (type(count) is bool or not isinstance(count, int) or count < 0):
        raise InvalidInputError(f"{name} must be a whole number, 0 or more")
