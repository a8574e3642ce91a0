"""Migration of the items in any LangGraph store into a `SolidStore`."""

import asyncio
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from typing import Any, TypeVar, cast

from langgraph.store.base import BaseStore, Item, PutOp
from langgraph.store.base.batch import AsyncBatchedBaseStore

from solid_memory import InvalidInputError, Moved, Progress, Put
from solid_memory_langchain.mapping import ItemValue, settings_of
from solid_memory_langchain.namespaces import Namespace
from solid_memory_langchain.store import AsyncSolidStore, SolidStore

T = TypeVar("T")
_FIRST_PAGE = 1000
_DATABASES = ("langgraph.store.sqlite", "langgraph.store.postgres")


def migrate(
    source: BaseStore, target: SolidStore | AsyncSolidStore, *, progress: Progress = True
) -> Moved:
    """Copy every item of a LangGraph store, with its namespace, key, value and dates.

    The source is not changed, and the call is safe to repeat. Items from the SQLite and PostgreSQL
    stores and from a `SolidStore` keep their TTLs, and expired items are skipped. Items from other
    stores get the target's `default_ttl`.

    Args:
        source: The store to read. If it is async, call this function with `asyncio.to_thread`.
        target: The store to write. It embeds the items according to its own `index`.
        progress: Whether to show progress, or a function that takes the number done and the total.

    Returns:
        The numbers of items that were found, copied and skipped.

    Raises:
        InvalidInputError: If either store has the wrong type, or if some items can't be stored. In
            the second case, the other items are still copied.
        StorageError: If the target can't be reached.
    """
    if not isinstance(source, BaseStore) or not isinstance(target, SolidStore | AsyncSolidStore):
        raise InvalidInputError("migrate takes an open LangGraph store, and then a SolidStore")
    # Getting a view first assigns the stored items to the users that the current patterns name.
    target.router.view(None)
    ttls, default = _read_ttls(source), (target.ttl_config or {}).get("default_ttl")

    def puts() -> Iterator[Put]:
        for item in _items(source):
            namespace, index = tuple(item.namespace), None
            ttl, end = ttls.get((".".join(namespace), item.key), (default, None))
            if isinstance(source, SolidStore | AsyncSolidStore):
                if (record := source.view_of(namespace).get(namespace, item.key)) is None:
                    continue  # This is a foreign memory.
                settings = settings_of(record.memory)
                index, ttl, end = settings.get("index"), settings.get("ttl"), record.memory.expires
            if end is None or end > datetime.now(UTC):
                put = target.as_put(PutOp(namespace, item.key, item.value, index, ttl))
                value = cast(ItemValue, put.value)
                value.dates = {"created": _utc(item.created_at), "modified": _utc(item.updated_at)}
                value.expires = end or value.expires
                target.router.save_prefixes([namespace])
                yield put

    routed = ((target.router.store_user(put.collection), put) for put in puts())
    moved = target.views.move_in(routed, target.embedded, None, progress)
    target.check_sharing(() if target.views.is_fleet else target.view.collections())
    return moved.check()


def _read_ttls(source: Any) -> dict[tuple[str, str], tuple[float | None, datetime | None]]:
    """Return each item's TTL and expiry time, by its joined namespace and its key.

    `BaseStore` does not expose TTLs, so they are read from the table of the SQLite or PostgreSQL
    store. For any other store, the result is empty.
    """
    if not any(kind.__module__.startswith(_DATABASES) for kind in type(source).__mro__):
        return {}
    columns = ("prefix", "key", "ttl_minutes", "expires_at")
    sql = f"SELECT {', '.join(columns)} FROM store"

    async def awaited() -> Any:
        async with source._cursor() as cursor:
            await cursor.execute(sql)
            return await cursor.fetchall()

    if isinstance(source, AsyncBatchedBaseStore):
        # This raises if we are on the source's event loop, where the next line would deadlock.
        source.list_namespaces(limit=1)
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
    namespaces = {tuple(each) for each in _fetch_all(source.list_namespaces)}
    for root in sorted(namespaces):
        # A search includes nested namespaces, so skip those whose parent is searched.
        if not any(root[:end] in namespaces for end in range(1, len(root))):
            yield from _items_under(source, root)


def _items_under(source: BaseStore, root: Namespace) -> Iterator[Item]:
    found = _fetch_all(partial(source.search, root, refresh_ttl=False))
    # Some stores also return namespaces that only resemble the prefix, so check each one.
    yield from {
        (*i.namespace, i.key): i for i in found if tuple(i.namespace)[: len(root)] == root
    }.values()


def _fetch_all(page: Callable[..., list[T]]) -> list[T]:
    """Return all the results of a paged call, in a single page if the store allows it.

    The pages of the database stores can overlap and leave gaps.
    """
    limit = _FIRST_PAGE
    while len(found := page(limit=limit, offset=0)) >= limit:
        limit *= 4
    while found and (more := page(limit=limit, offset=len(found))):
        found += more
    return found


def _utc(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
