"""Moving the items of any LangGraph store into a `SolidStore`."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from typing import TypeVar, cast

from langgraph.store.base import BaseStore, Item, PutOp

from solid_memory import InvalidInputError, Moved, Progress, Put
from solid_memory_langchain.mapping import Entry
from solid_memory_langchain.namespaces import Namespace
from solid_memory_langchain.store import AsyncSolidStore, SolidStore

T = TypeVar("T")
_FIRST_PAGE = 1000


def migrate(
    source: BaseStore, target: SolidStore | AsyncSolidStore, *, progress: Progress = True
) -> Moved:
    """Copy every item with its namespace, key and dates. The source is only read."""
    if not isinstance(target, SolidStore | AsyncSolidStore):
        raise InvalidInputError("the target must be a SolidStore")
    ttl = (target.ttl_config or {}).get("default_ttl")

    def as_put(item: Item) -> Put:
        put = target._put(PutOp(tuple(item.namespace), item.key, item.value, ttl=ttl))
        dates = {"created": _in_utc(item.created_at), "modified": _in_utc(item.updated_at)}
        cast(Entry, put.value).dates = dates
        return put

    puts = map(as_put, _items(source))
    moved = target.view.move_in(puts, embed=target._embedded, progress=progress)
    target._check_sharing(target.view.collections())
    return moved.check()


def _items(source: BaseStore) -> Iterator[Item]:
    namespaces = {tuple(each) for each in _everything(source.list_namespaces)}
    for root in sorted(namespaces):
        # A search also finds what is below its namespace.
        if not any(root[:end] in namespaces for end in range(1, len(root))):
            yield from _below(source, root)


def _below(source: BaseStore, root: Namespace) -> Iterator[Item]:
    view = source.view if isinstance(source, SolidStore | AsyncSolidStore) else None
    found = _everything(partial(source.search, root, refresh_ttl=False))
    for (namespace, key), item in {(tuple(i.namespace), i.key): i for i in found}.items():
        # Some stores match a prefix loosely, and ours adds other apps' memories.
        if namespace[: len(root)] == root and (view is None or view.get(namespace, key)):
            yield item


def _everything(page: Callable[..., list[T]]) -> list[T]:
    """In one page if the store allows, as the database stores' pages can overlap and leave gaps."""
    limit = _FIRST_PAGE
    while len(found := page(limit=limit, offset=0)) >= limit:
        limit *= 4
    while found and (more := page(limit=limit, offset=len(found))):
        found += more
    return found


def _in_utc(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
