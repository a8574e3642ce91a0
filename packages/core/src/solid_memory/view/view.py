"""`View`: the one class that adapters are built on."""

import builtins
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import datetime

from numpy.typing import ArrayLike

from solid_memory.backends.layout import ANNEXES, ERASED, memory_of
from solid_memory.backends.resource import FORGOTTEN, user_partition
from solid_memory.errors import InvalidInputError, NotFoundError
from solid_memory.model.data import Memory, origin_name
from solid_memory.model.fields import LABEL
from solid_memory.model.users import label_of, person, tenant_name
from solid_memory.plugins.registry import get_plugins
from solid_memory.progress import Progress
from solid_memory.search.filters import compile_filter
from solid_memory.search.selection import Selection
from solid_memory.store.annexes import Annexes
from solid_memory.store.derived import stands
from solid_memory.store.erasure import erase, erase_unchanged
from solid_memory.store.expiry import renew, sweep
from solid_memory.store.forgetting import forget_one
from solid_memory.store.forgetting import retract as retract_one
from solid_memory.store.forgotten_texts import repeats_forgotten, was_forgotten
from solid_memory.store.memory_store import MemoryStore
from solid_memory.store.retry import until_done
from solid_memory.store.user_erasure import erasure_stamp
from solid_memory.view.claiming import UserOf, claim, hand_over, places
from solid_memory.view.lookup import Lookup
from solid_memory.view.mapping import RecordMapping, Value
from solid_memory.view.moving import Moved, Mover
from solid_memory.view.searching import Searching
from solid_memory.view.sharing import Sight
from solid_memory.view.values import (
    AnyUser,
    Collection,
    Counters,
    Delete,
    Put,
    Record,
    Scope,
)
from solid_memory.view.writing import Writer


class View(Searching):
    """A store as one origin sees it: its own records by key, and its users' foreign memories."""

    def __init__(
        self,
        store: MemoryStore,
        framework: str,
        app: str = "default",
        *,
        share: bool = True,
        mapping: RecordMapping | None = None,
        shows_expired: bool = False,
        tenant: str | None = None,
    ) -> None:
        """`share=False` neither shows foreign memories nor lets other origins see new records.

        `shows_expired` is for a framework that hides its own expired records itself. With a
        `tenant`, the app and every user that a call names are that tenant's.
        """
        if "/" in LABEL.clean("framework", framework):
            raise InvalidInputError("a framework's name must not hold a slash")
        self.store = store
        self._mapping: RecordMapping = mapping or get_plugins().find("mappings", framework)
        app = tenant_name(LABEL.clean("app", app), tenant)
        super().__init__(
            store._ledger,
            origin_name(framework, app),
            self._mapping,
            share=share,
            shows_expired=shows_expired,
            tenant=tenant,
        )
        self._lookup = Lookup(self._ledger, self.origin, share=share, tenant=tenant)
        self._writer = Writer(
            self._ledger,
            self._lookup,
            self._mapping,
            framework,
            app,
            share=share,
            shows_expired=shows_expired,
            tenant=tenant,
        )

    def get(
        self, collection: Collection, key: str, user: str | AnyUser | None = None
    ) -> Record | None:
        """An own record by its key, or one of `user`'s foreign memories by its id."""
        self._ledger.backend.refresh()
        memory, foreign_user = self._lookup.shown(collection, key, user)
        if memory is None or not stands(self._ledger, memory):
            return None
        if (memory.is_expired and not self._shows_expired) or self._is_hidden_copy(memory):
            return None
        return Record(self._mapping, memory, collection, foreign_user)

    def with_id(self, id: str, scope: Scope) -> Record | None:
        """The record, own or foreign, that `list` would give with this `memory.id`."""
        memory = self.store.get(id)
        with self._ledger.searching():
            return next(iter(self._shown([memory] if memory else [], scope)), None)

    def known(self, collection: Collection, keys: Iterable[str]) -> dict[str, Record]:
        """The own records under several keys, with one look at a pod for all of them."""
        backend = self._ledger.backend
        backend.refresh()
        found = (self._lookup.find(collection, key, None, backend.replica.get).live for key in keys)
        records = (Record(self._mapping, each.memory, collection) for each in found if each)
        return {record.key: record for record in records if not self._is_hidden_copy(record.memory)}

    def put(
        self,
        collection: Collection,
        key: str,
        value: Value,
        user: str | None = None,
        vectors: Mapping[str, ArrayLike] | None = None,
    ) -> Memory | None:
        return self.write([Put(collection, key, value, user, vectors)])[0]

    def delete(self, collection: Collection, key: str, user: str | AnyUser | None = None) -> None:
        """Erase an own record, or hide a foreign memory from this origin alone."""
        self.write([Delete(collection, key, user)])

    def write(self, operations: Iterable[Put | Delete]) -> builtins.list[Memory | None]:
        """Several puts and deletes at once. Of those for one key, the last counts.

        For each, gives the memory that was stored under its key. That is None after a delete, and
        after a put that changed nothing or whose text was forgotten.
        """
        return self._writer.write(operations)

    def move_in(
        self,
        puts: Iterable[Put],
        *,
        total: int | None = None,
        embed: Callable[[builtins.list[Put]], builtins.list[Put]] | None = None,
        progress: Progress = True,
    ) -> Moved:
        """Take over another store's records. `embed` adds vectors to those that will be written.

        Nothing is overwritten that has changed here since, and nothing erased or forgotten returns.
        """
        return Mover(self._ledger, self._lookup, self._writer, embed).run(puts, total, progress)

    def forget(self, record: Record, *, retract: bool = False) -> None:
        """Forget a memory and its copies for everyone. A retracted one may be learned again."""
        with suppress(NotFoundError):
            (retract_one if retract else forget_one)(self._ledger, record.memory.id)

    def claim(self, user_of: UserOf, *, overrule: bool = False, refresh: bool = True) -> None:
        """Give the own records the user that `user_of` now names for their collection.

        A record that gains a user becomes private, so that no one new sees it. One that has
        another user keeps it, unless `overrule` is set. Without `refresh`, a pod is not asked
        for what its mirror lacks.
        """
        claim(self._ledger, self.origin, self.tenant, user_of, overrule=overrule, refresh=refresh)

    def hand_over(self, user_of: UserOf, view_of: Callable[[str], "View"]) -> None:
        """Move the own records for whose collection `user_of` names a user to that user's store."""
        hand_over(self.store, self.origin, self.tenant, user_of, lambda user: view_of(user).store)

    def renew(self, records: Iterable[tuple[Record, datetime]]) -> None:
        """Put off the expiry of own records. That does not count as a change of them."""
        renew(self._ledger, [(r.memory, end) for r, end in records if not r.is_foreign])

    def sweep(self) -> int:
        """Erase the own records that have expired, and count them."""
        return sweep(self._ledger, self.origin)

    def reset(
        self,
        collection: Collection = (),
        *,
        user: str | None = None,
        where: Mapping[str, object] | None = None,
        keep_forgotten: bool = False,
    ) -> None:
        """Erase the own records in and under a collection, forgotten ones too, or some of them."""
        label = None if user is None else label_of(user, self.tenant) or user
        sight = Sight(self.origin, collection, () if label is None else (label,), ())
        passes = compile_filter(where or {})

        def attempt() -> bool | None:
            with self._ledger.searching() as index:
                names = index.catalog().holding(self.origin, collection)
                if label is not None:
                    names = names & {user_partition(label), FORGOTTEN + user_partition(label)}
                self._ledger.check_online()
                etags = {
                    memory.id: memory.etag
                    for memory, _ in Selection(index, sorted(names), sight, sight).newest()
                    if not (keep_forgotten and memory.is_barred)
                    if not where or passes(Record(self._mapping, memory, collection).value)
                }
            if not keep_forgotten:
                erase(self._ledger.backend, etags)
                return True
            # One that has changed meanwhile may have been forgotten.
            return len(erase_unchanged(self._ledger.backend, etags)) == len(etags) or None

        until_done(attempt)

    def was_forgotten(self, text: str, user: str) -> bool:
        """Whether a write of this text about a user would be withheld."""
        with self._ledger.searching() as index:
            who = person(label_of(user, self.tenant), self._ledger.owners)
            return was_forgotten(index, text, who, self.origin, ())

    def was_erased(self, id: str) -> bool:
        """Whether a memory with this id was erased here."""
        self._ledger.backend.refresh()
        return self._ledger.backend.replica.has(ERASED + id)

    def is_source(self, record: Record) -> bool:
        """Whether any record was derived from this one."""
        return bool(self._ledger.backend.replica.derived(record.memory.id))

    def annexes(self, kind: str, *, outlast_edits: bool = False) -> Annexes:
        """What this origin keeps about memories, beside them."""
        return Annexes(self._ledger.backend, self.origin, kind, outlast_edits, self.store)

    def changes(self, since: int | None = None) -> tuple[int, set[str]]:
        """The change counter, and the ids of the memories whose annexes changed after `since`."""
        backend = self._ledger.backend
        backend.refresh()
        changed = [] if since is None else backend.replica.changes(since)
        ids = {memory_of(each.name) for each in changed if each.name.startswith(ANNEXES)}
        head = changed[-1].seq if changed else backend.replica.head() if since is None else since
        return head, {each for each in ids if each}

    def counters(self, scope: Scope) -> Counters:
        """How the memories that a scope may show have changed, for a cache to compare."""
        with self._ledger.searching() as index:
            loaded = index.partitions(self._sight(scope).partitions(index))
            label = label_of(scope.user, self.tenant)
            stamp = label and self._ledger.backend.replica.version(erasure_stamp(label))[1]
            return Counters(
                (index.token, stamp),
                sum(p.additions for p in loaded),
                sum(p.withdrawals for p in loaded),
            )

    def collections(self, *, include_hidden: bool = False) -> builtins.list[Collection]:
        """The collections that hold an own record, in order.

        Forgotten and expired records count only with `include_hidden`.
        """
        with self._ledger.searching() as index:
            if not include_hidden:
                return builtins.list(index.collections(self.origin))
            return sorted({collection for _, collection in places(self._ledger, self.origin)})

    def identify_model(self, embed_one: Callable[[str], ArrayLike]) -> str:
        """A name for an embedder that has none, from its vector for a probe text."""
        return self._ledger.models.identify(embed_one)

    def _is_hidden_copy(self, memory: Memory) -> bool:
        if memory.user is None and memory.framework is not None:
            return False
        with self._ledger.searching(refresh=False) as index:
            return repeats_forgotten(index, memory, self._ledger.owners)
