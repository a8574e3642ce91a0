"""`OperationStore`, which carries out the operations of LangGraph's `BaseStore`."""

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
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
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
    Results,
    Scope,
    StoreFor,
    View,
    Views,
    in_tenant,
    one_look,
    open_stores,
)
from solid_memory_langchain.indexing import Indexer, Loop
from solid_memory_langchain.items import as_item, as_search_item, like_a_cosine
from solid_memory_langchain.learning import ShapeLearner
from solid_memory_langchain.mapping import FRAMEWORK, ItemValue, LangGraphMapping
from solid_memory_langchain.namespaces import Namespace, Patterns, Shared, UserOf, filter_namespaces
from solid_memory_langchain.ordering import merge_batches, paths_of, prefix_of
from solid_memory_langchain.routing import Router
from solid_memory_langchain.shapes import Shape, standard_value
from solid_memory_langchain.ttl import Sweeper, refresh, to_duration
from solid_memory_langchain.values import as_json

T = TypeVar("T")
_log = logging.getLogger("solid_memory")


class OperationStore(BaseStore):
    """Opens a memory store, and runs LangGraph's gets, puts, searches and listings on it."""

    supports_ttl = True

    def __init__(
        self,
        location: str | os.PathLike[str] | MemoryStore | Fleet | StoreFor | None = None,
        *,
        index: IndexConfig | None = None,
        ranking: Literal["hybrid", "vector"] = "hybrid",
        ttl: TTLConfig | None = None,
        app: str = "default",
        shared: Shared = True,
        user: str | None = None,
        tenant: str | None = None,
        foreign: Callable[[Memory], dict[str, Any]] | Literal[False] | None = None,
        **options: Any,
    ) -> None:
        """Open the store.

        Args:
            location: A folder, a pod container's URL, an open `MemoryStore`, a `Fleet`, or a
                function from a user to a location. With None, the default store is opened.
            index: LangGraph's embedding settings. Without them, queries are ranked by `recall`.
            ranking: How a query is ranked if there is an `index`. "hybrid" uses all the signals of
                `recall`, with your embedder for meaning. "vector" orders by distance alone.
            ttl: LangGraph's expiry settings, in minutes.
            app: The app's name. Apps with different names are foreign to each other.
            shared: The patterns of the namespaces to share, or a function that returns a shared
                namespace's user. True means `("memories", "{user}")` and `("{user}", "memories")`,
                and False turns sharing off.
            user: The user of a one-person app, to whom all of its items belong.
            tenant: The tenant that the app and all its users are in.
            foreign: A function that returns the value to show for a foreign memory, or False to
                show none. By default they are shown in the shape of the app's own items.
            **options: Further arguments for `MemoryStore`, such as `auth`, or for `Fleet`.

        Raises:
            InvalidInputError: If `index`, `ttl`, a pattern or another argument is invalid.
            StorageError: If the store can't be opened.
        """
        settings = TTLConfig.__annotations__
        if ttl is not None and (not isinstance(ttl, Mapping) or ttl.keys() - settings.keys()):
            raise InvalidInputError(f"ttl takes a dict with any of {', '.join(settings)}")
        if ranking not in ("hybrid", "vector"):
            raise InvalidInputError(f'ranking must be "hybrid" or "vector", not {ranking!r}')
        if ranking == "vector" and not index:
            raise InvalidInputError('ranking="vector" needs an index with an embedder')
        self.user, self._is_hybrid = user, ranking == "hybrid"
        shared = shared if callable(shared) or isinstance(shared, bool | str) else [*shared]
        self._patterns = patterns = Patterns(shared, user, tenant)
        self.user_of = patterns.shared_user
        self._shown_user: UserOf = (lambda _: None) if foreign is False else self.user_of
        """Returns the user whose foreign memories a namespace shows, if it shows any."""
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
        """Run operations and return their results. Reads do not see the same batch's writes.

        Raises:
            InvalidInputError: If a key, a value or a filter is invalid, or if a search or a listing
                spans several stores of a fleet.
            NotFoundError: If a put edits a foreign memory that has been erased.
        """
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
        """Run a function in a thread, in order with the other async calls. The tools use this.

        Args:
            call: The function, which is given the running event loop.
            namespace: The only namespace that it uses. With None, it may use any.
            writes: Whether it may write.

        Returns:
            The function's result.
        """
        paths = [()] if namespace is None else paths_of([namespace], self.user_of)
        function = partial(call, asyncio.get_running_loop())
        return await self._order.run(function, **{"writes" if writes else "reads": paths})

    def _write_batches(self, calls: list[tuple[list[PutOp], Loop]]) -> list[list[Result]]:
        """Write several calls' batches together. They share a namespace and an event loop."""
        batches, loop = [ops for ops, _ in calls], calls[0][1]
        for ops in merge_batches(batches):
            self.run(ops, loop)
        return [[None] * len(ops) for ops in batches]

    def close(self) -> None:
        """Stop the sweeper, and close the memory store unless it was passed in already open."""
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
        # Getting a view first assigns the stored items to the users that the current patterns name.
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
        """Do the work of `batch`. An embedder that is only async runs on `loop`, if given."""
        for op in ops:
            _validate(op)
        results = [self._read(op, loop) for op in ops]
        if writes := {(tuple(op.namespace), op.key): op for op in ops if isinstance(op, PutOp)}:
            self._write(writes, loop)
        return results

    def _write(self, writes: dict[tuple[Namespace, str], PutOp], loop: Loop) -> None:
        """Embed and store the last write to each key, with one `View.write` for each store."""
        puts = [self.as_put(op) for op in writes.values() if op.value is not None]
        deletes = [
            Delete(namespace, key, self._shown_user(namespace))
            for (namespace, key), op in writes.items()
            if op.value is None
        ]
        changes: list[Put | Delete] = [*puts, *deletes]
        self.router.save_prefixes(put.collection for put in puts)
        routed = ((self.router.locate(each.collection), each) for each in changes)
        for user, group in self.views.grouped(routed).items():
            view = self.router.view(user)
            with_vectors = self.embedded(view, [op for op in group if isinstance(op, Put)], loop)
            view.write([*with_vectors, *(op for op in group if isinstance(op, Delete))])
        if self._shapes:
            self._shapes.save_shapes(puts)
        self.check_sharing(put.collection for put in puts)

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
            return as_item(record, shape) if record and is_shown else None
        if isinstance(op, SearchOp):
            with one_look():
                shape = self._shape(tuple(op.namespace_prefix))
                if shape and op.query is None:
                    shape = shape.for_listing()
                found = self.records(op, loop, shape)
            if op.refresh_ttl and any(record.memory.expires for record in found):
                refresh(self.router.view_for_prefix(tuple(op.namespace_prefix)), found)
            items = Results(as_search_item(record, shape) for record in found)
            items.pending = found.pending
            return items
        if isinstance(op, ListNamespacesOp):
            return filter_namespaces(self.router.view_for_prefix(prefix_of(op)).collections(), op)
        raise InvalidInputError(f"there is no store operation {type(op).__name__}")

    def view_of(self, namespace: Namespace) -> View:
        """Return the `View` of the memory store that holds a namespace."""
        return self.router.view(self.router.locate(namespace))

    def _shape(self, namespace: Namespace) -> Shape | None:
        """Return the shape in which a namespace shows foreign memories, if shapes apply to it."""
        if self._shapes is None or (user := self.user_of(namespace)) is None:
            return None
        return self._shapes.shape(self.router.view_for_prefix(namespace), namespace, user)

    def record(self, namespace: Namespace, key: str) -> Record | None:
        """Return the `Record` under a key, whether it is an item or a foreign memory, or None."""
        return self.view_of(namespace).get(namespace, key, self._shown_user(namespace))

    def records(self, op: SearchOp, loop: Loop, shape: Shape | None = None) -> Results[Record]:
        """Return the `Record`s that a search finds.

        They include foreign memories, unless a `shape` is given that has no field for their text.
        """
        prefix, indexer = tuple(op.namespace_prefix), self._indexer
        view = self.router.view_for_prefix(prefix)
        scope = self._scope(prefix, op.filter, shape)
        if not op.query:
            return view.list(scope, limit=op.limit, offset=op.offset)
        # Include the items that do not match the query, because langmem treats an empty result
        # as a missing profile.
        if indexer is None:
            found = view.recall(op.query, scope, limit=op.limit, offset=op.offset, unmatched=True)
            for record in found:
                record.score = None if record.score is None else like_a_cosine(record.score)
            return found
        return view.nearest(
            indexer.embed_query(op.query, loop),
            indexer.model_name(view, loop),
            scope,
            limit=op.limit,
            offset=op.offset,
            embed=lambda records: indexer.embed_records(records, loop),
            text=op.query,
            metric=indexer.metric,
            hybrid=self._is_hybrid,
            embed_query=lambda text: indexer.embed_query(text, loop),
        )

    def _scope(self, prefix: Namespace, where: object, shape: Shape | None) -> Scope:
        scope = Scope(prefix, self._shown_user(prefix), where=as_json(where))
        if shape and not shape.sources:
            scope.user = None
        elif shape and scope.where:
            scope.foreign_where = shape.translate(scope.where)
        return scope

    def refresh_on_read(self, prefix: Namespace, records: list[Record]) -> None:
        """Restart the TTLs of some records, unless the `ttl` setting says that reads do not."""
        if (self.ttl_config or {}).get("refresh_on_read", True):
            refresh(self.router.view_for_prefix(prefix), records)

    def as_put(self, op: PutOp) -> Put:
        """Convert a `PutOp` to the core's `Put`, with the namespace's user and no vectors yet."""
        if not isinstance(op.value, Mapping):
            raise InvalidInputError(f"a value must be a dict, not {type(op.value).__name__}")
        value, namespace = ItemValue(as_json(dict(op.value))), tuple(op.namespace)
        if op.index is not None:
            value.settings = {"index": op.index or False}
        if op.ttl is not None:
            value.expires = datetime.now(UTC) + to_duration("ttl", op.ttl)
            value.settings = {**value.settings, "ttl": op.ttl}
        if user := self.user_of(namespace):
            return Put(namespace, op.key, value, user, vectors={})
        user = self._patterns.belongs_to(namespace)
        return Put(namespace, op.key, value, user, vectors={}, private=user is not None)

    def embedded(self, view: View, puts: list[Put], loop: Loop = None) -> list[Put]:
        """Return the puts with their vectors added, or unchanged if the store has no `index`."""
        return self._indexer.add_vectors(view, puts, loop) if self._indexer else puts

    def check_sharing(self, written: Iterable[Namespace]) -> None:
        """Log a warning at the first write if sharing is on but no item's namespace is shared."""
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


def _validate(op: Op) -> None:
    validate_op_namespace(op)
    if isinstance(op, GetOp | PutOp) and not isinstance(op.key, str):
        raise InvalidInputError(f"a key must be a string, not {type(op.key).__name__}")
