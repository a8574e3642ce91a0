"""`Views`, which gives an adapter the `View` of whichever store holds a user's records."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice
from typing import Any, TypeVar, cast

from solid_memory.errors import InvalidInputError
from solid_memory.lazy import lazy
from solid_memory.model.data import Memory
from solid_memory.model.mapping import Collection, Draft, Put, Value
from solid_memory.model.users import label_of, literal_user, stored_user, tenant_name
from solid_memory.progress import Progress, reporting
from solid_memory.repository.belonging import DIRECTORY
from solid_memory.repository.user_erasure import ErasureReceipt
from solid_memory.store.fleet import Fleet, OpenStore
from solid_memory.store.memory_store import MemoryStore
from solid_memory.store.moving import Moved
from solid_memory.store.values import Delete
from solid_memory.store.view import View

T = TypeVar("T")
_MAX_NOTED = 100_000
_MOVE_BATCH = 2048


class _DirectoryMapping:
    """The mapping of a fleet's directory, whose records say which user's store holds a key."""

    def to_draft(self, value: Value) -> Draft:
        return Draft("", value, rendered=True, private=True)

    def to_value(self, memory: Memory, native: Any) -> Value:
        return {"user": native["user"]}

    def show_foreign(self, memory: Memory, user: str) -> Value:
        return {}

    def edited_text(self, value: Value, memory: Memory) -> str:
        return memory.text


class Views:
    """One app's views of a single store or of a fleet, so that an adapter can treat both alike.

    With a single store, every user has the same view. A fleet also has a directory in its fallback
    store, which says whose store holds each key, for calls that name no user.

    Args:
        stores: A store or a fleet, as `open_stores` returns it.
        framework: The framework's name.
        app: The app's name.
        **options: The other options of `View`, whose errors this raises too.
    """

    def __init__(
        self, stores: MemoryStore | Fleet, framework: str, app: str, **options: Any
    ) -> None:
        self.stores = stores
        self._fleet = stores if isinstance(stores, Fleet) else None
        self._make = partial(View, framework=framework, app=app, **options)
        self._noted: dict[tuple[Collection, str], str | None] = {}
        main = stores.fallback.store if isinstance(stores, Fleet) else stores
        """The view of the single store, or of a fleet's fallback."""
        self.main = self._make(store=main)
        """Of the one store, or of a fleet's fallback."""
        self._directory_origin = (framework + DIRECTORY, tenant_name(app, self.main.tenant))

    @lazy
    def _directory(self) -> View:
        mapping = _DirectoryMapping()
        return View(self.main.store, *self._directory_origin, share=False, mapping=mapping)

    @property
    def is_fleet(self) -> bool:
        """Whether each user has a store of their own."""
        return self._fleet is not None

    def of(self, user: object) -> View:
        """Return the view of a user's store. The store stays open while you hold the view.

        Args:
            user: The user's id, or None for the main view.

        Raises:
            InvalidInputError: In a fleet, if `user` does not name exactly one user.
        """
        if self._fleet is None or user is None:
            return self.main
        if (label := label_of(user, self.main.tenant)) is None:
            raise InvalidInputError("each user has a store of their own, so a call must name one")
        return self._view_of(self._fleet.open(label))

    def across(self, call: str) -> View:
        """Return the view for a call that covers several users, which only a single store has.

        Args:
            call: The call's name, for the error message.

        Raises:
            InvalidInputError: In a fleet.
        """
        if self._fleet is not None:
            raise InvalidInputError(
                f"each user has a store of their own, so {call} must name one user"
            )
        return self.main

    def open(self) -> list[View]:
        """Return the views of all the stores that are open, with the main one first."""
        others = self._fleet.open_stores()[1:] if self._fleet else ()
        return [self.main, *map(self._view_of, others)]

    def holder(self, collection: Collection, key: str) -> View:
        """Return the view of the store that holds a key, for a call that names no user.

        That is the main view, unless the key was given to `note` with a user.

        Raises:
            InvalidInputError: If several users' stores have the key.
        """
        return self.of(self.user_holding(collection, key))

    def user_holding(self, collection: Collection, key: str) -> str | None:
        """Return the user whose store holds a key according to `note`, or None.

        Raises:
            InvalidInputError: If several users' stores have the key.
        """
        entry = self._fleet and self._directory.get(collection, key)
        if entry and entry.value["user"] is None:
            raise InvalidInputError(f"several users' stores have a memory with the id {key}")
        return stored_user(entry.value["user"]) if entry else None

    def note(
        self, collection: Collection, user: object, keys: Iterable[str], *, new: bool = False
    ) -> None:
        """Record in a fleet's directory whose store holds some keys, for all workers to see.

        With a single store, this does nothing.

        Args:
            collection: The collection that the keys are in.
            user: The user whose store holds the keys, or None to remove their entries.
            keys: The keys. Those that this process has already noted are skipped.
            new: Skip no keys. Set it for a key that can come back into use after its user was
                erased.
        """
        if self._fleet is None:
            return
        label = label_of(user, self.main.tenant)
        keys = [
            key for key in keys if new or not label or self._noted.get((collection, key)) != label
        ]
        known = self._directory.known(collection, keys) if keys else {}
        if label is None:
            self._directory.write(
                Delete(collection, key) for key in known if known[key].value["user"]
            )
        else:
            # Copies of one store have the same ids. An id in two stores must lead to neither.
            self._directory.write(
                Put(collection, key, {"user": None if key in known else label})
                for key in keys
                if key not in known or known[key].value["user"] not in (label, None)
            )
        if len(self._noted) > _MAX_NOTED:
            self._noted.clear()
        self._noted.update(((collection, key), label) for key in keys)

    def move_in(
        self,
        puts: Iterable[tuple[object, Put]],
        embed: Callable[[View, list[Put]], list[Put]],
        total: int | None,
        progress: Progress,
    ) -> Moved:
        """Run `View.move_in` on each user's store. The result and errors are the same.

        Args:
            puts: Pairs of a user and a put that goes to that user's store.
            embed: A function that takes a view and the puts to write to it, and adds their vectors.
            total: How many records the source says that it has, or None.
            progress: Whether to draw a progress bar, or a function to report to.
        """
        if self._fleet is None:
            embedded = partial(embed, self.main)
            return self.main.move_in(
                (put for _, put in puts), total=total, embed=embedded, progress=progress
            )
        rest, moved = iter(puts), Moved()
        with reporting("Moving", progress) as report:
            while batch := list(islice(rest, _MOVE_BATCH)):
                for user, group in self.grouped(batch).items():
                    view = self.of(user)
                    moved += view.move_in(group, embed=partial(embed, view), progress=False)
                report(moved.found, total)
        return moved.counted(total)

    def erase_user(
        self, user: str, *, unclaimed: bool = False, tenant: str | None = None
    ) -> ErasureReceipt:
        """Erase all that belongs to a person, in every store that holds their records.

        The arguments and result are those of `MemoryStore.erase_user`, except that `tenant`
        defaults to the app's own.

        Raises:
            InvalidInputError: If `user` names no one, or the app belongs to another tenant.
            UnclaimedError: If unclaimed records remain.
        """
        if literal_user(user) is None:
            raise InvalidInputError(f"{user!r} names no one; give the user's id, and any tenant")
        if self.main.tenant is not None and tenant not in (None, self.main.tenant):
            raise InvalidInputError(f"this app can only erase the users of {self.main.tenant}")
        tenant = self.main.tenant if tenant is None else tenant
        return self.stores.erase_user(user, unclaimed=unclaimed, tenant=tenant)

    def close(self) -> None:
        """Close the store or the fleet."""
        self.stores.close()

    def grouped(self, items: Iterable[tuple[object, T]]) -> dict[object, list[T]]:
        """Group items by the store that they belong in.

        Args:
            items: Pairs of a user and an item.

        Returns:
            Lists of items, by the user to pass to `of`. With a single store, all are under None.
        """
        groups: dict[object, list[T]] = {}
        for user, item in items:
            groups.setdefault(user if self._fleet else None, []).append(item)
        return groups

    def _view_of(self, entry: OpenStore) -> View:
        if (view := entry.views.get(self)) is None:
            view = entry.views.setdefault(self, self._make(store=entry.store))
        return cast(View, view)
