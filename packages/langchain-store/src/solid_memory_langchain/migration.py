"""Moving the items of any LangGraph store into a `SolidStore`."""

import asyncio
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from typing import Any, TypeVar, cast

from langgraph.store.base import BaseStore, Item, PutOp
from langgraph.store.base.batch import AsyncBatchedBaseStore

from solid_memory import InvalidInputError, Moved, Progress, Put
from solid_memory_langchain.mapping import Entry, settings_of
from solid_memory_langchain.namespaces import Namespace
from solid_memory_langchain.store import AsyncSolidStore, SolidStore

T = TypeVar("T")
_FIRST_PAGE = 1000
_DATABASES = ("langgraph.store.sqlite", "langgraph.store.postgres")


def migrate(
    source: BaseStore, target: SolidStore | AsyncSolidStore, *, progress: Progress = True
) -> Moved:
    """Copy every item with its namespace, key and dates. The source is only read."""
    if not isinstance(source, BaseStore) or not isinstance(target, SolidStore | AsyncSolidStore):
        raise InvalidInputError("migrate takes an open LangGraph store, and then a SolidStore")
    target.router.view(None)  # What the patterns now give to a user goes to their store first.
    lives, default = _lifetimes(source), (target.ttl_config or {}).get("default_ttl")

    def puts() -> Iterator[Put]:
        for item in _items(source):
            namespace, index = tuple(item.namespace), None
            ttl, end = lives.get((".".join(namespace), item.key), (default, None))
            if isinstance(source, SolidStore | AsyncSolidStore):
                if (record := source.view_of(namespace).get(namespace, item.key)) is None:
                    continue  # Another app's memory.
                settings = settings_of(record.memory)
                index, ttl, end = settings.get("index"), settings.get("ttl"), record.memory.expires
            if end is None or end > datetime.now(UTC):
                put = target.as_put(PutOp(namespace, item.key, item.value, index, ttl))
                entry = cast(Entry, put.value)
                entry.dates = {"created": _utc(item.created_at), "modified": _utc(item.updated_at)}
                entry.expires = end or entry.expires
                target.router.note([namespace])
                yield put

    routed = ((target.router.holder(put.collection), put) for put in puts())
    moved = target.views.move_in(routed, target.embedded, None, progress)
    target.check_sharing(() if target.views.is_fleet else target.view.collections())
    return moved.check()


def _lifetimes(source: Any) -> dict[tuple[str, str], tuple[float | None, datetime | None]]:
    """`BaseStore` shows no TTLs, so they are read from the database stores' own table."""
    if not any(kind.__module__.startswith(_DATABASES) for kind in type(source).__mro__):
        return {}
    columns = ("prefix", "key", "ttl_minutes", "expires_at")
    sql = f"SELECT {', '.join(columns)} FROM store"

    async def awaited() -> Any:
        async with source._cursor() as cursor:
            await cursor.execute(sql)
            return await cursor.fetchall()

    if isinstance(source, AsyncBatchedBaseStore):
        source.list_namespaces(limit=1)  # Raises on the source's own loop, which we would block.
        rows = asyncio.run_coroutine_threadsafe(awaited(), source._loop).result()
    else:
        with source._cursor() as cursor:
            rows = cursor.execute(sql).fetchall()
    rows = ([row[name] for name in columns] if isinstance(row, dict) else row for row in rows)
    return {
        (prefix, key): (ttl, end and _utc(datetime.fromisoformat(str(end))))
        for prefix, key, ttl, end in rows
    }


def _items(source: BaseStore) -> Iterator[Item]:
    namespaces = {tuple(each) for each in _everything(source.list_namespaces)}
    for root in sorted(namespaces):
        # A search also finds what is below its namespace.
        if not any(root[:end] in namespaces for end in range(1, len(root))):
            yield from _below(source, root)


def _below(source: BaseStore, root: Namespace) -> Iterator[Item]:
    found = _everything(partial(source.search, root, refresh_ttl=False))
    # Some stores match a prefix loosely.
    yield from {
        (*i.namespace, i.key): i for i in found if tuple(i.namespace)[: len(root)] == root
    }.values()


def _everything(page: Callable[..., list[T]]) -> list[T]:
    """In one page if the store allows, as the database stores' pages can overlap and leave gaps."""
    limit = _FIRST_PAGE
    while len(found := page(limit=limit, offset=0)) >= limit:
        limit *= 4
    while found and (more := page(limit=limit, offset=len(found))):
        found += more
    return found


def _utc(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
