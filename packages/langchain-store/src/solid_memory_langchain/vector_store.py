"""`SolidVectorStore`, which implements LangChain's `VectorStore` on a memory store."""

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
    """A LangChain vector store that keeps each document as a memory.

    With a `user`, the documents are shared memories about that user, and searches also find the
    user's foreign memories. Without one, the documents are private to the app.

    A search's `filter` is a JSON filter on the metadata, or a function that tests a document.
    """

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
        """Open the vector store.

        Args:
            embedding: The model that embeds documents and queries.
            location: A folder, a pod container's URL or an open `MemoryStore`. With None, the
                default store is opened.
            collection_name: The name that separates these documents from the app's other ones.
            user: The user that the documents are about.
            tenant: The tenant that the app and its user are in.
            app: The app's name. Apps with different names are foreign to each other.
            shared: Whether to share the documents and see foreign memories.
            **options: Further arguments for `MemoryStore`, such as `auth`.

        Raises:
            InvalidInputError: If `embedding` is not an `Embeddings`, or another argument is
                invalid.
            StorageError: If the store can't be opened.
        """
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
        """The model that embeds documents and queries."""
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
        """Open a vector store, passing `kwargs` to the constructor, and add texts to it."""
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
        """Store texts and return their ids. A text that was forgotten about the user is skipped.

        Raises:
            InvalidInputError: If `texts` or `ids` is a string, the lists differ in length, or some
                metadata can't be stored as JSON.
        """
        if isinstance(texts, str) or isinstance(ids, str):
            raise InvalidInputError("add_texts takes lists of texts and ids")
        texts = list(texts)
        keys = [each or str(uuid.uuid4()) for each in ids or [None] * len(texts)]
        metadatas = metadatas or [{}] * len(texts)
        if not len(texts) == len(keys) == len(metadatas):
            raise InvalidInputError("there must be as many ids and metadatas as texts")
        vectors = self._indexer.embed_groups([[text] for text in texts], None)
        self._view.write(
            Put(
                self._collection,
                key,
                {"text": text, "metadata": as_json(dict(metadata or {}))},
                self._user,
                {self._indexer.model_name(self._view, None): rows},
            )
            for key, text, metadata, rows in zip(keys, texts, metadatas, vectors, strict=True)
        )
        return keys

    def get_by_ids(self, ids: Sequence[str], /) -> list[Document]:
        """Return the documents that have these ids, including the user's foreign memories."""
        found = (self._view.get(self._collection, key, self._user) for key in ids)
        return [_document(record) for record in found if record]

    def delete(self, ids: list[str] | None = None, **kwargs: Any) -> bool:
        """Erase documents by id, and return True. A foreign memory is only hidden from this app.

        Raises:
            InvalidInputError: If `ids` is None or a string. To erase all, use `delete_collection`.
        """
        if ids is None or isinstance(ids, str):
            raise InvalidInputError("delete takes a list of ids; delete_collection erases all")
        self._view.write(Delete(self._collection, key, self._user) for key in ids)
        return True

    def delete_collection(self) -> None:
        """Erase all of this app's documents in the collection. Foreign memories are kept."""
        self._view.reset(self._collection)

    def similarity_search(self, query: str, k: int = 4, **kwargs: Any) -> list[Document]:
        """Return the `k` documents that are closest to a query by cosine similarity."""
        return [document for document, _ in self.similarity_search_with_score(query, k, **kwargs)]

    def similarity_search_by_vector(
        self, embedding: list[float], k: int = 4, filter: Filter = None, **kwargs: Any
    ) -> list[Document]:
        """Return the `k` documents that are closest to a vector by cosine similarity."""
        return [_document(record) for record in self._nearest(embedding, k, filter)]

    def similarity_search_with_score(
        self, query: str, k: int = 4, filter: Filter = None, **kwargs: Any
    ) -> list[tuple[Document, float]]:
        """Return the `k` documents that are closest to a query, each with its cosine similarity."""
        vector = self._embedding.embed_query(query)
        return self.similarity_search_with_score_by_vector(vector, k, filter)

    def similarity_search_with_score_by_vector(
        self, embedding: list[float], k: int = 4, filter: Filter = None, **kwargs: Any
    ) -> list[tuple[Document, float]]:
        """Return the `k` documents closest to a vector, each with its cosine similarity."""
        return [(_document(each), each.score or 0) for each in self._nearest(embedding, k, filter)]

    def max_marginal_relevance_search(
        self, query: str, k: int = 4, fetch_k: int = 20, lambda_mult: float = 0.5, **kwargs: Any
    ) -> list[Document]:
        """Return `k` varied documents from among the `fetch_k` that are closest to a query."""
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
        """Return `k` varied documents from among the `fetch_k` that are closest to a vector."""
        model = self._indexer.model_name(self._view, None)
        found = [
            (record, rows[0].tolist())
            for record in self._nearest(embedding, fetch_k, filter)
            if len(rows := self._view.vectors(record, model, len(embedding)))
        ]
        vectors = [vector for _, vector in found]
        chosen = maximal_marginal_relevance(np.array(embedding), vectors, lambda_mult, k)
        return [_document(found[at][0]) for at in chosen]

    def close(self) -> None:
        """Close the underlying memory store, unless it was passed in already open."""
        if self._owns_store:
            self.store.close()

    def _select_relevance_score_fn(self) -> Callable[[float], float]:
        return lambda cosine: min(1.0, max(0.0, cosine))

    def _nearest(self, vector: list[float], k: int, filter: Filter) -> list[Record]:
        where = {"metadata": as_json(filter)} if filter and not callable(filter) else None
        found = self._view.nearest(
            vector,
            self._indexer.model_name(self._view, None),
            Scope(self._collection, self._user, where=where),
            limit=None if callable(filter) else k,
            embed=lambda records: self._indexer.embed_groups(
                [[record.memory.text] if record.memory.text else [] for record in records], None
            ),
        )
        if callable(filter):
            return list(islice((record for record in found if filter(_document(record))), k))
        return found


def _document(record: Record) -> Document:
    return Document(record.value["text"], id=record.key, metadata=record.value["metadata"])
