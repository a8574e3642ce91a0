"""Copying one store into another, document by document."""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from itertools import islice

from solid_memory.backends.layout import (
    ANNEXES,
    ERASED,
    SETTINGS,
    memory_of,
    sidecar_name,
)
from solid_memory.backends.protocol import ABSENT, Change
from solid_memory.backends.resource import SKIPPED, Resource, make_resource
from solid_memory.errors import InvalidInputError, NotFoundError, StorageError
from solid_memory.model.data import Memory, Values
from solid_memory.model.document import write_document
from solid_memory.model.ids import is_uuid
from solid_memory.model.syntax import TURTLE, read_triples
from solid_memory.model.times import EPOCH
from solid_memory.model.users import about_whom
from solid_memory.progress import Progress, reporting
from solid_memory.store.derived import follow
from solid_memory.store.edits import Stored
from solid_memory.store.erasure import erase_with, erased_at, new_marker
from solid_memory.store.forgotten_texts import was_forgotten
from solid_memory.store.ledger import Ledger
from solid_memory.store.location import is_same_place
from solid_memory.store.memory_store import MemoryStore
from solid_memory.store.retry import until_done
from solid_memory.store.settings import OWNERS
from solid_memory.view.lookup import Lookup

_BATCH = 128


@dataclass
class Copied:
    """What became of each document in the source."""

    copied: int = 0
    unchanged: int = 0
    newer_there: int = 0
    """Changed in the target after its last change in the source, and left so."""
    withheld: int = 0
    """Erased or forgotten in the target, and not brought back."""
    skipped: int = 0
    """No memory, or not readable."""
    erased: int = 0
    """Memories of the target that had been erased in the source."""
    replaced: int = 0
    """Those of `copied` that took the place of an older version."""
    clashing: int = 0
    """Not copied, as an app has used the same key for another memory in the target."""
    commits: int = 0
    """Of file memory."""


def copy_memories(
    source: MemoryStore, target: MemoryStore, *, progress: Progress, apart: Container[str] = ()
) -> Copied:
    """All but file memory. Of the origins in `apart`, only what is forgotten is carried over."""
    if source is target or is_same_place(source.location, target.location):
        raise InvalidInputError("the source and the target are the same store")
    read_in(source)
    target.sync()
    copied = _Copier(source._ledger, target._ledger, apart).run(progress)
    if source.owners() and not target.owners():
        target.set_owners(source.owners())
    return copied


def read_in(source: MemoryStore) -> None:
    try:
        source.sync()
    except StorageError:
        source.list()  # Raises again, unless the store may answer offline.
        if source.as_of is None:
            raise
        return
    pod = getattr(source._ledger.backend, "container", None)
    if pod is not None and not source.list() and pod.request("HEAD", "").missing:
        raise NotFoundError(f"there is no store at {source.location}")


class _Copier:
    def __init__(self, source: Ledger, target: Ledger, apart: Container[str]) -> None:
        self._apart = apart
        self._source, self._target = source, target
        self._here, self._there = source.backend.replica, target.backend.replica
        self._counts = Copied()
        self._began = self._there.head()

    def run(self, progress: Progress) -> Copied:
        # Erasures go first, so that a copy which is cut short has revived nothing.
        markers = [name for name in self._here.names(ERASED) if not self._there.has(name)]
        total, names = len(markers) + self._here.count(), self._here.members()
        with reporting("Copying", progress) as report:
            done = 0
            for step, rest in ((self._erase, iter(markers)), (self._copy, names)):
                while batch := list(islice(rest, _BATCH)):
                    step(batch)
                    report(done := done + len(batch), total)
        extras = self._extras()
        while changes := list(islice(extras, _BATCH)):
            self._target.backend.commit(changes)
        return self._counts

    def _erase(self, names: list[str]) -> None:
        markers = []
        for name in names:
            memory_id, marker = name.removeprefix(ERASED), self._source.backend.read(name)
            if marker is None or not is_uuid(memory_id):
                continue
            held = self._stored(self._target, memory_id)
            if held and held.memory.origin in self._apart:
                continue
            # Two stores can each have used one key, and then this is another memory.
            if held and held.memory.key and (held.memory.created or EPOCH) > erased_at(marker):
                continue
            # A mirror that is offline knows of a marker only that it exists.
            markers.append(marker if marker.body else new_marker(memory_id))
            self._counts.erased += held is not None
        erase_with(self._target.backend, markers)

    def _copy(self, names: list[str]) -> None:
        def attempt() -> bool | None:
            steps = [step for name in names if (step := self._step(name))]
            made = self._target.backend.commit([change for change, _ in steps]) if steps else []
            names.clear()
            for (change, old), done in zip(steps, made, strict=True):
                if not done:
                    names.append(change.name)
                    continue
                self._counts.copied += 1
                self._counts.replaced += old is not None
                if old and (new := self._stored(self._target, change.name)):
                    follow(self._target, old, new.memory)
            return None if names else True

        names = list(names)
        until_done(attempt)

    def _step(self, name: str) -> tuple[Change, Memory | None] | None:
        counts, ours, theirs = (
            self._counts,
            self._stored(self._source, name),
            self._stored(self._target, name),
        )
        if ours is None or (theirs is None and self._there.has(name)):
            counts.skipped += 1
        elif ours.memory.origin in self._apart and not ours.memory.is_forgotten:
            counts.withheld += 1
        elif self._clashes(ours.memory, theirs):
            counts.withheld += ours.memory.is_expired
            counts.clashing += not ours.memory.is_expired
        elif theirs is None:
            if not self._there.has(ERASED + name) and not self._is_barred(ours.memory):
                return self._change(ours, self._source, {}, None), None
            counts.withheld += 1
        elif (
            self._resource(ours, self._source, {}).etag
            == self._resource(theirs, self._target, {}).etag
        ):
            counts.unchanged += 1
        elif theirs.memory.is_forgotten:
            counts.withheld += 1
        else:
            return self._merged(ours, theirs)
        return None

    def _clashes(self, memory: Memory, theirs: Stored | None) -> bool:
        """A keyed id comes from its key, so two stores can give it to different memories."""
        if memory.origin is None or memory.key is None:
            return False
        if theirs is not None:
            # A key's next record has the id of one that expired, and takes its place.
            old = theirs.memory
            follows = old.is_expired and (old.created or EPOCH) < (memory.created or EPOCH)
            return old.created != memory.created and not follows
        if self._there.has(ERASED + memory.id):
            marker = self._target.backend.read(ERASED + memory.id)
            return marker is not None and (memory.created or EPOCH) > erased_at(marker)
        lookup = Lookup(self._target, memory.origin, share=False)
        holder = lookup.find(memory.collection, memory.key, None, self._there.get).live
        if holder is None or memory.is_forgotten:
            return False
        earlier = self._stored(self._source, holder.memory.id)
        return earlier is None or earlier.memory.created != holder.memory.created

    def _merged(self, ours: Stored, theirs: Stored) -> tuple[Change, Memory] | None:
        """The later version, with the tombstone and the hidings of both."""
        one, other = ours.memory, theirs.memory
        is_later = (one.updated, one.expires or EPOCH) > (other.updated, other.expires or EPOCH)
        base, ledger = (ours, self._source) if is_later else (theirs, self._target)
        both: Values = {
            "hidden_from": tuple(
                dict.fromkeys(base.memory.hidden_from + one.hidden_from + other.hidden_from)
            )
        }
        if one.is_forgotten:
            both |= {"invalidated_at": one.invalidated_at, "retracted": one.retracted}
        changes = {name: v for name, v in both.items() if v != getattr(base.memory, name)}
        if is_later and not one.is_forgotten and one.text != other.text and self._is_barred(one):
            self._counts.withheld += 1
        elif is_later or changes:
            return self._change(base, ledger, changes, theirs), other
        else:
            self._counts.newer_there += 1
        return None

    def _change(
        self, stored: Stored, ledger: Ledger, changes: Values, old: Stored | None
    ) -> Change:
        memory, resource = stored.memory, self._resource(stored, ledger, changes)
        if ledger is self._source:
            self._target.admission.check(memory, resource, is_new=old is None)
        name, old_name = sidecar_name(memory), old and sidecar_name(old.memory)
        sidecar = self._here.get(name) if name and not self._there.has(name) else None
        return Change(
            memory.id,
            resource,
            old.resource.etag if old else ABSENT,
            None if old or not is_uuid(memory.id) else ERASED + memory.id,
            attach=(sidecar,) if sidecar and not sidecar.fault else (),
            remove=(old_name,) if old_name and old_name != name else (),
        )

    def _resource(self, stored: Stored, ledger: Ledger, changes: Values) -> Resource:
        """Other apps write absolute IRIs, which would go on naming the old store."""
        (memory, resource), base = stored, ledger.backend.base
        body = resource.body
        if changes or resource.media_type != TURTLE or base.encode() in body:
            triples = read_triples(body, resource.media_type, memory.url)
            body = write_document(base, memory.id, changes, triples)
        return make_resource(self._target.backend.base, memory.id, body, TURTLE)

    def _is_barred(self, memory: Memory) -> bool:
        """Whether the target has forgotten this text, and the source has not yet heard."""

        def has_forgotten(ledger: Ledger) -> bool:
            with ledger.searching(refresh=False) as index:
                who = about_whom(memory.user, memory.origin, ledger.owners)
                return was_forgotten(
                    index, memory.text, who, memory.origin or "", memory.collection
                )

        return (
            not memory.is_forgotten
            and has_forgotten(self._target)
            and not has_forgotten(self._source)
        )

    def _extras(self) -> Iterator[Change]:
        """Annexes of the memories that are now the same on both sides, and models' probes."""
        for name in self._here.names(ANNEXES, SETTINGS):
            ours, theirs = self._here.get(name), self._there.version(name)[1]
            if ours is None or ours.fault or name == OWNERS or ours.etag == theirs:
                continue
            if (memory_id := memory_of(name)) is None:
                if theirs is None:
                    yield Change(name, ours, ABSENT)
                continue
            one, other = (self._stored(each, memory_id) for each in (self._source, self._target))
            is_due = theirs is None or self._there.version(memory_id)[0] > self._began
            if is_due and one and other and one.memory.updated == other.memory.updated:
                yield Change(name, ours, theirs or ABSENT, ERASED + memory_id)

    @staticmethod
    def _stored(ledger: Ledger, name: str) -> Stored | None:
        resource = ledger.backend.replica.get(name)
        return (
            None if resource is None or resource.partition == SKIPPED else ledger.stored(resource)
        )
