"""`SolidVectorStore`: mem0's vector-store contract over a view of a memory store."""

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
from solid_memory_mem0.routing import note_sessions, view_for, views_for, whole_view_for

Vector = Sequence[float]
Payload = dict[str, Any]

_PLAIN = frozenset({str, int, float, bool, type(None)})
_WAIVED = ("agent_id", "run_id")


class Row:
    """A result, whose payload is only built if mem0 looks at it."""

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


class _Fetched(dict[str, Any]):
    """A payload that knows what it was when it was read, even after mem0's `deepcopy`."""

    original: Payload


class _FetchedRow(Row):
    _payload: _Fetched | None = None

    @property
    def payload(self) -> Payload:
        if self._payload is None:
            value = self._record.value
            is_flat = _PLAIN.issuperset(map(type, value.values()))
            self._payload = _Fetched(value if is_flat else deepcopy(value))
            self._payload.original = value
        return self._payload


class SolidVectorStore(VectorStoreBase):  # type: ignore[misc]
    """Takes the fields of `SolidConfig`."""

    def __init__(self, **settings: Any) -> None:
        config = SolidConfig(**settings)
        self.collection_name = config.collection_name
        self._collection = (config.collection_name,)
        self._dimensions = config.embedding_model_dims
        self.views = views_for(config)
        self.store = self.views.main.store
        self.embed: Callable[[builtins.list[str]], Sequence[Vector]] | None = None
        """mem0's embedder, which mem0 itself does not hand to a store."""
        self.last_query: tuple[str | None, Vector] = (None, ())
        """Spares the graph from embedding the same query again."""
        self.last_failure = ""
        """Why an insert failed, which mem0 only logs."""
        self.withheld: deque[str] = deque(maxlen=1000)
        """The latest ids that were not stored, as their text had been forgotten."""
        # mem0 never names its embedder, but keeps to one for each collection.
        self._model = self.collection_name

    def insert(
        self,
        vectors: Sequence[Vector],
        payloads: Sequence[Payload] | None = None,
        ids: Sequence[str] | None = None,
    ) -> None:
        payloads = [{} for _ in vectors] if payloads is None else payloads
        ids = [str(uuid.uuid4()) for _ in vectors] if ids is None else ids
        if not len(vectors) == len(payloads) == len(ids):
            raise InvalidInputError("insert needs as many payloads and ids as vectors")
        try:
            puts = map(self.as_put, ids, payloads, vectors)
            for user, group in self.views.grouped((put.user, put) for put in puts).items():
                self.views.note(self._collection, user, (put.key for put in group), new=True)
                note_sessions(self.views, group)
                stored = self.views.of(user).write(group)
                self.withheld.extend(p.key for p, m in zip(group, stored, strict=True) if not m)
        except SolidMemoryError as error:
            self.last_failure = str(error)
            raise

    def update(
        self, vector_id: str, vector: Vector | None = None, payload: Payload | None = None
    ) -> None:
        """Of a payload that came from `get`, only the changes are made, on the latest version."""
        view = self.holder(vector_id)
        target = self.views.of(payload.get("user_id")) if payload else view
        if target.store.location != view.store.location:
            raise InvalidInputError("an update can't move a memory to another user's store")
        if payload is not None and not isinstance(payload, _Fetched):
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
        self.holder(vector_id).delete(self._collection, str(vector_id), ANY_USER)
        self.views.note(self._collection, None, [str(vector_id)])

    def get(self, vector_id: str) -> Row | None:
        record = self.record(vector_id)
        return _FetchedRow(record) if record else None

    def record(self, vector_id: str) -> Record | None:
        return self.holder(vector_id).get(self._collection, str(vector_id), ANY_USER)

    def holder(self, vector_id: str) -> View:
        return self.views.holder(self._collection, str(vector_id))

    def keys_of(self, user: str) -> builtins.list[str]:
        """Return the ids of this app's own memories about a user, forgotten ones too."""
        view = self.views.of(user)
        memories = view.store.find_user(user, tenant=view.tenant).memories
        return [each.key for each in memories if each.key and each.origin == view.origin]

    def delete_matching(self, filters: Filter) -> builtins.list[str]:
        """Delete all that a listing shows, at once, and give their ids."""
        user = named_user(filters)
        view = self.views.of(user) if user else self.views.across("delete_all")
        keys = [record.key for record in view.list(self.scope(filters))]
        view.write(Delete(self._collection, key, ANY_USER) for key in keys)
        self.views.note(self._collection, None, keys)
        return keys

    def search(
        self, query: str, vectors: Vector, top_k: int = 5, filters: Filter | None = None
    ) -> builtins.list[Row]:
        scope = self.scope(filters, waived=_WAIVED)
        self.last_query = (query, vectors)
        found = view_for(self.views, filters).nearest(
            vectors,
            self._model,
            scope,
            limit=top_k,
            embed=self._missing if self.embed else None,
            text=query or "",
        )
        return self._rows(found, scope)

    def keyword_search(
        self, query: str, top_k: int = 5, filters: Filter | None = None
    ) -> builtins.list[Row]:
        scope = self.scope(filters, waived=_WAIVED)
        view = whole_view_for(self.views, self.collection_name, filters)
        found = view.recall(query, scope, limit=top_k, keywords_only=True)
        return self._rows(found, scope)

    def list(
        self, filters: Filter | None = None, top_k: int | None = None
    ) -> builtins.list[builtins.list[Row]]:
        # Nothing is waived: a listing drives delete_all, and one run's end must not hide the rest.
        scope = self.scope(filters)
        view = whole_view_for(self.views, self.collection_name, filters)
        return [self._rows(view.list(scope, limit=top_k), scope)]

    def _rows(self, records: builtins.list[Record], scope: Scope) -> builtins.list[Row]:
        if scope.user is not None:
            self.views.note(self._collection, scope.user, (record.key for record in records))
        return [Row(record) for record in records]

    def create_col(self, name: str, vector_size: int, distance: str | None = None) -> None:
        """A collection exists as soon as it has a record."""

    def list_cols(self) -> builtins.list[str]:
        return sorted({self.collection_name, *(path[0] for path in self.views.main.collections())})

    def col_info(self) -> dict[str, Any]:
        return {"name": self.collection_name, "location": self.store.location}

    def delete_col(self) -> None:
        self.views.across("a reset").reset(self._collection)

    def reset(self) -> None:
        self.delete_col()

    def _missing(self, records: builtins.list[Record]) -> builtins.list[Vector]:
        texts = [*dict.fromkeys(r.memory.text for r in records if r.memory.text.strip())]
        found = dict(zip(texts, self.embed(texts) if self.embed and texts else (), strict=False))
        return [found.get(record.memory.text, ()) for record in records]

    def as_put(self, key: str, payload: Payload, vector: Vector | None) -> Put:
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

    def scope(self, filters: Filter | None, waived: tuple[str, ...] = ()) -> Scope:
        filters = filters or {}
        user = named_user(filters)
        if user is not None and filters.get("user_id") == user:
            # The scope itself holds to the user, which spares reading every payload.
            filters = {key: test for key, test in filters.items() if key != "user_id"}
        return Scope(
            self._collection,
            user,
            only_user=True,
            where=translate(filters),
            foreign_where=translate(filters, waived),
        )
