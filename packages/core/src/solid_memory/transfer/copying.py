"""Copying one store into another, document by document."""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from itertools import compress, islice

from solid_memory.backends.layout import ANNEXES, ERASED, SETTINGS, memory_of, sidecar_name
from solid_memory.backends.protocol import ABSENT, Change
from solid_memory.backends.resource import SKIPPED, Resource, content_hash, decode, memory_resource
from solid_memory.errors import NotFoundError, StorageError
from solid_memory.model.data import Memory, Values
from solid_memory.model.document import write_document
from solid_memory.model.ids import is_uuid
from solid_memory.model.reconcile import Action, Existing, Incoming, reconcile
from solid_memory.model.syntax import TURTLE, read_triples
from solid_memory.model.times import now
from solid_memory.model.users import about_whom
from solid_memory.progress import Progress, reporting
from solid_memory.repository.edits import Proposal, Stored
from solid_memory.repository.erasure import apply_markers, erased_at, new_marker
from solid_memory.repository.forgotten_texts import was_forgotten
from solid_memory.repository.repository import Repository
from solid_memory.repository.retry import attempts
from solid_memory.repository.settings import OWNERS
from solid_memory.store.lookup import Lookup
from solid_memory.store.memory_store import MemoryStore
from solid_memory.store.visibility import App

_BATCH = 128
_COUNT_FIELDS = {
    None: "skipped",
    Action.UNCHANGED: "unchanged",
    Action.KEEP: "newer_there",
    Action.WITHHOLD: "withheld",
    Action.CLASH: "clashing",
}
"""The field of `Copied` that counts each action that writes nothing."""


@dataclass
class Copied:
    """The result of `copy_store`, which counts what became of each document in the source."""

    copied: int = 0
    """The memories that were written to the target."""
    unchanged: int = 0
    """The memories that the target already had."""
    newer_there: int = 0
    """The memories that differ in the target and are not older there, and so were left alone."""
    withheld: int = 0
    """The memories that were erased or forgotten in the target, and were not brought back."""
    skipped: int = 0
    """The documents that are not memories, or that can't be read."""
    erased: int = 0
    """The target's memories that were erased, because the source had erased them."""
    replaced: int = 0
    """The part of `copied` that replaced an older version."""
    clashing: int = 0
    """The memories that were not copied, because the target has used their key for another."""
    commits: int = 0
    """The commits of file memory that were copied."""


def sync_existing(store: MemoryStore) -> None:
    """Read all of a store's latest changes, and raise if there is no store at its location."""
    try:
        store.sync()
    except StorageError:
        store.list()  # This raises again, unless the store may answer offline.
        if store.as_of is None:
            raise
        return
    diagnostics = store.repository.diagnostics
    if diagnostics and not any(store.repository.resources.members()) and not diagnostics.exists():
        raise NotFoundError(f"there is no store at {store.location}")


class Copier:
    """Copies everything except file history. `plan` decides, and `run` applies the decisions.

    Args:
        source: The repository to read.
        target: The repository to write.
        excluded: The origins of which only forgotten memories are copied.
        dry_run: Count what the plan would do, and write nothing.
    """

    def __init__(
        self,
        source: Repository,
        target: Repository,
        *,
        excluded: Container[str] = (),
        dry_run: bool = False,
    ) -> None:
        self._source, self._target = source, target
        self._excluded, self._dry_run = excluded, dry_run
        self._source_docs, self._target_docs = source.resources, target.resources
        self._counts = Copied()
        self._target_head = self._target_docs.head()
        """The target's change counter when the copy began."""
        self._erased: set[str] = set()
        """The target's memories that the plan erases, which a dry run must treat as gone."""

    def run(self, progress: Progress) -> Copied:
        """Copy the erasures, the memories and their annexes, and return the counts."""
        # Erasures go first, so that an interrupted copy never brings an erased memory back.
        source = self._source_docs
        markers = [name for name in source.names(ERASED) if not self._target_docs.has(name)]
        total = len(markers) + sum(1 for _ in source.members())
        with reporting("Copying", progress) as report:
            done = 0
            for step, rest in ((self._erase, iter(markers)), (self._copy, source.members())):
                while batch := list(islice(rest, _BATCH)):
                    step(batch)
                    report(done := done + len(batch), total)
        extras = self._annexes_and_settings()
        while not self._dry_run and (changes := list(islice(extras, _BATCH))):
            self._target.commit(changes)
        return self._counts

    def plan(self, name: str) -> tuple[Action | None, Proposal | None]:
        """Return what becomes of one document, and the write that it needs, if any.

        The action is None if the document, or the target's document of that name, is not a memory.
        """
        ours, theirs = _stored(self._source, name), _stored(self._target, name)
        if ours is None or (theirs is None and self._target_docs.has(name)):
            return None, None
        if name in self._erased or (
            ours.memory.origin in self._excluded and not ours.memory.is_forgotten
        ):
            return Action.WITHHOLD, None
        incoming = self._rewritten(ours, self._source.base, {})
        existing = self._existing(ours.memory, theirs)
        action, changes = reconcile(Incoming.from_memory(incoming.memory), existing, now())
        if action is Action.AMEND and theirs:
            winner = self._rewritten(theirs, self._target.base, changes)
        elif action in (Action.CREATE, Action.REPLACE):
            winner = self._rewritten(incoming, self._target.base, changes) if changes else incoming
        else:
            return action, None
        return action, self._proposal(winner, theirs, housekeeping=action is Action.AMEND)

    def _erase(self, names: list[str]) -> None:
        """Copy a batch of erasure markers, and erase the target's memories that they name."""
        markers = []
        for name in names:
            memory_id, marker = name.removeprefix(ERASED), self._source.fetch(name)
            if marker is None or not is_uuid(memory_id):
                continue
            if held := _stored(self._target, memory_id):
                # If the target's memory is newer than the erasure, it is another one that has the
                # same key.
                is_another = held.memory.key and held.memory.first_stored > erased_at(marker)
                if is_another or held.memory.origin in self._excluded:
                    continue
                self._erased.add(memory_id)
                self._counts.erased += 1
            # An offline mirror knows that a marker exists, but does not have its content.
            markers.append(marker if marker.body else new_marker(memory_id))
        if not self._dry_run:
            apply_markers(self._target, markers)

    def _copy(self, names: list[str]) -> None:
        """Plan and apply a batch, and plan again whatever someone else has changed meanwhile."""
        for _ in attempts():
            writes = []
            for action, proposal in map(self.plan, names):
                if proposal:
                    writes.append(proposal)
                else:
                    vars(self._counts)[_COUNT_FIELDS[action]] += 1
            made = [True] * len(writes) if self._dry_run else self._target.commit(writes)
            done = list(compress(writes, made))
            self._counts.copied += len(done)
            self._counts.replaced += sum(not each.is_new for each in done)
            names = [each.memory.id for each, ok in zip(writes, made, strict=True) if not ok]
            if not names:
                return

    def _existing(self, memory: Memory, theirs: Stored | None) -> Existing:
        """Return what the target knows about a memory from the source."""
        if theirs:
            return Existing(
                theirs.memory, theirs.memory.text != memory.text and self._is_barred(memory)
            )
        barred = self._target_docs.has(ERASED + memory.id) or self._is_barred(memory)
        return Existing(None, barred, self._is_key_taken(memory))

    def _is_key_taken(self, memory: Memory) -> bool:
        """Return whether the target used a memory's key for a record that the source never had."""
        if memory.framework is None or memory.key is None:
            return False
        if self._target_docs.has(ERASED + memory.id):
            marker = self._target.fetch(ERASED + memory.id)
            return marker is not None and memory.first_stored > erased_at(marker)
        lookup = Lookup(self._target, App(memory.framework, str(memory.app)))
        holder = lookup.find(memory.collection, memory.key, None, self._target_docs.get).live
        if holder is None or memory.is_forgotten or holder.memory.id in self._erased:
            return False
        earlier = _stored(self._source, holder.memory.id)
        return earlier is None or earlier.memory.first_stored != holder.memory.first_stored

    def _is_barred(self, memory: Memory) -> bool:
        """Return whether the target has forgotten this text, and the source has not."""

        def has_forgotten(repository: Repository) -> bool:
            with repository.locked_index(refresh=False) as index:
                who = about_whom(memory.user, memory.origin, repository.owners)
                return was_forgotten(
                    index, memory.text, who, memory.origin or "", memory.collection
                )

        return (
            not memory.is_forgotten
            and has_forgotten(self._target)
            and not has_forgotten(self._source)
        )

    def _rewritten(self, stored: Stored, base: str, changes: Values) -> Stored:
        """Return a memory of the store at `base` as the target would hold it, with some changes."""
        memory, resource = stored
        body = resource.body
        # Other apps write absolute IRIs, which must not keep pointing at the old store.
        if changes or resource.media_type != TURTLE or base.encode() in body:
            triples = read_triples(body, resource.media_type, memory.url)
            body = write_document(base, memory.id, changes, triples)
        elif base == self._target.base:
            return stored
        moved = decode(self._target.base, Resource(memory.id, body, TURTLE, content_hash(body)))
        assert moved is not None
        return Stored(moved, memory_resource(moved, body, TURTLE))

    def _proposal(self, new: Stored, old: Stored | None, *, housekeeping: bool) -> Proposal:
        """Return the conditional write that stores a memory and its sidecar in the target."""
        memory = new.memory
        name, old_name = sidecar_name(memory), old and sidecar_name(old.memory)
        sidecar = self._source_docs.get(name) if name and not self._target_docs.has(name) else None
        change = Change(
            memory.id,
            new.resource,
            old.resource.etag if old else ABSENT,
            None if old or not is_uuid(memory.id) else ERASED + memory.id,
            attach=(sidecar,) if sidecar and not sidecar.fault else (),
            remove=(old_name,) if old_name and old_name != name else (),
        )
        return Proposal(change, memory, not old, old.memory if old else None, housekeeping)

    def _annexes_and_settings(self) -> Iterator[Change]:
        """Yield writes for missing settings, and for annexes of memories that both sides share.

        The settings include the embedding models' probes, but not the owner's labels.
        """
        for name in self._source_docs.names(ANNEXES, SETTINGS):
            ours, theirs = self._source_docs.get(name), self._target_docs.version(name)[1]
            if ours is None or ours.fault or name == OWNERS or ours.etag == theirs:
                continue
            if (memory_id := memory_of(name)) is None:
                if theirs is None:
                    yield Change(name, ours, ABSENT)
                continue
            one, other = (_stored(each, memory_id) for each in (self._source, self._target))
            is_due = theirs is None or self._target_docs.version(memory_id)[0] > self._target_head
            if is_due and one and other and one.memory.updated == other.memory.updated:
                yield Change(name, ours, theirs or ABSENT, ERASED + memory_id)


def _stored(repository: Repository, name: str) -> Stored | None:
    resource = repository.resources.get(name)
    return repository.stored(resource) if resource and resource.partition != SKIPPED else None
