"""`Repository`, through which every read of a backend and every change to it goes."""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import NamedTuple, Self, TypeVar

from numpy.typing import ArrayLike

from solid_memory.backends.layout import RESERVED
from solid_memory.backends.protocol import (
    AccessControl,
    Backend,
    Change,
    Diagnostics,
    Offline,
    Parallel,
    Remote,
)
from solid_memory.backends.resource import Resource
from solid_memory.errors import DeniedError, ScopeError, StorageError
from solid_memory.index.column import Matrix
from solid_memory.index.index import Index, cache_kind
from solid_memory.model.data import Memory, Values
from solid_memory.model.times import now
from solid_memory.repository.edits import Edit, Proposal, Stored, check_etag, not_found, propose
from solid_memory.repository.models import ModelNames
from solid_memory.repository.policies import WritePolicies
from solid_memory.repository.problems import Problems
from solid_memory.repository.retry import until_done
from solid_memory.repository.scrubbing import Scrubber
from solid_memory.repository.settings import Settings
from solid_memory.solid.scope import member_name

T = TypeVar("T")
R = TypeVar("R")
AfterEdit = Callable[["Repository", Sequence[tuple[Memory, Memory]]], None]
"""A function that a commit calls with the old and the new version of each memory it changed."""


class Actor(NamedTuple):
    """The app or owner who makes a change."""

    origin: str | None = None
    """The app, as `framework/app`, or None for the store's owner."""
    agent: str | None = None
    """The IRI that new memories are attributed to."""


class Repository:
    """An open backend and its index, as used by one actor.

    Every change goes through `commit`. `save` and `modify` build commits from edits of memories.
    """

    def __init__(
        self,
        backend: Backend,
        policies: WritePolicies,
        actor: Actor,
        after_edit: Sequence[AfterEdit],
    ) -> None:
        self.base, self.resources, self.cache = backend.base, backend.resources, backend.cache
        self.actor = actor
        self.access_control = backend if isinstance(backend, AccessControl) else None
        self.diagnostics = backend if isinstance(backend, Diagnostics) else None
        self.embed: Callable[[list[Edit]], list[Edit]] | None = None
        """If set, this adds the vectors of the store's own model to edits before they are saved."""
        self._backend, self._policies, self._after_edit = backend, policies, after_edit
        self._remote = backend if isinstance(backend, Remote) else None
        self._offline = backend if isinstance(backend, Offline) else None
        self._parallel = backend if isinstance(backend, Parallel) else None
        self._settings = Settings(self.resources)
        self.problems = Problems(self.base, self.resources)
        self.models = ModelNames(self.resources, self.cache)
        observers = self._settings.observe, self.problems.observe
        self.index = Index(self.base, self.resources, self.cache, observers)
        self._scrubber = Scrubber(backend, self.index)

    def acting_as(self, origin: str) -> Self:
        """Return the same repository for an app, whose commits are then made in its name."""
        other = copy.copy(self)
        other.actor = self.actor._replace(origin=origin)
        return other

    @property
    def owners(self) -> tuple[str, ...]:
        """The labels that mean the store's owner, as of the last use of `locked_index`."""
        return self._settings.owners

    @property
    def as_of(self) -> datetime | None:
        """The time when the local copy was last up to date, if the last read was offline."""
        return self._offline.as_of if self._offline else None

    def name_of(self, target: str) -> str:
        """Return the name within the container of a memory that is given by its id or URL."""
        name = member_name(self.base, target)
        if name in RESERVED:
            raise ScopeError(f"{name!r} is one of the store's own folders")
        return name

    def refresh(self, *, full: bool = False) -> None:
        """Bring `resources` up to date with this library's writes or, if `full`, with anyone's."""
        if self._remote:
            self._remote.refresh(full=full)

    def check_online(self) -> None:
        """Raise `StorageError` if offline, where a stale copy could make a write look needless."""
        if self.as_of is not None:
            raise StorageError(f"{self.base} can't be reached, so nothing was changed")

    @contextmanager
    def locked_index(self, *, refresh: bool = True) -> Iterator[Index]:
        """Lock the index and bring it up to date. Without `refresh`, no server is asked."""
        if refresh and self._remote:
            self._remote.refresh()
        with self.index.lock:
            self.index.catch_up()
            self.problems.report_new()
            yield self.index

    def fetch(self, name: str) -> Resource | None:
        """Return a resource as it is now. For a remote backend, that takes a request."""
        return self._remote.read(name) if self._remote else self.resources.get(name)

    def read(self, name: str) -> Stored | None:
        """Return a memory and its document as they are now, asking the server if there is one."""
        return self.stored(self.fetch(name))

    def read_local(self, name: str) -> Stored | None:
        """Return a memory and its document as of the last `refresh`, without asking a server."""
        return self.stored(self.resources.get(name))

    def cached(self, name: str) -> Memory | None:
        """Return the latest version of a memory, if that is known without reading its document."""
        etag = None if self._remote else self.resources.version(name)[1]
        return self.index.cached_memory(name, etag) if etag else None

    def stored(self, resource: Resource | None) -> Stored | None:
        """Return the memory in a resource together with that resource, if it holds one."""
        memory = self.index.decode(resource) if resource else None
        return Stored(memory, resource) if memory and resource else None

    def map(self, read: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """Call `read` on each item, several at a time if the backend supports that."""
        return self._parallel.in_parallel(read, items) if self._parallel else [*map(read, items)]

    def check(self, proposals: Sequence[Proposal]) -> None:
        """Raise `PolicyError` if `commit` would refuse any of these. Nothing is written."""
        self._policies.check(proposals, self.actor.origin)

    def commit(self, items: Sequence[Change | Proposal], *, refreshed: bool = False) -> list[bool]:
        """Make each change whose conditions hold, and return which ones were made.

        A `Proposal` stores a memory. It must pass the write policies first, and whatever depends on
        that memory is updated afterwards. Pass `refreshed` if you have just called `refresh`.
        """
        if not items:
            return []
        self.check([each for each in items if isinstance(each, Proposal)])
        made = self._backend.commit([i.change if isinstance(i, Proposal) else i for i in items])
        edited = []
        for item, is_made in zip(items, made, strict=True):
            if is_made and isinstance(item, Proposal) and item.memory.id == item.change.name:
                self.index.cache_memory(item.memory)
                if item.previous:
                    edited.append((item.previous, item.memory))
        # Memories are only derived from adapters' records, so other edits skip this request.
        if not refreshed and any(
            old.origin and text_or_tombstone_changed(old, new) for old, new in edited
        ):
            with suppress(DeniedError):
                self.refresh()
        for follow in self._after_edit if edited else ():
            follow(self, edited)
        return made

    def propose(self, edit: Edit) -> Proposal:
        """Return what an edit would store. A new memory gets its creation time and agent here."""
        if edit.previous is None:
            values, agent = edit.values, self.actor.agent
            defaults: Values = {} if values.get("created") else {"created": now()}
            if agent and not values.get("attributed_to"):
                defaults["attributed_to"] = agent
            edit = edit._replace(values=values | defaults) if defaults else edit
        return propose(self.base, edit)

    def save(self, edits: Sequence[Edit], *, refreshed: bool = False) -> list[Memory | None]:
        """Commit edits, and return each memory as stored, or None if someone changed it first."""
        edits = self.embed([*edits]) if self.embed and edits else edits
        proposals = [self.propose(edit) for edit in edits]
        probes = self.models.unsaved_probes({name for e in edits for name in e.vectors or ()})
        made = self.commit([*probes, *proposals], refreshed=refreshed)[len(probes) :]
        self.models.mark_saved(probes)
        return [each.memory if done else None for each, done in zip(proposals, made, strict=True)]

    def modify(
        self,
        name: str,
        changes: Callable[[Memory], Values],
        if_match: str | None,
        *,
        housekeeping: bool = False,
    ) -> Memory:
        """Read a memory, set the fields that `changes` returns, and return the result.

        If another writer changes the memory first, this starts again. With `if_match`, it raises
        `ConflictError` unless the memory has that etag.
        """

        def attempt() -> Memory | None:
            stored = self.read(name)
            self.check_online()
            if stored is None:
                raise not_found(name)
            check_etag(name, stored, if_match)
            if not (values := changes(stored.memory)):
                return stored.memory
            edit = Edit(name, {"modified": now(), **values}, stored, housekeeping=housekeeping)
            return self.save([edit])[0]

        return until_done(attempt)

    def identify_model(self, embed_one: Callable[[str], ArrayLike]) -> str:
        """Return a name for an embedder that has none, from its vector for a probe text."""
        self.refresh()
        return self.models.identify(embed_one)

    def keep_vectors(self, model: str, dimensions: int, found: list[tuple[Memory, Matrix]]) -> None:
        """Give the index some vectors that a reader computed, and cache them if possible."""
        with self.locked_index(refresh=False) as index:
            rows = index.add_computed(model, dimensions, found)
        with suppress(StorageError):
            if rows:
                self.cache.save_computed(cache_kind(model, dimensions), rows)
                self.models.cache_probe(model)

    def scrub(self) -> None:
        """Remove every byte of what has been erased from this machine's files, before returning."""
        self._scrubber.scrub_now()

    def close(self) -> None:
        """Scrub, save snapshots of the index, and close the backend."""
        try:
            self._scrubber.close()
            self.index.save()
        finally:
            self._backend.close()


def text_or_tombstone_changed(old: Memory, new: Memory) -> bool:
    """Return whether an edit changed a memory's text or its tombstone."""
    return (old.text, old.invalidated_at) != (new.text, new.invalidated_at)
