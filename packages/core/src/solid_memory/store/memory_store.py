"""`MemoryStore`: the owner's access to every memory in a folder or pod."""

from __future__ import annotations

import builtins
import json
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from datetime import datetime, tzinfo
from functools import partial
from typing import TYPE_CHECKING, Any, Self, TypeVar, Unpack

from solid_memory.backends.protocol import AccessControl, BackendOptions
from solid_memory.errors import InvalidInputError
from solid_memory.model.data import Memory, MemoryData, clean_values, values_of
from solid_memory.model.fields import IRI, LABEL, TIME
from solid_memory.model.profile import without_file_references
from solid_memory.model.syntax import read_triples, write_turtle
from solid_memory.model.times import EPOCH
from solid_memory.model.zones import in_timezone
from solid_memory.plugins.registry import get_plugins
from solid_memory.progress import Progress
from solid_memory.recall.browsing import Browser, Filters, Page
from solid_memory.recall.context import CountTokens, build_context
from solid_memory.recall.embedding import Default, Embed
from solid_memory.recall.filters import ConditionFilter, Reader
from solid_memory.recall.owner import OwnerVisibility
from solid_memory.recall.query import Query, condition_of
from solid_memory.recall.request import Request, Results
from solid_memory.recall.searcher import Hit, Searcher
from solid_memory.recall.similarity import StoreModel
from solid_memory.repository.belonging import UserRecords, checked_label, find_user
from solid_memory.repository.creation import Creator
from solid_memory.repository.derived import source_is_current
from solid_memory.repository.erasure import erase_many, erase_one, erase_orphans
from solid_memory.repository.forgetting import forget_many, forget_one, unforget_many, unforget_one
from solid_memory.repository.opening import open_repository
from solid_memory.repository.policies import WritePolicies
from solid_memory.repository.problems import Problem
from solid_memory.repository.retry import until_done
from solid_memory.repository.settings import owners_change
from solid_memory.repository.updates import checked_changes, try_replace
from solid_memory.repository.user_erasure import ErasureReceipt, erase_user
from solid_memory.solid.type_index import TypeRegistration
from solid_memory.store.closing import Closer
from solid_memory.store.location import Location, resolve_location, scheme_of
from solid_memory.store.messages import add_owners_turns

if TYPE_CHECKING:
    import httpx
    from rdflib import Graph

    from solid_memory.repository.shapes import ShapesSource

T = TypeVar("T")


class MemoryStore:
    """A store of memories, opened with the owner's access, which sees everything.

    It is thread-safe, and several processes may share one location.

    Every `id` argument is a memory's id or its URL. `if_match` is the `etag` that the memory must
    still have. Without it, a change is applied to the latest version.

    Besides the errors that it lists, any method can raise `StorageError` if the folder or pod
    fails, `AccessError` if the pod refuses, and `InvalidInputError` for an invalid argument. That
    includes `ScopeError` for an id outside the store, and `LimitError` for a value that is too
    large. A write can also raise `PolicyError` if a write policy or a shape refuses it.

    Args:
        location: A folder, the URL of a pod container, or ":memory:". None opens the default store.
        auth: The login for a pod, such as a `SolidAuth`.
        client: An `httpx.Client` through which to send the requests to a pod.
        agent: The IRI to which new memories are attributed.
        embedder: The model for `recall`: a name, a function from texts to vectors, or None to use
            only keywords. A model that you pass runs on every write, unlike the default one.
        max_age: How many seconds it may take to notice other software's changes to a pod.
        allow_public: Allow writing to a pod container that anyone can read.
        offline: Answer reads from this machine's mirror when the pod can't be reached.
        shapes: SHACL shapes that every write must satisfy.

    Raises:
        InvalidInputError: If the location or an option is invalid.
        PluginError: If the location's backend or the named model is not installed.
        StorageError: If the store can't be opened.
    """

    def __init__(
        self,
        location: Location | None = None,
        *,
        auth: httpx.Auth | None = None,
        client: httpx.Client | None = None,
        agent: str | None = None,
        embedder: str | Embed | Default | None = Default.MODEL,
        max_age: float = 30,
        allow_public: bool = False,
        offline: bool = False,
        shapes: ShapesSource | None = None,
    ) -> None:
        agent_iri = None if agent is None else IRI.clean("agent", agent)
        if agent is not None and agent_iri is None:
            raise InvalidInputError("agent must be an absolute http(s) IRI, such as a WebID")
        if not isinstance(max_age, int | float) or not max_age >= 0:
            raise InvalidInputError("max_age must be a number of seconds, 0 or more")
        self.location = resolve_location(location)
        policies = WritePolicies(shapes)
        open_backend = get_plugins().find("backends", scheme_of(self.location))
        backend = open_backend(
            self.location, BackendOptions(auth, client, max_age, allow_public, offline)
        )
        self.container: str = backend.base
        with ExitStack() as stack:
            self.repository = open_repository(backend, policies, agent_iri)
            stack.callback(self.repository.close)
            model = StoreModel(self.repository, embedder)
            stack.callback(model.close)
            self.searcher = Searcher(self.repository, model)
            self._creator = Creator(self.repository)
            self._browser = Browser(self.repository, self.searcher)
            self._reader = Reader()
            self._close = Closer(self, stack.pop_all().close)

    @classmethod
    def at(cls, where: Location | MemoryStore | None, **options: Any) -> MemoryStore:
        """Open a location, or return a store that is already open. Adapters accept either.

        Args:
            where: A location, None for the default store, a `MemoryStore` or an `AsyncMemoryStore`.
            **options: The options of `MemoryStore`.

        Raises:
            InvalidInputError: If an option is unknown, or is given for a store that is open.
        """
        if unknown := sorted(options.keys() - (cls.__init__.__kwdefaults__ or {}).keys()):
            raise InvalidInputError(f"there is no option {unknown[0]}; a path goes in location")
        where = getattr(where, "store", where)  # An AsyncMemoryStore holds one.
        if not isinstance(where, MemoryStore):
            return cls(where, **options)
        if given := [name for name, value in options.items() if value or name == "embedder"]:
            raise InvalidInputError(f"the store is already open; give {given[0]} to MemoryStore")
        return where

    @property
    def as_of(self) -> datetime | None:
        """The time of the mirror's last update if the last read was offline, and otherwise None."""
        return self.repository.as_of

    def create(self, /, text: str | MemoryData, **fields: Any) -> Memory:
        """Store a new memory.

        Args:
            text: The memory's text, or a `MemoryData` with all its fields.
            **fields: Any other fields of `MemoryData`, such as `user` and `keywords`.

        Returns:
            The stored memory, with its `id` and `etag`.
        """
        values = values_of(text) if isinstance(text, MemoryData) else clean_values({"text": text})
        return self._creator.create([values | clean_values(fields)])[0]

    def create_many(self, memories: Iterable[MemoryData]) -> builtins.list[Memory]:
        """Store several new memories. In a folder, either all are stored or none is.

        On a pod, a fault can leave only some stored. Repeating the call on the same store object
        makes no duplicates.

        Args:
            memories: The fields of each new memory.

        Returns:
            The stored memories, in the same order.
        """
        return self._creator.create([values_of(data) for data in memories])

    def add_messages(
        self,
        messages: Iterable[object],
        *,
        user: str | None = None,
        conversation: str = "default",
        created: datetime | str | None = None,
    ) -> builtins.list[Memory]:
        """Store each turn of a chat that has not been stored before, as one memory.

        Args:
            messages: The chat or any part of it, as OpenAI's, Anthropic's or LangChain's messages.
                Only what the user and the assistant say in words is stored.
            user: Whom the chat is with.
            conversation: The chat's name or URL.
            created: When the new turns were said. The default is now.

        Returns:
            The new memories, in order. A turn that was forgotten or erased is not stored again.

        Raises:
            InvalidInputError: If a message can't be read. Then nothing is stored.
        """
        return add_owners_turns(self.repository, messages, user, conversation, created)

    def get(self, id: str) -> Memory | None:
        """Return a memory, even a forgotten one, or None if the id is not that of a memory.

        Raises:
            DocumentError: If the document exists but can't be parsed.
        """
        stored = self.repository.read(self.repository.name_of(id))
        return stored.memory if stored else None

    def update(self, /, id: str, *, if_match: str | None = None, **fields: Any) -> Memory:
        """Change the named fields of a memory, and keep the rest.

        Args:
            **fields: The fields of `MemoryData` to change, with their new values.

        Returns:
            The memory as it is afterwards.

        Raises:
            NotFoundError: If there is no such memory.
            ConflictError: If the memory's etag is not `if_match`.
            InvalidInputError: If a field may not be changed, such as the user of an app's record.
        """
        values = clean_values(fields)
        return self.repository.modify(
            self.repository.name_of(id), lambda memory: checked_changes(memory, values), if_match
        )

    def replace(
        self,
        id: str,
        data: MemoryData,
        *,
        if_match: str | None = None,
        assume_not_forgotten: bool = False,
    ) -> Memory:
        """Set every field of a memory, or create the memory if the id has never existed.

        Args:
            data: The new fields. `created`, `invalidated_at` and `user` are kept if it has none.
            assume_not_forgotten: Write even if the memory can't be read first. Otherwise that is an
                error, as the write could drop a tombstone, unless `data` has one of its own.

        Returns:
            The memory as it is afterwards.

        Raises:
            NotFoundError: If the memory was erased, or the document is not a memory.
            ConflictError: If the memory's etag is not `if_match`.
            InvalidInputError: If a field may not be changed, as for `update`.
        """
        name, values = self.repository.name_of(id), values_of(data)
        may_skip_read = if_match is None and (assume_not_forgotten or "invalidated_at" in values)
        return until_done(
            lambda: try_replace(self.repository, name, values, if_match, may_skip_read)
        )

    def forget(self, id: str, *, at: datetime | None = None, if_match: str | None = None) -> Memory:
        """Hide a memory and every copy of its text from all apps, but keep them in the store.

        Args:
            at: The time to record. The default is now, or the original time if already forgotten.

        Returns:
            The memory, with `invalidated_at` set.

        Raises:
            NotFoundError: If there is no such memory.
            ConflictError: If the memory's etag is not `if_match`.
        """
        moment = None if at is None else TIME.clean("at", at)
        return forget_one(self.repository, self.repository.name_of(id), moment, if_match)

    def unforget(self, id: str, *, if_match: str | None = None) -> Memory:
        """Undo `forget`, for the copies too, and return the memory. No other write does this.

        Raises:
            NotFoundError: If there is no such memory.
            ConflictError: If the memory's etag is not `if_match`.
        """
        return unforget_one(self.repository, self.repository.name_of(id), if_match)

    def forget_many(self, ids: Iterable[str]) -> None:
        """Forget several memories and their copies. It is safe to repeat after a fault.

        Raises:
            NotFoundError: If one of the memories is missing. Then none is forgotten.
        """
        forget_many(self.repository, self._names(ids))

    def unforget_many(self, ids: Iterable[str]) -> None:
        """Undo `forget` for several memories and their copies. It is safe to repeat.

        Raises:
            NotFoundError: If one of the memories is missing. Then none is changed.
        """
        unforget_many(self.repository, self._names(ids))

    def unhide(self, id: str, *, if_match: str | None = None) -> Memory:
        """Show a memory again to the apps that hid it by deleting it, and return the memory.

        Raises:
            NotFoundError: If there is no such memory.
            ConflictError: If the memory's etag is not `if_match`.
        """
        return self.repository.modify(
            self.repository.name_of(id),
            lambda memory: {"hidden_from": ()} if memory.hidden_from else {},
            if_match,
        )

    def delete(self, id: str, *, if_match: str | None = None) -> None:
        """Permanently erase a memory, or any other document in the container.

        Whatever was derived from the memory is erased too. It is safe to repeat.

        Raises:
            NotFoundError: If the id has never existed.
            ConflictError: If the memory's etag is not `if_match`.
        """
        erase_one(self.repository, self.repository.name_of(id), if_match)

    def delete_many(self, ids: Iterable[str]) -> None:
        """Permanently erase several memories. It is safe to repeat.

        Raises:
            NotFoundError: If one of the ids has never existed. Then none is erased.
            InvalidInputError: If one of the documents is not a memory. Then none is erased.
        """
        erase_many(self.repository, self._names(ids))

    def find_user(self, user: str, *, tenant: str | None = None) -> UserRecords:
        """Return what `erase_user` would erase, and the unclaimed records that it would list.

        Args:
            user: The person's label. `OWNER` covers all of the owner's labels.
            tenant: The tenant that the person is in, if any.

        Raises:
            InvalidInputError: If `user` is blank or "*".
        """
        return find_user(self.repository, checked_label(user, tenant))

    def erase_user(
        self, user: str, *, unclaimed: bool = False, tenant: str | None = None
    ) -> ErasureReceipt:
        """Erase all that belongs to a person, and leave no byte of it in this machine's files.

        Args:
            user: The person's label. `OWNER` covers all of the owner's labels.
            unclaimed: Also erase the records with no user whose key or collection names them.
            tenant: The tenant that the person is in, if any.

        Returns:
            A receipt for what was erased, which also names all that is known to remain.

        Raises:
            UnclaimedError: If unclaimed records remain. The person's own are erased all the same.
            InvalidInputError: If `user` is blank or "*".
        """
        label = checked_label(user, tenant)
        self.sync()
        hooks = get_plugins().supplied("personal_data").values()
        steps = [partial(hook.on_erase, self) for hook in hooks if hook.on_erase]
        return erase_user(self.repository, label, steps, unclaimed=unclaimed).checked()

    def scrub(self) -> None:
        """Remove the bytes of deleted memories from this machine's files before returning.

        Otherwise that happens within two seconds of a delete.
        """
        self.repository.scrub()

    def list(self) -> builtins.list[str]:
        """Return the URLs of all documents directly in the container, whether memories or not."""
        self.repository.refresh()
        return [self.container + name for name in self.repository.resources.members()]

    def all(self) -> builtins.list[Memory]:
        """Return every memory, including forgotten ones, oldest first."""
        return self.search(include_forgotten=True)

    def search(self, **query: Unpack[Query]) -> builtins.list[Memory]:
        """Return the memories that pass every filter, oldest first.

        Args:
            **query: The filters. `text` is a substring, in any letter case. `keywords` and
                `categories` must all be present. `user`, `about`, `attributed_to` and
                `generated_by` must be equal. `since` and `until` are inclusive limits on the
                creation time. `include_forgotten=True` adds forgotten memories.

        Raises:
            InvalidInputError: If a filter is unknown, or its value is invalid.
        """

        def current(memory: Memory, score: float | None) -> Memory | None:
            is_wanted = memory.derived_from is None or query.get("include_forgotten")
            return memory if is_wanted or source_is_current(self.repository, memory) else None

        found = self.searcher.in_partitions(self._request(query, current))
        return sorted(
            found, key=lambda memory: (memory.created or memory.modified or EPOCH, memory.id)
        )

    def recall(
        self,
        query: str,
        *,
        limit: int = 10,
        timezone: str | tzinfo | None = None,
        **filters: Unpack[Query],
    ) -> Results[Hit]:
        """Find the memories that best match a question, by keywords and meaning.

        Args:
            query: A question or a topic.
            limit: The most hits to return.
            timezone: The zone of the dates in the query, as `in_timezone` takes it.
            **filters: The same filters as for `search`. They are applied before `limit`.

        Returns:
            The hits, best first. The list is empty if nothing matches. Its `pending` attribute
            counts the memories that were ranked by keywords alone, as they were not yet embedded.

        Raises:
            LimitError: If the query is too long.
            PluginError: If the embedding model can't be loaded or reached.
        """
        request = self._request(filters, lambda memory, score: Hit(memory, score or 0), limit)
        with in_timezone(timezone):
            return self.searcher.rank_query(request, query)

    def context(
        self,
        query: str = "",
        *,
        max_tokens: int = 1000,
        count_tokens: CountTokens | None = None,
        timezone: str | tzinfo | None = None,
        **filters: Unpack[Query],
    ) -> str:
        """Return what `recall` finds as a block for a prompt, with a dated line for each memory.

        Args:
            query: A question or a topic. If it is empty, the newest memories are given.
            max_tokens: The most tokens that the block may have.
            count_tokens: A function that counts a text's tokens for your model. The default is an
                estimate that errs on the high side.
            timezone: The zone of the dates in the query and the block, as `in_timezone` takes it.
            **filters: The same filters as for `search`.

        Returns:
            The block, or an empty string if nothing matches or fits. The errors are `recall`'s.
        """
        request = self._request(filters, lambda memory, _: memory)
        with in_timezone(timezone):
            return build_context(
                self.repository, self.searcher, request, query, max_tokens, count_tokens
            ).text

    def browse(
        self,
        query: str | None = None,
        *,
        limit: int | None = 50,
        offset: int = 0,
        **filters: Unpack[Filters],
    ) -> Page:
        """Return one page of memories for a user interface, with counts that cover all pages.

        Args:
            query: If given, page through the 200 best matches of `recall` instead of newest first.
            limit: The size of the page, or None for no limit.
            offset: How many memories to skip.
            **filters: `text`, `keywords`, `generated_by`, `since` and `until` as for `search`, and
                `user`, `framework`, `forgotten` and `repeats` as `Filters` describes them.

        Raises:
            InvalidInputError: If a filter is unknown or invalid, or a count is negative.
            PluginError: If there is a query, and the embedding model can't be loaded or reached.
        """
        return self._browser.page(query, filters, limit, offset)

    def index(self, *, user: str | None = None, progress: Progress = True) -> int:
        """Embed all the memories that have no vector yet, so that `recall` does not have to.

        Args:
            user: Embed only this user's memories.
            progress: Whether to draw a progress bar on a terminal, or a function to call with the
                number done and the total.

        Returns:
            How many memories were embedded.

        Raises:
            PluginError: If the store has no model, or the model can't be loaded or reached.
        """
        request = Request(lambda _: OwnerVisibility(user), None, lambda memory, _: memory)
        select = partial(self.searcher.select, request)
        return self.searcher.model.embed_missing(select, progress)

    def graph(self) -> Graph:
        """Return a copy of the triples of every memory, even forgotten ones, as an rdflib graph."""
        from solid_memory.model.graph import to_graph

        with self.repository.locked_index() as index:
            partitions = OwnerVisibility(include_forgotten=True).partitions(index)
        base, load = self.container, self.repository.resources.load
        return to_graph(
            without_file_references(read_triples(r.body, r.media_type, base + r.name), base)
            for partition in partitions
            for r in load(partition)
        )

    def frameworks(self) -> set[str]:
        """Return the names of the frameworks that have records here."""
        self.repository.refresh()
        keys = {each.collection_key for each in self.repository.resources.collections()}
        return {json.loads(key)[0].partition("/")[0] for key in keys if key}

    def owners(self) -> tuple[str, ...]:
        """Return the user labels that mean the store's owner."""
        with self.repository.locked_index():
            return self.repository.owners

    def set_owners(self, labels: Iterable[str]) -> None:
        """Replace the user labels that mean the store's owner.

        An app that asks about one of these users also sees the memories that the owner added with
        no user.

        Args:
            labels: The user ids by which apps know the owner.

        Raises:
            InvalidInputError: If `labels` is a single string, or a label is blank.
        """
        self.repository.commit([owners_change(self.container, labels)])

    def share(self, webid: str, *, read: bool = True, write: bool = False) -> dict[str, set[str]]:
        """Set someone's access to the whole of a store on a pod, replacing any that they had.

        Args:
            webid: The WebID of the person or agent.
            read: Whether they may read the store.
            write: Whether they may change it.

        Returns:
            Everyone's access afterwards, as `access` returns it.

        Raises:
            InvalidInputError: If the store is not on a pod, or the WebID is invalid or is that of
                someone who controls the store.
        """
        self._access_control().grant(webid, read=read, write=write)
        return self.access()

    def access(self) -> dict[str, set[str]]:
        """Return the access modes, such as "Read", of each WebID, group or class of people.

        Raises:
            InvalidInputError: If the store is not on a pod.
        """
        return self._access_control().grants()

    def unshare(self, webid: str) -> dict[str, set[str]]:
        """Remove a WebID's access to a store on a pod. The result and errors are as for `share`."""
        return self.share(webid, read=False)

    def problems(self) -> builtins.list[Problem]:
        """Return a problem for each skipped document, and each memory that lost its labels."""
        self.repository.refresh()
        return self.repository.problems.current()

    def sync(self) -> None:
        """Read other software's changes to a pod now, rather than within `max_age` seconds."""
        self.repository.refresh(full=True)
        erase_orphans(self.repository)

    def type_index_registration(self) -> TypeRegistration:
        """Return the entry for a pod's type index that tells apps where this store is."""
        return TypeRegistration(self.container)

    def build_type_registration(self, subject: str | None = None) -> Graph:
        """Return the store's type index entry as an rdflib graph.

        Args:
            subject: The entry's IRI. The default is the container's URL plus
                `#memory-registration`.

        Raises:
            InvalidInputError: If the subject is not an absolute http(s) IRI.
        """
        from solid_memory.model.graph import to_graph

        return to_graph([self.type_index_registration().triples(subject)])

    def serialize_type_registration(self, subject: str | None = None) -> str:
        """Return what `build_type_registration` does, as Turtle."""
        return write_turtle(self.type_index_registration().triples(subject))

    def close(self) -> None:
        """Close the store, and scrub what was erased from this machine's files.

        It is safe to repeat. A store is also closed when it is garbage collected or Python exits.
        """
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"MemoryStore({self.location!r})"

    def _access_control(self) -> AccessControl:
        if self.repository.access_control is None:
            raise InvalidInputError(
                "only a store on a pod can be shared; copy this one to a pod first"
            )
        return self.repository.access_control

    def _request(
        self,
        query: Query,
        present: Callable[[Memory, float | None], T | None],
        limit: int | None = None,
    ) -> Request[T]:
        # The user filter selects the partitions to read, so it is left out of the condition.
        user, forgotten = query.get("user"), bool(query.get("include_forgotten"))
        label = None if user is None else LABEL.clean("user", user)
        visibility = OwnerVisibility(label, forgotten, hides_copies=not forgotten)
        where = condition_of({**query, "user": None})
        wanted = ConditionFilter(self._reader, where) if where else None
        return Request(lambda _: visibility, wanted, present, limit)

    def _names(self, ids: Iterable[str]) -> builtins.list[str]:
        if isinstance(ids, str):
            raise InvalidInputError("this takes a list of ids")
        return [*dict.fromkeys(map(self.repository.name_of, ids))]
