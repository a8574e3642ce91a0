"""`SolidStore`: LangGraph's `BaseStore` over a view of a memory store."""

import asyncio
import os
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

from langgraph.store.base import (
    BaseStore,
    GetOp,
    IndexConfig,
    Item,
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    validate_op_namespace,
)

from solid_memory import Delete, InvalidInputError, MemoryStore, Put, Record, Scope, View
from solid_memory_langchain.indexing import Indexer, Loop
from solid_memory_langchain.mapping import FRAMEWORK, Unindexed
from solid_memory_langchain.namespaces import Shared, listed, user_finder


class SolidStore(BaseStore):
    """A drop-in LangGraph store. Items in a `shared` namespace are memories about its user."""

    def __init__(
        self,
        location: str | os.PathLike[str] | MemoryStore | None = None,
        *,
        index: IndexConfig | None = None,
        app: str = "default",
        shared: Shared = True,
        user: str | None = None,
        **options: Any,
    ) -> None:
        """`options` go to `MemoryStore`. `shared=False` turns sharing off."""
        self._user_of = user_finder(shared, user)
        self.store = MemoryStore.at(location, **options)
        self._owns_store = self.store is not location
        # One-person apps use the same namespaces for different people, so each is its own origin.
        app = app if user is None else f"{app} for {user}"
        self._view = View(self.store, FRAMEWORK, app, share=shared is not False)
        self.index_config = index
        self._indexer = Indexer(index, self._view) if index else None
        # Not the loop's own threads, which an async embedder may need while ours wait for it.
        self._threads = ThreadPoolExecutor(thread_name_prefix="solid-memory")

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return self._run(list(ops), None)

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._threads, self._run, list(ops), loop)

    def close(self) -> None:
        """Close the memory store too, unless it was handed in already open."""
        self._threads.shutdown(wait=False)
        if self._owns_store:
            self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _run(self, ops: list[Op], loop: Loop) -> list[Result]:
        for op in ops:
            validate_op_namespace(op)
        results = [self._read(op, loop) for op in ops]
        puts = {(tuple(op.namespace), op.key): op for op in ops if isinstance(op, PutOp)}
        if puts:
            self._write(list(puts.values()), loop)
        return results

    def _read(self, op: Op, loop: Loop) -> Result:
        if isinstance(op, PutOp):
            return None
        if isinstance(op, GetOp):
            namespace = tuple(op.namespace)
            record = self._view.get(namespace, op.key, self._user_of(namespace))
            return Item(**_item_fields(record)) if record else None
        if isinstance(op, SearchOp):
            found = self._search(op, loop)
            return [SearchItem(**_item_fields(record), score=record.score) for record in found]
        if isinstance(op, ListNamespacesOp):
            return listed(self._view.collections(), op)
        raise InvalidInputError(f"there is no store operation {type(op).__name__}")

    def _search(self, op: SearchOp, loop: Loop) -> list[Record]:
        prefix, view, indexer = tuple(op.namespace_prefix), self._view, self._indexer
        scope = Scope(prefix, self._user_of(prefix), where=op.filter)
        if not op.query:
            return view.list(scope, limit=op.limit, offset=op.offset)
        # A query never drops an item: langmem takes an empty result for a missing profile.
        if indexer is None:
            return view.recall(op.query, scope, limit=op.limit, offset=op.offset, unmatched=True)
        return view.nearest(
            indexer.query(op.query, loop),
            indexer.model(loop),
            scope,
            limit=op.limit,
            offset=op.offset,
            embed=lambda records: indexer.missing(records, loop),
        )

    def _write(self, ops: list[PutOp], loop: Loop) -> None:
        deletes, puts, texts = [], [], []
        for op in ops:
            namespace = tuple(op.namespace)
            user = self._user_of(namespace)
            if op.value is None:
                deletes.append(Delete(namespace, op.key, user))
                continue
            if op.ttl is not None:
                raise InvalidInputError("SolidStore does not expire items, so ttl must be None")
            if not isinstance(op.value, Mapping):
                raise InvalidInputError(f"a value must be a dict, not {type(op.value).__name__}")
            value = Unindexed(op.value) if op.index in (False, []) else dict(op.value)
            puts.append(Put(namespace, op.key, value, user, vectors={}))
            texts.append(self._indexer.texts(value, op.index) if self._indexer else [])
        if self._indexer and any(texts):
            model = self._indexer.model(loop)
            vectors = self._indexer.vectors(texts, loop)
            puts = [
                put._replace(vectors={model: rows}) for put, rows in zip(puts, vectors, strict=True)
            ]
        self._view.write([*puts, *deletes])


def _item_fields(record: Record) -> dict[str, Any]:
    memory = record.memory
    return {
        "namespace": record.collection,
        "key": record.key,
        "value": record.value,
        "created_at": memory.created or memory.updated,
        "updated_at": memory.updated,
    }
