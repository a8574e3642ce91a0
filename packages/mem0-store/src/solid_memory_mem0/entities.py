"""mem0's entity collection, which links named things to the memories that mention them.

An entity's row quotes the memories that it links, so the rows themselves are not stored. Instead,
each memory has an annex with the entities that it mentions, which is erased with the memory. The
rows are assembled from those annexes.
"""

import builtins
import weakref
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from solid_memory import (
    ANY_USER,
    Annex,
    Annexes,
    Memory,
    NotFoundError,
    Scope,
    View,
    compile_filter,
    freed_lock,
)
from solid_memory_mem0.config import SolidConfig
from solid_memory_mem0.filters import Filter, named_user, translate
from solid_memory_mem0.routing import views_for
from solid_memory_mem0.vector_store import Payload

LINKS = "linked_memory_ids"
_USERS_KEPT = 64


class EntityRow(NamedTuple):
    """An entity in the form of a mem0 vector store result."""

    id: str
    payload: Payload
    score: float | None = None


@dataclass
class _Entity:
    """An entity, with the keys of the memories that mention it."""

    id: str
    payload: Payload
    vector: ArrayLike
    links: list[str] = field(default_factory=list)

    def row(self, score: float | None = None) -> EntityRow:
        return EntityRow(self.id, {**self.payload, LINKS: sorted(self.links)}, score)


@dataclass
class _Table:
    """One user's entities, as they were when the store's change counter was `counter`."""

    view: weakref.ref[View]
    counter: int
    memories: object
    """The view's counters for the user's memories."""
    mentions: dict[str, tuple[str, list[_Entity]]]
    """Maps each memory's id to its etag and the entities that it mentions."""
    entities: dict[str, _Entity]
    unit_vectors: dict[int, tuple[list[_Entity], NDArray[np.float32]]] = field(default_factory=dict)

    def cosines(self, vector: ArrayLike) -> tuple[list[_Entity], NDArray[np.float32]]:
        """Return the entities whose vectors have this length, and the cosine of each with it."""
        query = normalize(vector)
        if query.size not in self.unit_vectors:
            alike = [each for each in self.entities.values() if np.size(each.vector) == query.size]
            rows = np.reshape([each.vector for each in alike], (-1, query.size))
            self.unit_vectors[query.size] = (alike, normalize(rows))
        alike, rows = self.unit_vectors[query.size]
        return alike, rows @ query


class EntityRows:
    """Implements mem0's vector store interface for the entity collection."""

    def __init__(self, config: SolidConfig) -> None:
        self.collection_name = config.collection_name
        self._collection = (config.entities_of or config.collection_name,)
        self._views = views_for(config)
        self._tables: dict[str | None, _Table] = {}
        self._lock = freed_lock()

    def insert(
        self, vectors: Sequence[ArrayLike], payloads: Sequence[Payload], ids: Sequence[str]
    ) -> None:
        self._link(
            (key, str(id), _entity(str(id), payload, vector))
            for id, payload, vector in zip(ids, payloads, vectors, strict=True)
            for key in payload.get(LINKS, ())
        )

    def update(
        self, vector_id: str, vector: ArrayLike | None = None, payload: Payload | None = None
    ) -> None:
        old = self._find(vector_id, payload)
        if old is None:
            raise NotFoundError(f"there is no entity {vector_id}")
        payload = old.row().payload if payload is None else payload
        new = _entity(vector_id, payload, old.vector if vector is None else vector)
        links = set(payload.get(LINKS, ()))
        added = links.difference(old.links)
        if added:
            # Drop no links here. Any that the payload lacks were added after the caller read it.
            self._link((key, vector_id, new) for key in added)
        elif dropped := set(old.links) - links:
            self._link((key, vector_id, None) for key in dropped)
        elif new.payload != old.payload or vector is not None:
            self._link((key, vector_id, new) for key in links)

    def delete(self, vector_id: str) -> None:
        if old := self._find(vector_id):
            self._link((key, vector_id, None) for key in old.links)

    def get(self, vector_id: str) -> EntityRow | None:
        entity = self._table(None).entities.get(vector_id)
        return entity.row() if entity else None

    def list(
        self, filters: Filter | None = None, top_k: int | None = None
    ) -> builtins.list[builtins.list[EntityRow]]:
        passes = compile_filter(translate(filters or {}))
        entities = self._table(named_user(filters or {})).entities.values()
        return [[each.row() for each in entities if passes(each.payload)][:top_k]]

    def search(
        self, query: str, vectors: ArrayLike, top_k: int = 5, filters: Filter | None = None
    ) -> builtins.list[EntityRow]:
        return self.search_batch([query], [vectors], top_k, filters)[0]

    def search_batch(
        self,
        queries: Sequence[str],
        vectors_list: Sequence[ArrayLike],
        top_k: int = 1,
        filters: Filter | None = None,
    ) -> builtins.list[builtins.list[EntityRow]]:
        passes = compile_filter(translate(filters or {}))
        table, found = self._table(named_user(filters or {})), []
        for entities, scores in map(table.cosines, vectors_list):
            best = (at for at in np.argsort(-scores).tolist() if passes(entities[at].payload))
            found.append([entities[at].row(float(scores[at])) for at in islice(best, top_k)])
        return found

    def reset(self) -> None:
        view = self._views.across("a reset")
        records = view.list(Scope(self._collection))
        self._annexes(view).revise((record.memory, lambda _: None) for record in records)

    delete_col = reset

    def _find(self, entity_id: str, payload: Payload | None = None) -> _Entity | None:
        """Return an entity. With a payload, prefer the cached version that the caller read."""
        user = named_user(payload or {})
        table = self._tables.get(user) if payload else None
        if table is None or entity_id not in table.entities:
            table = self._table(user)
        return table.entities.get(entity_id)

    def _table(self, user: str | None) -> _Table:
        """Return a user's entities, rebuilding the cached table if their memories have changed."""
        with self._lock:
            # The table stays out of the cache until it is complete, so an interruption is harmless.
            old, view = self._tables.pop(user, None), self._views.of(user)
            old = old if old and old.view() is view else None
            counter, changed = view.changes(old.counter if old else None)
            table = old
            if table is None or table.counter != counter:
                memories = view.counters(Scope(self._collection, user, only_user=True))
                if not table or table.memories != memories or table.mentions.keys() & changed:
                    table = self._build(view, user, old, changed)
                table.counter, table.memories = counter, memories
            self._tables[user] = table
            if len(self._tables) > _USERS_KEPT:
                del self._tables[next(iter(self._tables))]
            return table

    def _build(self, view: View, user: str | None, old: _Table | None, changed: set[str]) -> _Table:
        table = _Table(weakref.ref(view), 0, None, {}, {})
        annexes = self._annexes(view)
        for record in view.list(Scope(self._collection, user, only_user=True)):
            memory = record.memory
            known = old.mentions.get(memory.id) if old else None
            if known is None or known[0] != memory.etag or memory.id in changed:
                known = (memory.etag, _mentions(annexes.get(memory)))
            table.mentions[memory.id] = known
            for each in known[1]:
                if each.id not in table.entities:
                    table.entities[each.id] = _Entity(each.id, each.payload, each.vector)
                table.entities[each.id].links.append(record.key)
        return table

    def _link(self, links: Iterable[tuple[str, str, _Entity | None]]) -> None:
        """Add or remove mentions, each given as a memory's key, an entity's id and the entity.

        An entity of None removes the mention.
        """
        by_key: dict[str, dict[str, _Entity | None]] = {}
        for key, entity_id, entity in links:
            by_key.setdefault(key, {})[entity_id] = entity
        revisions: dict[View, builtins.list[tuple[Memory, Any]]] = {}
        for key, changes in by_key.items():
            view = self._views.holder(self._collection, key)
            if record := view.get(self._collection, key, ANY_USER):
                revisions.setdefault(view, []).append((record.memory, partial(_revise, changes)))
        for view, pending in revisions.items():
            self._annexes(view).revise(pending)

    def _annexes(self, view: View) -> Annexes:
        return view.annexes(f"entities of {self._collection[0]}")


def _entity(entity_id: str, payload: Payload, vector: ArrayLike) -> _Entity:
    return _Entity(entity_id, {k: v for k, v in payload.items() if k != LINKS}, vector)


def _mentions(annex: Annex | None) -> list[_Entity]:
    if annex is None or not isinstance(annex.data, dict):
        return []
    return [
        _Entity(entity_id, payload, vector)
        for (entity_id, payload), vector in zip(
            annex.data.items(), np.asarray(annex.vectors), strict=False
        )
        if isinstance(payload, dict)
    ]


def _revise(changes: dict[str, _Entity | None], annex: Annex | None) -> Annex | None:
    """Return an annex with the changes applied, or None if no mention is left."""
    mentions = {each.id: each for each in _mentions(annex)} | changes
    kept = [each for each in mentions.values() if each]
    if not kept:
        return None
    return Annex({each.id: each.payload for each in kept}, np.array([e.vector for e in kept]))


def normalize(vectors: ArrayLike) -> NDArray[np.float32]:
    """Return the vectors scaled to a length of 1."""
    array = np.asarray(vectors, np.float32)
    norms = np.maximum(np.linalg.norm(array, axis=-1, keepdims=True), 1e-30)
    return np.asarray(array / norms, np.float32)
