"""`MemoryStore`: the owner's access to every memory in a folder or pod."""

from __future__ import annotations

import builtins
import json
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any, Self, TypeVar, Unpack

from solid_memory.backends.protocol import AccessControl, BackendOptions
from solid_memory.errors import InvalidInputError
from solid_memory.model.data import Memory, MemoryData, clean_values, values_of
from solid_memory.model.fields import IRI, LABEL, TIME
from solid_memory.model.profile import without_file_references
from solid_memory.model.syntax import read_triples, write_turtle
from solid_memory.model.times import EPOCH
from solid_memory.plugins.registry import get_plugins
from solid_memory.progress import Progress
from solid_memory.recall.browsing import Browser, Filters, Page
from solid_memory.recall.embedding import Default, Embed
from solid_memory.recall.filters import ConditionFilter, Reader
from solid_memory.recall.owner import OwnerVisibility
from solid_memory.recall.query import Query, condition_of
from solid_memory.recall.request import Request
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

if TYPE_CHECKING:
    import httpx
    from rdflib import Graph

    from solid_memory.repository.shapes import ShapesSource

T = TypeVar("T")


class MemoryStore:
    """Thread-safe, and several processes may share one location.

    Every `id` argument is a memory's id or its URL. `if_match` is the `etag` that the memory must
    still have; without it, a change is made on top of the latest version.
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
        """For adapters that take a location or a store: open the one, or pass the other on."""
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
        """If the last read was answered offline, when the mirror was last compared with its pod."""
        return self.repository.as_of

    def create(self, /, text: str | MemoryData, **fields: Any) -> Memory:
        """Store a new memory, given its text and any other fields of `MemoryData`."""
        values = values_of(text) if isinstance(text, MemoryData) else clean_values({"text": text})
        return self._creator.create([values | clean_values(fields)])[0]

    def create_many(self, memories: Iterable[MemoryData]) -> builtins.list[Memory]:
        """Store several at once. In a folder that is one transaction."""
        return self._creator.create([values_of(data) for data in memories])

    def get(self, id: str) -> Memory | None:
        """The memory, forgotten or not. None if the document is missing or is no memory."""
        stored = self.repository.read(self.repository.name_of(id))
        return stored.memory if stored else None

    def update(self, /, id: str, *, if_match: str | None = None, **fields: Any) -> Memory:
        """Change the named fields and keep the rest."""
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
        """Set every field. `created`, `invalidated_at` and `user` are kept if `data` has none.

        If the memory can't be read first, this fails rather than risk dropping a tombstone, unless
        `assume_not_forgotten` is set or `data` has a tombstone of its own.
        """
        name, values = self.repository.name_of(id), values_of(data)
        may_skip_read = if_match is None and (assume_not_forgotten or "invalidated_at" in values)
        return until_done(
            lambda: try_replace(self.repository, name, values, if_match, may_skip_read)
        )

    def forget(self, id: str, *, at: datetime | None = None, if_match: str | None = None) -> Memory:
        """Hide a memory and every copy of its text from all agents, and keep them for audit."""
        moment = None if at is None else TIME.clean("at", at)
        return forget_one(self.repository, self.repository.name_of(id), moment, if_match)

    def unforget(self, id: str, *, if_match: str | None = None) -> Memory:
        """Undo `forget`, for the copies too. Nothing else clears a tombstone."""
        return unforget_one(self.repository, self.repository.name_of(id), if_match)

    def forget_many(self, ids: Iterable[str]) -> None:
        """Forget several. If one is missing, none is forgotten. Safe to repeat after a fault."""
        forget_many(self.repository, self._names(ids))

    def unforget_many(self, ids: Iterable[str]) -> None:
        unforget_many(self.repository, self._names(ids))

    def unhide(self, id: str, *, if_match: str | None = None) -> Memory:
        """Show a memory again to the apps that deleted it although it was not theirs."""
        return self.repository.modify(
            self.repository.name_of(id),
            lambda memory: {"hidden_from": ()} if memory.hidden_from else {},
            if_match,
        )

    def delete(self, id: str, *, if_match: str | None = None) -> None:
        """Erase a memory, or any other document in the container, for good. Safe to repeat."""
        erase_one(self.repository, self.repository.name_of(id), if_match)

    def delete_many(self, ids: Iterable[str]) -> None:
        """Erase several at once. If one was never there, or is no memory, none is erased."""
        erase_many(self.repository, self._names(ids))

    def find_user(self, user: str, *, tenant: str | None = None) -> UserRecords:
        """Return what `erase_user` would erase, and the unclaimed records that it would list."""
        return find_user(self.repository, checked_label(user, tenant))

    def erase_user(
        self, user: str, *, unclaimed: bool = False, tenant: str | None = None
    ) -> ErasureReceipt:
        """Erase all that belongs to a person, and leave no byte of it in this machine's files.

        Args:
            user: The person's label. `OWNER` takes in all of the owner's labels.
            unclaimed: Also erase the records with no user whose key or collection names them.
            tenant: The tenant that the person is in, if any.

        Returns:
            A receipt for what was erased, which also names all that is known to remain.

        Raises:
            UnclaimedError: If unclaimed records remain. The person's own are erased all the same.
        """
        label = checked_label(user, tenant)
        self.sync()
        hooks = get_plugins().supplied("personal_data").values()
        steps = [partial(hook.on_erase, self) for hook in hooks if hook.on_erase]
        return erase_user(self.repository, label, steps, unclaimed=unclaimed).checked()

    def scrub(self) -> None:
        """Remove the bytes of what was deleted from this machine's files now, not in a moment."""
        self.repository.scrub()

    def list(self) -> builtins.list[str]:
        """The URLs of the documents directly in the container, memories or not."""
        self.repository.refresh()
        return [self.container + name for name in self.repository.resources.members()]

    def all(self) -> builtins.list[Memory]:
        """Every memory, forgotten ones too, oldest first."""
        return self.search(include_forgotten=True)

    def search(self, **query: Unpack[Query]) -> builtins.list[Memory]:
        """The memories that pass every filter, oldest first."""

        def current(memory: Memory, score: float | None) -> Memory | None:
            is_wanted = memory.derived_from is None or query.get("include_forgotten")
            return memory if is_wanted or source_is_current(self.repository, memory) else None

        found = self.searcher.in_partitions(self._request(query, current))
        return sorted(
            found, key=lambda memory: (memory.created or memory.modified or EPOCH, memory.id)
        )

    def recall(
        self, query: str, *, limit: int = 10, **filters: Unpack[Query]
    ) -> builtins.list[Hit]:
        """The memories that best match a question, among those that pass the filters."""
        request = self._request(filters, lambda memory, score: Hit(memory, score or 0), limit)
        return self.searcher.rank_query(request, query)

    def browse(
        self,
        query: str | None = None,
        *,
        limit: int | None = 50,
        offset: int = 0,
        **filters: Unpack[Filters],
    ) -> Page:
        """A page of memories, newest first or as `recall` ranks them, with counts of all pages."""
        return self._browser.page(query, filters, limit, offset)

    def index(self, *, user: str | None = None, progress: Progress = True) -> int:
        """Embed the memories that have no vector yet, and count them."""
        request = Request(lambda _: OwnerVisibility(user), None, lambda memory, _: memory)
        select = partial(self.searcher.select, request)
        return self.searcher.model.embed_missing(select, progress)

    def graph(self) -> Graph:
        """The triples of every memory, forgotten ones too, as a copy to query."""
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
        """The user labels that mean the store's owner."""
        with self.repository.locked_index():
            return self.repository.owners

    def set_owners(self, labels: Iterable[str]) -> None:
        """Agents that act for one of these labels also see the memories that have no user."""
        self.repository.commit([owners_change(self.container, labels)])

    def share(self, webid: str, *, read: bool = True, write: bool = False) -> dict[str, set[str]]:
        """Let someone use the whole of a store on a pod. Gives everyone's access."""
        self._access_control().grant(webid, read=read, write=write)
        return self.access()

    def access(self) -> dict[str, set[str]]:
        """The modes that each WebID, group or class of people has on a store on a pod."""
        return self._access_control().grants()

    def unshare(self, webid: str) -> dict[str, set[str]]:
        return self.share(webid, read=False)

    def problems(self) -> builtins.list[Problem]:
        """The documents that were skipped, and the memories that have lost their labels."""
        self.repository.refresh()
        return self.repository.problems.current()

    def sync(self) -> None:
        """See other software's changes to a pod now, rather than within `max_age`."""
        self.repository.refresh(full=True)
        erase_orphans(self.repository)

    def type_index_registration(self) -> TypeRegistration:
        return TypeRegistration(self.container)

    def build_type_registration(self, subject: str | None = None) -> Graph:
        from solid_memory.model.graph import to_graph

        return to_graph([self.type_index_registration().triples(subject)])

    def serialize_type_registration(self, subject: str | None = None) -> str:
        return write_turtle(self.type_index_registration().triples(subject))

    def close(self) -> None:
        """Release the store, and scrub what was erased from this machine's files."""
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
        # The user decides which partitions are read, and so needs no test.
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
