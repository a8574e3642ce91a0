"""The paths that each async call reads and writes.

`CallOrder` compares these paths to find the calls that conflict, and runs those in order.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from itertools import takewhile
from typing import Any, Self, TypeVar

from langchain_core.documents import Document
from langchain_core.vectorstores import VectorStore
from langgraph.store.base import GetOp, ListNamespacesOp, Op, PutOp, SearchOp

from solid_memory import CallOrder
from solid_memory_langchain.namespaces import Namespace, UserOf

T = TypeVar("T")
Path = tuple[Hashable, ...]


def prefix_of(op: Op) -> Namespace:
    """Return the namespace prefix under which an operation reads or writes."""
    if isinstance(op, GetOp | PutOp):
        return tuple(op.namespace)
    if isinstance(op, SearchOp):
        return tuple(op.namespace_prefix)
    conditions = op.match_conditions if isinstance(op, ListNamespacesOp) else None
    starts = [each.path for each in conditions or () if each.match_type == "prefix"]
    return tuple(takewhile(lambda label: label != "*", starts[0] if starts else ()))


def paths_of(namespaces: Iterable[Namespace], user_of: UserOf) -> Iterator[Path]:
    """Yield a path for each namespace and, if it is shared, a path for its user.

    The user's path is needed because a shared namespace also shows that user's foreign memories.
    """
    for namespace in dict.fromkeys(namespaces):
        yield ("namespaces", *namespace)
        if namespace and (user := user_of(namespace)):
            yield ("users", user)


def merge_batches(batches: Iterable[list[PutOp]]) -> Iterator[list[PutOp]]:
    """Yield consecutive batches of writes merged, starting a new batch when a key repeats.

    Within one batch, only the last write to a key takes effect.
    """
    ops: list[PutOp] = []
    seen: set[str] = set()
    for batch in batches:
        keys = {op.key for op in batch}
        if not seen.isdisjoint(keys):
            yield ops
            ops, seen = [], set()
        ops += batch
        seen |= keys
    yield ops


class OrderedVectorStore(VectorStore):
    """A vector store whose async methods run the blocking ones in the order of the calls.

    A search conflicts with every write, and other calls conflict if they name the same id.
    """

    _order: CallOrder

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        # This is not in __init__, which LangChain's vector stores do not call on their base.
        store = super().__new__(cls)
        store._order = CallOrder()
        return store

    async def aadd_texts(
        self,
        texts: Iterable[str],
        metadatas: list[dict[str, Any]] | None = None,
        *,
        ids: list[str] | None = None,
        **kwargs: Any,
    ) -> list[str]:
        call = partial(self.add_texts, texts, metadatas, ids=ids, **kwargs)
        return await self._order.run(call, writes=_id_paths(ids))

    async def aadd_documents(self, documents: list[Document], **kwargs: Any) -> list[str]:
        ids = kwargs["ids"] if "ids" in kwargs else [each.id for each in documents]
        call = partial(self.add_documents, documents, **kwargs)
        return await self._order.run(call, writes=_id_paths(ids))

    async def adelete(self, ids: list[str] | None = None, **kwargs: Any) -> bool | None:
        return await self._order.run(partial(self.delete, ids, **kwargs), writes=_id_paths(ids))

    async def aget_by_ids(self, ids: Sequence[str], /) -> list[Document]:
        return await self._order.run(partial(self.get_by_ids, ids), reads=_id_paths(ids))

    async def asimilarity_search(self, *args: Any, **kwargs: Any) -> list[Document]:
        return await self._search(self.similarity_search, *args, **kwargs)

    async def asimilarity_search_by_vector(self, *args: Any, **kwargs: Any) -> list[Document]:
        return await self._search(self.similarity_search_by_vector, *args, **kwargs)

    async def asimilarity_search_with_score(
        self, *args: Any, **kwargs: Any
    ) -> list[tuple[Document, float]]:
        return await self._search(self.similarity_search_with_score, *args, **kwargs)

    async def amax_marginal_relevance_search(self, *args: Any, **kwargs: Any) -> list[Document]:
        return await self._search(self.max_marginal_relevance_search, *args, **kwargs)

    async def amax_marginal_relevance_search_by_vector(
        self, *args: Any, **kwargs: Any
    ) -> list[Document]:
        return await self._search(self.max_marginal_relevance_search_by_vector, *args, **kwargs)

    async def _search(self, method: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
        return await self._order.run(partial(method, *args, **kwargs), reads=[()])


def _id_paths(ids: object) -> list[Path]:
    """Return the `CallOrder` path of each id, so that calls with the same id run in order.

    A document with no id yet gets a unique path, which matches that of no other document.
    """
    if ids is not None and not isinstance(ids, list | tuple):
        return [()]
    return [(each if isinstance(each, str) else object(),) for each in ids or [None]]
