"""An owner's chain of commits.

Each commit is a numbered resource that can only be created once, so if several writers race for a
number, exactly one wins.

Two kinds of pointer keep the cost from growing with the chain. One points to the last commit, and
one for each idempotency key points to the commit that used it. Pointers are written after their
commit, so only the newest commit can lack its key's pointer. Whoever adds the next commit writes
that pointer first.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from math import isqrt
from typing import NamedTuple, TypeVar

from msgspec import Struct

from solid_memory.backends.protocol import ABSENT, Change
from solid_memory.backends.resource import Resource
from solid_memory.errors import DocumentError, InvalidInputError
from solid_memory.files.records import (
    ChainEntry,
    ErasedEntry,
    Manifest,
    NumberedHead,
    RdfRecord,
    StoredRevision,
    damaged,
    read_entry,
    read_one,
    write_entry,
    write_records,
)
from solid_memory.files.wire import Owner, Snapshot, encode, sha256
from solid_memory.model.data import Memory, trusted_memory
from solid_memory.model.profile import FILES, FRAMEWORK
from solid_memory.model.times import parse_time
from solid_memory.repository.edits import Proposal
from solid_memory.repository.repository import Repository

T = TypeVar("T")
# Commits are spread over folders, because a pod is slow with a large container.
_COMMITS_PER_FOLDER = 256
_BATCH = 128


class _Pointer(Struct, frozen=True):
    """A stored reference to a commit, by its number."""

    number: int


class Head(NamedTuple):
    """A chain entry, together with all the files that exist as of that entry."""

    entry: ChainEntry
    files: dict[str, NumberedHead]

    @property
    def manifest(self) -> Manifest:
        return self.entry.manifest

    @property
    def snapshot(self) -> Snapshot:
        at = self.manifest
        heads = {path: head for path, (_, head) in sorted(self.files.items())}
        return Snapshot(at.owner, at.revision, at.parent, at.committed_at, heads)

    def files_after(self, path: str, file: NumberedHead) -> tuple[int, dict[str, NumberedHead]]:
        """Return the checkpoint and the files to store in the next commit's manifest.

        A new checkpoint is made once the changes reach twice the square root of the number of
        files. So the average size of a manifest grows only with that square root.
        """
        at = self.manifest
        changes = {} if at.checkpoint == at.number else at.files
        if len(changes) < 2 * isqrt(len(self.files)):
            return at.checkpoint, changes | {path: file}
        return at.number + 1, self.files | {path: file}


class Chain:
    """Reads and appends the commits of one owner in one graph."""

    def __init__(self, repository: Repository, graph: str, owner: Owner) -> None:
        self.repository = repository
        self.owner = owner
        self.graph = graph
        self._erased_before = 0
        self.id = sha256(encode([graph, owner.deployment, owner.project, owner.crew]))[:32]
        self.folder = f"{FILES}{self.id}/"
        self._cached_head: tuple[str, Head] | None = None
        """The end pointer's ETag, and the head it points to, whose pointers are all stored."""

    def end(self) -> int:
        """Return the number of the last commit, even if it is damaged, or 0 if there is none."""
        return self._find_end()[0]

    def head(self) -> Head | None:
        """Return the latest head, or None if the chain is empty."""
        number, etag = self._find_end()
        if number == 0:
            return None
        if (cached := self._cached_head) and cached[0] == etag:
            return cached[1]
        head = self.head_at(number)
        if etag:
            self._cached_head = (etag, head)
        return head

    def head_at(self, number: int) -> Head:
        """Return the head as of a commit."""
        entry = self.entry(number)
        at = entry.manifest
        base = {} if at.checkpoint == number else self.entry(at.checkpoint).manifest.files
        return Head(entry, base | at.files)

    def read(self, number: int) -> ChainEntry | ErasedEntry:
        """Return the entry with this number, which may have been erased."""
        if (resource := self.repository.fetch(self._name(number))) is None:
            raise damaged(self._name(number), "it is missing")
        return read_entry(resource, self.owner, number)

    def entry(self, number: int) -> ChainEntry:
        """Return the entry with this number, and raise `DocumentError` if it was erased."""
        if isinstance(entry := self.read(number), ErasedEntry):
            raise damaged(self._name(number), "it was erased; repeat any erase or copy that failed")
        return entry

    def each(self, read: Callable[[int], T], numbers: Sequence[int]) -> Iterator[T]:
        """Yield `read(number)` for each number, in parallel if the backend supports that."""
        for start in range(0, len(numbers), _BATCH):
            yield from self.repository.map(read, numbers[start : start + _BATCH])

    def find_by_key(self, key: str, head: Head) -> ChainEntry | None:
        """Return the commit that used an idempotency key, unless it has been erased."""
        if head.entry.file and head.entry.file.idempotency_key == key:
            return head.entry
        if (pointer := self.repository.fetch(self._key_name(key))) is None:
            return None
        number = read_one(pointer, "key", _Pointer).number
        if number < head.manifest.floor:
            return None
        entry = self.entry(number)
        if entry.file is None or entry.file.idempotency_key != key:
            raise damaged(pointer, "it points at another key's commit")
        return entry

    def has_had(self, revision: str, committed_at: str) -> bool:
        """Return whether a snapshot is in the chain and has not been erased.

        Commit times increase along the chain, so this searches by time, starting from the end.
        """
        if (head := self.head()) is None:
            return False
        floor, end, step = max(1, head.manifest.floor), head.manifest.number, 1

        def time_of(number: int) -> str:
            return self.entry(number).manifest.committed_at

        while end - step > floor and time_of(end - step) > committed_at:
            step *= 4
        numbers = range(max(floor, end - step), end + 1)
        at = bisect_left(numbers, committed_at, key=time_of)
        return at < len(numbers) and self.entry(numbers[at]).manifest.revision == revision

    def append(self, before: Head | None, new: Head) -> bool:
        """Add a commit after `before`, and return False if another writer took its number."""
        cached = self._cached_head
        if before and (cached is None or cached[1] is not before):
            self.write_key_pointer(before.entry)
        if etag := self.add(new.entry):
            self._cached_head = (etag, new)
        return etag is not None

    def add(self, entry: ChainEntry) -> str | None:
        """Store a commit, and return the end pointer's ETag, or None if its number was taken."""
        proposal = self.proposal(entry)
        return proposal.change.then[-1].etag if self.repository.commit([proposal])[0] else None

    def proposal(self, entry: ChainEntry) -> Proposal:
        """Return the write that stores a commit and its pointers, as write policies see it."""
        manifest, file = entry.manifest, entry.file
        document = write_entry(self._name(manifest.number), entry)
        then = (*self._key_pointers(entry), self._end_pointer(manifest))
        change = Change(document.name, document, ABSENT, then=then, discloses=file is not None)
        if file is None:
            return Proposal(change, trusted_memory({"id": "", "text": ""}), True, housekeeping=True)
        return Proposal(change, _as_memory(self.repository.base, file, document), not file.parent)

    def write_key_pointer(self, entry: ChainEntry) -> None:
        """Store the pointer from a commit's idempotency key, in case its writer did not."""
        for pointer in self._key_pointers(entry):
            self.repository.commit([Change(pointer.name, pointer, discloses=False)])

    def add_erased(self, number: int, mark: str) -> bool:
        """Store an entry that is already erased, and return False if its number was taken."""
        erased = self._erased_document(number, mark)
        return self.repository.commit([Change(erased.name, erased, ABSENT)])[0]

    def overwrite_erased(self, floor: int) -> None:
        """Overwrite the commits before `floor`, unless that is known to have been finished."""
        name = self.folder + "blanked"
        if floor > self._erased_before:
            self._erased_before = self._read_pointer(name, "blanked")
        if floor <= self._erased_before:
            return
        for start in range(max(1, self._erased_before), floor, _BATCH):
            numbers = range(start, min(start + _BATCH, floor))
            if changes := [each for each in self.each(self._erasing_change, numbers) if each]:
                self.repository.commit(changes)
        done = write_records(name, self.owner, [RdfRecord("blanked", self.id, _Pointer(floor))])
        self.repository.commit([Change(name, done, discloses=False)])
        self._erased_before = floor

    def _erasing_change(self, number: int) -> Change | None:
        """Return the change that overwrites a commit, or None if that has been done."""
        try:
            entry = self.read(number)
        except InvalidInputError:
            return Change(self._name(number), self._erased_document(number, ""), discloses=False)
        if isinstance(entry, ErasedEntry):
            return None
        keys = tuple(pointer.name for pointer in self._key_pointers(entry))
        # If the erasure was interrupted, a later commit may have reused the key.
        own_keys = tuple(name for name in keys if self._read_pointer(name, "key") == number)
        erased = self._erased_document(number, entry.mark)
        return Change(erased.name, erased, remove=own_keys, discloses=False)

    def _erased_document(self, number: int, mark: str) -> Resource:
        record = RdfRecord("blank", f"{self.id}-{number}", ErasedEntry(mark))
        return write_records(self._name(number), self.owner, [record])

    def _read_pointer(self, name: str, kind: str) -> int:
        """Return the number in a pointer, or 0 if the pointer is missing or damaged."""
        with suppress(DocumentError):
            if pointer := self.repository.fetch(name):
                return read_one(pointer, kind, _Pointer).number
        return 0

    def _find_end(self) -> tuple[int, str | None]:
        """Return the last commit's number, and the end pointer's ETag if that is up to date."""
        pointer, cached, start = self.repository.fetch(self.folder + "head"), self._cached_head, 0
        if pointer and cached and cached[0] == pointer.etag:
            start = cached[1].manifest.number
        elif pointer:
            with suppress(DocumentError):  # The search below also works without the pointer.
                start = read_one(pointer, "owner", _Pointer).number
        number = start
        while self.repository.fetch(self._name(number + 1)) is not None:
            number += 1
        return number, pointer.etag if pointer and number == start else None

    def _end_pointer(self, manifest: Manifest) -> Resource:
        record = RdfRecord("owner", self.id, _Pointer(manifest.number))
        return write_records(self.folder + "head", self.owner, [record], manifest.revision)

    def _key_pointers(self, entry: ChainEntry) -> list[Resource]:
        if entry.file is None:
            return []
        name = self._key_name(entry.file.idempotency_key)
        record = RdfRecord("key", f"{self.id}-{name[-32:]}", _Pointer(entry.manifest.number))
        return [write_records(name, None, [record])]

    def _key_name(self, key: str) -> str:
        digest = sha256(key)[:32]
        return f"{self.folder}keys/{digest[:2]}/{digest}"

    def _name(self, number: int) -> str:
        return f"{self.folder}commits/{number // _COMMITS_PER_FOLDER}/{number}"


def _as_memory(base: str, file: StoredRevision, document: Resource) -> Memory:
    """Return the memory that stands for a commit when write policies check it."""
    owner = file.owner
    return trusted_memory(
        {
            "id": file.revision,
            "url": base + document.name,
            "etag": document.etag,
            "text": file.text or "",
            "created": parse_time(file.committed_at),
            "framework": FRAMEWORK,
            "app": file.harness,
            "collection": (owner.deployment, owner.project, owner.crew),
            "key": file.path,
            "native": encode(
                {"path": file.path, "account": file.account, "tombstone": file.text is None}
            ),
        }
    )
