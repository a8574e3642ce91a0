"""`SolidStore`: LangGraph's `BaseStore` over a view of a memory store."""

import asyncio
import logging
import os
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from datetime import UTC, datetime
from functools import partial
from typing import Any, Literal, Self, TypeVar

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
    TTLConfig,
    validate_op_namespace,
)

from solid_memory import (
    CallOrder,
    Delete,
    ErasureReceipt,
    Fleet,
    InvalidInputError,
    Memory,
    MemoryStore,
    Put,
    Record,
    Scope,
    StoreFor,
    View,
    Views,
    in_tenant,
    one_look,
    open_stores,
)
from solid_memory_langchain.indexing import Indexer, Loop
from solid_memory_langchain.learning import ShapeLearner
from solid_memory_langchain.mapping import FRAMEWORK, Entry, LangGraphMapping
from solid_memory_langchain.namespaces import Namespace, Patterns, Shared, listed
from solid_memory_langchain.ordering import joined, paths_of, prefix_of
from solid_memory_langchain.routing import Router
from solid_memory_langchain.shapes import Shape, standard_value
from solid_memory_langchain.ttl import Sweeper, lifetime, refresh, sweep
from solid_memory_langchain.values import as_json

T = TypeVar("T")
_log = logging.getLogger("solid_memory")


class _Store(BaseStore):
    """All but the calls that `AsyncSolidStore` has as coroutines."""

    supports_ttl = True

    def __init__(
        self,
        location: str | os.PathLike[str] | MemoryStore | Fleet | StoreFor | None = None,
        *,
        index: IndexConfig | None = None,
        ttl: TTLConfig | None = None,
        app: str = "default",
        shared: Shared = True,
        user: str | None = None,
        tenant: str | None = None,
        foreign: Callable[[Memory], dict[str, Any]] | Literal[False] | None = None,
        **options: Any,
    ) -> None:
        """`options` go to `MemoryStore`. `shared=False` turns sharing off."""
        settings = TTLConfig.__annotations__
        if ttl is not None and (not isinstance(ttl, Mapping) or ttl.keys() - settings.keys()):
            raise InvalidInputError(f"ttl takes a dict with any of {', '.join(settings)}")
        self._shows_foreign = foreign is not False
        self.user = user
        shared = shared if callable(shared) or isinstance(shared, bool | str) else [*shared]
        self._patterns = patterns = Patterns(shared, user, tenant)
        self.user_of = patterns.shared_user
        stores = open_stores(location, **options)
        self._owns_store = stores is not getattr(location, "store", location)
        # One-person apps use the same namespaces for different people, so each is its own origin.
        app = app if user is None else f"{app} for {user}"
        mapping = LangGraphMapping(foreign or standard_value)
        self.views = Views(
            stores, FRAMEWORK, app, share=shared is not False, mapping=mapping, tenant=tenant
        )
        self.router = Router(self.views, patterns)
        self.view, self.store = self.views.main, self.views.main.store
        self.index_config, self.ttl_config = index, ttl
        self._indexer = Indexer(index) if index else None
        self._expects_sharing = shared is not False
        learns_shapes = foreign is None and shared is not False
        self._shapes = ShapeLearner(self.views, app, self.user_of) if learns_shapes else None
        self._order = CallOrder()
        self._sweeper: Sweeper | None = None
        if ttl and ttl.get("sweep_interval_minutes"):
            self._start_sweeper(None)

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return self.run(list(ops), None)

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        """Run a batch in a thread, after the earlier async calls that it conflicts with."""
        ops, loop = list(ops), asyncio.get_running_loop()
        for op in ops:
            _validate(op)
        puts = [op for op in ops if isinstance(op, PutOp)]
        writes = paths_of(map(prefix_of, puts), self.user_of)
        if len(puts) == len(ops) and len(set(map(prefix_of, puts))) == 1:
            return await self._order.run_batched(self._write_batches, (puts, loop), writes=writes)
        reads = paths_of((prefix_of(op) for op in ops if not isinstance(op, PutOp)), self.user_of)
        return await self._order.run(partial(self.run, ops, loop), reads=reads, writes=writes)

    async def in_thread(
        self, call: Callable[[Loop], T], namespace: Namespace | None = None, *, writes: bool = True
    ) -> T:
        """Run a function in a thread, in order with the other async calls.

        Name the `namespace` that it keeps to, or else all other calls must take turns with it.
        """
        paths = [()] if namespace is None else paths_of([namespace], self.user_of)
        function = partial(call, asyncio.get_running_loop())
        return await self._order.run(function, **{"writes" if writes else "reads": paths})

    def _write_batches(self, calls: list[tuple[list[PutOp], Loop]]) -> list[list[Result]]:
        """Write several calls' batches together. They share a namespace and an event loop."""
        batches, loop = [ops for ops, _ in calls], calls[0][1]
        for ops in joined(batches):
            self.run(ops, loop)
        return [[None] * len(ops) for ops in batches]

    def close(self) -> None:
        """Close the memory store too, unless it was handed in already open."""
        self._stop_sweeper(None)
        self._order.close()
        if self._owns_store:
            self.views.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._order.run(self.close, writes=[()])

    def _erase_user(self, user: str, unclaimed: bool, tenant: str | None) -> ErasureReceipt:
        for namespace in self._patterns.namespaces_of(user, tenant):
            self.router.locate(namespace)
        # Getting a view first gives its stored items the users that today's patterns name.
        self.router.view(in_tenant(user, tenant) if self.views.is_fleet else None)
        return self.views.erase_user(user, unclaimed=unclaimed, tenant=tenant)

    def _start_sweeper(self, minutes: float | None) -> Future[None]:
        if self._sweeper is None or self._sweeper.future.done() or minutes:
            self._stop_sweeper(None)
            minutes = minutes or (self.ttl_config or {}).get("sweep_interval_minutes") or 5
            self._sweeper = Sweeper(self.views, minutes)
            weakref.finalize(self, self._sweeper.ask_to_stop)
        return self._sweeper.future

    def _stop_sweeper(self, timeout: float | None) -> bool:
        return self._sweeper is None or self._sweeper.stop(timeout)

    def run(self, ops: Sequence[Op], loop: Loop) -> list[Result]:
        for op in ops:
            _validate(op)
        results = [self._read(op, loop) for op in ops]
        if writes := {(tuple(op.namespace), op.key): op for op in ops if isinstance(op, PutOp)}:
            puts = [self.as_put(op) for op in writes.values() if op.value is not None]
            deletes = [
                Delete(namespace, key, self._shown_user(namespace))
                for (namespace, key), op in writes.items()
                if op.value is None
            ]
            both: list[Put | Delete] = [*puts, *deletes]
            self.router.note(put.collection for put in puts)
            routed = ((self.router.locate(each.collection), each) for each in both)
            for user, group in self.views.grouped(routed).items():
                view = self.router.view(user)
                its_puts = self.embedded(view, [op for op in group if isinstance(op, Put)], loop)
                view.write([*its_puts, *(op for op in group if isinstance(op, Delete))])
            if self._shapes:
                self._shapes.note(puts)
            self.check_sharing(put.collection for put in puts)
        return results

    def _read(self, op: Op, loop: Loop) -> Result:
        if isinstance(op, PutOp):
            return None
        if isinstance(op, GetOp):
            namespace = tuple(op.namespace)
            record = self.record(namespace, op.key)
            if record and record.memory.expires and op.refresh_ttl:
                refresh(self.view_of(namespace), [record])
            shape = self._shape(namespace) if record and record.is_foreign else None
            is_shown = shape is None or shape.sources
            return _item(record, shape) if record and is_shown else None
        if isinstance(op, SearchOp):
            with one_look():
                shape = self._shape(tuple(op.namespace_prefix))
                if shape and op.query is None:
                    shape = shape.for_listing()
                found = self.records(op, loop, shape)
            if op.refresh_ttl and any(record.memory.expires for record in found):
                refresh(self.router.searched(tuple(op.namespace_prefix)), found)
            return [_search_item(record, shape) for record in found]
        if isinstance(op, ListNamespacesOp):
            return listed(self.router.searched(prefix_of(op)).collections(), op)
        raise InvalidInputError(f"there is no store operation {type(op).__name__}")

    def view_of(self, namespace: Namespace) -> View:
        return self.router.view(self.router.locate(namespace))

    def _shown_user(self, namespace: Namespace) -> str | None:
        return self.user_of(namespace) if self._shows_foreign else None

    def _shape(self, namespace: Namespace) -> Shape | None:
        """Return the learned shape of a namespace's foreign memories, if it goes by one."""
        if self._shapes is None or (user := self.user_of(namespace)) is None:
            return None
        return self._shapes.shape(self.router.searched(namespace), namespace, user)

    def record(self, namespace: Namespace, key: str) -> Record | None:
        return self.view_of(namespace).get(namespace, key, self._shown_user(namespace))

    def records(self, op: SearchOp, loop: Loop, shape: Shape | None = None) -> list[Record]:
        """Search, for foreign memories too, unless a `shape` is given that can't show them."""
        prefix, indexer = tuple(op.namespace_prefix), self._indexer
        view = self.router.searched(prefix)
        scope = Scope(prefix, self._shown_user(prefix), where=as_json(op.filter))
        if shape and not shape.sources:
            scope.user = None
        elif shape and scope.where:
            scope.foreign_where = shape.translate(scope.where)
        if not op.query:
            return view.list(scope, limit=op.limit, offset=op.offset)
        # A query never drops an item: langmem takes an empty result for a missing profile.
        if indexer is None:
            return view.recall(op.query, scope, limit=op.limit, offset=op.offset, unmatched=True)
        return view.nearest(
            indexer.query(op.query, loop),
            indexer.model(view, loop),
            scope,
            limit=op.limit,
            offset=op.offset,
            embed=lambda records: indexer.missing(records, loop),
            metric=indexer.metric,
        )

    def as_put(self, op: PutOp) -> Put:
        if not isinstance(op.value, Mapping):
            raise InvalidInputError(f"a value must be a dict, not {type(op.value).__name__}")
        entry, namespace = Entry(as_json(dict(op.value))), tuple(op.namespace)
        if op.index is not None:
            entry.settings = {"index": op.index or False}
        if op.ttl is not None:
            entry.expires = datetime.now(UTC) + lifetime("ttl", op.ttl)
            entry.settings = {**entry.settings, "ttl": op.ttl}
        if user := self.user_of(namespace):
            return Put(namespace, op.key, entry, user, vectors={})
        holder = self._patterns.belongs_to(namespace)
        return Put(namespace, op.key, entry, holder, vectors={}, private=holder is not None)

    def embedded(self, view: View, puts: list[Put], loop: Loop = None) -> list[Put]:
        return self._indexer.embedded(view, puts, loop) if self._indexer else puts

    def check_sharing(self, written: Iterable[Namespace]) -> None:
        if not self._expects_sharing or not (namespaces := list(written)):
            return
        self._expects_sharing = False
        if not any(map(self.user_of, namespaces)) and not any(
            map(self.user_of, self.view.collections())
        ):
            _log.warning(
                "No other app will see the items in %s, as it matches none of SolidStore's "
                'shared patterns. Add one, such as shared=[("users", "{user}", "facts")], '
                "or pass shared=False.",
                namespaces[0],
            )


class SolidStore(_Store):
    """A drop-in LangGraph store. Items in a `shared` namespace are memories about its user."""

    def setup(self) -> None:
        """The database stores need this call, and so apps make it. Ours is ready when opened."""

    def erase_user(
        self, user: str, *, unclaimed: bool = False, tenant: str | None = None
    ) -> ErasureReceipt:
        """Erase a person from every app, as `MemoryStore.erase_user` does, in a fleet too."""
        return self._erase_user(user, unclaimed, tenant)

    def sweep_ttl(self) -> int:
        """Erase the expired items, and count them."""
        return sweep(self.views)

    def start_ttl_sweeper(self, sweep_interval_minutes: float | None = None) -> Future[None]:
        return self._start_sweeper(sweep_interval_minutes)

    def stop_ttl_sweeper(self, timeout: float | None = None) -> bool:
        return self._stop_sweeper(timeout)


class AsyncSolidStore(_Store):
    """`SolidStore` for apps that await these five calls, as on `AsyncPostgresStore`."""

    async def setup(self) -> None:
        """The database stores need this call, and so apps make it. Ours is ready when opened."""

    async def erase_user(
        self, user: str, *, unclaimed: bool = False, tenant: str | None = None
    ) -> ErasureReceipt:
        """Erase a person from every app, as `MemoryStore.erase_user` does, in a fleet too."""
        erase = partial(self._erase_user, user, unclaimed, tenant)
        return await self._order.run(erase, writes=[()])

    async def sweep_ttl(self) -> int:
        return await self._order.run(partial(sweep, self.views), writes=[()])

    async def start_ttl_sweeper(
        self, sweep_interval_minutes: float | None = None
    ) -> asyncio.Future[None]:
        future = await asyncio.to_thread(self._start_sweeper, sweep_interval_minutes)
        return asyncio.wrap_future(future)

    async def stop_ttl_sweeper(self, timeout: float | None = None) -> bool:
        return await asyncio.to_thread(self._stop_sweeper, timeout)


def _validate(op: Op) -> None:
    validate_op_namespace(op)
    if isinstance(op, GetOp | PutOp) and not isinstance(op.key, str):
        raise InvalidInputError(f"a key must be a string, not {type(op.key).__name__}")


def _value(record: Record, shape: Shape | None) -> dict[str, Any]:
    return shape.show(record.value) if shape and record.is_foreign else record.value


def _item(record: Record, shape: Shape | None) -> Item:
    memory = record.memory
    return Item(
        namespace=record.collection,
        key=record.key,
        value=_value(record, shape),
        created_at=memory.created or memory.updated,
        updated_at=memory.updated,
    )


def _search_item(record: Record, shape: Shape | None) -> SearchItem:
    memory = record.memory
    times = memory.created or memory.updated, memory.updated
    return SearchItem(record.collection, record.key, _value(record, shape), *times, record.score)
