"""Embedding of items and queries according to LangGraph's `index` setting."""

import asyncio
import json
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, Literal, cast, get_args
from weakref import WeakKeyDictionary

from langgraph.store.base import IndexConfig, ensure_embeddings, get_text_at_path
from langgraph.store.base.embed import EmbeddingsLambda

from solid_memory import InvalidInputError, Put, Record, View
from solid_memory_langchain.mapping import ItemValue, settings_of, without_turn_fields

Vector = list[float]
Loop = asyncio.AbstractEventLoop | None
Metric = Literal["cosine", "l2", "inner_product"]


class Indexer:
    """Picks the texts of a value that the `index` setting names, and embeds them.

    It can be called from any thread. An embedder that is only async runs on the `loop` that a
    method is given, or on a temporary loop if that is None.
    """

    def __init__(self, config: IndexConfig) -> None:
        if not isinstance(config, Mapping):
            raise InvalidInputError('index takes a dict, such as {"embed": f, "fields": ["text"]}')
        metric = config.get("distance_type", "cosine")
        if metric not in get_args(Metric):
            raise InvalidInputError(
                f'distance_type must be "cosine", "l2" or "inner_product", not {metric!r}'
            )
        self.metric = cast(Metric, metric)
        embed = config.get("embed")
        self._embeddings = ensure_embeddings(embed)
        self._async_only = isinstance(self._embeddings, EmbeddingsLambda) and not hasattr(
            self._embeddings, "func"
        )
        # SqliteStore calls this setting "text_fields".
        fields: Any = config.get("fields") or config.get("text_fields") or "$"
        self._fields: list[str] = [fields] if isinstance(fields, str) else [*fields]
        # The fields are part of the model name, so changing them invalidates the stored vectors.
        paths = json.dumps(sorted(set(self._fields)), separators=(",", ":"))
        self._prefix = "" if self._fields == ["$"] else f"{paths} "
        self._name = embed if isinstance(embed, str) else None
        self._models: WeakKeyDictionary[View, str] = WeakKeyDictionary()
        self._probes: dict[str, Vector] = {}

    def model_name(self, view: View, loop: Loop) -> str:
        """Return the model name under which a view's store keeps this embedder's vectors.

        An embedder without a name is identified by its vector for a probe text. Each store assigns
        its own name to such an embedder.
        """

        def probe(text: str) -> Vector:
            if text not in self._probes:
                self._probes[text] = self._embed_documents([text], loop)[0]
            return self._probes[text]

        if self._name is None and view not in self._models:
            self._models[view] = view.identify_model(probe)
        return self._prefix + (self._name or self._models[view])

    def embed_query(self, text: str, loop: Loop) -> Vector:
        if self._async_only:
            return self._embed_documents([text], loop)[0]
        return self._embeddings.embed_query(text)

    def texts(self, value: dict[str, Any], fields: Literal[False] | list[str] | None) -> list[str]:
        """Return the texts to embed for a value. An item's own `fields` override the setting."""
        paths = self._fields if fields is None else fields or ()
        try:
            return [
                text
                for path in paths
                for text in get_text_at_path(
                    without_turn_fields(value) if path == "$" else value, path
                )
            ]
        except (TypeError, ValueError, RecursionError) as error:
            raise InvalidInputError(f"the value can't be stored as JSON: {error}") from None

    def embed_groups(self, groups: Sequence[list[str]], loop: Loop) -> list[list[Vector]]:
        """Return the vectors for each group of texts, using one call of the embedder."""
        texts = list(dict.fromkeys(text for group in groups for text in group))
        by_text = dict(zip(texts, self._embed_documents(texts, loop) if texts else (), strict=True))
        return [[by_text[text] for text in group] for group in groups]

    def add_vectors(self, view: View, puts: list[Put], loop: Loop) -> list[Put]:
        """Return the puts with their vectors added. Each put's value must be an `ItemValue`."""
        texts = [self.texts(p.value, cast(ItemValue, p.value).settings.get("index")) for p in puts]
        if not any(texts):
            return puts
        model, vectors = self.model_name(view, loop), self.embed_groups(texts, loop)
        return [
            put._replace(vectors={model: rows}) for put, rows in zip(puts, vectors, strict=True)
        ]

    def embed_records(self, records: list[Record], loop: Loop) -> list[list[Vector]]:
        """Return vectors for foreign memories, and for items that were edited or never embedded."""
        return self.embed_groups([self._texts_of(record) for record in records], loop)

    def _texts_of(self, record: Record) -> list[str]:
        if record.is_foreign:
            return [record.memory.text] if record.memory.text else []
        return self.texts(record.value, settings_of(record.memory).get("index"))

    def _embed_documents(self, texts: list[str], loop: Loop) -> list[Vector]:
        if self._async_only and loop is not None and not loop.is_closed():
            call = self._embeddings.aembed_documents(texts)
            future = asyncio.run_coroutine_threadsafe(call, loop)
            # Poll, because a loop that closes never completes the future, and later calls would
            # wait for this one forever.
            while not future.done():
                if not wait([future], timeout=0.1).done and loop.is_closed():
                    return self._embed_documents(texts, None)
            vectors = future.result()
        elif self._async_only:
            # Use another thread, because this one may already be running an event loop.
            with ThreadPoolExecutor(1) as thread:
                call = self._embeddings.aembed_documents(texts)
                vectors = thread.submit(asyncio.run, call).result()
        else:
            vectors = self._embeddings.embed_documents(texts)
        if len(vectors) != len(texts):
            raise InvalidInputError(
                f"the embedder gave {len(vectors)} vectors for {len(texts)} texts"
            )
        return vectors
