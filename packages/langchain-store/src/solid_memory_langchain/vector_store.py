"""`SolidVectorStore`: LangChain's `VectorStore` over a view of a memory store."""

import os
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, Self

import numpy as np
from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.vectorstores.utils import maximal_marginal_relevance

from solid_memory import Delete, InvalidInputError, MemoryStore, Put, Record, Scope, View
from solid_memory_langchain.indexing import Indexer
from solid_memory_langchain.mapping import DOCUMENTS
from solid_memory_langchain.ordering import OrderedVectorStore
from solid_memory_langchain.values import as_json

Filter = Mapping[str, Any] | Callable[[Document], bool] | None


class SolidVectorStore(OrderedVectorStore):
    """Documents as memories. With a `user`, they are about that user, and shared."""

    def __init__(
        self,
        embedding: Embeddings,
        location: str | os.PathLike[str] | MemoryStore | None = None,
        *,
        collection_name: str = "langchain",
        user: str | None = None,
        tenant: str | None = None,
        app: str = "default",
        shared: bool = True,
        **options: Any,
    ) -> None:
        """`options` go to `MemoryStore`."""
        if not hasattr(embedding, "embed_query"):
            raise InvalidInputError(
                "SolidVectorStore takes the Embeddings first, then the location"
            )
        self.store = MemoryStore.at(location, **options)
        self._owns_store = self.store is not location
        self._embedding, self._user = embedding, user
        self._collection = (collection_name, user or "")
        self._view = View(self.store, DOCUMENTS, app, share=shared, tenant=tenant)
        self._indexer = Indexer({"embed": embedding})

    @property
    def embeddings(self) -> Embeddings:
        return self._embedding

    @classmethod
    def from_texts(
        cls,
        texts: list[str],
        embedding: Embeddings,
        metadatas: list[dict[str, Any]] | None = None,
        *,
        ids: list[str] | None = None,
        **kwargs: Any,
    ) -> Self:
        store = cls(embedding, **kwargs)
        store.add_texts(texts, metadatas, ids=ids)
        return store

    def add_texts(
        self,
        texts: Iterable[str],
        metadatas: list[dict[str, Any]] | None = None,
        *,
        ids: Sequence[str | None] | None = None,
        **kwargs: Any,
    ) -> list[str]:
        if isinstance(texts, str) or isinstance(ids, str):
            raise InvalidInputError("add_texts takes lists of texts and ids")
        texts = list(texts)
        keys = [each or str(uuid.uuid4()) for each in ids or [None] * len(texts)]
        metadatas = metadatas or [{}] * len(texts)
        if not len(texts) == len(keys) == len(metadatas):
            raise InvalidInputError("there must be as many ids and metadatas as texts")
        vectors = self._indexer.vectors([[text] for text in texts], None)
        self._view.write(
            Put(
                self._collection,
                key,
                {"text": text, "metadata": as_json(dict(metadata or {}))},
                self._user,
                {self._indexer.model(self._view, None): rows},
            )
            for key, text, metadata, rows in zip(keys, texts, metadatas, vectors, strict=True)
        )
        return keys

    def get_by_ids(self, ids: Sequence[str], /) -> list[Document]:
        found = (self._view.get(self._collection, key, self._user) for key in ids)
        return [_document(record) for record in found if record]

    def delete(self, ids: list[str] | None = None, **kwargs: Any) -> bool:
        if ids is None or isinstance(ids, str):
            raise InvalidInputError("delete takes a list of ids; delete_collection erases all")
        self._view.write(Delete(self._collection, key, self._user) for key in ids)
        return True

    def delete_collection(self) -> None:
        """Erase the own documents. Foreign memories stay."""
        self._view.reset(self._collection)

    def similarity_search(self, query: str, k: int = 4, **kwargs: Any) -> list[Document]:
        return [document for document, _ in self.similarity_search_with_score(query, k, **kwargs)]

    def similarity_search_by_vector(
        self, embedding: list[float], k: int = 4, filter: Filter = None, **kwargs: Any
    ) -> list[Document]:
        return [_document(record) for record in self._nearest(embedding, k, filter)]

    def similarity_search_with_score(
        self, query: str, k: int = 4, filter: Filter = None, **kwargs: Any
    ) -> list[tuple[Document, float]]:
        """The scores are cosines."""
        vector = self._embedding.embed_query(query)
        return self.similarity_search_with_score_by_vector(vector, k, filter)

    def similarity_search_with_score_by_vector(
        self, embedding: list[float], k: int = 4, filter: Filter = None, **kwargs: Any
    ) -> list[tuple[Document, float]]:
        return [(_document(each), each.score or 0) for each in self._nearest(embedding, k, filter)]

    def max_marginal_relevance_search(
        self, query: str, k: int = 4, fetch_k: int = 20, lambda_mult: float = 0.5, **kwargs: Any
    ) -> list[Document]:
        vector = self._embedding.embed_query(query)
        return self.max_marginal_relevance_search_by_vector(
            vector, k, fetch_k, lambda_mult, **kwargs
        )

    def max_marginal_relevance_search_by_vector(
        self,
        embedding: list[float],
        k: int = 4,
        fetch_k: int = 20,
        lambda_mult: float = 0.5,
        filter: Filter = None,
        **kwargs: Any,
    ) -> list[Document]:
        model = self._indexer.model(self._view, None)
        found = [
            (record, rows[0].tolist())
            for record in self._nearest(embedding, fetch_k, filter)
            if len(rows := self._view.vectors(record, model, len(embedding)))
        ]
        vectors = [vector for _, vector in found]
        chosen = maximal_marginal_relevance(np.array(embedding), vectors, lambda_mult, k)
        return [_document(found[at][0]) for at in chosen]

    def close(self) -> None:
        """Close the memory store too, unless it was handed in already open."""
        if self._owns_store:
            self.store.close()

    def _select_relevance_score_fn(self) -> Callable[[float], float]:
        return lambda cosine: min(1.0, max(0.0, cosine))

    def _nearest(self, vector: list[float], k: int, filter: Filter) -> list[Record]:
        where = {"metadata": as_json(filter)} if filter and not callable(filter) else None
        found = self._view.nearest(
            vector,
            self._indexer.model(self._view, None),
            Scope(self._collection, self._user, where=where),
            limit=None if callable(filter) else k,
            embed=lambda records: self._indexer.vectors(
                [[record.memory.text] if record.memory.text else [] for record in records], None
            ),
        )
        if callable(filter):
            return list(islice((record for record in found if filter(_document(record))), k))
        return found


def _document(record: Record) -> Document:
    return Document(record.value["text"], id=record.key, metadata=record.value["metadata"])
