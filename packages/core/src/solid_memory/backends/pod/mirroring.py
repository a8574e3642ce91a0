"""Copying what a pod holds into the replica, which several threads and processes may share."""

from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress

from solid_memory.backends.layout import (
    ATTACHED,
    ERASED,
    FORMAT,
    MIRRORED,
    VECTORS,
    WRITE_ONCE,
    is_member,
    memory_of,
    sidecar_name,
)
from solid_memory.backends.mirror.files import drop_memory
from solid_memory.backends.pod.documents import EMPTY, Documents, was_emptied
from solid_memory.backends.pod.parallel import in_parallel
from solid_memory.backends.resource import Resource, decode, unreadable
from solid_memory.backends.sqlite.replica import Replica
from solid_memory.errors import AccessError, DeniedError, RedirectError
from solid_memory.model.ids import is_uuid
from solid_memory.solid.http import Container, RequestRefusedError, ServerError, UnreachableError
from solid_memory.solid.listing import list_members

_BATCH = 256
_ORPHAN_SECONDS = 3600
_OVERWRITING = "overwriting"


class Mirror:
    """Copies resources from a pod into a replica.

    `on_erased` is called with the ids of the memories that are gone, and whether we removed them.
    """

    def __init__(
        self,
        container: Container,
        documents: Documents,
        replica: Replica,
        on_erased: Callable[[Collection[str], bool], None],
    ) -> None:
        self._on_erased = on_erased
        self._container = container
        self._documents = documents
        self._replica = replica

    def compare(self, *, thorough: bool) -> None:
        """Fetch whatever differs from the pod's listings, and so find other software's edits.

        Sidecars are fetched with their memories. Only a `thorough` comparison lists them, to find
        orphans.
        """
        folders = [folder for folder in MIRRORED if thorough or folder != VECTORS]
        known = {
            n: s for n, s in self._replica.stamps().items() if thorough or not n.startswith(VECTORS)
        }
        members = {
            name: member
            for folder in folders
            for name, member in list_members(self._container, folder).items()
            if name != FORMAT
        }
        if not members and any(map(is_member, known)):
            self.check_is_a_pod()
        orphans = {
            name for name in members if name.startswith(ATTACHED) and memory_of(name) not in members
        }
        listed = {name: member.stamp for name, member in members.items() if name not in orphans}
        changed = {
            name
            for name, stamp in listed.items()
            if not (known.get(name) and name.startswith(WRITE_ONCE))
            and (stamp is None or stamp != known.get(name))
        }
        # A mirror only needs to know that a marker exists, so its body is not fetched.
        markers = {
            name: Resource(name, b"", "", "listed") for name in changed if name.startswith(ERASED)
        }
        self.save(markers, self._replica.head())
        self.fetch((changed - markers.keys()) | (known.keys() - listed.keys()), listed)
        # Other software deletes a memory and leaves its sidecar. A recent orphan is kept, because
        # its memory may be about to be written.
        old = [
            name for name in orphans if members[name].age > _ORPHAN_SECONDS or self._is_erased(name)
        ]
        with suppress(AccessError):
            in_parallel(self._remove_orphan, old)

    def fetch(self, names: Iterable[str], stamps: Mapping[str, str | None] | None = None) -> None:
        """Copy the named resources from the pod, and remove those that it no longer has."""
        # Markers come first, so that nothing erased is ever stored. Sidecars precede their
        # memories.
        ordered = sorted(names, key=lambda name: (not name.startswith(ERASED), is_member(name)))
        for start in range(0, len(ordered), _BATCH):
            batch = ordered[start : start + _BATCH]
            since = self._replica.head()
            found = in_parallel(self._get_or_fault, batch)
            self.save(dict(zip(batch, found, strict=True)), since, stamps)

    def save(
        self,
        found: Mapping[str, Resource | None],
        since: int,
        stamps: Mapping[str, str | None] | None = None,
        *,
        are_ours: bool = False,
    ) -> None:
        """Store resources that were fetched or written after the change counter was at `since`.

        None means that the pod has no such resource. `are_ours` means that we made these changes.
        """
        found = self._with_markers(self._with_sidecars(self._restore_emptied(found)))
        overtaken, leftovers, erased = [], [], []
        with self._replica.transaction():
            for name, resource in found.items():
                seq, etag = self._replica.version(name)
                stamp = stamps.get(name) if stamps and resource and resource.media_type else None
                if self._is_erased(name):
                    if resource is not None:
                        leftovers.append(name)
                elif etag == (resource and resource.etag):
                    if stamp:
                        self._replica.set_stamp(name, stamp)
                elif seq > since:
                    overtaken.append(name)
                elif resource is None:
                    erased += drop_memory(self._replica, name)
                else:
                    # A resource that is never overwritten needs a stamp, but its value is unused.
                    settled = name.startswith(WRITE_ONCE) and resource.fault is None
                    self._replica.put(resource, "once" if settled else stamp)
                    if name.startswith(ERASED):
                        leftovers += self._apply_marker(name.removeprefix(ERASED), found)
                        # Another identity's mirror may hold a memory that ours never did.
                        if etag is None and is_uuid(memory_id := name.removeprefix(ERASED)):
                            erased.append(memory_id)
        if are_ours:
            erased += [name for name, resource in found.items() if resource is None]
        if erased := list(filter(is_member, erased)):
            self._on_erased(erased, are_ours)
        # Another thread or process stored a version meanwhile. Only the pod knows which is newer.
        self.fetch(overtaken)
        # Delete whatever an interrupted erasure, or a late write, left on the pod.
        with suppress(AccessError):
            in_parallel(self._documents.delete, leftovers)

    def note_overwriting(self, etags: Mapping[str, str | None]) -> None:
        """Mark our copies of these versions, to put back if this process dies during the write."""
        if etags:
            with self._replica.transaction():
                for name, etag in etags.items():
                    if etag in (None, self._replica.version(name)[1]):
                        self._replica.set_stamp(name, _OVERWRITING)

    def _restore_emptied(self, given: Mapping[str, Resource | None]) -> dict[str, Resource | None]:
        """Put back the documents that an interrupted write of ours left empty on the pod.

        Only the writer's own mirror is known to hold what was there just before the write.
        """
        found = dict(given)
        emptied = [name for name, resource in given.items() if was_emptied(resource)]
        stamps = self._replica.stamps() if emptied else {}
        for name in emptied:
            if stamps.get(name) == _OVERWRITING and (ours := self._replica.get(name)):
                found[name] = ours if self._documents.put(ours, EMPTY) else self._get_or_fault(name)
        return found

    def check_is_a_pod(self) -> None:
        """Raise `UnreachableError` if the container answers with a 404 that is not from a pod.

        A proxy whose pod is down may answer 404, which must not be mistaken for an emptied store.
        """
        reply = self._container.request("HEAD", "")
        if reply.missing and not {"link", "wac-allow", "accept-put"} & reply.headers.keys():
            raise UnreachableError(f"{self._container.url} answered 404, and not as a pod does")

    def _with_sidecars(self, given: Mapping[str, Resource | None]) -> dict[str, Resource | None]:
        """Add the missing sidecars of these memories.

        A memory can be newer than the feed entry that named it, and so have a sidecar that the
        entry did not name.
        """
        found = dict(given)
        for name in filter(is_uuid, given):
            while (resource := found[name]) and (sidecar := self._sidecar_of(resource)):
                if found[sidecar] if sidecar in found else self._replica.has(sidecar):
                    break
                found[sidecar] = self._get_or_fault(sidecar)
                if found[sidecar] is None:
                    # Either the sidecar is lost, or the memory has been edited yet again.
                    found[name] = self._get_or_fault(name)
                    if found[name] == resource:
                        break
        return found

    def _with_markers(self, given: dict[str, Resource | None]) -> dict[str, Resource | None]:
        """Ask the pod again for each marker that would make us delete something there.

        Restoring a backup removes the later markers, and brings their memories back.
        """
        erased = {memory_of(name) for name, held in given.items() if held and self._is_erased(name)}
        names = sorted({f"{ERASED}{memory_id}" for memory_id in erased} - given.keys())
        with suppress(DeniedError):
            return dict(zip(names, in_parallel(self._documents.get, names), strict=True)) | given
        return given

    def _sidecar_of(self, resource: Resource) -> str | None:
        memory = None if resource.fault else decode(self._container.url, resource)
        return sidecar_name(memory) if memory else None

    def _is_erased(self, name: str) -> bool:
        # Markers apply only to UUIDs, because another app may well use a name such as "notes"
        # again.
        memory_id = memory_of(name)
        return memory_id is not None and self._replica.has(ERASED + memory_id)

    def _apply_marker(self, memory_id: str, found: Mapping[str, Resource | None]) -> list[str]:
        """Drop an erased memory's resources, and return those that may still be on the pod."""
        if memory_of(memory_id) is None:
            return []
        return [name for name in drop_memory(self._replica, memory_id) if name not in found]

    def _remove_orphan(self, sidecar: str) -> None:
        memory_id = memory_of(sidecar)
        if memory_id is not None and self._documents.get(memory_id) is None:
            self._documents.delete(sidecar)

    def _get_or_fault(self, name: str) -> Resource | None:
        """Fetch a resource, or return a placeholder with a fault if the pod won't serve it."""
        try:
            return self._documents.get(name)
        except (DeniedError, ServerError, RedirectError, RequestRefusedError) as error:
            # A server's failure may be temporary, and skipping one of our own documents meanwhile
            # could hide a tombstone.
            is_ours = is_uuid(name) or not is_member(name)
            passing = is_ours and isinstance(error, ServerError | RedirectError)
            if passing or name.startswith(ERASED):
                raise
            return unreadable(name, str(error))
