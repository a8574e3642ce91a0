"""An owner's chain of commits. Each is one create-only resource, so each place has one winner.

Two kinds of pointer keep the cost from growing with the chain: one to its end, and one from each
idempotency key. They follow their commit, so only the newest can lack its own, and whoever adds
the next commit supplies that first.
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
    Blank,
    Entry,
    Manifest,
    Placed,
    Record,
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
# Pods slow down in a large container.
_IN_A_FOLDER = 256
_BATCH = 128


class _Pointer(Struct, frozen=True):
    number: int


class Head(NamedTuple):
    entry: Entry
    files: dict[str, Placed]

    @property
    def manifest(self) -> Manifest:
        return self.entry.manifest

    @property
    def snapshot(self) -> Snapshot:
        at = self.manifest
        heads = {path: head for path, (_, head) in sorted(self.files.items())}
        return Snapshot(at.owner, at.revision, at.parent, at.committed_at, heads)

    def files_after(self, path: str, placed: Placed) -> tuple[int, dict[str, Placed]]:
        """The next commit's checkpoint and stored files, which grow as the root of their count."""
        at = self.manifest
        changes = {} if at.checkpoint == at.number else at.files
        if len(changes) < 2 * isqrt(len(self.files)):
            return at.checkpoint, changes | {path: placed}
        return at.number + 1, self.files | {path: placed}


class Chain:
    def __init__(self, repository: Repository, graph: str, owner: Owner) -> None:
        self.repository = repository
        self.owner = owner
        self.graph = graph
        self._map = repository.map
        self._blanked = 0
        self.id = sha256(encode([graph, owner.deployment, owner.project, owner.crew]))[:32]
        self.folder = f"{FILES}{self.id}/"
        self._known: tuple[str, Head] | None = None
        """A head whose pointers are stored, after the etag of the one to the end."""

    def end(self) -> int:
        """The number of the last commit, damaged or not."""
        return self._find_end()[0]

    def head(self) -> Head | None:
        number, etag = self._find_end()
        if number == 0:
            return None
        if (known := self._known) and known[0] == etag:
            return known[1]
        head = self.head_at(number)
        if etag:
            self._known = (etag, head)
        return head

    def head_at(self, number: int) -> Head:
        entry = self.entry(number)
        at = entry.manifest
        whole = {} if at.checkpoint == number else self.entry(at.checkpoint).manifest.files
        return Head(entry, whole | at.files)

    def read(self, number: int) -> Entry | Blank:
        if (resource := self.repository.fetch(self._name(number))) is None:
            raise damaged(self._name(number), "it is missing")
        return read_entry(resource, self.owner, number)

    def entry(self, number: int) -> Entry:
        if isinstance(entry := self.read(number), Blank):
            raise damaged(self._name(number), "it was erased; repeat any erase or copy that failed")
        return entry

    def each(self, read: Callable[[int], T], numbers: Sequence[int]) -> Iterator[T]:
        """Several at once, if the backend gains by that."""
        for start in range(0, len(numbers), _BATCH):
            yield from self._map(read, numbers[start : start + _BATCH])

    def with_key(self, key: str, head: Head) -> Entry | None:
        """The commit that used an idempotency key, unless it has been erased."""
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
        """Whether a snapshot is in the chain, and not erased. Times rise along it."""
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
        """False if another writer took the place."""
        known = self._known
        if before and (known is None or known[1] is not before):
            self.point_at(before.entry)
        if etag := self.add(new.entry):
            self._known = (etag, new)
        return etag is not None

    def add(self, entry: Entry) -> str | None:
        """Store a commit in its place, and return the etag of the pointer to the end if it won."""
        proposal = self.proposal(entry)
        return proposal.change.then[-1].etag if self.repository.commit([proposal])[0] else None

    def proposal(self, entry: Entry) -> Proposal:
        """Return the write that stores a commit and its pointers, as write policies see it."""
        manifest, file = entry.manifest, entry.file
        document = write_entry(self._name(manifest.number), entry)
        then = (*self._key_pointers(entry), self._end_pointer(manifest.number, manifest.revision))
        change = Change(document.name, document, ABSENT, then=then, discloses=file is not None)
        if file is None:
            return Proposal(change, trusted_memory({"id": "", "text": ""}), True, housekeeping=True)
        return Proposal(change, _as_memory(self.repository.base, file, document), not file.parent)

    def point_at(self, entry: Entry) -> None:
        for pointer in self._key_pointers(entry):
            self.repository.commit([Change(pointer.name, pointer, discloses=False)])

    def add_blank(self, number: int, mark: str) -> bool:
        blank = self._blank(number, mark)
        return self.repository.commit([Change(blank.name, blank, ABSENT)])[0]

    def blank_before(self, floor: int) -> None:
        """Overwrite the erased commits, unless that is known to have been finished."""
        name = self.folder + "blanked"
        if floor > self._blanked:
            self._blanked = self._pointed(name, "blanked")
        if floor <= self._blanked:
            return
        for start in range(max(1, self._blanked), floor, _BATCH):
            numbers = range(start, min(start + _BATCH, floor))
            if changes := [each for each in self.each(self._blanking, numbers) if each]:
                self.repository.commit(changes)
        done = write_records(name, self.owner, [Record("blanked", self.id, _Pointer(floor))])
        self.repository.commit([Change(name, done, discloses=False)])
        self._blanked = floor

    def _blanking(self, number: int) -> Change | None:
        try:
            entry = self.read(number)
        except InvalidInputError:
            return Change(self._name(number), self._blank(number, ""), discloses=False)
        if isinstance(entry, Blank):
            return None
        keys = tuple(pointer.name for pointer in self._key_pointers(entry))
        # A key may have been used anew since the erasure, if that was cut short.
        ours = tuple(name for name in keys if self._pointed(name, "key") == number)
        blank = self._blank(number, entry.mark)
        return Change(blank.name, blank, remove=ours, discloses=False)

    def _blank(self, number: int, mark: str) -> Resource:
        record = Record("blank", f"{self.id}-{number}", Blank(mark))
        return write_records(self._name(number), self.owner, [record])

    def _pointed(self, name: str, kind: str) -> int:
        with suppress(DocumentError):
            if pointer := self.repository.fetch(name):
                return read_one(pointer, kind, _Pointer).number
        return 0

    def _find_end(self) -> tuple[int, str | None]:
        """The last number, and the etag of the pointer to the end if that is up to date."""
        pointer, known, start = self.repository.fetch(self.folder + "head"), self._known, 0
        if pointer and known and known[0] == pointer.etag:
            start = known[1].manifest.number
        elif pointer:
            with suppress(DocumentError):  # It is only a shortcut.
                start = read_one(pointer, "owner", _Pointer).number
        number = start
        while self.repository.fetch(self._name(number + 1)) is not None:
            number += 1
        return number, pointer.etag if pointer and number == start else None

    def _end_pointer(self, number: int, snapshot: str) -> Resource:
        record = Record("owner", self.id, _Pointer(number))
        return write_records(self.folder + "head", self.owner, [record], snapshot)

    def _key_pointers(self, entry: Entry) -> list[Resource]:
        if entry.file is None:
            return []
        name = self._key_name(entry.file.idempotency_key)
        record = Record("key", f"{self.id}-{name[-32:]}", _Pointer(entry.manifest.number))
        return [write_records(name, None, [record])]

    def _key_name(self, key: str) -> str:
        digest = sha256(key)[:32]
        return f"{self.folder}keys/{digest[:2]}/{digest}"

    def _name(self, number: int) -> str:
        return f"{self.folder}commits/{number // _IN_A_FOLDER}/{number}"


def _as_memory(base: str, file: StoredRevision, document: Resource) -> Memory:
    """A commit, as write policies see it."""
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
