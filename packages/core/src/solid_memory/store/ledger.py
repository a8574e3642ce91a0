"""The one path by which the store and its views read and write memories."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from solid_memory.backends.local import LocalBackend
from solid_memory.backends.protocol import Backend
from solid_memory.backends.replica import Changed
from solid_memory.backends.resource import Resource
from solid_memory.errors import DeniedError, StorageError
from solid_memory.model.data import Memory, Values
from solid_memory.model.times import now
from solid_memory.search.column import Matrix
from solid_memory.search.index import Index, cache_kind
from solid_memory.store.admission import Admission
from solid_memory.store.backlog import Backlog
from solid_memory.store.closing import Closer
from solid_memory.store.derived import follow
from solid_memory.store.edits import Edit, Stored, change_for, check_etag, not_found
from solid_memory.store.embedding import Default, Embed, Models, chosen_embedder, passages_of
from solid_memory.store.lifetimes import note_extended
from solid_memory.store.problems import TROUBLED, Problems
from solid_memory.store.retry import until_done
from solid_memory.store.scrubbing import Scrubber
from solid_memory.store.settings import OWNERS, read_owners

# A longer text's vectors could outgrow a sidecar, and are left to its readers.
_PASSAGES_IN_A_SIDECAR = 400


class Ledger:
    def __init__(
        self,
        backend: Backend,
        agent: str | None,
        embedder: str | Embed | Default | None,
        admission: Admission,
    ) -> None:
        self.backend = backend
        self._is_replica_the_store = type(backend) is LocalBackend
        self.index = Index(backend.base, backend.replica, self._observe)
        self.models = Models(backend)
        self.embedder = chosen_embedder(embedder, self.models)
        self.has_default_embedder = embedder is Default.MODEL
        self.backlog = Backlog(self, self.embedder) if self.embedder else None
        self.owners = read_owners(backend)
        self._agent = agent
        self.admission = admission
        self.problems = Problems(backend)
        self._unreported = True
        self._scrubber = Scrubber(backend, self.index)
        self._scrubber.finish_earlier_erasures()

    @contextmanager
    def searching(self, *, refresh: bool = True) -> Iterator[Index]:
        """The index, up to date and locked."""
        if refresh:
            self.backend.refresh()
        with self.index.lock:
            self.index.catch_up()
            if self._unreported:
                self._unreported = False
                self.problems.report(*self.problems.current())
            yield self.index

    def check_online(self) -> None:
        """An offline mirror can make a write look needless, and it must fail rather than pass."""
        if getattr(self.backend, "as_of", None) is not None:
            raise StorageError(f"{self.backend.base} can't be reached, so nothing was changed")

    def read(self, name: str) -> Stored | None:
        return self.stored(self.backend.read(name))

    def at_hand(self, name: str) -> Memory | None:
        """The latest version of a memory, if that can be had without reading its document."""
        etag = self.backend.replica.version(name)[1] if self._is_replica_the_store else None
        return self.index.parsed(name, etag) if etag else None

    def stored(self, resource: Resource | None) -> Stored | None:
        memory = self.index.decode(resource) if resource else None
        return Stored(memory, resource) if memory and resource else None

    def save(self, edits: Sequence[Edit], *, refreshed: bool = False) -> list[Memory | None]:
        """The memories as stored, with None for each that someone else changed first."""
        if not edits:
            return []
        edits = self._embedded([self._completed(edit) for edit in edits])
        prepared = [change_for(self.backend.base, edit) for edit in edits]
        for edit, (change, memory) in zip(edits, prepared, strict=True):
            if self.admission and change.resource and not edit.housekeeping:
                self.admission.check(memory, change.resource, is_new=edit.previous is None)
        self.models.save({model for edit in edits for model in edit.vectors or ()})
        made = self.backend.commit([change for change, _ in prepared])
        saved = [memory if done else None for (_, memory), done in zip(prepared, made, strict=True)]
        for memory in filter(None, saved):
            self.index.remember(memory)
        if any(edit.previous for edit in edits):
            note_extended(self.backend.replica, edits, saved)
            self._follow(edits, saved, refreshed)
        return saved

    def modify(
        self,
        name: str,
        changes: Callable[[Memory], Values],
        if_match: str | None,
        *,
        housekeeping: bool = False,
    ) -> Memory:
        """Read, change and write, again if someone else wrote meanwhile."""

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

    def keep_vectors(self, model: str, dimensions: int, found: list[tuple[Memory, Matrix]]) -> None:
        """Those that a reader computed. The copy on disk is only a cache."""
        with self.searching(refresh=False) as index:
            rows = index.supply(model, dimensions, found)
        with suppress(StorageError):
            if rows:
                self.backend.replica.caches.save_computed(cache_kind(model, dimensions), rows)
                self.models.cache(model)

    def scrub(self) -> None:
        """Remove every byte of what has been erased from this machine's files, before returning."""
        self._scrubber.scrub_now()

    def close_with(self, owner: object) -> Callable[[], None]:
        """Close when `owner` is collected or Python exits. Return a function that closes now."""
        return Closer(owner, self.close)

    def close(self) -> None:
        try:
            self._scrubber.close()
            if self.backlog:
                self.backlog.close()
            self.index.save()
        finally:
            self.backend.close()

    def _follow(self, edits: Sequence[Edit], saved: list[Memory | None], refreshed: bool) -> None:
        changed = [
            (old, new)
            for edit, new in zip(edits, saved, strict=True)
            if new and edit.previous and (old := edit.previous.memory)
            if (old.text, old.invalidated_at) != (new.text, new.invalidated_at)
        ]
        # Only adapters' records can be sources, which spares other edits a request.
        if not refreshed and any(old.origin for old, _ in changed):
            with suppress(DeniedError):
                self.backend.refresh()
        for old, new in changed:
            follow(self, old, new)

    def _completed(self, edit: Edit) -> Edit:
        if edit.previous is not None:
            return edit
        values = edit.values
        defaults: Values = {} if values.get("created") else {"created": now()}
        if self._agent and not values.get("attributed_to"):
            defaults["attributed_to"] = self._agent
        return edit._replace(values=values | defaults) if defaults else edit

    def _embedded(self, edits: list[Edit]) -> list[Edit]:
        if (embedder := self.embedder) is None or self.has_default_embedder:
            return edits
        groups = {at: passages_of(e.text) for at, e in enumerate(edits) if not e.keeps_vectors}
        needed = {at: g for at, g in groups.items() if 0 < len(g) <= _PASSAGES_IN_A_SIDECAR}
        for at, rows in zip(needed, embedder.grouped([*needed.values()]), strict=True):
            supplied = edits[at].vectors or {}
            edits[at] = edits[at]._replace(
                vectors={embedder.model: rows[rows.any(axis=1)], **supplied}
            )
        return edits

    def _observe(self, change: Changed) -> None:
        if change.name == OWNERS:
            self.owners = read_owners(self.backend)
        elif change.partition in TROUBLED:
            self._unreported = True
