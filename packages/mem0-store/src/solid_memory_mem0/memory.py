"""`SolidMemory`: mem0's `Memory` with a graph, and without its hazards."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from typing import Any, Self

from mem0 import Memory
from mem0.configs.base import MemoryConfig
from mem0.exceptions import LLMError, VectorStoreError

from solid_memory import (
    ErasureReceipt,
    InvalidInputError,
    MemoryStore,
    Record,
    SolidMemoryError,
    compile_filter,
    literal_user,
    one_look,
)
from solid_memory_mem0.config import PROVIDER
from solid_memory_mem0.filters import Filter, session_ids, translate
from solid_memory_mem0.graph import SolidGraphStore
from solid_memory_mem0.history import History
from solid_memory_mem0.mapping import SESSION_FIELDS
from solid_memory_mem0.registration import register, unsupported
from solid_memory_mem0.vector_store import SolidVectorStore

Reply = dict[str, Any]
_log = logging.getLogger("solid_memory")


class SolidBase:
    """What `SolidMemory` and `AsyncSolidMemory` do around mem0's own methods. It all blocks."""

    config: Any
    db: Any
    embedding_model: Any
    vector_store: SolidVectorStore

    def __init__(
        self,
        config: MemoryConfig | None = None,
        graph_store: Mapping[str, Any] | bool | None = None,
    ) -> None:
        """`graph_store=False` turns the graph off."""
        register()
        config = config or MemoryConfig(vector_store={"provider": PROVIDER})
        if config.vector_store.provider != PROVIDER:
            raise InvalidInputError(
                f'the vector store must be "{PROVIDER}", not "{config.vector_store.provider}"; '
                "migrate() moves its memories in"
            )
        super().__init__(config)  # type: ignore[call-arg]
        try:
            self.db = History(self.vector_store, self.db)
        except AttributeError as error:
            raise unsupported() from error
        embedder = self.embedding_model
        self.vector_store.embed = lambda texts: embedder.embed_batch(texts, "add")
        self.store: MemoryStore = self.vector_store.store
        settings = graph_store if isinstance(graph_store, Mapping) else {}
        self.graph = None if graph_store is False else SolidGraphStore(self, **settings)
        # As in mem0 1, a graph that was asked for also reads what is added with infer=False.
        self._always_extracts = graph_store not in (None, False)

    @classmethod
    def from_config(cls, config_dict: Mapping[str, Any]) -> Self:
        """mem0's config, in which the vector store is "solid" unless given, and `graph_store`."""
        register()
        given = dict(config_dict)
        graph_store = given.pop("graph_store", None)
        if isinstance(vector_store := given.get("vector_store", {}), Mapping):
            if "location" in given or vector_store.keys() - {"provider", "config"}:
                raise InvalidInputError(
                    'the settings go in {"vector_store": {"config": {"location": ...}}}'
                )
            given["vector_store"] = {"provider": PROVIDER, **vector_store}
        return cls(MemoryConfig(**given), graph_store)

    def close(self) -> None:
        """Close the memory store too, unless it was handed in already open."""
        super().close()  # type: ignore[misc]
        given, views = self.config.vector_store.config.location, self.vector_store.views
        if views.stores is not getattr(given, "store", given):
            views.close()

    def _erase_user(self, user_id: str, unclaimed: bool) -> ErasureReceipt:
        if literal_user(user_id) is None:
            raise InvalidInputError(f"{user_id!r} names no one; give one user's id")
        # The file may hold texts and messages from before the app used this class.
        self.db.deleted(self.vector_store.keys_of(user_id))
        self.db.forget_messages(lambda ids: ids.get("user_id") == user_id)
        return self.vector_store.views.erase_user(user_id, unclaimed=unclaimed)

    def _withheld(self, memory_id: str, args: tuple[Any, ...], options: Filter) -> Reply | None:
        """Return the reply to an update whose new text was forgotten, which changes nothing."""
        text = args[0] if args else options.get("text", options.get("data"))
        record = self.vector_store.record(memory_id) if isinstance(text, str) else None
        user = record and record.value.get("user_id")
        if user and self.vector_store.holder(memory_id).was_forgotten(str(text), user):
            return {"message": "Memory not updated, because the new text was forgotten."}
        return None

    def _process_metadata_filters(self, metadata_filters: Filter) -> Reply:
        # mem0 merges a group's conditions into the top level, where one user_id replaces another.
        return {"$and": [deepcopy(dict(metadata_filters))]}

    @contextmanager
    def _adding(self, options: Mapping[str, Any]) -> Iterator[None]:
        session_ids(options)
        try:
            yield
        except VectorStoreError as error:
            raise VectorStoreError(f"{error}: {self.vector_store.last_failure}") from error

    def _added(self, reply: Reply, options: Mapping[str, Any]) -> Reply:
        rows = self.vector_store
        withheld = set(rows.withheld.copy())
        reply["results"] = [each for each in reply["results"] if each["id"] not in withheld]
        if self.graph:
            extracts = options.get("infer", True) or self._always_extracts
            records = [rows.record(each["id"]) for each in reply["results"] if extracts]
            reply["relations"] = self._relate([each for each in records if each], options)
        return reply

    def _relate(self, records: list[Record], ids: Filter) -> Reply:
        """The memories are stored by now, so to raise would invite a second copy of them."""
        assert self.graph is not None
        try:
            return self.graph.add_facts([(r.memory.text, r.memory) for r in records], ids)
        except Exception as error:
            # An embedder's own message may quote the facts.
            cause = (
                str(error) if isinstance(error, LLMError | SolidMemoryError) else repr(type(error))
            )
            _log.warning("The memories were stored, but not their relations: %s", cause)
            return {"deleted_entities": [], "added_entities": [], "error": cause}

    def _related(self, memory_id: str) -> Record | None:
        """The memory, if an update of its text will erase any relations."""
        rows = self.vector_store
        record = rows.record(memory_id) if self.graph else None
        if record is None or record.is_foreign:
            return None
        return record if rows.holder(memory_id).is_source(record) else None

    def _updated(self, reply: Reply, before: Record | None) -> Reply:
        after = before and self.vector_store.record(before.key)
        if before and after and after.memory.text != before.memory.text:
            reply["relations"] = self._relate([after], after.value)
        return reply

    def _with_relations(self, reply: Reply, query: str | None, options: Mapping[str, Any]) -> Reply:
        if self.graph:
            filters, limit = options["filters"], options.get("top_k", 20)
            ids = {k: str(v).strip() if k in SESSION_FIELDS else v for k, v in filters.items()}
            if query is None:
                reply["relations"] = self.graph.get_all(ids, limit)
            else:
                reply["relations"] = self.graph.search(query, ids, limit)
        return reply

    def _delete_all(self, *given: str | None) -> Reply:
        ids = session_ids(dict(zip(SESSION_FIELDS, given, strict=True)), wildcards=True)
        self.db.deleted(self.vector_store.delete_matching(ids))
        self.db.forget_messages(compile_filter(translate(ids)))
        (self.graph or SolidGraphStore(self)).delete_all(ids)
        return {"message": "Memories deleted successfully!"}

    def _reset(self) -> None:
        # Not mem0's, which drops the history of every app that shares the file.
        self.vector_store.views.across("in place of a reset, delete_all")
        rows = self.vector_store.list()[0]
        sessions = {tuple(map(row.payload.get, SESSION_FIELDS)) for row in rows}
        self.vector_store.reset()
        self.db.deleted([row.id for row in rows])
        self.db.messages.drop(lambda ids: True)
        self.db.forget_messages(lambda ids: tuple(map(ids.get, SESSION_FIELDS)) in sessions)
        (self.graph or SolidGraphStore(self)).reset()


class SolidMemory(SolidBase, Memory):  # type: ignore[misc]
    """Takes `Memory`'s arguments. `add`, `search` and `get_all` also give `"relations"`."""

    def add(self, messages: Any, **options: Any) -> Reply:
        with self._adding(options):
            return self._added(super().add(messages, **options), options)

    def search(self, query: str, **options: Any) -> Reply:
        with one_look():
            return self._with_relations(super().search(query, **options), query, options)

    def get_all(self, **options: Any) -> Reply:
        with one_look():
            return self._with_relations(super().get_all(**options), None, options)

    def update(self, memory_id: str, *args: Any, **options: Any) -> Reply:
        if withheld := self._withheld(memory_id, args, options):
            return withheld
        before = self._related(memory_id)
        return self._updated(super().update(memory_id, *args, **options), before)

    def delete_all(
        self, user_id: str | None = None, agent_id: str | None = None, run_id: str | None = None
    ) -> Reply:
        return self._delete_all(user_id, agent_id, run_id)

    def reset(self) -> None:
        self._reset()

    def erase_user(self, user_id: str, *, unclaimed: bool = False) -> ErasureReceipt:
        """Erase a person from every app, as `MemoryStore.erase_user` does, in a fleet too."""
        return self._erase_user(user_id, unclaimed)
