"""`SolidStore` and `AsyncSolidStore`, which differ only in how their maintenance is called."""

import asyncio
from concurrent.futures import Future
from functools import partial

from solid_memory import ErasureReceipt
from solid_memory_langchain.conversations import ConversationStore
from solid_memory_langchain.ttl import sweep


class SolidStore(ConversationStore):
    """A LangGraph store that shares each user's memories with other apps.

    An item in a `shared` namespace is stored as a memory about that namespace's user. Reads of such
    a namespace also return the user's foreign memories, which are those that this app did not
    write.

    Attributes:
        store: The underlying `MemoryStore`, which has the owner's full access. In a fleet, it is
            the fallback store.
    """

    def setup(self) -> None:
        """Do nothing. This exists for apps that were written for the database stores."""

    def erase_user(
        self, user: str, *, unclaimed: bool = False, tenant: str | None = None
    ) -> ErasureReceipt:
        """Erase a person's records from every app, as `MemoryStore.erase_user` does.

        In a fleet, this covers both the person's own store and the fallback store.

        Args:
            user: The person's user id.
            unclaimed: Also erase the records with no user whose key or collection names them.
            tenant: The tenant that the person is in. The default is the store's `tenant`.

        Returns:
            A receipt for what was erased, which also names all that is known to remain.

        Raises:
            InvalidInputError: If `user` does not name one person, or the store has another tenant.
            UnclaimedError: If unclaimed records remain. The person's own are still erased.
        """
        return self._erase_user(user, unclaimed, tenant)

    def sweep_ttl(self) -> int:
        """Erase this app's expired items, and return how many there were.

        In a fleet, this covers the stores that are open.
        """
        return sweep(self.views)

    def start_ttl_sweeper(self, sweep_interval_minutes: float | None = None) -> Future[None]:
        """Start a background thread that calls `sweep_ttl` at intervals.

        Args:
            sweep_interval_minutes: The interval. If it is given, any running sweeper is replaced.
                The default is the one in the `ttl` setting, or else 5.

        Returns:
            A future that completes when the sweeper stops. Cancel it to stop the sweeper.

        Raises:
            InvalidInputError: If the interval is not a number, is negative, or is over 1,000 years.
        """
        return self._start_sweeper(sweep_interval_minutes)

    def stop_ttl_sweeper(self, timeout: float | None = None) -> bool:
        """Stop the background sweeper, and wait for it to end.

        Args:
            timeout: The longest time to wait, in seconds. With None, there is no limit.

        Returns:
            False if the sweeper is still running after the timeout, and otherwise True.
        """
        return self._stop_sweeper(timeout)


class AsyncSolidStore(ConversationStore):
    """A `SolidStore` whose maintenance methods are coroutines, as on `AsyncPostgresStore`.

    Those are `setup`, `erase_user`, `sweep_ttl`, `start_ttl_sweeper` and `stop_ttl_sweeper`. Their
    arguments, results and errors are the same as on `SolidStore`.
    """

    async def setup(self) -> None:
        """Do nothing. This exists for apps that were written for the database stores."""

    async def erase_user(
        self, user: str, *, unclaimed: bool = False, tenant: str | None = None
    ) -> ErasureReceipt:
        """Erase a person's records from every app. See `SolidStore.erase_user`."""
        erase = partial(self._erase_user, user, unclaimed, tenant)
        return await self._order.run(erase, writes=[()])

    async def sweep_ttl(self) -> int:
        """Erase this app's expired items, and return how many there were."""
        return await self._order.run(partial(sweep, self.views), writes=[()])

    async def start_ttl_sweeper(
        self, sweep_interval_minutes: float | None = None
    ) -> asyncio.Future[None]:
        """Start the background sweeper. See `SolidStore.start_ttl_sweeper`."""
        future = await asyncio.to_thread(self._start_sweeper, sweep_interval_minutes)
        return asyncio.wrap_future(future)

    async def stop_ttl_sweeper(self, timeout: float | None = None) -> bool:
        """Stop the background sweeper. See `SolidStore.stop_ttl_sweeper`."""
        return await asyncio.to_thread(self._stop_sweeper, timeout)
