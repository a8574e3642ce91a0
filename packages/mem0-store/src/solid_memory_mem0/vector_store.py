"""`SolidVectorStore`, which implements mem0's vector store interface on a memory store."""

import builtins
import uuid
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import deepcopy
from typing import Any

from mem0.vector_stores.base import VectorStoreBase
from pydantic_core import to_jsonable_python

from solid_memory import (
    ANY_USER,
    AppEmbedder,
    ConflictError,
    Delete,
    InvalidInputError,
    NotFoundError,
    Put,
    Record,
    Scope,
    SolidMemoryError,
    View,
)
from solid_memory_mem0.config import SolidConfig
from solid_memory_mem0.filters import Filter, named_user, translate
from solid_memory_mem0.routing import complete_view_for, register_sessions, view_for, views_for

Vector = Sequence[float]
Payload = dict[str, Any]

_MEM0_CANDIDATES, _MEM0_THRESHOLD = 60, 0.1
_PLAIN = frozenset({str, int, float, bool, type(None)})
_OPTIONAL_IDS = ("agent_id", "run_id")


class Row:
    """A search or listing result, whose payload is built only if mem0 reads it."""

    __slots__ = ("_record", "id", "score")

    def __init__(self, record: Record) -> None:
        self._record = record
        self.id = record.key
        self.score = record.score

    @property
    def payload(self) -> Payload:
        return self._record.value

    def __repr__(self) -> str:
        return f"Row(id={self.id!r}, score={self.score!r})"


class _FetchedPayload(dict[str, Any]):
    """A payload that keeps the values it had when it was read, even after mem0's `deepcopy`."""

    original: Payload


class _FetchedRow(Row):
    """A result of `get`, whose payload lets `update` work out what the caller changed."""

    _payload: _FetchedPayload | None = None

    @property
    def payload(self) -> Payload:
        if self._payload is None:
            value = self._record.value
            is_flat = _PLAIN.issuperset(map(type, value.values()))
            self._payload = _FetchedPayload(value if is_flat else deepcopy(value))
            self._payload.original = value
        return self._payload


class SolidVectorStore(VectorStoreBase):  # type: ignore[misc]
    """The vector store behind mem0's "solid" provider. mem0 creates it from its config.

    A call whose filters name one user also sees that user's foreign memories. In a fleet, a call
    that would span several stores raises `InvalidInputError`.
    """

    def __init__(self, **settings: Any) -> None:
        """Open the collection.

        Args:
            **settings: The fields of `SolidConfig`, such as `location`, `collection_name` and
                `app`.

        Raises:
            pydantic.ValidationError: If a setting is unknown or has the wrong type.
            StorageError: If the store can't be opened.
        """
        config = SolidConfig(**settings)
        self.collection_name = config.collection_name
        self._collection = (config.collection_name,)
        self._dimensions = config.embedding_model_dims
        self.views = views_for(config)
        self.store = self.views.main.store
        self.embed: Callable[[builtins.list[str]], Sequence[Vector]] | None = None
        """mem0's embedder. `SolidMemory` sets it, because mem0 does not give it to a store."""
        self.embed_query: Callable[[str], Vector] | None = None
        """The same embedder, for a query."""
        self._is_hybrid = config.ranking == "hybrid"
        self.last_query: tuple[str | None, Vector] = (None, ())
        """The last query and its vector, so that the graph need not embed it again."""
        self.last_failure = ""
        """The reason why the last failed insert failed, which mem0 only logs."""
        self.withheld: deque[str] = deque(maxlen=1000)
        """The latest ids that were not stored, as their text had been forgotten."""
        # mem0 never names its embedder, but each collection has only one, so use its name.
        self._model = self.collection_name

    def insert(
        self,
        vectors: Sequence[Vector],
        payloads: Sequence[Payload] | None = None,
        ids: Sequence[str] | None = None,
    ) -> None:
        """Store memories. Any whose text was forgotten is skipped, and listed in `withheld`.

        Raises:
            InvalidInputError: If the lists differ in length, a payload can't be stored, or a vector
                does not have `embedding_model_dims` dimensions.
        """
        payloads = [{} for _ in vectors] if payloads is None else payloads
        ids = [str(uuid.uuid4()) for _ in vectors] if ids is None else ids
        if not len(vectors) == len(payloads) == len(ids):
            raise InvalidInputError("insert needs as many payloads and ids as vectors")
        try:
            puts = map(self.as_put, ids, payloads, vectors)
            for user, group in self.views.grouped((put.user, put) for put in puts).items():
                self.views.note(self._collection, user, (put.key for put in group), new=True)
                register_sessions(self.views, group)
                stored = self.views.of(user).write(group)
                self.withheld.extend(p.key for p, m in zip(group, stored, strict=True) if not m)
        except SolidMemoryError as error:
            self.last_failure = str(error)
            raise

    def update(
        self, vector_id: str, vector: Vector | None = None, payload: Payload | None = None
    ) -> None:
        """Change a memory's payload, its vector, or both.

        If the payload came from `get`, only the fields that the caller changed are applied, to the
        memory's latest version. Any other payload replaces the stored one.

        Raises:
            NotFoundError: If there is no such memory.
            InvalidInputError: If the payload or the vector is invalid, or if the change would move
                the memory to another user's store.
        """
        view = self.holder(vector_id)
        target = self.views.of(payload.get("user_id")) if payload else view
        if target.store.location != view.store.location:
            raise InvalidInputError("an update can't move a memory to another user's store")
        if payload is not None and not isinstance(payload, _FetchedPayload):
            view.write([self.as_put(vector_id, payload, vector)._replace(existing_only=True)])
            return
        old, new = ({}, {}) if payload is None else (payload.original, payload)
        changes = {name: value for name, value in new.items() if (name, value) not in old.items()}
        while record := view.get(self._collection, str(vector_id), ANY_USER):
            kept = {k: v for k, v in record.value.items() if k in new or k not in old}
            fits = payload is None or (kept | changes).get("data") == payload.get("data")
            put = self.as_put(vector_id, kept | changes, vector if fits else None)
            with suppress(ConflictError):
                view.write([put._replace(if_match=record.memory.etag)])
                return
        raise NotFoundError(f"there is no memory {vector_id}")

    def delete(self, vector_id: str) -> None:
        """Erase a memory. A foreign memory is only hidden from this app."""
        self.holder(vector_id).delete(self._collection, str(vector_id), ANY_USER)
        self.views.note(self._collection, None, [str(vector_id)])

    def get(self, vector_id: str) -> Row | None:
        """Return the memory with an id, or None. It may be a shared memory of another app."""
        record = self.record(vector_id)
        return _FetchedRow(record) if record else None

    def record(self, vector_id: str) -> Record | None:
        """Return the same memory as `get`, but as the core's `Record`."""
        return self.holder(vector_id).get(self._collection, str(vector_id), ANY_USER)

    def holder(self, vector_id: str) -> View:
        """Return the `View` of the store that holds the memory with an id."""
        return self.views.holder(self._collection, str(vector_id))

    def keys_of(self, user: str) -> builtins.list[str]:
        """Return the ids of this app's own memories about a user, including forgotten ones."""
        view = self.views.of(user)
        memories = view.store.find_user(user, tenant=view.tenant).memories
        return [each.key for each in memories if each.key and each.origin == view.origin]

    def delete_matching(self, filters: Filter) -> builtins.list[str]:
        """Delete every memory that `list` returns for some filters, and return their ids."""
        user = named_user(filters)
        view = self.views.of(user) if user else self.views.across("delete_all")
        keys = [record.key for record in view.list(self.scope(filters))]
        view.write(Delete(self._collection, key, ANY_USER) for key in keys)
        self.views.note(self._collection, None, keys)
        return keys

    def search(
        self, query: str, vectors: Vector, top_k: int = 5, filters: Filter | None = None
    ) -> builtins.list[Row]:
        """Return the memories that are closest to a vector by cosine similarity.

        mem0's own `search` asks for 60 or more candidates, and sorts them by score. Such a request
        is ranked as by `recall` unless `ranking` is "vector", and gets the cosines in rank order.

        A foreign memory that has no `agent_id` or `run_id` passes a filter on that id.
        """
        scope = self.scope(filters, optional=_OPTIONAL_IDS)
        self.last_query = (query, vectors)
        found = view_for(self.views, filters).nearest(
            vectors,
            self._model,
            scope,
            limit=top_k,
            embed=self._embed_records if self.embed else None,
            text=query or "",
            hybrid=bool(query) and self._ranks_for_mem0(top_k),
            floor=_MEM0_THRESHOLD,
            embed_query=self.embed_query,
        )
        return self._rows(found, scope)

    def context(
        self,
        query: str,
        filters: Filter,
        max_tokens: int,
        count_tokens: Callable[[str], int] | None,
    ) -> str:
        """Return the unexpired memories that match a query, as a block for a prompt."""
        scope = self.scope(filters, optional=_OPTIONAL_IDS)
        embedder = self.embed_query and AppEmbedder(
            self._model, self.embed_query, self._embed_records, hybrid=self._is_hybrid
        )
        return view_for(self.views, filters).context(
            query, scope, max_tokens=max_tokens, count_tokens=count_tokens, embedder=embedder
        )

    def keyword_search(
        self, query: str, top_k: int = 5, filters: Filter | None = None
    ) -> builtins.list[Row] | None:
        """Return the memories that best match a query by BM25. Filters work as in `search`.

        The result is None where `search` counts the keywords itself, so that mem0 adds none.
        """
        view = complete_view_for(self.views, self.collection_name, filters)
        if self._ranks_for_mem0(top_k):
            return None
        scope = self.scope(filters, optional=_OPTIONAL_IDS)
        found = view.recall(query, scope, limit=top_k, keywords_only=True)
        return self._rows(found, scope)

    def list(
        self, filters: Filter | None = None, top_k: int | None = None
    ) -> builtins.list[builtins.list[Row]]:
        """Return the memories that pass some filters, newest first, inside a one-item list."""
        # Unlike a search, this needs the agent and run ids to match. mem0's delete_all works from a
        # listing, and deleting one run must not hide the user's foreign memories.
        scope = self.scope(filters)
        view = complete_view_for(self.views, self.collection_name, filters)
        return [self._rows(view.list(scope, limit=top_k), scope)]

    def _ranks_for_mem0(self, top_k: int | None) -> bool:
        return self._is_hybrid and (top_k or 0) >= _MEM0_CANDIDATES

    def _rows(self, records: builtins.list[Record], scope: Scope) -> builtins.list[Row]:
        """Return records as rows. In a fleet, record their store so that `get` can find them."""
        if scope.user is not None:
            self.views.note(self._collection, scope.user, (record.key for record in records))
        return [Row(record) for record in records]

    def create_col(self, name: str, vector_size: int, distance: str | None = None) -> None:
        """Do nothing, because a collection exists as soon as it has a record."""

    def list_cols(self) -> builtins.list[str]:
        """Return the names of this app's collections. In a fleet, only the fallback is read."""
        return sorted({self.collection_name, *(path[0] for path in self.views.main.collections())})

    def col_info(self) -> dict[str, Any]:
        """Return the collection's `"name"` and the store's `"location"`."""
        return {"name": self.collection_name, "location": self.store.location}

    def delete_col(self) -> None:
        """Erase this app's memories in the collection. Foreign memories are kept."""
        self.views.across("a reset").reset(self._collection)

    def reset(self) -> None:
        """Erase this app's memories in the collection, as `delete_col` does."""
        self.delete_col()

    def _embed_records(self, records: builtins.list[Record]) -> builtins.list[Vector]:
        texts = [*dict.fromkeys(r.memory.text for r in records if r.memory.text.strip())]
        found = dict(zip(texts, self.embed(texts) if self.embed and texts else (), strict=False))
        return [found.get(record.memory.text, ()) for record in records]

    def as_put(self, key: str, payload: Payload, vector: Vector | None) -> Put:
        """Return the core's `Put` for a payload and its vector, checking the vector's length."""
        if vector is not None and self._dimensions not in (None, len(vector)):
            raise InvalidInputError(
                f"a vector has {len(vector)} dimensions, and embedding_model_dims is "
                f"{self._dimensions}"
            )
        vectors = None if vector is None else {self._model: vector}
        if not _PLAIN.issuperset(map(type, payload.values())):
            # Dates, UUIDs and sets become JSON, as they do on their way to Qdrant.
            with suppress(ValueError):
                payload = to_jsonable_python(dict(payload))
        return Put(self._collection, str(key), payload, payload.get("user_id"), vectors)

    def scope(self, filters: Filter | None, optional: tuple[str, ...] = ()) -> Scope:
        """Return the core's `Scope` for mem0 filters.

        A foreign memory that lacks a field named in `optional` passes the condition on that field.
        """
        filters = filters or {}
        user = named_user(filters)
        if user is not None and filters.get("user_id") == user:
            # The scope already selects the user, so there is no need to read every payload for it.
            filters = {key: test for key, test in filters.items() if key != "user_id"}
        return Scope(
            self._collection,
            user,
            only_user=True,
            where=translate(filters),
            foreign_where=translate(filters, optional),
        )
