"""`View`, the class through which adapters use a store."""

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
from solid_memory.model.fields import LABEL, STRING
from solid_memory.model.mapping import Collection, Put, RecordMapping, Value
from solid_memory.model.users import tenant_name
from solid_memory.plugins.registry import get_plugins
from solid_memory.progress import Progress
from solid_memory.recall.conditions import compile_filter
from solid_memory.recall.context import CountTokens, build_context
from solid_memory.recall.embedding import own_model
from solid_memory.recall.filters import ConditionFilter
from solid_memory.recall.request import Request, Results
from solid_memory.repository import forgetting
from solid_memory.repository.annexes import Annexes
from solid_memory.repository.derived import source_is_current
from solid_memory.repository.erasure import erase, erase_unchanged
from solid_memory.repository.expiry import renew, sweep
from solid_memory.repository.forgotten_texts import ForgottenTextCheck
from solid_memory.repository.retry import until_done
from solid_memory.repository.user_erasure import erasure_stamp
from solid_memory.store.claiming import UserOf, claim, collections_of, hand_over
from solid_memory.store.memory_store import MemoryStore
from solid_memory.store.messages import Chat, Turn, add_apps_turns
from solid_memory.store.moving import Moved, Mover
from solid_memory.store.records import RecordReader
from solid_memory.store.values import AnyUser, AppEmbedder, Counters, Delete, Record, Scope
from solid_memory.store.visibility import App, AppVisibility
from solid_memory.store.writing import Writer


class View:
    """A store as one app sees it: its own records by key, and its users' foreign memories.

    An own record is one that this app wrote. Any other memory is foreign. A record is named by a
    `collection` and a `key`, and a `Scope` says which records a listing or a search covers. `limit`
    is the most records to return, or None for all, and `offset` is how many to skip.

    Any method can raise the general errors that `MemoryStore` describes.

    Args:
        store: The open store.
        framework: The framework's name, such as "mem0".
        app: The app's name. With the framework's, it makes up the `origin` of the app's records.
        share: If False, the app sees no foreign memories, and its new records are private.
        mapping: How records and memories are converted. The default is the mapping that a plugin
            supplies for the framework.
        shows_expired: Return the app's own expired records, for a framework that hides them itself.
        tenant: The tenant to which the app, and every user that its calls name, belongs.

    Raises:
        InvalidInputError: If a name is blank, or the framework's has a slash.
        PluginError: If no mapping is given, and no plugin supplies one.
    """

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
        """Return the record under a key, or None if the app sees none.

        Args:
            key: The key of an own record, or the id of a foreign memory.
            user: The user whose foreign memories may be returned. `ANY_USER` allows anyone's, and
                None allows only own records.
        """
        self._repository.refresh()
        memory, foreign_user = self._lookup.find_for_reading(collection, key, user)
        if memory is None or not source_is_current(self._repository, memory):
            return None
        if (memory.is_expired and not self._app.shows_expired) or self._is_hidden_copy(memory):
            return None
        return Record(self._mapping, memory, collection, foreign_user)

    def with_id(self, id: str, scope: Scope) -> Record | None:
        """Return the record that `list` would give for the memory with this id, or None.

        Raises:
            ScopeError: If the id or URL is outside the store.
        """
        memory = self.store.get(id)
        return next(iter(self._searcher.among(self._request(scope), filter(None, [memory]))), None)

    def known(self, collection: Collection, keys: Iterable[str]) -> dict[str, Record]:
        """Return the own records under several keys, by key, checking a pod for changes once.

        Keys that have no record are left out. Expired records are included.
        """
        repository = self._repository
        repository.refresh()
        found = (
            self._lookup.find(collection, key, None, repository.resources.get).live for key in keys
        )
        records = (Record(self._mapping, each.memory, collection) for each in found if each)
        return {record.key: record for record in records if not self._is_hidden_copy(record.memory)}

    def list(self, scope: Scope, *, limit: int | None = None, offset: int = 0) -> Results[Record]:
        """Return the records in a scope, most recently changed first.

        The order is stable across pages.

        Raises:
            InvalidInputError: If the scope's filter is invalid, or a count is negative.
        """
        return self._searcher.newest(self._request(scope, limit, offset))

    def with_text(self, text: str, scope: Scope) -> builtins.list[Record]:
        """Return the records in a scope that have this text, compared as forgotten texts are.

        The comparison ignores case, spacing, quotes, closing punctuation and a leading "User".
        """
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
    ) -> Results[Record]:
        """Return the records in a scope that best match a query, as `MemoryStore.recall` ranks.

        Args:
            text: The query.
            keywords_only: Rank by BM25 alone, without the model or any other signal.
            unmatched: Add the records that don't match at the end, newest first and with no score.

        Raises:
            InvalidInputError: If the scope's filter is invalid, or the query is too long.
            PluginError: If the store's model can't be loaded or reached.
        """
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
        hybrid: bool = False,
        floor: float | None = None,
        embed_query: Callable[[str], ArrayLike] | None = None,
    ) -> Results[Record]:
        """Return the records in a scope whose vectors are nearest to a vector, best first.

        Args:
            vector: The query's vector.
            model: The name of the app's model, as given with the vectors of its puts.
            embed: A function that returns vectors for the records that have none of this model. It
                is asked only once for each record.
            text: The query's text, from which a cosine is estimated for records that still have no
                vector. Without it, or with another metric, they come last with no score.
            metric: "cosine", "inner_product", or "l2" for the negated Euclidean distance. A record
                with several vectors gets the score of its best one.
            hybrid: Order the records as `recall` does for `text`, with these vectors for meaning.
                The scores are the same as without it, and still fall with rank.
            floor: The lowest score that a hybrid search gives to a record that matches. Pass the
                framework's default threshold, so that it drops no match by keyword or date.
            embed_query: A function that returns the vector of a query. A hybrid search calls it if
                `text` has a date or a frequent name, which would swamp its vector. If you give
                this function, no cosine is estimated.

        Raises:
            InvalidInputError: If `vector` is not one list of finite numbers, or the scope's filter
                is invalid.
        """
        query = self._reader.vector_query(scope, vector, model, metric, embed, text, embed_query)
        search = self._searcher.hybrid if hybrid else self._searcher.by_vector
        return search(self._request(scope, limit, offset), query._replace(floor=floor))

    def context(
        self,
        text: str,
        scope: Scope,
        *,
        max_tokens: int = 1000,
        count_tokens: CountTokens | None = None,
        embedder: AppEmbedder | None = None,
        on_read: Callable[[builtins.list[Record]], object] | None = None,
    ) -> str:
        """Return the records that match a query as a block of text, as `MemoryStore.context` does.

        Args:
            embedder: The app's own model. Without it, the records are ranked as by `recall`.
            on_read: A function to call with the records that the block shows.
        """
        query, by_distance = None, False
        if embedder and STRING.clean("query", text).strip():
            model, embed_query, embed, metric, hybrid = embedder
            vector, by_distance = embed_query(text), not hybrid
            query = self._reader.vector_query(
                scope, vector, model, metric, embed, text, embed_query
            )
        search = (self._repository, self._searcher, self._request(scope))
        block = build_context(*search, text, max_tokens, count_tokens, query, by_distance)
        if on_read:
            on_read([r for each in block.memories if (r := self._reader.record(scope, each))])
        return block.text

    def vectors(self, record: Record, model: str, dimensions: int) -> Matrix:
        """Return the unit vectors by which `nearest` ranked a record, one in each row.

        Args:
            record: A record that `nearest` returned.
            model: The name of the app's model.
            dimensions: The length of that model's vectors.

        Returns:
            A matrix, which is empty if the record has no vectors or its text has changed since.
        """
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
        """Create or overwrite the record under a key.

        Args:
            key: The key of an own record, or the id of a foreign memory whose text is to be edited.
            value: The record, in the framework's form.
            user: Whom the record is about. With None, it is private to this app.
            vectors: One or more vectors for each model, by the model's name.

        Returns:
            The stored memory, or None if nothing was written, as when the text was forgotten.

        Raises:
            InvalidInputError: If the value can't be stored, or the foreign memory can't be edited.
            NotFoundError: If the key is the id of a memory that was erased.
        """
        return self.writer.write([Put(collection, key, value, user, vectors)])[0]

    def delete(self, collection: Collection, key: str, user: str | AnyUser | None = None) -> None:
        """Erase an own record, or hide a foreign memory from this app alone.

        The arguments are those of `get`. If the key has no record, nothing happens.
        """
        self.write([Delete(collection, key, user)])

    def write(self, operations: Iterable[Put | Delete]) -> builtins.list[Memory | None]:
        """Make several puts and deletes at once. Of those for one key, only the last is made.

        Returns:
            For each operation, the memory that was stored under its key. That is None after a
            delete, and after a put that changed nothing or whose text was forgotten.

        Raises:
            InvalidInputError: If a value can't be stored, or a foreign memory can't be edited.
            NotFoundError: If a put's key is the id of an erased memory, or has no record although
                the put is `existing_only`.
            ConflictError: If a put's `if_match` does not hold.
        """
        return self.writer.write(operations)

    def add_messages(
        self,
        collection: Collection,
        messages: Iterable[object],
        to_puts: Callable[[builtins.list[Turn]], Sequence[Put]],
        *,
        user: str | None,
        conversation: str,
        created: datetime | str | None = None,
        session: Sequence[str] = (),
    ) -> builtins.list[Record]:
        """Store the new turns of a chat as `MemoryStore.add_messages` does, and return the records.

        Args:
            to_puts: A function that returns a put for each new turn, with this collection and user.
                Its value must give the turn's text, the `conversation` and the turn's `created_at`.
            session: Any other ids that tell apart two chats with the same name, such as an agent's.
        """
        chat = Chat(conversation, self._app.label(user), self.origin, collection, session)
        added = add_apps_turns(self._repository, self.writer, chat, messages, created, to_puts)
        return [Record(self._mapping, memory, collection) for memory in added]

    def move_in(
        self,
        puts: Iterable[Put],
        *,
        total: int | None = None,
        embed: Callable[[builtins.list[Put]], builtins.list[Put]] | None = None,
        progress: Progress = True,
    ) -> Moved:
        """Copy in the records of a framework's own store. It is safe to repeat.

        Nothing is overwritten that has changed here since, and nothing erased or forgotten returns.

        Args:
            puts: The records to copy.
            total: How many records the source says that it has, if known.
            embed: A function that adds vectors to the puts that will be written.
            progress: Whether to draw a progress bar on a terminal, or a function to call with the
                number done and the total.

        Returns:
            How many records had each outcome. Call its `check` to raise if any was refused.

        Raises:
            StorageError: If the number of puts is not `total`, or a record does not read back.
        """
        return Mover(self._repository, self.writer, embed).run(puts, total, progress)

    def forget(self, record: Record, *, retract: bool = False) -> None:
        """Hide a record's memory and its copies from all apps. If it is gone, nothing happens.

        Args:
            record: An own or foreign record.
            retract: Hide only this memory, as no longer true, and let its text be stored again.
        """
        with suppress(NotFoundError):
            (forgetting.retract if retract else forgetting.forget_one)(
                self._repository, record.memory.id
            )

    def claim(self, user_of: UserOf, *, overrule: bool = False, refresh: bool = True) -> None:
        """Give the app's own records the user to whom their collection belongs.

        A record that gains a user becomes private, so that no one new sees it.

        Args:
            user_of: A function from a collection to its user, or to None if it has none.
            overrule: Also change the records that already have another user.
            refresh: If False, use a pod's mirror as it is, without checking for changes first.
        """
        claim(self._repository, self._app, user_of, overrule=overrule, refresh=refresh)

    def hand_over(self, user_of: UserOf, view_of: Callable[[str], "View"]) -> None:
        """Move the app's own records to the stores of the users whose collections they are in.

        It is safe to repeat after a crash.

        Args:
            user_of: A function from a collection to its user, or to None to leave its records here.
            view_of: A function from a user's label to the view of that user's store.
        """
        hand_over(self.store, self._app, user_of, lambda user: view_of(user).store)

    def renew(self, records: Iterable[tuple[Record, datetime]]) -> None:
        """Postpone the expiry of own records, without changing their `modified` time.

        Args:
            records: Pairs of a record and its new expiry time. A record is skipped if it is
                foreign, has no expiry or a later one, or had its expiry changed since it was read.
        """
        renew(self._repository, [(r.memory, end) for r, end in records if not r.is_foreign])

    def sweep(self) -> int:
        """Erase the app's own records that have expired, and return how many there were."""
        return sweep(self._repository, self.origin)

    def reset(
        self,
        collection: Collection = (),
        *,
        user: str | None = None,
        where: Mapping[str, object] | None = None,
        keep_forgotten: bool = False,
    ) -> None:
        """Erase the app's own records in and below a collection, including forgotten ones.

        Args:
            collection: The collection to empty. The default covers all of them.
            user: Erase only the records about this user.
            where: Erase only the records whose values pass this filter.
            keep_forgotten: Keep forgotten records, so that their texts stay blocked.

        Raises:
            InvalidInputError: If the filter is invalid.
        """
        label = None if user is None else self._app.label(user) or user
        visibility = AppVisibility(self.origin, collection, () if label is None else (label,), ())
        passes = compile_filter(where or {})

        def attempt() -> bool | None:
            with self._repository.locked_index() as index:
                names = index.catalog().under(self.origin, collection)
                if label is not None:
                    names = names & {user_partition(label), FORGOTTEN + user_partition(label)}
                self._repository.check_online()
                selection = Selection(index, sorted(names), visibility, visibility)
                etags = {
                    memory.id: memory.etag
                    for memory, _ in selection.newest()
                    if not (keep_forgotten and memory.is_barred)
                    if not where or passes(Record(self._mapping, memory, collection).value)
                }
            if not keep_forgotten:
                erase(self._repository, etags)
                return True
            # A record that has changed in the meantime may have been forgotten, so look again.
            return len(erase_unchanged(self._repository, etags)) == len(etags) or None

        until_done(attempt)

    def was_forgotten(self, text: str, user: str) -> bool:
        """Return whether this text was forgotten about a user, so that a put of it is withheld."""
        with self._repository.locked_index() as index:
            return self.writer.is_forgotten(index, text, user, ())

    def was_erased(self, id: str) -> bool:
        """Return whether a memory with this id was erased from the store."""
        self._repository.refresh()
        return self._repository.resources.has(ERASED + id)

    def is_source(self, record: Record) -> bool:
        """Return whether any record was derived from this one."""
        return bool(self._repository.resources.derived(record.memory.id))

    def annexes(self, kind: str, *, outlast_edits: bool = False) -> Annexes:
        """Return the extra data of one kind that this app attaches to memories.

        Args:
            kind: A name for the data, such as "history".
            outlast_edits: Keep a memory's annex when its text changes.
        """
        return Annexes(self._repository, self.origin, kind, outlast_edits, self.store)

    def changes(self, since: int | None = None) -> tuple[int, set[str]]:
        """Find the memories whose annexes have changed.

        Args:
            since: The counter that an earlier call returned, or None to get only the current one.

        Returns:
            The store's change counter, and the ids of the memories whose annexes changed after
            `since`.
        """
        repository = self._repository
        repository.refresh()
        changed = [] if since is None else repository.resources.changes(since)
        ids = {memory_of(each.name) for each in changed if each.name.startswith(ANNEXES)}
        head = (
            changed[-1].seq if changed else repository.resources.head() if since is None else since
        )
        return head, {each for each in ids if each}

    def counters(self, scope: Scope) -> Counters:
        """Return values that change whenever the memories that a scope can show do.

        A cache can compare them with earlier ones to tell whether it is stale.
        """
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
        """Return the collections that hold an own record, in sorted order.

        Args:
            include_hidden: Count forgotten and expired records too.
        """
        with self._repository.locked_index() as index:
            if not include_hidden:
                return builtins.list(index.collections(self.origin))
            return sorted({each for _, each in collections_of(self._repository, self.origin)})

    def identify_model(self, embed_one: Callable[[str], ArrayLike]) -> str:
        """Return a name for an embedding model that has none, from its vector for a fixed text.

        Args:
            embed_one: A function that returns the model's vector for one text.

        Raises:
            InvalidInputError: If the function's result is not a vector.
        """
        return self._repository.identify_model(embed_one)

    def _request(self, scope: Scope, limit: int | None = None, offset: int = 0) -> Request[Record]:
        wanted = None
        if scope.where or scope.foreign_where:
            where = scope.where or {}
            wanted = ConditionFilter(self._reader, where, scope.user, scope.foreign_where)
        visibility = partial(self._app.visibility, scope)
        return Request(visibility, wanted, partial(self._reader.record, scope), limit, offset)
