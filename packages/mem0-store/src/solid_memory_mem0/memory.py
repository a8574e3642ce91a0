"""`SolidMemory`, which adds a graph to mem0's `Memory` and keeps deleted texts from returning."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from datetime import datetime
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
from solid_memory_mem0.conversations import CountTokens, add_turns, checked_filters
from solid_memory_mem0.filters import Filter, session_ids, translate
from solid_memory_mem0.graph import SolidGraphStore
from solid_memory_mem0.history import History
from solid_memory_mem0.mapping import SESSION_FIELDS
from solid_memory_mem0.registration import register, unsupported_version
from solid_memory_mem0.vector_store import SolidVectorStore

Reply = dict[str, Any]
_log = logging.getLogger("solid_memory")


class SolidBase:
    """The code that `SolidMemory` and `AsyncSolidMemory` share. All of its methods block."""

    config: Any
    db: Any
    embedding_model: Any
    vector_store: SolidVectorStore

    def __init__(
        self,
        config: MemoryConfig | None = None,
        graph_store: Mapping[str, Any] | bool | None = None,
    ) -> None:
        """Open the store, and create mem0's LLM and embedder.

        Args:
            config: mem0's config, whose vector store provider must be "solid". The default uses the
                default store. To build a config with that provider, first call `register`.
            graph_store: The settings of `SolidGraphStore`, or False to turn the graph off. With
                settings or True, relations are also extracted when `add` has `infer=False`.

        Raises:
            InvalidInputError: If the config has another vector store provider.
            PluginError: If the installed version of mem0 is not supported.
        """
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
            raise unsupported_version() from error
        embedder = self.embedding_model
        self.vector_store.embed = lambda texts: embedder.embed_batch(texts, "add")
        self.vector_store.embed_query = lambda text: self.embedding_model.embed(text, "search")
        self.store: MemoryStore = self.vector_store.store
        settings = graph_store if isinstance(graph_store, Mapping) else {}
        self.graph = None if graph_store is False else SolidGraphStore(self, **settings)
        # As in mem0 1, an explicitly configured graph also reads texts added with infer=False.
        self._always_extracts = graph_store not in (None, False)

    @classmethod
    def from_config(cls, config_dict: Mapping[str, Any]) -> Self:
        """Create an instance from a config dict.

        Args:
            config_dict: mem0's config, in which the vector store provider defaults to "solid". It
                may also have a `graph_store` key, with the value that the constructor takes.

        Raises:
            InvalidInputError: If the store's settings are not in the vector store's `config`, or
                the vector store has another provider.
            pydantic.ValidationError: If a setting is invalid.
            PluginError: If the installed version of mem0 is not supported.
        """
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
        """Close mem0's history file, and the memory store unless it was passed in already open."""
        super().close()  # type: ignore[misc]
        given, views = self.config.vector_store.config.location, self.vector_store.views
        if views.stores is not getattr(given, "store", given):
            views.close()

    def _erase_user(self, user_id: str, unclaimed: bool) -> ErasureReceipt:
        if literal_user(user_id) is None:
            raise InvalidInputError(f"{user_id!r} names no one; give one user's id")
        # The file may hold texts and messages from before the app used this class.
        self.db.log_deletions(self.vector_store.keys_of(user_id))
        self.db.erase_messages(lambda ids: ids.get("user_id") == user_id)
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
        # mem0's own method merges a group's conditions into the top level, where one user_id
        # replaces another. Keep them nested, so that both must hold.
        return {"$and": [deepcopy(dict(metadata_filters))]}

    @contextmanager
    def _checked_add(self, options: Mapping[str, Any]) -> Iterator[None]:
        """Check the ids of an `add`, and put the cause of a failed insert into mem0's error."""
        session_ids(options)
        try:
            yield
        except VectorStoreError as error:
            raise VectorStoreError(f"{error}: {self.vector_store.last_failure}") from error

    def _finish_add(self, reply: Reply, options: Mapping[str, Any]) -> Reply:
        """Remove the withheld memories from the reply to an `add`, and add the relations."""
        rows = self.vector_store
        withheld = set(rows.withheld.copy())
        reply["results"] = [each for each in reply["results"] if each["id"] not in withheld]
        if self.graph:
            extracts = options.get("infer", True) or self._always_extracts
            records = [rows.record(each["id"]) for each in reply["results"] if extracts]
            reply["relations"] = self._add_relations([each for each in records if each], options)
        return reply

    def _add_relations(self, records: list[Record], ids: Filter) -> Reply:
        """Store the relations in some memories, and return the changes or the error.

        It does not raise, because the memories are already stored and a retry would copy them.
        """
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

    def _record_with_relations(self, memory_id: str) -> Record | None:
        """Return a memory's record if an update of its text would erase relations, or else None."""
        rows = self.vector_store
        record = rows.record(memory_id) if self.graph else None
        if record is None or record.is_foreign:
            return None
        return record if rows.holder(memory_id).is_source(record) else None

    def _finish_update(self, reply: Reply, before: Record | None) -> Reply:
        """Extract a memory's relations again if it had any and the update changed its text."""
        after = before and self.vector_store.record(before.key)
        if before and after and after.memory.text != before.memory.text:
            reply["relations"] = self._add_relations([after], after.value)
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
        self.db.log_deletions(self.vector_store.delete_matching(ids))
        self.db.erase_messages(compile_filter(translate(ids)))
        (self.graph or SolidGraphStore(self)).delete_all(ids)
        return {"message": "Memories deleted successfully!"}

    def _reset(self) -> None:
        # mem0's own reset is not called, as it drops the history of every app that shares the file.
        self.vector_store.views.across("in place of a reset, delete_all")
        rows = self.vector_store.list()[0]
        sessions = {tuple(map(row.payload.get, SESSION_FIELDS)) for row in rows}
        self.vector_store.reset()
        self.db.log_deletions([row.id for row in rows])
        self.db.messages.drop(lambda ids: True)
        self.db.erase_messages(lambda ids: tuple(map(ids.get, SESSION_FIELDS)) in sessions)
        (self.graph or SolidGraphStore(self)).reset()


class SolidMemory(SolidBase, Memory):  # type: ignore[misc]
    """A replacement for mem0's `Memory` that shares each user's memories with other apps.

    The methods take the same arguments as `Memory`'s. A call whose filters name one user also sees
    that user's foreign memories, which are those that this app did not write.

    Attributes:
        store: The underlying `MemoryStore`, which has the owner's full access.
        graph: The `SolidGraphStore`, or None if the graph is off.
    """

    def add(self, messages: Any, **options: Any) -> Reply:
        """Add memories as `Memory.add` does, and store the relations that they state.

        Returns:
            mem0's reply, without any memory whose text was forgotten. With the graph on, it also
            has `"relations"`, which holds an `"error"` if they could not be stored.

        Raises:
            InvalidInputError: If no user, agent or run is named, or an id is blank or "*".
            VectorStoreError: If mem0 reports that it could not store the extracted memories.
        """
        with self._checked_add(options):
            return self._finish_add(super().add(messages, **options), options)

    def add_messages(
        self,
        messages: Iterable[object],
        *,
        user_id: str | None = None,
        agent_id: str | None = None,
        run_id: str | None = None,
        conversation: str = "default",
        created: datetime | str | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Reply:
        """Store each turn of a chat that has not been stored before, without calling the LLM.

        Args:
            messages: The chat or any part of it, as OpenAI's, Anthropic's or LangChain's messages.
                Only what the user and the assistant say in words is stored.
            user_id: The user, as for `add`. The same goes for `agent_id` and `run_id`.
            conversation: The chat's name or URL.
            created: When the new turns were said. The default is now.
            metadata: Further metadata for each new memory.

        Returns:
            The new memories, as `add` returns them. A turn that was forgotten or deleted is not
            stored again.

        Raises:
            InvalidInputError: If no id is given, or a message can't be read. Nothing is stored.
        """
        ids = (user_id, agent_id, run_id)
        return add_turns(self.vector_store, messages, ids, conversation, created, metadata)

    def context(
        self,
        query: str = "",
        *,
        filters: Filter | None = None,
        max_tokens: int = 1000,
        count_tokens: CountTokens | None = None,
    ) -> str:
        """Return the matches of a search as a block for a prompt, with a dated line for each.

        Args:
            query: A question or a topic. If it is empty, the newest memories are given.
            filters: The filters, as for `search`.
            max_tokens: The most tokens that the block may have.
            count_tokens: A function that counts a text's tokens for your model. The default is an
                estimate that errs on the high side.

        Returns:
            The block, or an empty string if nothing matches or fits.

        Raises:
            InvalidInputError: If the filters are invalid, or name no user, agent or run.
        """
        with one_look():
            wanted = checked_filters(filters)
            return self.vector_store.context(query, wanted, max_tokens, count_tokens)

    def search(self, query: str, **options: Any) -> Reply:
        """Search as `Memory.search` does. With the graph on, the reply also has `"relations"`."""
        with one_look():
            return self._with_relations(super().search(query, **options), query, options)

    def get_all(self, **options: Any) -> Reply:
        """List as `Memory.get_all` does. With the graph on, the reply also has `"relations"`."""
        with one_look():
            return self._with_relations(super().get_all(**options), None, options)

    def update(self, memory_id: str, *args: Any, **options: Any) -> Reply:
        """Update a memory as `Memory.update` does. Only the text of a foreign memory can change.

        Returns:
            mem0's reply, with `"relations"` if they were extracted again. If the new text was
            forgotten, nothing is changed, and the reply's `"message"` says so.
        """
        if withheld := self._withheld(memory_id, args, options):
            return withheld
        before = self._record_with_relations(memory_id)
        return self._finish_update(super().update(memory_id, *args, **options), before)

    def delete_all(
        self, user_id: str | None = None, agent_id: str | None = None, run_id: str | None = None
    ) -> Reply:
        """Erase this app's memories, relations and recent messages for the given ids.

        The user's foreign memories are only hidden from this app. To erase them, use `erase_user`.

        Args:
            user_id: The user whose memories to erase.
            agent_id: The agent whose memories to erase. If a user is named, it may be "*".
            run_id: The run whose memories to erase. If a user is named, it may be "*".

        Returns:
            mem0's usual success message.

        Raises:
            InvalidInputError: If no id is given, an id is invalid, or a fleet is given no user.
        """
        return self._delete_all(user_id, agent_id, run_id)

    def reset(self) -> None:
        """Erase all of this app's memories and relations in the collection.

        Unlike `Memory.reset`, this keeps the history of other apps that share mem0's history file.

        Raises:
            InvalidInputError: If the store is a fleet.
        """
        self._reset()

    def erase_user(self, user_id: str, *, unclaimed: bool = False) -> ErasureReceipt:
        """Erase a person's records from every app, as `MemoryStore.erase_user` does.

        This also clears their texts and messages from mem0's history file. In a fleet, it covers
        both the person's own store and the fallback store.

        Args:
            user_id: The person's id, within this app's tenant if it has one.
            unclaimed: Also erase the records with no user whose key or collection names them.

        Returns:
            A receipt for what was erased, which also names all that is known to remain.

        Raises:
            InvalidInputError: If `user_id` does not name one person.
            UnclaimedError: If unclaimed records remain. The person's own are still erased.
        """
        return self._erase_user(user_id, unclaimed)
