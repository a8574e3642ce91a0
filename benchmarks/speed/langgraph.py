"""LangGraph's stores, through `BaseStore`."""

from contextlib import asynccontextmanager, nullcontext

from langgraph.store.base import PutOp
from langgraph.store.memory import InMemoryStore
from langgraph.store.postgres import AsyncPostgresStore, PostgresStore
from langgraph.store.sqlite import AsyncSqliteStore, SqliteStore

from solid_memory_langchain import AsyncSolidStore, SolidStore

# The default ranking also counts keywords, so only the plain order can be checked for exactness.
OURS, EXACT = "SolidStore", "Ours, by vector"
PEERS, BESIDE = ("Sqlite", "Postgres"), ("InMemory", EXACT)


class Calls:
    """Each gives what the store does, which for an async one has yet to be awaited."""

    def __init__(self, store, work, is_async):
        names = ("batch", "get", "search", "list_namespaces")
        self._batch, self._get, self._search, self.list_namespaces = (
            getattr(store, "a" * is_async + name) for name in names
        )
        self._work = work

    def write(self, rows):
        work = self._work
        values = ({"text": work.texts[n], "topic": work.topic(n)} for n in rows)
        puts = zip(map(self._namespace, rows), (work.ids[n] for n in rows), values, strict=True)
        return self._batch([PutOp(*put, index=["text"]) for put in puts])

    def get(self, n):
        return self._get(self._namespace(n), self._work.ids[n])

    def search(self, n, topic=None):
        where = None if topic is None else {"topic": topic}
        return self._search(self._namespace(n), query=self._work.texts[n], filter=where)

    def filter(self, n, topic):
        return self._search(self._namespace(n), filter={"topic": topic})

    def _namespace(self, n):
        return ("memories", self._work.user(n))

    @staticmethod
    def seen(item):
        return item.key, item.value["text"]


@asynccontextmanager
async def opened(name, work, folder, postgres, is_async):
    index = {"dims": work.dimensions, "embed": work.embed, "fields": ["text"]}
    if name == "InMemory":
        opening = nullcontext(InMemoryStore(index=index))
    elif name in (OURS, EXACT):
        kind, ranking = (
            AsyncSolidStore if is_async else SolidStore,
            "vector" if name == EXACT else "hybrid",
        )
        opening = kind(folder, index=index, ranking=ranking)
    elif name == "Sqlite":
        kind = AsyncSqliteStore if is_async else SqliteStore
        opening = kind.from_conn_string(str(folder / "peer.db"), index=index)
    else:
        kind = AsyncPostgresStore if is_async else PostgresStore
        opening = kind.from_conn_string(postgres, index=index)
    if is_async:
        async with opening as store:
            await store.setup() if name != "InMemory" else None
            yield Calls(store, work, is_async)
    else:
        with opening as store:
            store.setup() if name != "InMemory" else None
            yield Calls(store, work, is_async)
