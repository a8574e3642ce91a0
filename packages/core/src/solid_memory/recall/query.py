"""The owner's filters, given as keyword arguments, and the JSON condition that they stand for."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, TypedDict, TypeVar, Unpack

from solid_memory.errors import InvalidInputError
from solid_memory.model.data import MemoryData
from solid_memory.model.fields import DATA_FIELDS, STRING, TIME
from solid_memory.recall.conditions import compile_filter

M = TypeVar("M", bound=MemoryData)
_NEVER: dict[str, Any] = {"$or": []}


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
    passes, wanted = compile_filter(condition_of(query)), query.get("include_forgotten")
    return [
        each for each in items if (wanted or each.invalidated_at is None) and passes(vars(each))
    ]


def condition_of(query: Mapping[str, Any]) -> dict[str, Any]:
    """Return the condition on a memory's fields for every filter but `include_forgotten`."""
    check_names(query, Query.__annotations__)
    parts = [
        part
        for name, wanted in query.items()
        if wanted is not None and name != "include_forgotten"
        for part in _conditions(name, wanted)
    ]
    return {"$and": parts} if parts else {}


def check_names(filters: Iterable[str], known: Collection[str]) -> None:
    """Raise if a filter has a name that is not known."""
    if unknown := sorted(set(filters).difference(known)):
        raise InvalidInputError(
            f"there is no filter {unknown[0]!r}; the filters are {', '.join(known)}"
        )


def _conditions(name: str, wanted: object) -> list[dict[str, Any]]:
    if name == "text":
        return [{"text": {"$icontains": STRING.clean(name, wanted)}}]
    if name in ("since", "until"):
        test = {"$gte" if name == "since" else "$lte": TIME.clean(name, wanted)}
        return [{"$or": [{"created": test}, {"created": None, "modified": test}]}]
    field = DATA_FIELDS[name]
    given = field._replace(kind=STRING).clean(wanted) if field.many else [wanted]
    values = [field.kind.clean(name, each) for each in given]
    # An unsafe IRI is in no memory. To drop its filter would match them all.
    return [_NEVER if v is None else {name: {"$some": v} if field.many else v} for v in values]
