"""Exact search: the filters that a memory must pass."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import TypedDict, TypeVar, Unpack

from solid_memory.errors import InvalidInputError
from solid_memory.model.data import MemoryData
from solid_memory.model.fields import DATA_FIELDS, IRI, STRING, TIME

M = TypeVar("M", bound=MemoryData)
Test = Callable[[MemoryData], bool]


class Query(TypedDict, total=False):
    """All given filters must hold. One that is None is not applied."""

    text: str | None
    """A part of the text, in any letter case."""
    keywords: Sequence[str] | None
    categories: Sequence[str] | None
    about: str | None
    attributed_to: str | None
    generated_by: str | None
    user: str | None
    since: datetime | None
    """Inclusive, like `until`. Both look at `created`, or else `modified`."""
    until: datetime | None
    include_forgotten: bool


def search_memories(items: Iterable[M], **query: Unpack[Query]) -> list[M]:
    """The items that pass every filter, in their order. Forgotten ones only on request."""
    found = [
        item for item in items if item.invalidated_at is None or query.get("include_forgotten")
    ]
    for test in tests_of(query):
        found = list(filter(test, found))
    return found


def tests_of(query: Query) -> list[Test]:
    """A test for each filter but `include_forgotten`."""
    if unknown := sorted(query.keys() - Query.__annotations__.keys()):
        raise InvalidInputError(
            f"there is no filter {unknown[0]!r}; the filters are {', '.join(Query.__annotations__)}"
        )
    return [
        _test(name, wanted)
        for name, wanted in query.items()
        if wanted is not None and name != "include_forgotten"
    ]


def _test(name: str, wanted: object) -> Test:
    if name == "text":
        part = STRING.clean(name, wanted).casefold()
        return lambda item: part in item.text.casefold()
    if name in ("since", "until"):
        bound = TIME.clean(name, wanted)
        within = bound.__le__ if name == "since" else bound.__ge__
        return lambda item: bool((moment := item.created or item.modified) and within(moment))
    field = DATA_FIELDS[name]
    if not field.many:
        value = field.clean(wanted)
        # An unsafe IRI is in no memory. Dropping the filter would match them all.
        return lambda item: value is not None and getattr(item, name) == value
    given = field._replace(kind=STRING).clean(wanted)
    values = {IRI.clean(name, each) for each in given} if field.kind is IRI else set(given)
    return lambda item: values.issubset(getattr(item, name))
