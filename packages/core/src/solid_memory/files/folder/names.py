"""Rules for file names: which are excluded from a sync, and which work on every machine."""

import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from fnmatch import translate
from pathlib import PurePosixPath

from solid_memory.errors import InvalidInputError
from solid_memory.files.projects import CONFLICT
from solid_memory.files.wire import sha256

# Hidden files often hold secrets or repositories. The rest are left by editors and the system.
_EXCLUDED = (".*", "*~", "#*#", "*.tmp", "*.tmp.*", "*.bak", "4913", "Thumbs.db", "desktop.ini")
_NOT_ON_WINDOWS = re.compile(r'[<>:"|?*]|[. ]$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)', re.IGNORECASE)


class ExcludeRules:
    """The built-in patterns of paths that are not synced, together with the user's own."""

    def __init__(self, exclude: Sequence[str]) -> None:
        patterns = (translate(pattern.strip("/")) for pattern in (*_EXCLUDED, *exclude))
        self._matches = re.compile("|".join(patterns)).match
        self.key = sha256(repr([*exclude]))[:8]
        """A short hash of the user's patterns, which shows whether they have changed."""

    def excludes(self, path: str) -> bool:
        """Return whether a pattern matches the name or full path of a file or of its folders."""
        names = path.split("/")
        tried = {*names, *("/".join(names[:end]) for end in range(2, len(names) + 1))}
        return any(map(self._matches, tried))


def check_names(paths: Iterable[str]) -> None:
    """Raise if a path is invalid on this machine, or if two would collide on some file system."""
    seen: dict[str, tuple[str, bool]] = {}
    for path in sorted(paths):
        names = path.split("/")
        for end, name in enumerate(names, 1):
            if len(name.encode()) > 255 or (os.name == "nt" and _NOT_ON_WINDOWS.search(name)):
                raise InvalidInputError(f"{path!r} can't be a file's name on this machine")
            entry = ("/".join(names[:end]), end == len(names))
            other = seen.setdefault(unicodedata.normalize("NFD", entry[0]).casefold(), entry)
            if other[0] != entry[0]:
                raise InvalidInputError(
                    f"{other[0]!r} and {entry[0]!r} are one name where case is ignored; rename one"
                )
            if other != entry:
                raise InvalidInputError(f"{entry[0]!r} is both a file and a folder; rename one")


def conflict_copy(path: str, text: str) -> str:
    """Return the path for a conflict copy. A repeated sync gets the same path for the same text."""
    name = PurePosixPath(path)
    stem = name.stem.encode()[:200].decode(errors="ignore")
    return str(name.with_name(f"{stem}{CONFLICT}{sha256(text)[:8]}{name.suffix[:16]}"))
