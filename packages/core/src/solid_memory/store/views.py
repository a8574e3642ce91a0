"""`Views`: one origin's `View` of whichever store holds a user's records."""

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
_NOTED = 100_000
_MOVED_AT_ONCE = 2048


class _Entries:
    """The directory's records: whose store holds a key."""

    def to_draft(self, value: Value) -> Draft:
        return Draft("", value, rendered=True, private=True)

    def to_value(self, memory: Memory, native: Any) -> Value:
        return {"user": native["user"]}

    def show_foreign(self, memory: Memory, user: str) -> Value:
        return {}

    def edited_text(self, value: Value, memory: Memory) -> str:
        return memory.text


class Views:
    """Takes `View`'s arguments, or a `Fleet` in place of the store."""

    def __init__(
        self, stores: MemoryStore | Fleet, framework: str, app: str, **options: Any
    ) -> None:
        self.stores = stores
        self._fleet = stores if isinstance(stores, Fleet) else None
        self._make = partial(View, framework=framework, app=app, **options)
        self._noted: dict[tuple[Collection, str], str | None] = {}
        main = stores.fallback.store if isinstance(stores, Fleet) else stores
        self.main = self._make(store=main)
        """Of the one store, or of a fleet's fallback."""
        self._directory_origin = (framework + DIRECTORY, tenant_name(app, self.main.tenant))

    @lazy
    def _directory(self) -> View:
        return View(self.main.store, *self._directory_origin, share=False, mapping=_Entries())

    @property
    def is_fleet(self) -> bool:
        return self._fleet is not None

    def of(self, user: object) -> View:
        """Hold on to it while you use it, which keeps its store open."""
        if self._fleet is None or user is None:
            return self.main
        if (label := label_of(user, self.main.tenant)) is None:
            raise InvalidInputError("each user has a store of their own, so a call must name one")
        return self._view_of(self._fleet.open(label))

    def across(self, call: str) -> View:
        """For a call that is about several users."""
        if self._fleet is not None:
            raise InvalidInputError(
                f"each user has a store of their own, so {call} must name one user"
            )
        return self.main

    def open(self) -> list[View]:
        return [
            self.main,
            *map(self._view_of, self._fleet.open_stores()[1:] if self._fleet else ()),
        ]

    def holder(self, collection: Collection, key: str) -> View:
        """For a call that names a key and no user. Keys must have been given to `note`."""
        return self.of(self.user_holding(collection, key))

    def user_holding(self, collection: Collection, key: str) -> str | None:
        """Return the user whose store `note` has said holds a key, if any."""
        entry = self._fleet and self._directory.get(collection, key)
        if entry and entry.value["user"] is None:
            raise InvalidInputError(f"several users' stores have a memory with the id {key}")
        return stored_user(entry.value["user"]) if entry else None

    def note(
        self, collection: Collection, user: object, keys: Iterable[str], *, new: bool = False
    ) -> None:
        """Tell all workers whose store holds some keys or, with no user, that none does.

        Keys that this process has noted before are skipped, unless `new` is set. Set it for a key
        that can come back into use after its user was erased.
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
            # Copies of one store share their ids, and such an id must lead to neither.
            self._directory.write(
                Put(collection, key, {"user": None if key in known else label})
                for key in keys
                if key not in known or known[key].value["user"] not in (label, None)
            )
        if len(self._noted) > _NOTED:
            self._noted.clear()
        self._noted.update(((collection, key), label) for key in keys)

    def move_in(
        self,
        puts: Iterable[tuple[object, Put]],
        embed: Callable[[View, list[Put]], list[Put]],
        total: int | None,
        progress: Progress,
    ) -> Moved:
        """`View.move_in`, for puts that each come with the user whose store they go to."""
        if self._fleet is None:
            embedded = partial(embed, self.main)
            return self.main.move_in(
                (put for _, put in puts), total=total, embed=embedded, progress=progress
            )
        rest, moved = iter(puts), Moved()
        with reporting("Moving", progress) as report:
            while batch := list(islice(rest, _MOVED_AT_ONCE)):
                for user, group in self.grouped(batch).items():
                    view = self.of(user)
                    moved += view.move_in(group, embed=partial(embed, view), progress=False)
                report(moved.found, total)
        return moved.counted(total)

    def erase_user(
        self, user: str, *, unclaimed: bool = False, tenant: str | None = None
    ) -> ErasureReceipt:
        """Like `MemoryStore.erase_user`, in every store that holds the user's records."""
        if literal_user(user) is None:
            raise InvalidInputError(f"{user!r} names no one; give the user's id, and any tenant")
        if self.main.tenant is not None and tenant not in (None, self.main.tenant):
            raise InvalidInputError(f"this app can only erase the users of {self.main.tenant}")
        tenant = self.main.tenant if tenant is None else tenant
        return self.stores.erase_user(user, unclaimed=unclaimed, tenant=tenant)

    def close(self) -> None:
        self.stores.close()

    def grouped(self, items: Iterable[tuple[object, T]]) -> dict[object, list[T]]:
        """By the user to hand to `of`. One store takes them all at once."""
        groups: dict[object, list[T]] = {}
        for user, item in items:
            groups.setdefault(user if self._fleet else None, []).append(item)
        return groups

    def _view_of(self, entry: OpenStore) -> View:
        if (view := entry.views.get(self)) is None:
            view = entry.views.setdefault(self, self._make(store=entry.store))
        return cast(View, view)
