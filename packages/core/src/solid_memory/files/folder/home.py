"""The private folder that holds a synced folder's generations, and the link to the current one.

No file in a generation is ever replaced, because no lock can keep an editor out. The merged files
are written to a new generation, and only a link moves.
"""

import os
import shutil
import tempfile
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import platformdirs

from solid_memory.errors import InvalidInputError
from solid_memory.files.projects import CONFLICT
from solid_memory.files.wire import sha256

_DRAFT = "draft-"


class FolderHome:
    """The place in the user's data folder where one synced folder's data is kept."""

    def __init__(self, folder: Path) -> None:
        root = platformdirs.user_data_path("solid-memory-folders", appauthor=False).resolve()
        real = folder.resolve()
        self.is_managed = root in real.parents
        """Whether the folder is a link that a sync made, or is itself a generation."""
        name = real.relative_to(root).parts[0] if self.is_managed else sha256(repr(real))[:16]
        self.path = root / name
        self.pointer = self.path / "current"
        self._generations = self.path / "generations"

    def current(self) -> Path | None:
        """Return the current generation, or None before the first sync."""
        return self.path / self.pointer.readlink() if self.pointer.is_symlink() else None

    def generations(self) -> list[Path]:
        """Return all the generations, oldest first."""
        return sorted(self._generations.glob("*"))

    def is_generation(self, source: Path) -> bool:
        return source.parent == self._generations

    def write_draft(self, texts: Mapping[str, str]) -> tuple[Path, Path]:
        """Write files durably to a draft folder.

        Return that folder, and the path to which the caller renames it to make it a generation.
        """
        self._generations.mkdir(mode=0o700, exist_ok=True)
        for old in self.path.glob(_DRAFT + "*"):
            shutil.rmtree(old)
        draft = Path(tempfile.mkdtemp(prefix=_DRAFT, dir=self.path))
        folders = {draft}
        for path, text in texts.items():
            folders |= _make_parents(draft, path)
            with open(draft / path, "xb", opener=lambda p, flags: os.open(p, flags, 0o600)) as file:
                file.write(text.encode())
                file.flush()
                os.fsync(file.fileno())
        _fsync_folders(folders)
        stamp = time.strftime("%Y%m%d-%H%M%S", time.gmtime())
        return draft, self._generations / f"{stamp}-{os.urandom(4).hex()}"

    def point_at(self, generation: Path) -> None:
        """Make a generation the current one."""
        link = self.path / "next"
        link.unlink(missing_ok=True)
        link.symlink_to(generation.relative_to(self.path), target_is_directory=True)
        _fsync_folders([self._generations])
        # Windows can't replace a link to a folder. If a crash loses it, the next sync remakes it.
        if os.name == "nt":
            self.pointer.unlink(missing_ok=True)
        link.replace(self.pointer)
        _fsync_folders([self.path])

    def is_link(self, path: Path) -> bool:
        """Return whether a path is a link to this home's current generation."""
        # Windows adds a prefix to a link's target.
        return path.is_symlink() and os.readlink(path).removeprefix("\\\\?\\") == str(self.pointer)

    def link(self, path: Path) -> None:
        """Make a path a link to the current generation, unless it is one already."""
        if self.is_link(path):
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            path.symlink_to(self.pointer, target_is_directory=True)
        except FileExistsError:
            raise InvalidInputError(f"{path} is in the way of the link to the files") from None

    def move_excluded(self, source: Path, paths: Iterable[str]) -> list[str]:
        """Move unsynced files to the current generation, and return any that had to be renamed."""
        current, renamed = self.current(), []
        if current is None or current == source:
            return []
        for path in paths:
            with suppress(FileNotFoundError, FileExistsError, NotADirectoryError):
                _make_parents(current, path)
                moved = _move(source / path, current / path)
                renamed += [each.relative_to(current).as_posix() for each in moved]
        return renamed


def _move(source: Path, target: Path) -> list[Path]:
    """Move a file or merge a folder without overwriting, and return the paths that were renamed."""
    if not os.path.lexists(target):
        shutil.move(source, target)
        return []
    if source.name != ".git" and all(p.is_dir() and not p.is_symlink() for p in (source, target)):
        renamed = [each for p in [*source.iterdir()] for each in _move(p, target / p.name)]
        with suppress(OSError):
            source.rmdir()
        return renamed
    # The final "~" excludes it from syncing, whichever pattern excluded the original.
    beside = target.with_name(f"{target.name[:200]}{CONFLICT}{os.urandom(4).hex()}~")
    shutil.move(source, beside)
    return [beside]


def _make_parents(root: Path, path: str) -> set[Path]:
    folders = [root / parent for parent in reversed(Path(path).parents)]
    for folder in folders:
        folder.mkdir(mode=0o700, exist_ok=True)
    return set(folders)


def _fsync_folders(folders: Iterable[Path]) -> None:
    for folder in folders if os.name == "posix" else ():
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
