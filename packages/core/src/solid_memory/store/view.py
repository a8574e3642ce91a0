"""`View`: the one class that adapters are built on."""

import builtins
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial

from numpy.typing import ArrayLike

from solid_memory.backends.layout import ANNEXES, ERASED, memory_of
from solid_memory.backends.resource import FORGOTTEN, user_partition
from solid_memory.errors import InvalidInputError, NotFoundError
from solid_memory.index.column import Matrix
from solid_memory.index.selection import Selection
from solid_memory.index.vectors import Metric, as_matrix
from solid_memory.model.data import Memory
from solid_memory.model.fields import LABEL
from solid_memory.model.mapping import Collection, Put, RecordMapping, Value
from solid_memory.model.users import tenant_name
from solid_memory.plugins.registry import get_plugins
from solid_memory.progress import Progress
from solid_memory.recall.conditions import compile_filter
from solid_memory.recall.embedding import own_model
from solid_memory.recall.filters import ConditionFilter
from solid_memory.recall.request import Request
from solid_memory.recall.searcher import VectorQuery
from solid_memory.repository import forgetting
from solid_memory.repository.annexes import Annexes
from solid_memory.repository.derived import source_is_current
from solid_memory.repository.erasure import erase, erase_unchanged
from solid_memory.repository.expiry import renew, sweep
from solid_memory.repository.forgotten_texts import ForgottenTextCheck
from solid_memory.repository.retry import until_done
from solid_memory.repository.user_erasure import erasure_stamp
from solid_memory.store.claiming import UserOf, claim, hand_over, places
from solid_memory.store.memory_store import MemoryStore
from solid_memory.store.moving import Moved, Mover
from solid_memory.store.records import RecordReader
from solid_memory.store.values import AnyUser, Counters, Delete, Record, Scope
from solid_memory.store.visibility import App, AppVisibility
from solid_memory.store.writing import Writer


class View:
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
        name = tenant_name(LABEL.clean("app", app), tenant)
        self._app = App(framework, name, tenant, share, shows_expired)
        self.store, self.origin, self.tenant = store, self._app.origin, tenant
        self._mapping: RecordMapping = mapping or get_plugins().find("mappings", framework)
        self._repository, self._searcher = store.repository.acting_as(self.origin), store.searcher
        self.writer = Writer(self._repository, self._app, self._mapping)
        self._lookup = self.writer.lookup
        self._reader = RecordReader(self._repository, self.origin, self._mapping)
        self._is_hidden_copy = ForgottenTextCheck(self._repository)

    def get(
        self, collection: Collection, key: str, user: str | AnyUser | None = None
    ) -> Record | None:
        """An own record by its key, or one of `user`'s foreign memories by its id."""
        self._repository.refresh()
        memory, foreign_user = self._lookup.shown(collection, key, user)
        if memory is None or not source_is_current(self._repository, memory):
            return None
        if (memory.is_expired and not self._app.shows_expired) or self._is_hidden_copy(memory):
            return None
        return Record(self._mapping, memory, collection, foreign_user)

    def with_id(self, id: str, scope: Scope) -> Record | None:
        """The record, own or foreign, that `list` would give with this `memory.id`."""
        memory = self.store.get(id)
        return next(iter(self._searcher.among(self._request(scope), filter(None, [memory]))), None)

    def known(self, collection: Collection, keys: Iterable[str]) -> dict[str, Record]:
        """The own records under several keys, with one look at a pod for all of them."""
        repository = self._repository
        repository.refresh()
        found = (
            self._lookup.find(collection, key, None, repository.resources.get).live for key in keys
        )
        records = (Record(self._mapping, each.memory, collection) for each in found if each)
        return {record.key: record for record in records if not self._is_hidden_copy(record.memory)}

    def list(
        self, scope: Scope, *, limit: int | None = None, offset: int = 0
    ) -> builtins.list[Record]:
        """The most recently changed first, in an order that is stable across pages."""
        return self._searcher.newest(self._request(scope, limit, offset))

    def with_text(self, text: str, scope: Scope) -> builtins.list[Record]:
        """The records that say this, compared as forgotten texts are."""
        return self._searcher.with_text(self._request(scope), text)

    def recall(
        self,
        text: str,
        scope: Scope,
        *,
        limit: int | None = 10,
        offset: int = 0,
        keywords_only: bool = False,
        unmatched: bool = False,
    ) -> builtins.list[Record]:
        """Ranked as by `MemoryStore.recall`, or by raw BM25. `unmatched` appends the rest."""
        search = self._searcher.by_keywords if keywords_only else self._searcher.rank_query
        return search(self._request(scope, limit, offset), text, unmatched=unmatched)

    def nearest(
        self,
        vector: ArrayLike,
        model: str,
        scope: Scope,
        *,
        limit: int | None = 10,
        offset: int = 0,
        embed: Callable[[builtins.list[Record]], Sequence[ArrayLike]] | None = None,
        text: str | None = None,
        metric: Metric = "cosine",
    ) -> builtins.list[Record]:
        """Ranked by the best cosine between `vector` and a record's vectors of that model.

        `embed` is asked, once, for the vectors of records that have none. Any still without are
        given an estimate from the query's `text`, or else come last with no score. With another
        `metric`, the score is the inner product or the negated Euclidean distance, and nothing is
        estimated.
        """
        if len(matrix := as_matrix(vector)) != 1:
            raise InvalidInputError("a query must be one vector")
        supply = embed and partial(self._reader.embedded, scope, embed)
        query = VectorQuery(matrix, own_model(self.origin, model), metric, supply, text)
        return self._searcher.by_vector(self._request(scope, limit, offset), query)

    def vectors(self, record: Record, model: str, dimensions: int) -> Matrix:
        """The unit vectors by which `nearest` ranked a record. Empty if it has changed since."""
        with self._repository.locked_index(refresh=False) as index:
            found = index.vectors_of(record.memory, own_model(self.origin, model), dimensions)
        return as_matrix(()) if found is None else found

    def put(
        self,
        collection: Collection,
        key: str,
        value: Value,
        user: str | None = None,
        vectors: Mapping[str, ArrayLike] | None = None,
    ) -> Memory | None:
        return self.writer.write([Put(collection, key, value, user, vectors)])[0]

    def delete(self, collection: Collection, key: str, user: str | AnyUser | None = None) -> None:
        """Erase an own record, or hide a foreign memory from this origin alone."""
        self.write([Delete(collection, key, user)])

    def write(self, operations: Iterable[Put | Delete]) -> builtins.list[Memory | None]:
        """Several puts and deletes at once. Of those for one key, the last counts.

        For each, gives the memory that was stored under its key. That is None after a delete, and
        after a put that changed nothing or whose text was forgotten.
        """
        return self.writer.write(operations)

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
        return Mover(self._repository, self.writer, embed).run(puts, total, progress)

    def forget(self, record: Record, *, retract: bool = False) -> None:
        """Forget a memory and its copies for everyone. A retracted one may be learned again."""
        with suppress(NotFoundError):
            (forgetting.retract if retract else forgetting.forget_one)(
                self._repository, record.memory.id
            )

    def claim(self, user_of: UserOf, *, overrule: bool = False, refresh: bool = True) -> None:
        """Give the own records the user that `user_of` now names for their collection.

        A record that gains a user becomes private, so that no one new sees it. One that has
        another user keeps it, unless `overrule` is set. Without `refresh`, a pod is not asked
        for what its mirror lacks.
        """
        claim(self._repository, self._app, user_of, overrule=overrule, refresh=refresh)

    def hand_over(self, user_of: UserOf, view_of: Callable[[str], "View"]) -> None:
        """Move the own records for whose collection `user_of` names a user to that user's store."""
        hand_over(self.store, self._app, user_of, lambda user: view_of(user).store)

    def renew(self, records: Iterable[tuple[Record, datetime]]) -> None:
        """Put off the expiry of own records. That does not count as a change of them."""
        renew(self._repository, [(r.memory, end) for r, end in records if not r.is_foreign])

    def sweep(self) -> int:
        """Erase the own records that have expired, and count them."""
        return sweep(self._repository, self.origin)

    def reset(
        self,
        collection: Collection = (),
        *,
        user: str | None = None,
        where: Mapping[str, object] | None = None,
        keep_forgotten: bool = False,
    ) -> None:
        """Erase the own records in and under a collection, forgotten ones too, or some of them."""
        label = None if user is None else self._app.label(user) or user
        visibility = AppVisibility(self.origin, collection, () if label is None else (label,), ())
        passes = compile_filter(where or {})

        def attempt() -> bool | None:
            with self._repository.locked_index() as index:
                names = index.catalog().under(self.origin, collection)
                if label is not None:
                    names = names & {user_partition(label), FORGOTTEN + user_partition(label)}
                self._repository.check_online()
                etags = {
                    memory.id: memory.etag
                    for memory, _ in Selection(
                        index, sorted(names), visibility, visibility
                    ).newest()
                    if not (keep_forgotten and memory.is_barred)
                    if not where or passes(Record(self._mapping, memory, collection).value)
                }
            if not keep_forgotten:
                erase(self._repository, etags)
                return True
            # One that has changed meanwhile may have been forgotten.
            return len(erase_unchanged(self._repository, etags)) == len(etags) or None

        until_done(attempt)

    def was_forgotten(self, text: str, user: str) -> bool:
        """Whether a write of this text about a user would be withheld."""
        with self._repository.locked_index() as index:
            return self.writer.is_forgotten(index, text, user, ())

    def was_erased(self, id: str) -> bool:
        """Whether a memory with this id was erased here."""
        self._repository.refresh()
        return self._repository.resources.has(ERASED + id)

    def is_source(self, record: Record) -> bool:
        """Whether any record was derived from this one."""
        return bool(self._repository.resources.derived(record.memory.id))

    def annexes(self, kind: str, *, outlast_edits: bool = False) -> Annexes:
        """What this origin keeps about memories, beside them."""
        return Annexes(self._repository, self.origin, kind, outlast_edits, self.store)

    def changes(self, since: int | None = None) -> tuple[int, set[str]]:
        """The change counter, and the ids of the memories whose annexes changed after `since`."""
        repository = self._repository
        repository.refresh()
        changed = [] if since is None else repository.resources.changes(since)
        ids = {memory_of(each.name) for each in changed if each.name.startswith(ANNEXES)}
        head = (
            changed[-1].seq if changed else repository.resources.head() if since is None else since
        )
        return head, {each for each in ids if each}

    def counters(self, scope: Scope) -> Counters:
        """How the memories that a scope may show have changed, for a cache to compare."""
        with self._repository.locked_index() as index:
            loaded = index.partitions(
                self._app.visibility(scope, self._repository.owners).partitions(index)
            )
            label = self._app.label(scope.user)
            stamp = label and self._repository.resources.version(erasure_stamp(label))[1]
            return Counters(
                (index.token, stamp),
                sum(p.additions for p in loaded),
                sum(p.withdrawals for p in loaded),
            )

    def collections(self, *, include_hidden: bool = False) -> builtins.list[Collection]:
        """The collections that hold an own record, in order.

        Forgotten and expired records count only with `include_hidden`.
        """
        with self._repository.locked_index() as index:
            if not include_hidden:
                return builtins.list(index.collections(self.origin))
            return sorted({collection for _, collection in places(self._repository, self.origin)})

    def identify_model(self, embed_one: Callable[[str], ArrayLike]) -> str:
        """A name for an embedder that has none, from its vector for a probe text."""
        return self._repository.identify_model(embed_one)

    def _request(self, scope: Scope, limit: int | None = None, offset: int = 0) -> Request[Record]:
        wanted = None
        if scope.where or scope.foreign_where:
            where = scope.where or {}
            wanted = ConditionFilter(self._reader, where, scope.user, scope.foreign_where)
        visibility = partial(self._app.visibility, scope)
        return Request(visibility, wanted, partial(self._reader.record, scope), limit, offset)
