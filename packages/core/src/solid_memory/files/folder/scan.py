"""Reading a folder's files. A file that can't be synced exactly is an error."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from solid_memory.errors import InvalidInputError, LimitError
from solid_memory.files.folder.names import ExcludeRules, check_names
from solid_memory.files.wire import CEILINGS, check_path

_HINT = "; move it out of the folder, or pass --exclude"
_FLAGS = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


class Scan(NamedTuple):
    """The texts of a folder's files by path, and the paths that were excluded."""

    texts: dict[str, str]
    left_out: list[str]


def scan(root: Path, rules: ExcludeRules) -> Scan:
    """Read a folder. A missing folder counts as empty, and an unreadable one is an error."""
    found, folders, total = Scan({}, []), [""], 0
    while folders:
        for entry in _entries(root / (folder := folders.pop())):
            path = folder + entry.name
            if rules.excludes(path):
                found.left_out.append(path)
            elif entry.is_dir(follow_symlinks=False):
                check_path(path)
                folders.append(path + "/")
            elif not entry.is_file(follow_symlinks=False):
                kind = "a symbolic link" if entry.is_symlink() else "not a regular file"
                raise InvalidInputError(f"{entry.path} is {kind}{_HINT}")
            else:
                with suppress(FileNotFoundError):
                    found.texts[path] = _read_text(entry.path, path)
                    total += len(found.texts[path])
            if len(found.texts) > CEILINGS["files"] or total > CEILINGS["total_bytes"]:
                raise LimitError(f"{root} holds more than any project may; is it the right folder?")
    check_names(found.texts)
    return found


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except FileNotFoundError:
        return []


def _read_text(full: str, path: str) -> str:
    limit = CEILINGS["file_bytes"]
    with open(full, "rb", opener=lambda name, flags: os.open(name, flags | _FLAGS)) as file:
        data = file.read(min(os.fstat(file.fileno()).st_size, limit) + 1)
        data += file.read(limit + 1 - len(data)) if file.peek(1) else b""
    if len(data) > limit:
        raise LimitError(f"{full} is over the highest limit, {limit:,} bytes{_HINT}")
    try:
        check_path(path)
        return data.decode()
    except UnicodeDecodeError as error:
        raise InvalidInputError(f"{full} is not UTF-8 (byte {error.start}){_HINT}") from None
    except InvalidInputError as error:
        raise InvalidInputError(f"{full}: {error}{_HINT}") from None
