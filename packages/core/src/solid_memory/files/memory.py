"""`FileMemory`, which runs the file memory protocol directly on a store."""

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
from solid_memory.files.projects import GRAPH, display_name, name_of, owner_of
from solid_memory.files.records import ChainEntry, damaged
from solid_memory.files.sections import SectionMemories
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
    """One commit in a project's history."""

    number: int
    """The commit's position in the history, counting from 1."""
    file: Revision
    """The revision that the commit made. Its `text` is None if the commit deleted the file."""
    previous: int
    """The number of the previous commit of the same file, or 0 if there is none."""


class FileMemory:
    """The versioned files in a store. It is safe to use from several threads.

    Wherever a method takes an `owner`, you can pass an `Owner` or a project's plain name. An
    invalid name raises `InvalidInputError`.

    The methods that take an owner or an intent raise `NotFoundError` if the graph is not
    registered, and `DocumentError` if a stored record is damaged. Any method raises `StorageError`
    or `AccessError` if the store can't be read or written.

    Args:
        store: The store that holds the files. The caller remains responsible for closing it.
        graph: The IRI of the graph to use. Any graph but the default must be registered.

    Raises:
        InvalidInputError: If `graph` is not an absolute IRI.
    """

    def __init__(self, store: MemoryStore, graph: str = GRAPH) -> None:
        check_iri("graph", graph)
        self.store = store
        self.graph = graph
        self._repository = store.repository
        self._limits: FileLimits | None = None
        self._limits_read_at = 0.0
        self._chain = lru_cache(maxsize=64)(partial(Chain, self._repository, graph))

    def register(self, limits: FileLimits | None = None) -> None:
        """Register the graph, so that it can hold files. It is safe to repeat this.

        Args:
            limits: New limits for the graph. If None, it keeps its limits, or gets the defaults.
        """
        graph = registry.Graph(self.graph, limits or FileLimits())
        registry.save_graph(self._repository, graph, replace=limits is not None)
        self._limits = None

    def limits(self) -> FileLimits:
        """Return the limits that apply to each project in the graph.

        Raises:
            NotFoundError: If the graph is not registered.
        """
        found = registry.find_graph(self._repository, self.graph)
        if found is None and self.graph != GRAPH:
            raise NotFoundError(f"the graph {self.graph} is not registered; see files register")
        self._limits = found.limits if found else FileLimits()
        self._limits_read_at = time.monotonic()
        return self._limits

    def owners(self) -> list[Owner]:
        """Return every owner that has a history in the graph."""
        self._repository.refresh()
        return [
            each.owner for each in registry.chains(self._repository) if each.graph == self.graph
        ]

    def projects(self) -> list[str]:
        """Return the sorted names of the graph's projects. Owners without a name are left out."""
        return sorted(filter(None, map(name_of, self.owners())))

    def read(self, owner: str | Owner) -> Snapshot | None:
        """List a project's files, without their texts.

        Args:
            owner: The project's name or `Owner`.

        Returns:
            The current snapshot, or None if nothing has been committed.
        """
        head = self.chain(owner).head()
        return head.snapshot if head else None

    def export(self, owner: str | Owner) -> Export:
        """Read a project's files, with their texts.

        Args:
            owner: The project's name or `Owner`.

        Returns:
            The current `snapshot`, and in `files` the latest revision of each file. Call
                `texts(owner)` on the result to get the texts by path.
        """
        chain = self.chain(owner)
        if (head := chain.head()) is None:
            return Export(FORMAT, COVERAGE, None, [])
        numbers = [number for _, (number, _) in sorted(head.files.items())]
        files = [_to_commit(each).file for each in chain.each(chain.entry, numbers)]
        export = Export(FORMAT, COVERAGE, head.snapshot, files)
        export.texts(chain.owner)
        return export

    def projection(self, owner: str | Owner) -> Projection:
        """Read a project's files, together with the identity of the crew that they belong to.

        A crew is the agent or person named by `Owner.crew`.

        Args:
            owner: The project's name or `Owner`.

        Returns:
            A `Projection`. Its `export` has the files, and `authenticated_owner` is the crew's IRI.
        """
        return Projection(owner_of(owner).crew, self.export(owner))

    def has_had(self, owner: str | Owner, revision: str, committed_at: str) -> bool:
        """Check whether a snapshot is in a project's history.

        Args:
            owner: The project's name or `Owner`.
            revision: The snapshot's `revision`.
            committed_at: The snapshot's `committed_at`.

        Returns:
            Whether the current files descend from that snapshot, with no erasure since.
        """
        return self.chain(owner).has_had(revision, committed_at)

    def receipt(self, intent: Intent) -> Receipt | None:
        """Find out whether an intent has been committed, without writing anything.

        Args:
            intent: The intent, exactly as it was passed to `commit`.

        Returns:
            The receipt of its commit, or None if it was not committed or has been erased.

        Raises:
            InvalidInputError: If a different intent has used the same idempotency key.
        """
        chain = self.chain(intent.owner)
        return _earlier_receipt(chain, chain.head(), intent)

    def commit(self, intent: Intent) -> Receipt:
        """Change or delete one file. It is safe to repeat this with the same intent.

        Args:
            intent: The change, which is usually made with `Intent.after`.

        Returns:
            The commit's receipt. A repeated intent gets its original receipt.

        Raises:
            ConflictError: If the project's files have changed since the intent was made.
            InvalidInputError: If the intent deletes an unknown path, or reuses another intent's
                idempotency key.
            LimitError: If the commit would exceed one of the limits.
            PolicyError: If a write policy or the store's shapes refuse the commit.
        """
        chain = self.chain(intent.owner)

        def attempt() -> Receipt | None:
            if head := chain.head():
                # Finish any erasure that was interrupted.
                chain.overwrite_erased(head.manifest.floor)
            return _earlier_receipt(chain, head, intent) or self._append(chain, head, intent)

        receipt = until_done(attempt)
        try:
            SectionMemories(self.store, chain).update()
        except SolidMemoryError as error:
            _log.warning("The file is stored, but its memories are not up to date: %s", error)
        return receipt

    def log(self, owner: str | Owner, path: str | None = None) -> Iterator[FileCommit]:
        """Go through the history of a project, or of one file.

        Args:
            owner: The project's name or `Owner`.
            path: If set, only this file's commits are included.

        Yields:
            Each commit since the last erasure, newest first. Commits are read as you iterate.
        """
        chain = self.chain(owner)
        if (head := chain.head()) is None:
            return
        if path is None:
            numbers = range(head.manifest.number, head.manifest.floor, -1)
            for start in range(0, len(numbers), _LOG_PAGE):
                page = numbers[start : start + _LOG_PAGE]
                yield from map(_to_commit, chain.each(chain.entry, page))
            return
        number = head.files[path][0] if path in head.files else 0
        while number:
            yield (commit := _to_commit(chain.entry(number)))
            number = commit.previous

    def show(
        self, owner: str | Owner, path: str | None = None, at: int | None = None
    ) -> FileCommit:
        """Read a file as it was after a commit.

        Args:
            owner: The project's name or `Owner`.
            path: The file's path. The default is the file that commit `at` changed.
            at: The commit's number. The default is the latest commit.

        Returns:
            The file's last commit up to and including `at`.

        Raises:
            NotFoundError: If there is no such project or commit, or the file did not exist yet.
        """
        chain = self.chain(owner)
        head, name = chain.head(), display_name(chain.owner)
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
        return _to_commit(chain.entry(at))

    def erase(self, owner: str | Owner) -> None:
        """Permanently erase every revision of a project's files, and their sections' memories.

        Args:
            owner: The project's name or `Owner`.

        Raises:
            NotFoundError: If there is no such project.
        """
        chain = self.chain(owner)

        def attempt() -> Head | None:
            if (end := chain.end()) == 0:
                raise NotFoundError(f"there is no project {display_name(chain.owner)}")
            head = None
            with suppress(InvalidInputError):
                head = chain.head_at(end)
            new = committing.head_after_erasure(chain.owner, end + 1, head)
            return new if chain.append(None, new) else None

        SectionMemories(self.store, chain).erase()
        chain.overwrite_erased(until_done(attempt).manifest.floor)

    def remember(self, owner: str | Owner, user: str | None = None) -> int:
        """Keep a memory for each section of a project's Markdown and text files, from now on.

        Args:
            owner: The project's name or `Owner`.
            user: The user that the memories are about. The default is the user that they are
                already about, or else the store's owner.

        Returns:
            The number of memories that the project's sections have.

        Raises:
            InvalidInputError: If `user` is empty or is a reserved label.
        """
        return SectionMemories(self.store, self.chain(owner)).start(user)

    def stop_remembering(self, owner: str | Owner) -> None:
        """Stop making memories from a project's sections, and erase those not forgotten.

        Args:
            owner: The project's name or `Owner`.
        """
        SectionMemories(self.store, self.chain(owner)).stop()

    def chain(self, owner: str | Owner) -> Chain:
        """Return the object that reads and writes a project's commits. It is for internal use.

        Args:
            owner: The project's name or `Owner`.
        """
        if self._limits is None or time.monotonic() > self._limits_read_at + _LIMITS_SECONDS:
            self.limits()
        return self._chain(owner_of(owner))

    def _append(self, chain: Chain, head: Head | None, intent: Intent) -> Receipt | None:
        committing.check_fresh(head, intent)
        try:
            committing.check_limits(head, intent, self._limits or self.limits())
        except InvalidInputError:
            # The cached limits may be out of date, so check again with the stored ones.
            committing.check_limits(head, intent, self.limits())
        new = committing.head_after_commit(head, intent)
        if head is None:
            # A first commit that the policies refuse must not leave an empty project behind.
            chain.repository.check([chain.proposal(new.entry)])
            registry.register_chain(chain)
        return new.entry.receipt if chain.append(head, new) else None


def _earlier_receipt(chain: Chain, head: Head | None, intent: Intent) -> Receipt | None:
    """Return the intent's receipt if it has already been committed."""
    try:
        entry = chain.find_by_key(intent.idempotency_key, head) if head else None
    except DocumentError:
        # The commit may have been erased since `head` was read.
        if head and (latest := chain.head()) and latest.manifest.floor > head.manifest.floor:
            return None
        raise
    if entry is None or entry.receipt is None:
        return None
    if entry.receipt != intent.receipt(entry.receipt.committed_at):
        raise InvalidInputError("the idempotency key has been used for another intent")
    return entry.receipt


def _to_commit(entry: ChainEntry) -> FileCommit:
    if entry.file is None:
        raise damaged(f"number {entry.manifest.number}", "it holds no file")
    return FileCommit(entry.manifest.number, entry.file.public(), entry.file.previous)
