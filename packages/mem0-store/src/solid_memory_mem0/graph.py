"""`SolidGraphStore`, a graph store with mem0 1's interface that keeps relations as memories."""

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
from solid_memory_mem0.entities import normalize
from solid_memory_mem0.extraction import Relation, extract
from solid_memory_mem0.filters import Filter, named_user, session_ids, translate
from solid_memory_mem0.mapping import GRAPH, SESSION_FIELDS, sentence
from solid_memory_mem0.routing import complete_view_for, view_for
from solid_memory_mem0.vector_store import SolidVectorStore

Changes = dict[str, list[list[dict[str, str]]]]
Predicate = Callable[[Record], bool]
_KNOWN_PER_FACT = 30
# This is mem0's own default threshold for a memory.
_MIN_COSINE = 0.1


class GraphConfig(BaseModel):
    """The `graph_store` part of a config."""

    model_config = ConfigDict(extra="forbid")

    llm: LlmConfig | None = None
    custom_prompt: str | None = None
    threshold: float | None = Field(None, gt=0, le=1)


class SolidGraphStore:
    """A graph of the relations that memories state, such as "alice lives in Lisbon".

    It uses the store, the LLM and the embedder of a mem0 `Memory`. A relation is stored once for
    each memory that states it, so it lasts until the last of those memories is erased.
    """

    def __init__(self, memory: Any, **settings: Any) -> None:
        """Create the graph for a `Memory`. A `SolidMemory` already has one, as its `graph`.

        Args:
            memory: A mem0 `Memory` or `AsyncMemory` whose vector store provider is "solid".
            **settings: Any of `llm`, the config of a different LLM for relations; `custom_prompt`,
                extra rules for the LLM; and `threshold`, the cosine at which two names are merged.

        Raises:
            InvalidInputError: If the memory has another provider, or the settings name another
                `provider` or give a `config`.
            pydantic.ValidationError: If a setting is unknown or invalid.
        """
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
        """Store the relations that a text states, and retract those that it contradicts.

        Args:
            data: The text, from which the LLM extracts the relations.
            filters: The `user_id`, `agent_id` and `run_id` that the relations are for. At least one
                is needed.
            memory_id: The memory that has this text. If given, the relations are erased with it.

        Returns:
            The relations that were retracted, as `"deleted_entities"`, and those that the text
            states, as `"added_entities"`.

        Raises:
            InvalidInputError: If the ids are missing or invalid, or `memory_id` is not one of this
                app's own memories.
            LLMError: If the LLM fails, or does not answer with the JSON that it was asked for.
        """
        source = None if memory_id is None else self._memory.vector_store.record(memory_id)
        if memory_id is not None and (source is None or source.is_foreign):
            raise InvalidInputError(f"this Memory has no memory of its own with the id {memory_id}")
        return self.add_facts([(data, source and source.memory)], filters)

    def add_facts(self, facts: Sequence[tuple[str, Memory | None]], filters: Filter) -> Changes:
        """Store the relations in several texts, using one call of the LLM.

        The result and the errors are like those of `add`.

        Args:
            facts: Each text, with the core `Memory` that its relations depend on, or None.
            filters: The `user_id`, `agent_id` and `run_id` that the relations are for.
        """
        ids = session_ids(filters)
        if not facts:
            return _changes([], [])
        view = self._views.of(ids.get("user_id"))
        if view not in self._swept:
            self._swept.add(view)
            view.sweep()
        texts = [text for text, _ in facts]
        known = self._nearest_known(texts, ids)
        stated, contradicted = self._extract(texts, ids, known)
        stated = self._merge_names(stated, known)
        asserted = {relation for _, relation in stated}
        retracted = [each for each in dict.fromkeys(contradicted) if each not in asserted]
        added = self._store([(relation, facts[at][1]) for at, relation in stated], ids)
        for record in self._records_of(retracted, ids):
            view.forget(record, retract=True)
        return _changes(retracted, added)

    def search(self, query: str, filters: Filter, limit: int = 100) -> list[dict[str, str]]:
        """Find the relations that share words with a query or are close to it in meaning.

        Args:
            query: The text to search for. No LLM is called.
            filters: mem0 filters, which must include a `user_id`, an `agent_id` or a `run_id`. A
                relation passes them if the memory that states it does.
            limit: The most relations to return.

        Returns:
            Dicts with a `"source"`, a `"relationship"` and a `"destination"`, best match first.

        Raises:
            InvalidInputError: If the filters are invalid, have no id, or span a fleet's stores.
        """
        found = self._ranked(query, *self._read_scope(filters), limit)
        return [each._asdict() for each in islice(found, limit)]

    def get_all(self, filters: Filter, limit: int = 100) -> list[dict[str, str]]:
        """List the relations that pass some filters, newest first.

        Args:
            filters: mem0 filters, as for `search`.
            limit: The most relations to return.

        Returns:
            Dicts with a `"source"`, a `"relationship"` and a `"target"`.

        Raises:
            InvalidInputError: If the filters are invalid, have no id, or span a fleet's stores.
        """
        scope, passes = self._read_scope(filters)
        found = dict.fromkeys(
            map(_relation, filter(passes, view_for(self._views, filters).list(scope)))
        )
        return [_with_target(each) for each in islice(found, limit)]

    def delete(self, data: str, filters: Filter) -> None:
        """Erase the relations that a text states.

        Args:
            data: The text, from which the LLM extracts the relations.
            filters: The `user_id`, `agent_id` and `run_id` whose relations to erase.

        Raises:
            InvalidInputError: If the ids are missing or invalid.
            LLMError: If the LLM fails, or does not answer with the JSON that it was asked for.
        """
        ids = session_ids(filters)
        known = self._nearest_known([data], ids)
        stated = self._merge_names(self._extract([data], ids, known)[0], known)
        records = self._records_of([relation for _, relation in stated], ids)
        view_for(self._views, ids).write(Delete(self._collection, record.key) for record in records)

    def delete_all(self, filters: Filter) -> None:
        """Erase the relations of a user, an agent or a run, including retracted ones.

        Args:
            filters: The `user_id`, `agent_id` and `run_id` whose relations to erase. If a user is
                named, the other two may be "*".

        Raises:
            InvalidInputError: If the ids are missing or invalid, or span a fleet's stores.
        """
        ids = session_ids(filters, wildcards=True)
        self._check_is_one_store(ids)
        view_for(self._views, ids).reset(
            self._collection, user=ids.get("user_id"), where=translate(ids), keep_forgotten=True
        )

    def reset(self) -> None:
        """Erase all of this app's relations in the collection.

        Raises:
            InvalidInputError: If the store is a fleet.
        """
        self._views.across("a reset").reset(self._collection)

    def _check_is_one_store(self, filters: Filter) -> None:
        complete_view_for(self._memory.vector_store.views, self._collection[0], filters)

    def _extract(
        self, texts: list[str], ids: Mapping[str, str], known: list[Relation]
    ) -> tuple[list[tuple[int, Relation]], list[Relation]]:
        llm, user = self._llm or self._memory.llm, ids.get("user_id", "user")
        return extract(llm, user, texts, known, self.config.custom_prompt)

    def _nearest_known(self, texts: list[str], ids: Filter) -> list[Relation]:
        """Return the stored relations that are nearest to the texts, to show to the LLM."""
        found = (
            self._ranked(text, self._own_scope(ids), bool, _KNOWN_PER_FACT, -1) for text in texts
        )
        return [*dict.fromkeys(each for near in found for each in islice(near, _KNOWN_PER_FACT))]

    def _ranked(
        self, text: str, scope: Scope, passes: Predicate, limit: int, least: float = _MIN_COSINE
    ) -> dict[Relation, None]:
        """Return relations ranked by keywords and by meaning, as the keys of a dict."""
        view = self._views.of(scope.user)
        if not view.list(scope, limit=1):
            return {}
        asked, vector = self._memory.vector_store.last_query
        if asked != text.strip():
            vector = self._memory.embedding_model.embed(text, "search")
        wanted = max(limit, 1) * 4
        while True:
            near = view.nearest(vector, self._model, scope, limit=wanted)
            by_keywords = view.recall(text, scope, limit=wanted, keywords_only=True)
            close = [each for each in near if (each.score or 0) >= least]
            ranked = _fuse(filter(passes, by_keywords), filter(passes, close))
            # Many records can hold the same relation, so fetch more until enough are distinct.
            if len(ranked) >= limit or len(near) < wanted or (near[-1].score or 0) < least:
                return ranked
            wanted *= 4

    def _merge_names(
        self, stated: list[tuple[int, Relation]], known: list[Relation]
    ) -> list[tuple[int, Relation]]:
        """Replace each new name with a known one whose cosine with it reaches the `threshold`."""
        old = [*dict.fromkeys(name for each in known for name in each[::2])]
        new = [*{name for _, each in stated for name in each[::2]}.difference(old)]
        if self.config.threshold is None or not (old and new):
            return stated
        vectors = normalize(self._embed([name.replace("_", " ") for name in new + old]))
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
        """Store the new relations, and return all the given ones that were not withheld."""
        existing = {
            (_relation(record), record.memory.source_id)
            for record in self._records_of([relation for relation, _ in stated], ids)
            if session_ids(record.value) == ids
        }
        new = [
            (r, source)
            for r, source in dict.fromkeys(stated)
            if (r, source and source.id) not in existing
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

    def _records_of(self, relations: Iterable[Relation], ids: Filter) -> list[Record]:
        """Return the records that hold any of these relations."""
        if not (wanted := [relation._asdict() for relation in set(relations)]):
            return []
        scope = self._own_scope(ids)
        scope.where = {"$and": [scope.where, {"$or": wanted}]}
        return self._views.of(scope.user).list(scope)

    def _embed(self, texts: list[str]) -> list[list[float]]:
        return list(self._memory.embedding_model.embed_batch(texts, "add")) if texts else []

    def _own_scope(self, ids: Filter) -> Scope:
        """Return the scope that a write for these ids may read and change.

        If the ids have no user, the scope holds only the relations that have no user.
        """
        where = {"$and": [translate(ids), {"user_id": ids.get("user_id")}]}
        return Scope(self._collection, ids.get("user_id"), only_user=True, where=where)

    def _read_scope(self, filters: Filter) -> tuple[Scope, Predicate]:
        """Return the scope of a read, and a test that a relation passes if its memory does."""
        ids = {name: filters[name] for name in SESSION_FIELDS if name in filters}
        if not ids:
            raise InvalidInputError("the filters need a user_id, an agent_id or a run_id")
        self._check_is_one_store(filters)
        scope = Scope(self._collection, named_user(filters), only_user=True, where=translate(ids))
        if len(ids) == len(filters):
            return scope, bool
        rows, matches = self._memory.vector_store, compile_filter(translate(filters))
        found = view_for(rows.views, filters).list(rows.scope(filters))
        sources = {record.memory.id for record in found}
        return (
            scope,
            lambda r: r.memory.source_id in sources if r.memory.source_id else matches(r.value),
        )


def _fuse(*rankings: Iterable[Record]) -> dict[Relation, None]:
    """Merge rankings by reciprocal rank fusion, and return the relations as the keys of a dict."""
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
