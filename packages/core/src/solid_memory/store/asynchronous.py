"""`AsyncMemoryStore`, which runs each of `MemoryStore`'s methods in a thread."""

import functools
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from solid_memory.errors import SolidMemoryError
from solid_memory.progress import Progress
from solid_memory.store.location import Location
from solid_memory.store.memory_store import MemoryStore
from solid_memory.store.ordering import CallOrder, Path

P = ParamSpec("P")
R = TypeVar("R")
Access = dict[str, list[Path]]
"""The `reads` and `writes` of a call, as `CallOrder` takes them."""


def _writes_all(store: MemoryStore, /, *args: Any, **options: Any) -> Access:
    return {"writes": [()]}


def _reads_all(store: MemoryStore, /, *args: Any, **options: Any) -> Access:
    return {"reads": [()]}


def _reads_id(store: MemoryStore, /, *args: Any, **options: Any) -> Access:
    return {"reads": [_id_path(store, args[0] if args else options.get("id"))]}


def _writes_id(store: MemoryStore, /, *args: Any, **options: Any) -> Access:
    return {"writes": [_id_path(store, args[0] if args else options.get("id"))]}


def _reads_user(store: MemoryStore, /, *args: Any, **options: Any) -> Access:
    # A call by id does not say whose memory it changes, so it could be this user's.
    return {"reads": [_user_path(options.get("user")), ("ids",)]}


def _writes_user(store: MemoryStore, /, *args: Any, **options: Any) -> Access:
    data = args[0] if args else options.get("text")
    if options.get("replaces") or getattr(data, "replaces", None):
        return _writes_all(store)
    user = options.get("user", getattr(data, "user", None))
    return {"writes": [_user_path(user)], "reads": [("ids",)]}


def _user_path(user: object) -> Path:
    return ("users", user) if isinstance(user, str) else ("users",)


def _id_path(store: MemoryStore, id: object) -> Path:
    """Return the same path for a memory's id and its URL. The call itself reports a bad id."""
    with suppress(SolidMemoryError):
        if isinstance(id, str):
            return ("ids", store.repository.name_of(id))
    return ("ids",)


def _threaded(
    method: Callable[Concatenate[MemoryStore, P], R], access: Callable[..., Access] = _writes_all
) -> Callable[Concatenate["AsyncMemoryStore", P], Coroutine[Any, Any, R]]:
    """Return an async version of a method. `access` says what a call of it reads and writes."""

    async def run(self: "AsyncMemoryStore", /, *args: P.args, **kwargs: P.kwargs) -> R:
        call = functools.partial(method, self.store, *args, **kwargs)
        return await self._order.run(call, **access(self.store, *args, **kwargs))

    functools.update_wrapper(run, method)
    return run


class AsyncMemoryStore:
    """`MemoryStore` for async code. Its methods have the same arguments, results and errors.

    Calls take effect in the order in which they were made. Those that can't affect each other, such
    as two reads or the creation of memories for two users, run side by side. Cancelling a write
    that has started does not undo it.

    Args:
        location: A location as for `MemoryStore`, or a `MemoryStore` that is already open.
        **options: The options of `MemoryStore`, if the store is not open yet.

    Raises:
        InvalidInputError: If an option is unknown, or is given for a store that is already open.
    """

    def __init__(self, location: Location | MemoryStore | None = None, **options: Any) -> None:
        self.store = MemoryStore.at(location, **options)
        """The `MemoryStore` on which the calls run."""
        self._order = CallOrder()

    create = _threaded(MemoryStore.create, _writes_user)
    create_many = _threaded(MemoryStore.create_many)
    add_messages = _threaded(MemoryStore.add_messages, _writes_user)
    get = _threaded(MemoryStore.get, _reads_id)
    update = _threaded(MemoryStore.update, _writes_id)
    replace = _threaded(MemoryStore.replace, _writes_id)
    forget = _threaded(MemoryStore.forget, _writes_id)
    unforget = _threaded(MemoryStore.unforget, _writes_id)
    forget_many = _threaded(MemoryStore.forget_many)
    unforget_many = _threaded(MemoryStore.unforget_many)
    unhide = _threaded(MemoryStore.unhide, _writes_id)
    delete = _threaded(MemoryStore.delete, _writes_id)
    delete_many = _threaded(MemoryStore.delete_many)
    find_user = _threaded(MemoryStore.find_user, _reads_all)
    erase_user = _threaded(MemoryStore.erase_user)
    scrub = _threaded(MemoryStore.scrub)
    frameworks = _threaded(MemoryStore.frameworks, _reads_all)
    list = _threaded(MemoryStore.list, _reads_all)
    all = _threaded(MemoryStore.all, _reads_all)
    search = _threaded(MemoryStore.search, _reads_user)
    recall = _threaded(MemoryStore.recall, _reads_user)
    context = _threaded(MemoryStore.context, _reads_user)
    browse = _threaded(MemoryStore.browse, _reads_user)
    graph = _threaded(MemoryStore.graph, _reads_all)
    owners = _threaded(MemoryStore.owners, _reads_all)
    set_owners = _threaded(MemoryStore.set_owners)
    share = _threaded(MemoryStore.share)
    access = _threaded(MemoryStore.access, _reads_all)
    unshare = _threaded(MemoryStore.unshare)
    problems = _threaded(MemoryStore.problems, _reads_all)
    sync = _threaded(MemoryStore.sync)
    type_index_registration = _threaded(MemoryStore.type_index_registration, _reads_all)
    build_type_registration = _threaded(MemoryStore.build_type_registration, _reads_all)
    serialize_type_registration = _threaded(MemoryStore.serialize_type_registration, _reads_all)

    async def index(self, *, user: str | None = None, progress: Progress = True) -> int:
        """Run `MemoryStore.index`. It may take minutes, so later writes do not wait for it."""
        async with self._order.turn(**_reads_user(self.store, user=user)):
            call = functools.partial(self.store.index, user=user, progress=progress)
        return await self._order.run(call, reads=[("index",)])

    async def close(self) -> None:
        """Wait for all earlier calls, and then close the store."""
        await self._order.run(self.store.close, writes=[()])
        self._order.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()
