"""Exporting a store, one resource at a time."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from pyoxigraph import Quad

from solid_memory.backends.layout import ANNEXES, ERASED, SETTINGS, sidecar_name
from solid_memory.backends.resource import SKIPPED, decode
from solid_memory.backends.sqlite.database import TemporaryDatabase
from solid_memory.errors import InvalidInputError, StorageError
from solid_memory.model.data import Memory, trusted_memory
from solid_memory.model.document import read_values, write_document
from solid_memory.model.profile import without_file_references
from solid_memory.model.syntax import read_triples
from solid_memory.model.times import EPOCH
from solid_memory.plugins.formats import Document, File
from solid_memory.progress import Progress, Report, reporting
from solid_memory.repository.belonging import checked_label, is_directory_entry
from solid_memory.repository.derived import source_is_current
from solid_memory.repository.erasure import new_marker
from solid_memory.repository.settings import OWNERS
from solid_memory.repository.user_erasure import STAMPS
from solid_memory.store.memory_store import MemoryStore
from solid_memory.transfer.choosing import writer_for
from solid_memory.transfer.copying import sync_existing
from solid_memory.transfer.formats.lossless import is_exportable

_PAGE = 256


@dataclass
class Exported:
    """The result of `export_memories`."""

    format: str
    """The name of the format that was written."""
    memories: int = 0
    """The number of memories in the file."""
    forgotten: int = 0
    """The part of `memories` that is forgotten."""
    hidden: int = 0
    """The memories that were left out because they, or their sources, are forgotten."""
    skipped: int = 0
    """The documents that were left out because they are not memories or can't be read."""
    unclaimed: int = 0
    """The records that were left out because they have no user, but may be the exported user's."""


def export_memories(
    store: MemoryStore,
    file: File,
    *,
    format: str | None = None,
    user: str | None = None,
    tenant: str | None = None,
    unclaimed: bool = False,
    include_forgotten: bool = False,
    overwrite: bool = False,
    progress: Progress = True,
) -> Exported:
    """Write a store's memories, or one user's, to a file.

    Args:
        store: The store to export.
        file: A path or a binary file. A path is written completely or not at all, and only you can
            read it.
        format: The format's name. By default a path's suffix decides, and a binary file gets
            "jsonl".
        user: If set, export only this user's records, which are those that `erase_user` would
            erase.
        tenant: The tenant that the user is in, if any.
        unclaimed: Also export the records with no user whose key or collection names the user.
        include_forgotten: Include forgotten memories. A format that can restore the store always
            includes them.
        overwrite: Replace the file if it exists.
        progress: True to draw a bar on a terminal, or a function that takes `(done, total)`.

    Returns:
        The counts of what was written and what was left out.

    Raises:
        InvalidInputError: If the format is unknown, the file exists and `overwrite` is false,
            `user` is not valid, or `tenant` or `unclaimed` is given without `user`.
        NotFoundError: If there is no store at the location.
        StorageError: If the store can't be read, or the path can't be written.
    """
    if user is None and (tenant is not None or unclaimed):
        raise InvalidInputError("tenant and unclaimed are for one user's export; give the user too")
    label = None if user is None else checked_label(user, tenant)
    is_path = isinstance(file, str | os.PathLike)
    name, chosen = writer_for(format, str(file) if is_path else None)
    assert chosen.write is not None
    with _open_output(file, overwrite) as opened, reporting("Exporting", progress) as report:
        sync_existing(store)
        counts, ids = Exported(name), None
        if label is not None:
            found = store.find_user(label)
            wanted = found.memories + (found.unclaimed if unclaimed else [])
            ids = [memory.id for memory in wanted if not is_directory_entry(memory)]
            counts.unclaimed = 0 if unclaimed else len(found.unclaimed)
        contents = _Contents(store, counts, ids, include_forgotten, report)
        chosen.write(contents, opened)
    return contents.counts


@contextmanager
def _open_output(file: File, overwrite: bool) -> Iterator[BinaryIO]:
    """Yield the file to write to. A path gets a private file that appears only when complete."""
    if not isinstance(file, str | os.PathLike):
        yield file
        return
    path = Path(file).expanduser()
    try:
        if path.exists() and not path.is_file():
            raise InvalidInputError(f"{file} is not a file")
        if os.path.lexists(path) and not overwrite:
            raise FileExistsError
        # The file has no name until it is complete, so an export that is killed leaves nothing
        # behind.
        with tempfile.TemporaryFile(dir=path.parent) as temporary:
            yield temporary
            _publish(temporary, path, overwrite)
    except FileExistsError:
        raise InvalidInputError(f"{file} exists; to replace it, give --overwrite") from None
    except OSError as error:
        raise StorageError(f"can't write {file}: {error.strerror}") from error


def _publish(temporary: BinaryIO, path: Path, overwrite: bool) -> None:
    """Copy the finished export to a file beside `path`, and then rename that to `path`."""
    handle, draft = tempfile.mkstemp(".part", "solid-memory-", path.parent)
    try:
        with open(handle, "wb") as opened:
            temporary.seek(0)
            shutil.copyfileobj(temporary, opened)
            opened.flush()
            os.fsync(handle)
        if not overwrite:
            path.touch(0o600, exist_ok=False)  # A file may have appeared in the meantime.
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)


class _Contents:
    """The `Contents` that a format's writer is given. It counts what the writer reads."""

    def __init__(
        self,
        store: MemoryStore,
        counts: Exported,
        ids: list[str] | None,
        forgotten: bool,
        report: Report,
    ) -> None:
        self.base, self.counts = store.container, counts
        self._repository, self._resources = store.repository, store.repository.resources
        self._ids, self._include_forgotten, self._report = ids, forgotten, report

    def memories(self) -> Iterator[Memory]:
        for memory, _ in self._read_memories():
            if self._include_forgotten or (
                not memory.is_forgotten and source_is_current(self._repository, memory)
            ):
                yield self._counted(memory)
            else:
                self.counts.hidden += 1

    def documents(self) -> Iterator[Document]:
        for memory, triples in self._read_memories():
            self._counted(memory)
            yield Document(memory.id, write_document(self.base, memory.id, {}, triples))
            annexes = self._resources.names(f"{ANNEXES}{memory.id}_")
            yield from self._non_memories([*filter(None, [sidecar_name(memory)]), *annexes])
        # Markers come last, so that an erasure made during the export is in the file.
        rest = [n for n in self._resources.names(SETTINGS, ERASED) if not n.startswith(STAMPS)]
        if self._ids is not None:
            rest = [name for name in rest if name.startswith(SETTINGS) and name != OWNERS]
        yield from self._non_memories(rest)

    def _non_memories(self, names: list[str]) -> Iterator[Document]:
        for name in filter(is_exportable, names):
            resource = self._resources.get(name)
            if resource and not resource.body and name.startswith(ERASED):
                # A mirror knows that a marker exists, but does not have its content.
                resource = self._repository.fetch(name)
                if not (resource and resource.body):
                    resource = new_marker(name.removeprefix(ERASED))
            if resource and resource.fault:
                self.counts.skipped += 1
            elif resource:
                yield Document(name, resource.body, resource.media_type)

    def _counted(self, memory: Memory) -> Memory:
        self.counts.memories += 1
        self.counts.forgotten += memory.is_forgotten
        return memory

    def _sorted_names(self) -> Iterator[str]:
        """Yield the ids of the memories to export, grouped by user and oldest first."""
        with closing(TemporaryDatabase("CREATE TABLE found (user, created, name)")) as order:
            for name in self._resources.members() if self._ids is None else self._ids:
                if (resource := self._resources.get(name)) is None:
                    continue
                if resource.partition != SKIPPED and (memory := decode(self.base, resource)):
                    row = (memory.user or "", (memory.created or EPOCH).timestamp(), name)
                    order.query("INSERT INTO found VALUES (?, ?, ?)", row)
                else:
                    self.counts.skipped += 1
            order.query(
                "CREATE TABLE sorted AS SELECT name FROM found ORDER BY user, created, name"
            )
            [(total,)] = order.query("SELECT count(*) FROM sorted")
            for done in range(0, total, _PAGE):
                self._report(done, total)
                page = order.query("SELECT name FROM sorted WHERE rowid > ? LIMIT ?", (done, _PAGE))
                yield from (name for (name,) in page)
            self._report(total, total)

    def _read_memories(self) -> Iterator[tuple[Memory, list[Quad]]]:
        for name in self._sorted_names():
            stored, url = self._resources.get(name), self.base + name
            if stored is None or stored.partition == SKIPPED:
                continue
            parsed = read_triples(stored.body, stored.media_type, url)
            triples = list(without_file_references(parsed, self.base))
            if values := read_values(triples, url):
                yield (
                    trusted_memory(values | {"id": name, "url": url, "etag": stored.etag}),
                    triples,
                )
