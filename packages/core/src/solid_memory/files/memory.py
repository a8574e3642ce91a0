"""`FileMemory`: the protocol on a store, for whoever holds that store."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, partial
from typing import NamedTuple

from solid_memory.errors import DocumentError, InvalidInputError, NotFoundError, SolidMemoryError
from solid_memory.files import committing, registry
from solid_memory.files.chain import Chain, Head
from solid_memory.files.projects import GRAPH, described, name_of, owner_of
from solid_memory.files.records import Entry, damaged
from solid_memory.files.sections import Sections
from solid_memory.files.wire import (
    COVERAGE,
    FORMAT,
    Export,
    FileLimits,
    Intent,
    Owner,
    Projection,
    Receipt,
    Revision,
    Snapshot,
    check_iri,
)
from solid_memory.repository.retry import until_done
from solid_memory.store.memory_store import MemoryStore

_log = logging.getLogger("solid_memory")
_LOG_PAGE = 24
_LIMITS_SECONDS = 30


class FileCommit(NamedTuple):
    number: int
    file: Revision
    previous: int
    """The number of the commit that made the file's parent, or 0."""


class FileMemory:
    """Thread-safe. Each `owner` is an `Owner`, or a project's plain name."""

    def __init__(self, store: MemoryStore, graph: str = GRAPH) -> None:
        check_iri("graph", graph)
        self.store = store
        self.graph = graph
        self._repository = store.repository
        self._limits: FileLimits | None = None
        self._limits_read = 0.0
        self._chain = lru_cache(maxsize=64)(partial(Chain, self._repository, graph))

    def register(self, limits: FileLimits | None = None) -> None:
        """Let the graph hold files. Safe to repeat; `limits` replace those that it has."""
        graph = registry.Graph(self.graph, limits or FileLimits())
        registry.save_graph(self._repository, graph, replace=limits is not None)
        self._limits = None

    def limits(self) -> FileLimits:
        found = registry.find_graph(self._repository, self.graph)
        if found is None and self.graph != GRAPH:
            raise NotFoundError(f"the graph {self.graph} is not registered; see files register")
        self._limits = found.limits if found else FileLimits()
        self._limits_read = time.monotonic()
        return self._limits

    def owners(self) -> list[Owner]:
        self._repository.refresh()
        return [
            each.owner for each in registry.chains(self._repository) if each.graph == self.graph
        ]

    def projects(self) -> list[str]:
        return sorted(filter(None, map(name_of, self.owners())))

    def read(self, owner: str | Owner) -> Snapshot | None:
        head = self.chain(owner).head()
        return head.snapshot if head else None

    def export(self, owner: str | Owner) -> Export:
        chain = self.chain(owner)
        if (head := chain.head()) is None:
            return Export(FORMAT, COVERAGE, None, [])
        numbers = [number for _, (number, _) in sorted(head.files.items())]
        files = [_commit(each).file for each in chain.each(chain.entry, numbers)]
        export = Export(FORMAT, COVERAGE, head.snapshot, files)
        export.texts(chain.owner)
        return export

    def projection(self, owner: str | Owner) -> Projection:
        return Projection(owner_of(owner).crew, self.export(owner))

    def has_had(self, owner: str | Owner, revision: str, committed_at: str) -> bool:
        """Whether the present files descend from a snapshot, with no erasure since."""
        return self.chain(owner).has_had(revision, committed_at)

    def receipt(self, intent: Intent) -> Receipt | None:
        """That of an earlier commit of exactly this intent. Nothing is written."""
        chain = self.chain(intent.owner)
        return _replayed(chain, chain.head(), intent)

    def commit(self, intent: Intent) -> Receipt:
        """Safe to repeat. A stale intent raises `ConflictError`."""
        chain = self.chain(intent.owner)

        def attempt() -> Receipt | None:
            if head := chain.head():
                chain.blank_before(head.manifest.floor)  # An erasure may have been cut short.
            return _replayed(chain, head, intent) or self._append(chain, head, intent)

        receipt = until_done(attempt)
        try:
            Sections(self.store, chain).follow()
        except SolidMemoryError as error:
            _log.warning("The file is stored, but its memories are not up to date: %s", error)
        return receipt

    def log(self, owner: str | Owner, path: str | None = None) -> Iterator[FileCommit]:
        """The commits of all files or of one, newest first. They are read as they are asked for."""
        chain = self.chain(owner)
        if (head := chain.head()) is None:
            return
        if path is None:
            numbers = range(head.manifest.number, head.manifest.floor, -1)
            for start in range(0, len(numbers), _LOG_PAGE):
                yield from map(_commit, chain.each(chain.entry, numbers[start : start + _LOG_PAGE]))
            return
        number = head.files[path][0] if path in head.files else 0
        while number:
            yield (commit := _commit(chain.entry(number)))
            number = commit.previous

    def show(
        self, owner: str | Owner, path: str | None = None, at: int | None = None
    ) -> FileCommit:
        """A file as it was after commit `at`, or is now. With no path, that commit's own file."""
        chain = self.chain(owner)
        head, name = chain.head(), described(chain.owner)
        if head is None:
            raise NotFoundError(f"there is no project {name}")
        at = head.manifest.number if at is None else at
        if not head.manifest.floor < at <= head.manifest.number:
            raise NotFoundError(f"{name} has no commit {at}")
        if path is not None:
            files = (head if at == head.manifest.number else chain.head_at(at)).files
            if path not in files:
                raise NotFoundError(f"{name} has no file {path!r} as of commit {at}")
            at = files[path][0]
        return _commit(chain.entry(at))

    def erase(self, owner: str | Owner) -> None:
        """Erase every revision of every file, and the memories of their sections, for good."""
        chain = self.chain(owner)

        def attempt() -> Head | None:
            if (end := chain.end()) == 0:
                raise NotFoundError(f"there is no project {described(chain.owner)}")
            head = None
            with suppress(InvalidInputError):
                head = chain.head_at(end)
            new = committing.erased(chain.owner, end + 1, head)
            return new if chain.append(None, new) else None

        Sections(self.store, chain).erase()
        chain.blank_before(until_done(attempt).manifest.floor)

    def remember(self, owner: str | Owner, user: str | None = None) -> int:
        """From now on, keep a memory about `user` for each section of each file. Counts them."""
        return Sections(self.store, self.chain(owner)).start(user)

    def stop_remembering(self, owner: str | Owner) -> None:
        Sections(self.store, self.chain(owner)).stop()

    def chain(self, owner: str | Owner) -> Chain:
        if self._limits is None or time.monotonic() > self._limits_read + _LIMITS_SECONDS:
            self.limits()
        return self._chain(owner_of(owner))

    def _append(self, chain: Chain, head: Head | None, intent: Intent) -> Receipt | None:
        committing.check_fresh(head, intent)
        try:
            committing.check_limits(head, intent, self._limits or self.limits())
        except InvalidInputError:
            committing.check_limits(head, intent, self.limits())  # They may have been raised.
        new = committing.committed(head, intent)
        if head is None:
            # A first commit that the policies refuse must not leave an empty project behind.
            chain.repository.check([chain.proposal(new.entry)])
            registry.list_chain(chain)
        return new.entry.receipt if chain.append(head, new) else None


def _replayed(chain: Chain, head: Head | None, intent: Intent) -> Receipt | None:
    try:
        entry = chain.with_key(intent.idempotency_key, head) if head else None
    except DocumentError:
        # An erasure may have overtaken us.
        if head and (latest := chain.head()) and latest.manifest.floor > head.manifest.floor:
            return None
        raise
    if entry is None or entry.receipt is None:
        return None
    if entry.receipt != intent.receipt(entry.receipt.committed_at):
        raise InvalidInputError("the idempotency key has been used for another intent")
    return entry.receipt


def _commit(entry: Entry) -> FileCommit:
    if entry.file is None:
        raise damaged(f"number {entry.manifest.number}", "it holds no file")
    return FileCommit(entry.manifest.number, entry.file.public(), entry.file.previous)
