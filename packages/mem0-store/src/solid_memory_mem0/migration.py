"""Migration of the memories in any mem0 `Memory` into one that has the "solid" provider."""

from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from itertools import islice
from typing import Any

from solid_memory import InvalidInputError, Moved, Progress, Put, Record, StorageError, View
from solid_memory_mem0.entities import LINKS
from solid_memory_mem0.history import History
from solid_memory_mem0.routing import register_sessions
from solid_memory_mem0.vector_store import Payload, SolidVectorStore, Vector

Point = tuple[str, Payload, Vector | None]
_PAGE = 256


def migrate(source: Any, target: Any, *, progress: Progress = True) -> Moved:
    """Copy every memory of a mem0 `Memory`, with its id, metadata, dates, entities and history.

    The source is not changed, and the call is safe to repeat. Vectors are copied if the source is
    Qdrant and both have the same embedder. Otherwise they are computed again. No relations are
    extracted.

    Args:
        source: The `Memory` to read.
        target: A `SolidMemory`, or a `Memory` that has the "solid" provider. History is copied only
            into a `SolidMemory`.
        progress: Whether to show progress, or a function that takes the number done and the total.

    Returns:
        The numbers of memories that were found, copied and skipped.

    Raises:
        InvalidInputError: If either argument is the wrong kind of object, or if some memories can't
            be stored. In the second case, the other memories are still copied.
        StorageError: If the source does not list all of its memories, or the target can't be
            reached.
    """
    rows = getattr(target, "vector_store", None)
    if not isinstance(rows, SolidVectorStore) or not hasattr(source, "vector_store"):
        raise InvalidInputError(
            'migrate takes two mem0 Memory objects, of which the second has the "solid" provider'
        )
    keeps_vectors = _embedder(source) == _embedder(target)
    texts: dict[str, int] = {}

    def puts() -> Iterator[Put]:
        for key, payload, vector in _points(source.vector_store, keeps_vectors):
            texts[key] = hash(str(payload.get("data")))
            yield rows.as_put(key, payload, vector)

    def add_vectors(view: View, puts: list[Put]) -> list[Put]:
        for user, keys in rows.views.grouped((put.user, put.key) for put in puts).items():
            rows.views.note(puts[0].collection, user, keys)
        register_sessions(rows.views, puts)
        given: list[Point] = [(put.key, put.value, None) for put in puts if put.vectors is None]
        made = {point[0]: rows.as_put(*point) for point in _with_vectors(target, given)}
        return [put._replace(vectors=made.get(put.key, put).vectors) for put in puts]

    total = _count(source.vector_store)
    moved = rows.views.move_in(((put.user, put) for put in puts()), add_vectors, total, progress)

    @cache
    def unedited(key: str) -> Record | None:
        """Return a migrated record, or None if its text here differs from the source's.

        The source's entities and history must not be attached to a different text.
        """
        record = rows.record(key) if key in texts else None
        return record if record and hash(record.memory.text) == texts[key] else None

    points = _points(source.entity_store, keeps_vectors) if _has_entities(source) else iter(())
    while page := list(islice(points, _PAGE)):
        for _, payload, _ in page:
            payload[LINKS] = list(filter(unedited, payload.get(LINKS, ())))
        keys, payloads, vectors = zip(*_with_vectors(target, page), strict=True)
        target.entity_store.insert(vectors=vectors, payloads=payloads, ids=keys)
    if isinstance(target.db, History):
        histories = _histories(source, list(texts))
        target.db.copy_events(
            (here, events) for key, events in histories if (here := unedited(key))
        )
    return moved.check()


def _embedder(memory: Any) -> tuple[object, ...]:
    settings = memory.embedding_model.config
    return memory.config.embedder.provider, settings.model, settings.embedding_dims


def _is_qdrant(store: object) -> bool:
    return any(each.__module__ == "mem0.vector_stores.qdrant" for each in type(store).__mro__)


def _count(store: Any) -> int | None:
    return int(store.client.count(store.collection_name).count) if _is_qdrant(store) else None


def _points(store: Any, with_vectors: bool) -> Iterator[Point]:
    """Yield the id, the payload and, if available, the vector of each row in a vector store."""
    if not _is_qdrant(store):
        yield from ((str(row.id), dict(row.payload or {}), None) for row in _list_all(store))
        return
    # mem0's own listing of Qdrant has neither an offset nor vectors.
    offset = None
    while True:
        page, offset = store.client.scroll(
            store.collection_name, limit=_PAGE, offset=offset, with_vectors=with_vectors
        )
        for point in page:
            vector = point.vector.get("") if isinstance(point.vector, dict) else point.vector
            yield str(point.id), dict(point.payload or {}), vector
        if offset is None:
            return


def _list_all(store: Any) -> list[Any]:
    """Return all the rows of a store that has no paging, by raising the limit until they fit."""
    limit, had = 1000, 0
    while True:
        found = store.list(filters=None, top_k=limit)
        rows = list(found[0] if found and isinstance(found[0], list | tuple) else found or ())
        if len(rows) < had:
            raise StorageError(f"the source has {had:,} memories or more, and won't list them all")
        if len(rows) < limit:
            return rows
        limit, had = limit * 4, len(rows)


def _with_vectors(target: Any, points: list[Point]) -> list[Point]:
    texts = [*{text for _, payload, v in points if v is None and (text := payload.get("data"))}]
    vectors = target.embedding_model.embed_batch(texts, "add") if texts else []
    made = dict(zip(texts, vectors, strict=True))
    return [(key, payload, v or made.get(payload.get("data"))) for key, payload, v in points]


def _has_entities(source: Any) -> bool:
    """Return whether the source may have entities, without creating its entity collection."""
    store = source.vector_store
    if _is_qdrant(store):
        return bool(store.client.collection_exists(f"{store.collection_name}_entities"))
    return bool(isinstance(store, SolidVectorStore) or source._entity_store or find_spec("spacy"))


def _histories(source: Any, ids: list[str]) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    if not isinstance(source.db, History):
        # The file may have no index, and then each lookup reads all of it.
        sql = "SELECT memory_id FROM history WHERE event = 'UPDATE'"
        ids = [*{key for (key,) in source.db.connection.execute(sql)}.intersection(ids)]
    return ((key, source.db.get_history(key)) for key in ids)
