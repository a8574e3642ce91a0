"""Keeping old generations cheap, by detecting that one is unchanged and by emptying it safely."""

import os
import signal
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from solid_memory.files.projects import CONFLICT
from solid_memory.files.wire import sha256

# File times have a limited resolution, so a second edit within one step does not change them.
_SECOND = 1_000_000_000
_FINE_STEP, _COARSE_STEP = _SECOND // 20, 3 * _SECOND
_TEMPORARY_NAME = ".retiring"


def fingerprint(root: Path) -> str | None:
    """Return a value that any edit in a folder changes, or None if it was edited too recently."""
    found, folders, began = [], [str(root)], time.time_ns()
    try:
        while folders:
            with os.scandir(folders.pop()) as entries:
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
                        found.append(repr(entry.path))
                        continue
                    stat = entry.stat(follow_symlinks=False)
                    times = stat.st_mtime_ns, stat.st_ctime_ns
                    step = _FINE_STEP if stat.st_mtime_ns % _SECOND else _COARSE_STEP
                    if max(times) + step > began:
                        return None
                    found.append(repr((entry.path, stat.st_ino, stat.st_size, times)))
    except OSError:
        return None
    return sha256("".join(sorted(found)))


def is_open(path: Path) -> bool | None:
    """Return whether any program has a file open for writing, or None if the system won't say."""
    if sys.platform != "linux":
        return None
    import fcntl

    try:
        with open(path, "rb", opener=lambda name, _: os.open(name, os.O_NONBLOCK)) as file:
            # Opening a leased file signals this process, and the default signal would end it.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        return False
    except OSError:
        return None
    return False


def remove_unedited(root: Path, texts: Mapping[str, str]) -> None:
    """Remove the files that still have these texts. The folders stay, as a shell may be in one."""
    for path, text in texts.items():
        file = root / path
        # No editor can open the file once it is renamed, so it can't change after the check.
        with suppress(FileNotFoundError):
            aside = file.rename(file.with_name(_TEMPORARY_NAME))
            if is_open(aside) is not False or aside.read_bytes() != text.encode():
                _restore(aside, file)
            aside.unlink()


def _restore(aside: Path, file: Path) -> None:
    """Give a file its name back, or a conflict copy's name if a new file has taken that."""
    try:
        os.link(aside, file)
    except FileExistsError:
        name = f"{file.stem[:50]}{CONFLICT}{os.urandom(4).hex()}{file.suffix[:8]}"
        os.link(aside, file.with_name(name))
