"""`SolidGraphStore`: mem0 1's graph store, whose relations are memories."""

import re
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from typing import Any
from weakref import WeakSet

import numpy as np
from mem0.llms.configs import LlmConfig
from mem0.utils.factory import LlmFactory
from pydantic import BaseModel, ConfigDict, Field

from solid_memory import (
    Delete,
    InvalidInputError,
    Memory,
    Put,
    Record,
    Scope,
    View,
    Views,
    compile_filter,
)
from solid_memory_mem0.config import PROVIDER
from solid_memory_mem0.entities import unit
from solid_memory_mem0.extraction import Relation, extract
from solid_memory_mem0.filters import Filter, named_user, session_ids, translate
from solid_memory_mem0.mapping import GRAPH, SESSION_FIELDS, sentence
from solid_memory_mem0.routing import view_for, whole_view_for
from solid_memory_mem0.vector_store import SolidVectorStore

Changes = dict[str, list[list[dict[str, str]]]]
Test = Callable[[Record], bool]
_KNOWN_PER_FACT = 30
# mem0's own threshold for a memory.
_LEAST_COSINE = 0.1


class GraphConfig(BaseModel):
    """The `graph_store` part of a config."""

    model_config = ConfigDict(extra="forbid")

    llm: LlmConfig | None = None
    custom_prompt: str | None = None
    threshold: float | None = Field(None, gt=0, le=1)


class SolidGraphStore:
    """Uses the store, LLM and embedder of a mem0 `Memory` that has the "solid" provider.

    A relation is stored once for each memory that states it, so that it goes with the last of them.
    """

    def __init__(self, memory: Any, **settings: Any) -> None:
        """`settings` are those of `GraphConfig`."""
        if not isinstance(getattr(memory, "vector_store", None), SolidVectorStore):
            raise InvalidInputError('SolidGraphStore takes a Memory that has the "solid" provider')
        if settings.pop("provider", PROVIDER) != PROVIDER or settings.pop("config", None):
            raise InvalidInputError(
                "the graph is kept with the memories; remove graph_store's provider and config"
            )
        self.config = config = GraphConfig(**settings)
        self._swept: WeakSet[View] = WeakSet()
        self._memory = memory
        self._llm = config.llm and LlmFactory.create(config.llm.provider, config.llm.config)
        rows: SolidVectorStore = memory.vector_store
        where = memory.config.vector_store.config
        self._views = Views(rows.views.stores, GRAPH, where.app, share=False, tenant=where.tenant)
        self._model = rows.collection_name
        self._collection = (rows.collection_name,)

    def add(self, data: str, filters: Filter, *, memory_id: str | None = None) -> Changes:
        """Store the relations in a text. Given the id of its memory, they go with that."""
        source = None if memory_id is None else self._memory.vector_store.record(memory_id)
        if memory_id is not None and (source is None or source.is_foreign):
            raise InvalidInputError(f"this Memory has no memory of its own with the id {memory_id}")
        return self.add_facts([(data, source and source.memory)], filters)

    def add_facts(self, facts: Sequence[tuple[str, Memory | None]], filters: Filter) -> Changes:
        """The same for several texts, each with its memory, in one call of the LLM."""
        ids = session_ids(filters)
        if not facts:
            return _changes([], [])
        view = self._views.of(ids.get("user_id"))
        if view not in self._swept:
            self._swept.add(view)
            view.sweep()
        texts = [text for text, _ in facts]
        known = self._known(texts, ids)
        stated, contradicted = self._extract(texts, ids, known)
        stated = self._merged(stated, known)
        standing = {relation for _, relation in stated}
        untrue = [each for each in dict.fromkeys(contradicted) if each not in standing]
        added = self._store([(relation, facts[at][1]) for at, relation in stated], ids)
        for record in self._stating(untrue, ids):
            view.forget(record, retract=True)
        return _changes(untrue, added)

    def search(self, query: str, filters: Filter, limit: int = 100) -> list[dict[str, str]]:
        """The relations that share words with the query or are near it in meaning, best first."""
        found = self._ranked(query, *self._scope(filters), limit)
        return [each._asdict() for each in islice(found, limit)]

    def get_all(self, filters: Filter, limit: int = 100) -> list[dict[str, str]]:
        scope, passes = self._scope(filters)
        found = dict.fromkeys(
            map(_relation, filter(passes, view_for(self._views, filters).list(scope)))
        )
        return [_with_target(each) for each in islice(found, limit)]

    def delete(self, data: str, filters: Filter) -> None:
        """Erase the relations that a text states."""
        ids = session_ids(filters)
        known = self._known([data], ids)
        stated = self._merged(self._extract([data], ids, known)[0], known)
        records = self._stating([relation for _, relation in stated], ids)
        view_for(self._views, ids).write(Delete(self._collection, record.key) for record in records)

    def delete_all(self, filters: Filter) -> None:
        """Erase the relations of a user, an agent or a run, contradicted ones too."""
        ids = session_ids(filters, wildcards=True)
        self._check_is_one_store(ids)
        view_for(self._views, ids).reset(
            self._collection, user=ids.get("user_id"), where=translate(ids), keep_forgotten=True
        )

    def reset(self) -> None:
        self._views.across("a reset").reset(self._collection)

    def _check_is_one_store(self, filters: Filter) -> None:
        whole_view_for(self._memory.vector_store.views, self._collection[0], filters)

    def _extract(
        self, texts: list[str], ids: Mapping[str, str], known: list[Relation]
    ) -> tuple[list[tuple[int, Relation]], list[Relation]]:
        llm, user = self._llm or self._memory.llm, ids.get("user_id", "user")
        return extract(llm, user, texts, known, self.config.custom_prompt)

    def _known(self, texts: list[str], ids: Filter) -> list[Relation]:
        found = (self._ranked(text, self._own(ids), bool, _KNOWN_PER_FACT, -1) for text in texts)
        return [*dict.fromkeys(each for near in found for each in islice(near, _KNOWN_PER_FACT))]

    def _ranked(
        self, text: str, scope: Scope, passes: Test, limit: int, least: float = _LEAST_COSINE
    ) -> dict[Relation, None]:
        view = self._views.of(scope.user)
        if not view.list(scope, limit=1):
            return {}
        asked, vector = self._memory.vector_store.last_query
        if asked != text.strip():
            vector = self._memory.embedding_model.embed(text, "search")
        wanted = max(limit, 1) * 4
        while True:
            near = view.nearest(vector, self._model, scope, limit=wanted)
            worded = view.recall(text, scope, limit=wanted, keywords_only=True)
            close = [each for each in near if (each.score or 0) >= least]
            ranked = _fused(filter(passes, worded), filter(passes, close))
            # Many memories can state one relation.
            if len(ranked) >= limit or len(near) < wanted or (near[-1].score or 0) < least:
                return ranked
            wanted *= 4

    def _merged(
        self, stated: list[tuple[int, Relation]], known: list[Relation]
    ) -> list[tuple[int, Relation]]:
        """With a `threshold`, a new name that is that near to a known one becomes it."""
        old = [*dict.fromkeys(name for each in known for name in each[::2])]
        new = [*{name for _, each in stated for name in each[::2]}.difference(old)]
        if self.config.threshold is None or not (old and new):
            return stated
        vectors = unit(self._embed([name.replace("_", " ") for name in new + old]))
        cosines = vectors[: len(new)] @ vectors[len(new) :].T
        same = {
            name: old[best]
            for name, row, best in zip(new, cosines, np.argmax(cosines, axis=1), strict=True)
            # Models put "flat 12" and "flat 21" closer together than most synonyms.
            if row[best] >= self.config.threshold and _digits(name) == _digits(old[best])
        }
        return [
            (at, Relation(same.get(source, source), verb, same.get(destination, destination)))
            for at, (source, verb, destination) in stated
        ]

    def _store(
        self, stated: list[tuple[Relation, Memory | None]], ids: Mapping[str, str]
    ) -> list[Relation]:
        held = {
            (_relation(record), record.memory.source_id)
            for record in self._stating([relation for relation, _ in stated], ids)
            if session_ids(record.value) == ids
        }
        new = [
            (r, source)
            for r, source in dict.fromkeys(stated)
            if (r, source and source.id) not in held
        ]
        vectors = self._embed([sentence(relation._asdict()) for relation, _ in new])
        stored = view_for(self._views, ids).write(
            Put(
                self._collection,
                str(uuid.uuid4()),
                {**relation._asdict(), **ids},
                ids.get("user_id"),
                {self._model: vector},
                derived_from=source,
            )
            for (relation, source), vector in zip(new, vectors, strict=True)
        )
        withheld = {each for each, memory in zip(new, stored, strict=True) if memory is None}
        return [*dict.fromkeys(each[0] for each in stated if each not in withheld)]

    def _stating(self, relations: Iterable[Relation], ids: Filter) -> list[Record]:
        if not (wanted := [relation._asdict() for relation in set(relations)]):
            return []
        scope = self._own(ids)
        scope.where = {"$and": [scope.where, {"$or": wanted}]}
        return self._views.of(scope.user).list(scope)

    def _embed(self, texts: list[str]) -> list[list[float]]:
        return list(self._memory.embedding_model.embed_batch(texts, "add")) if texts else []

    def _own(self, ids: Filter) -> Scope:
        """What a write for these ids may read and change. With no user, that is no user's."""
        where = {"$and": [translate(ids), {"user_id": ids.get("user_id")}]}
        return Scope(self._collection, ids.get("user_id"), only_user=True, where=where)

    def _scope(self, filters: Filter) -> tuple[Scope, Test]:
        """A relation passes a filter if its memory does."""
        ids = {name: filters[name] for name in SESSION_FIELDS if name in filters}
        if not ids:
            raise InvalidInputError("the filters need a user_id, an agent_id or a run_id")
        self._check_is_one_store(filters)
        scope = Scope(self._collection, named_user(filters), only_user=True, where=translate(ids))
        if len(ids) == len(filters):
            return scope, bool
        rows, alone = self._memory.vector_store, compile_filter(translate(filters))
        found = view_for(rows.views, filters).list(rows.scope(filters))
        sources = {record.memory.id for record in found}
        return (
            scope,
            lambda r: r.memory.source_id in sources if r.memory.source_id else alone(r.value),
        )


def _fused(*rankings: Iterable[Record]) -> dict[Relation, None]:
    scores: dict[Relation, float] = {}
    for ranking in rankings:
        for rank, relation in enumerate(dict.fromkeys(map(_relation, ranking))):
            scores[relation] = scores.get(relation, 0) + 1 / (rank + 2)
    return dict.fromkeys(sorted(scores, key=lambda relation: -scores[relation]))


def _digits(name: str) -> list[str]:
    return re.findall(r"\d+", name)


def _relation(record: Record) -> Relation:
    return Relation(*(record.value[part] for part in Relation._fields))


def _with_target(relation: Relation) -> dict[str, str]:
    return dict(zip(("source", "relationship", "target"), relation, strict=True))


def _changes(deleted: list[Relation], added: list[Relation]) -> Changes:
    return {
        "deleted_entities": [[_with_target(each)] for each in deleted],
        "added_entities": [[_with_target(each)] for each in added],
    }
