"""`AsyncSolidMemory`, the async form of `SolidMemory`, which keeps its calls in order."""

import asyncio
from collections.abc import Hashable, Iterable, Mapping
from datetime import datetime
from functools import cached_property, partial
from typing import Any

from mem0 import AsyncMemory

from solid_memory import CallOrder, ErasureReceipt, literal_user, one_look
from solid_memory_mem0.conversations import CountTokens, add_turns, checked_filters
from solid_memory_mem0.filters import Filter
from solid_memory_mem0.mapping import SESSION_FIELDS
from solid_memory_mem0.memory import Reply, SolidBase

Path = tuple[Hashable, ...]
_IDS_KEPT = 100_000


class AsyncSolidMemory(SolidBase, AsyncMemory):  # type: ignore[misc]
    """A replacement for mem0's `AsyncMemory` that works as `SolidMemory` does.

    Calls about one user or one memory take effect in the order in which they were made. Calls about
    different users run concurrently.
    """

    @cached_property
    def _order(self) -> CallOrder:
        return CallOrder()

    @cached_property
    def _users(self) -> dict[str, str]:
        """A cache from the id of each recently returned memory to its user."""
        return {}

    async def add(self, messages: Any, **options: Any) -> Reply:
        """Add memories and their relations. See `SolidMemory.add`."""
        async with self._order.turn(writes=_paths(options, adding=True)):
            with self._checked_add(options):
                reply = await super().add(messages, **options)
            return self._cache(await asyncio.to_thread(self._finish_add, reply, options), options)

    async def add_messages(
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
        """Store the new turns of a chat, without the LLM. See `SolidMemory.add_messages`."""
        ids = (user_id, agent_id, run_id)
        named = dict(zip(SESSION_FIELDS, ids, strict=True))
        add = partial(add_turns, self.vector_store, messages, ids, conversation, created, metadata)
        return self._cache(await self._order.run(add, writes=_paths(named, adding=True)), named)

    async def context(
        self,
        query: str = "",
        *,
        filters: Filter | None = None,
        max_tokens: int = 1000,
        count_tokens: CountTokens | None = None,
    ) -> str:
        """Return the matches of a search as a block for a prompt. See `SolidMemory.context`."""
        wanted = checked_filters(filters)
        find = partial(self.vector_store.context, query, wanted, max_tokens, count_tokens)
        with one_look():
            return await self._order.run(find, reads=_paths(filters))

    async def search(self, query: str, **options: Any) -> Reply:
        """Search memories and relations. See `SolidMemory.search`."""
        async with self._order.turn(reads=_paths(options.get("filters"))):
            with one_look():
                reply = self._cache(await super().search(query, **options))
                return await asyncio.to_thread(self._with_relations, reply, query, options)

    async def get_all(self, **options: Any) -> Reply:
        """List memories and relations. See `SolidMemory.get_all`."""
        async with self._order.turn(reads=_paths(options.get("filters"))):
            with one_look():
                reply = self._cache(await super().get_all(**options))
                return await asyncio.to_thread(self._with_relations, reply, None, options)

    async def get(self, memory_id: str) -> Reply | None:
        """Return the memory with an id, or None. It may be a shared memory of another app."""
        async with self._order.turn(reads=self._paths_of(memory_id)):
            reply: Reply | None = await super().get(memory_id)
            return reply

    async def history(self, memory_id: str) -> list[Reply]:
        """Return a memory's history, which is kept in the store and erased with the memory."""
        async with self._order.turn(reads=self._paths_of(memory_id)):
            events: list[Reply] = await super().history(memory_id)
            return events

    async def update(self, memory_id: str, *args: Any, **options: Any) -> Reply:
        """Update a memory and its relations. See `SolidMemory.update`."""
        async with self._order.turn(writes=self._paths_of(memory_id)):
            if withheld := await asyncio.to_thread(self._withheld, memory_id, args, options):
                return withheld
            before = await asyncio.to_thread(self._record_with_relations, memory_id)
            reply: Reply = await super().update(memory_id, *args, **options)
            return await asyncio.to_thread(self._finish_update, reply, before)

    async def delete(self, memory_id: str) -> Reply:
        """Erase a memory and its relations. A foreign memory is only hidden from this app."""
        async with self._order.turn(writes=self._paths_of(memory_id)):
            reply: Reply = await super().delete(memory_id)
            return reply

    async def delete_all(
        self, user_id: str | None = None, agent_id: str | None = None, run_id: str | None = None
    ) -> Reply:
        """Erase this app's memories of a user, an agent or a run. See `SolidMemory.delete_all`."""
        delete = partial(self._delete_all, user_id, agent_id, run_id)
        return await self._order.run(delete, writes=_paths({"user_id": user_id}))

    async def reset(self) -> None:
        """Erase all of this app's memories in the collection. See `SolidMemory.reset`."""
        await self._order.run(self._reset, writes=[()])

    async def erase_user(self, user_id: str, *, unclaimed: bool = False) -> ErasureReceipt:
        """Erase a person's records from every app. See `SolidMemory.erase_user`."""
        erase = partial(self._erase_user, user_id, unclaimed)
        return await self._order.run(erase, writes=_paths({"user_id": user_id}))

    def _cache(self, reply: Reply, ids: Mapping[str, Any] | None = None) -> Reply:
        """Cache the user of each memory in a reply, and return the reply."""
        if len(self._users) > _IDS_KEPT:
            self._users.clear()
        for each in reply["results"]:
            if user := literal_user((ids or each).get("user_id")):
                self._users[each["id"]] = user.strip()
        return reply

    def _paths_of(self, memory_id: str) -> list[Path]:
        """Return the paths of a call about one memory, including its user's if that is cached.

        A call joins the queue as soon as it is made, so it can't first read the user from the
        store.
        """
        key, user = str(memory_id), self._users.get(str(memory_id))
        return [("id", key)] if user is None else [("id", key), ("user_id", user, key)]


def _paths(given: object, *, adding: bool = False) -> list[Path]:
    """Return the parts of the store that a call with these ids or filters may touch."""
    values = given if isinstance(given, Mapping) else {}
    ids = {name: id.strip() for name in SESSION_FIELDS if (id := literal_user(values.get(name)))}
    user = ids.pop("user_id", None)
    if user is None:
        return [*ids.items()] or [()]
    # A search by agent alone must wait for the adds of all the agent's users, but those adds need
    # not wait for each other.
    return [("user_id", user), *((name, id, user) for name, id in ids.items() if adding)]
