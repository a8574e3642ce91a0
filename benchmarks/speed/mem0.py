"""mem0's vector stores, through the calls that its `Memory` makes."""

import asyncio
import logging
from contextlib import asynccontextmanager
from functools import partial

from mem0.utils.factory import VectorStoreFactory
from mem0.vector_stores.configs import VectorStoreConfig

from solid_memory_mem0 import register

OURS, PEERS, BESIDE = "solid", ("qdrant", "pgvector"), ("faiss",)
EXACT = OURS
logging.getLogger("mem0").setLevel(logging.ERROR)


class Calls:
    def __init__(self, store, work, is_async):
        self._store, self._work = store, work
        # `AsyncMemory` calls the same store, in threads.
        for name in ("write", "get", "search", "get_all") if is_async else ():
            setattr(self, name, partial(asyncio.to_thread, getattr(self, name)))

    def write(self, rows):
        work = self._work
        payloads = [{"data": work.texts[n], **self._filters(n, work.topic(n))} for n in rows]
        self._store.insert([work.vector(n) for n in rows], payloads, [work.ids[n] for n in rows])

    def get(self, n):
        return _read([self._store.get(self._work.ids[n])])[0]

    def search(self, n, topic=None):
        text, vector = self._work.texts[n], self._work.vector(n)
        return _read(self._store.search(text, vector, top_k=10, filters=self._filters(n, topic)))

    def get_all(self, n):
        return _read(self._store.list(filters=self._filters(n, None), top_k=20)[0])

    def _filters(self, n, topic):
        return {"user_id": self._work.user(n)} | ({} if topic is None else {"topic": topic})

    @staticmethod
    def seen(row):
        return row


def _read(rows):
    return [(str(row.id), row.payload["data"]) for row in rows]


@asynccontextmanager
async def opened(name, work, folder, postgres, is_async):
    register()
    settings = {
        OURS: {"location": str(folder)},
        "qdrant": {"path": str(folder), "on_disk": True},
        "pgvector": {"connection_string": postgres},
        "faiss": {"path": str(folder)},
    }[name] | {"embedding_model_dims": work.dimensions}
    store = VectorStoreFactory.create(
        name, VectorStoreConfig(provider=name, config=settings).config
    )
    if name == "qdrant":
        store._get_bm25_encoder = lambda: None  # As in a plain install of mem0.
    try:
        yield Calls(store, work, is_async)
    finally:
        for part in ("store", "client", "connection_pool"):
            if hasattr(store, part):
                getattr(store, part).close()
