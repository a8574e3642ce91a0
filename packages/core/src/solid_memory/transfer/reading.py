"""Reading an import's files into its staging area, and reporting each fault by file and line."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from solid_memory.errors import InvalidInputError, PolicyError
from solid_memory.plugins.formats import File, Source
from solid_memory.progress import Report
from solid_memory.transfer.choosing import HEAD_BYTES, reader_for
from solid_memory.transfer.imported import Imported
from solid_memory.transfer.staging import Staging

_SHOWN = 10
"""The most faults that one error message describes."""
_REPORTED_EVERY = 256


def expand_folders(files: Iterable[File], counts: Imported) -> Iterator[File]:
    """Yield the files, replacing each folder with the Markdown notes in and below it."""
    for file in files:
        if (
            not isinstance(file, str | os.PathLike)
            or not (folder := Path(file).expanduser()).is_dir()
        ):
            yield file
            continue
        notes = []
        for root, folders, names in os.walk(folder, onerror=_raise_unreadable):
            folders[:] = [name for name in folders if not name.startswith(".")]
            for name in (each for each in names if not each.startswith(".")):
                if name.lower().endswith((".md", ".markdown")):
                    notes.append(Path(root, name))
                else:
                    counts.left_out["files in a folder that are not Markdown"] += 1
        if not notes:
            raise InvalidInputError(f"{file} is a folder with no Markdown notes in it")
        yield from sorted(notes)


def _raise_unreadable(error: OSError) -> None:
    raise InvalidInputError(f"can't read {error.filename}: {error.strerror}")


@contextmanager
def _seekable(file: File) -> Iterator[BinaryIO]:
    """Open a file for reading. One that can't be rewound is copied to a temporary file first."""
    with ExitStack() as stack:
        if isinstance(file, str | os.PathLike):
            file = stack.enter_context(Path(file).expanduser().open("rb"))
        elif not isinstance(file.read(0), bytes):
            raise InvalidInputError("open it in binary mode")
        if not file.seekable() or file.tell():
            copy = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(file, copy)
            file = copy
        yield file


class FileReader:
    """Reads files into a staging area, and collects their faults."""

    def __init__(
        self, stage: Staging, format: str | None, user: str | None, day_first: bool | None
    ) -> None:
        self._stage, self._format = stage, format
        self._user, self._day_first = user, day_first
        self._faults: list[str] = []
        self._last_file = ""
        self._fault_count = self._bytes = 0

    def read(self, file: File, report: Report) -> None:
        """Stage one file's records. Its faults are kept until `check` is called."""
        is_path = isinstance(file, str | os.PathLike)
        name = str(file if is_path else getattr(file, "name", "the input"))
        try:
            with _seekable(file) as opened:
                source = Source(opened, Path(name).name, self._user, self._day_first)
                try:
                    self._stage_entries(source, name, report)
                except UnicodeDecodeError:
                    raise InvalidInputError(_locate_bad_utf8(opened)) from None
        except OSError as error:
            raise InvalidInputError(f"can't read {name}: {error.strerror}") from error
        except InvalidInputError as error:
            self._add_fault(name, str(error))

    def check(self) -> None:
        """Raise `InvalidInputError` if any file had a fault, or if all of them were empty."""
        if self._faults:
            hidden = self._fault_count - len(self._faults)
            more = f"; and {hidden:,} more" if hidden else ""
            raise InvalidInputError(f"nothing was imported: {'; '.join(self._faults)}{more}")
        if not self._bytes:
            raise InvalidInputError("nothing was imported: the input is empty")

    def _stage_entries(self, source: Source, name: str, report: Report) -> None:
        size = source.file.seek(0, os.SEEK_END)
        self._bytes += size
        source.file.seek(0)
        head = source.file.read(HEAD_BYTES).decode("utf-8-sig", "replace")
        chosen, format = reader_for(self._format, source.name, head)
        if chosen not in self._stage.counts.formats:
            self._stage.counts.formats.append(chosen)
        assert format.read is not None
        source.file.seek(0)
        for at, entry in enumerate(format.read(source)):
            try:
                self._stage.add(entry)
            except (InvalidInputError, PolicyError) as error:
                where = f"line {entry.where}" if isinstance(entry.where, int) else entry.where
                self._add_fault(name, f"{where}: {error}")
            if at % _REPORTED_EVERY == 0:
                report(source.file.tell(), size)
        report(size, size)

    def _add_fault(self, name: str, cause: str) -> None:
        self._fault_count += 1
        if self._fault_count <= _SHOWN:
            self._faults.append(cause if name == self._last_file else f"{name}: {cause}")
            self._last_file = name


def _locate_bad_utf8(file: BinaryIO) -> str:
    """Return an error message that names the first line that is not UTF-8."""
    file.seek(0)
    bad = (n for n, line in enumerate(file, 1) if line.decode(errors="ignore").encode() != line)
    return f"line {next(bad, 1)}: it is not UTF-8 text; save the file as UTF-8"
