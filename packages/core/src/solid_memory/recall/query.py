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
    """The filters of `search` and `recall`. A memory must pass all that are given and not None."""

    text: str | None
    """A substring of the memory's text, in any letter case."""
    keywords: Sequence[str] | None
    """Tags that the memory must all have. `categories` works in the same way."""
    categories: Sequence[str] | None
    about: str | None
    attributed_to: str | None
    generated_by: str | None
    user: str | None
    since: datetime | None
    """The earliest `created`, or `modified` if there is none. `since` and `until` are inclusive."""
    until: datetime | None
    include_forgotten: bool
    """Whether to return forgotten memories too."""


def search_memories(items: Iterable[M], **query: Unpack[Query]) -> list[M]:
    """Filter memories that you already have, as `MemoryStore.search` filters a store.

    Args:
        items: The memories to filter.
        **query: The filters that `Query` lists.

    Returns:
        The items that pass every filter, in their original order. Forgotten ones are left out
        unless `include_forgotten` is set.

    Raises:
        InvalidInputError: If a filter is unknown, or its value is invalid.
    """
    passes, wanted = compile_filter(condition_of(query)), query.get("include_forgotten")
    return [
        each for each in items if (wanted or each.invalidated_at is None) and passes(vars(each))
    ]


def condition_of(query: Mapping[str, Any], *, loose_tags: bool = False) -> dict[str, Any]:
    """Return the condition on a memory's fields for every filter but `include_forgotten`.

    With `loose_tags`, the `keywords` filter ignores letter case and spacing.
    """
    check_names(query, Query.__annotations__)
    parts = [
        part
        for name, wanted in query.items()
        if wanted is not None and name != "include_forgotten"
        for part in _conditions(name, wanted, loose_tags)
    ]
    return {"$and": parts} if parts else {}


def check_names(filters: Iterable[str], known: Collection[str]) -> None:
    """Raise if a filter has a name that is not known."""
    if unknown := sorted(set(filters).difference(known)):
        raise InvalidInputError(
            f"there is no filter {unknown[0]!r}; the filters are {', '.join(known)}"
        )


def _conditions(name: str, wanted: object, loose_tags: bool) -> list[dict[str, Any]]:
    if name == "text":
        return [{"text": {"$icontains": STRING.clean(name, wanted)}}]
    if name in ("since", "until"):
        test = {"$gte" if name == "since" else "$lte": TIME.clean(name, wanted)}
        return [{"$or": [{"created": test}, {"created": None, "modified": test}]}]
    field = DATA_FIELDS[name]
    given = field._replace(kind=STRING).clean(wanted) if field.many else [wanted]
    values = [field.kind.clean(name, each) for each in given]
    if loose_tags and name == "keywords":
        values = [{"$ieq": each} for each in values]
    # No memory has an unsafe IRI, so that filter matches nothing. Dropping it would match all.
    return [_NEVER if v is None else {name: {"$some": v} if field.many else v} for v in values]
