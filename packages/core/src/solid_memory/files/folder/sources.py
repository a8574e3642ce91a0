"""A synced folder on disk: the agent's own folder, the generations, and the link to the newest."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from solid_memory.errors import InvalidInputError
from solid_memory.files.folder.edits import find_edits, hashes_of
from solid_memory.files.folder.home import FolderHome
from solid_memory.files.folder.names import ExcludeRules, check_names
from solid_memory.files.folder.retiring import fingerprint, is_open, remove_unedited
from solid_memory.files.folder.scan import Scan, scan
from solid_memory.files.folder.state import QUEUED, Edit, State

_KEPT_GENERATIONS = 5
"""This many of the newest old generations are never removed for their age."""
_KEPT_WHOLE = 16
"""This many of the most recently used old generations keep their files."""
_KEPT_SECONDS = 7 * 86400
"""An old generation can be removed after it has gone unused for this long."""


class Sources:
    """Reads a synced folder's sources, and makes and removes its generations."""

    def __init__(self, folder: Path, home: FolderHome, state: State, rules: ExcludeRules) -> None:
        self._folder, self._home, self._state, self._rules = folder, home, state, rules
        self._scans: dict[Path, Scan] = {}
        self._old: list[Path] = []
        """The generations that existed when the sources were read, oldest first."""
        self._fingerprints: dict[Path, str] = {}
        self.renamed: list[str] = []
        """The unsynced files that were renamed because two generations both had them."""

    def read(self) -> None:
        """Read every source, except for old generations in which nothing has changed."""
        self._end_emptying()
        current, unedited = self._home.current(), self._state.fingerprints()
        own_folder = [] if self._home.is_link(self._folder) else [self._folder]
        known = map(Path, self._state.sources())
        for source in dict.fromkeys([*known, *own_folder, *self._home.generations()]):
            if source.is_symlink():
                continue
            if self._home.is_generation(source):
                self._old.append(source)
                if source != current and (found := fingerprint(source)):
                    self._fingerprints[source] = found = found + self._rules.key
                    if unedited.get(str(source)) == found:
                        continue
            self._scans[source] = scan(source, self._rules)

    def edits(self) -> list[Edit]:
        """Return all that needs to be pushed: the queued texts, and then each source's edits."""
        edits = [Edit(QUEUED, path, None, text) for path, text in self._state.texts(QUEUED).items()]
        for source, found in self._scans.items():
            edits += self._edits(source, found)
        return edits

    def forget_wiped(self) -> None:
        """Drop the bases of an emptied agent's folder, so that a new file there deletes nothing."""
        for source, found in self._scans.items():
            bases = self._state.bases(str(source))
            if bases and not found.texts and not self._home.is_generation(source):
                self._state.set_bases(str(source), {})

    def current_texts(self) -> dict[str, str]:
        """Return the texts that the current generation held when it was read."""
        found = self._scans.get(self._home.current() or Path())
        return found.texts if found else {}

    def last_synced(self) -> dict[str, str]:
        """Return the texts as of the last sync, or none if the current generation was wiped."""
        current = self._home.current()
        is_wiped = current and not self.current_texts()
        return {} if is_wiped else self._state.texts(str(current or self._folder))

    def left_out(self) -> list[str]:
        """Return the excluded paths that were found in any source."""
        return sorted({path for found in self._scans.values() for path in found.left_out})

    def is_current(self, hashes: dict[str, str]) -> bool:
        """Return whether the current generation holds exactly the files with these hashes."""
        current = self._home.current()
        return bool(current and current.is_dir()) and hashes_of(self.current_texts()) == hashes

    def stage(self, texts: dict[str, str]) -> Path:
        """Write files to a new generation, and return its path."""
        check_names(texts)
        draft, generation = self._home.write_draft(texts)
        self._state.set_bases(str(generation), texts)
        draft.rename(generation)
        return generation

    def switch(self, generation: Path) -> None:
        """Make a generation the current one, and record when the previous one was last used."""
        if old := self._home.current():
            self._state.touch(str(old))
        self._home.point_at(generation)

    def link(self, *, adopt: bool) -> Path:
        """Make the link to the current generation, and return its path.

        The folder itself becomes the link if it is missing, empty or adopted. Otherwise the link is
        made beside it.
        """
        folder, beside = self._folder, self._sibling(".synced")
        if folder.is_dir() and not folder.is_symlink():
            if str(folder) not in self._state.sources() and not Path.cwd().samefile(folder):
                with suppress(OSError):
                    folder.rmdir()  # This fails unless the folder is empty.
            if adopt and folder.exists():
                self._set_aside(self._sibling(".original"))
        link = beside if folder.exists() and not self._home.is_link(folder) else folder
        self._home.link(link)
        return link

    def prune(self, *, immediately: bool) -> None:
        """Remove old generations that have long had no edits, and empty all but the recent ones.

        With `immediately`, every old generation that has no edits is removed.
        """
        used, current, moment = self._state.sources(), self._home.current(), time.time()
        old = [source for source in self._old if source != current]
        for source in reversed(old):
            if found := self._scans.get(source):
                self.renamed += self._home.move_excluded(source, found.left_out)
                if not self._is_unedited(source, found):
                    self._fingerprints.pop(source, None)
        for source in old if immediately else old[:-_KEPT_GENERATIONS]:
            if immediately or moment - used.get(str(source), moment) > _KEPT_SECONDS:
                found = scan(source, self._rules)
                in_use = not immediately and any(is_open(source / path) for path in found.texts)
                if not in_use and self._is_unedited(source, found):
                    self._remove(source)
        filled = self._state.sources_with_files()
        full = sorted((s for s in old if str(s) in filled), key=lambda s: used.get(str(s), moment))
        for source in full[:-_KEPT_WHOLE]:
            self._empty(source)
        self._state.set_fingerprints({str(s): each for s, each in self._fingerprints.items()})
        self._state.remove_unused_texts(scrub=immediately)

    def _is_unedited(self, source: Path, found: Scan) -> bool:
        return not found.left_out and not self._edits(source, found)

    def _empty(self, generation: Path) -> None:
        """Remove a generation's files, unless a program has one open and may still write to it."""
        files = (generation / path for path in self._state.bases(str(generation)))
        if any(is_open(file) is not False for file in files):
            return
        if self._is_unedited(generation, found := scan(generation, self._rules)):
            self._state.begin_emptying(str(generation))
            remove_unedited(generation, found.texts)
            self._end_emptying()

    def _end_emptying(self) -> None:
        """Drop the bases of the files that emptying removed, so they are not pushed as deletions.

        This also completes an emptying that a crash interrupted.
        """
        if source := self._state.emptying():
            gone = [p for p in self._state.bases(source) if not os.path.lexists(Path(source, p))]
            self._state.end_emptying(source, gone)

    def _edits(self, source: Path, found: Scan) -> list[Edit]:
        return find_edits(self._state, str(source), found.texts, self._rules)

    def _remove(self, generation: Path) -> None:
        # Rename it first. If a crash left it half removed, the missing files would be pushed as
        # deletions.
        with suppress(PermissionError):  # Windows raises this while a program is using the folder.
            with suppress(FileNotFoundError):
                shutil.rmtree(generation.rename(self._home.path / f"draft-{generation.name}"))
            self._state.drop(str(generation))

    def _sibling(self, ending: str) -> Path:
        return self._folder.with_name(self._folder.name + ending)

    def _set_aside(self, aside: Path) -> None:
        """Rename the agent's own folder to make room for the link, and keep it as a source."""
        if os.path.lexists(aside):
            raise InvalidInputError(f"{aside} is in the way, so {self._folder} was not adopted")
        self._state.set_bases(str(aside), self._state.texts(str(self._folder)))
        self._folder.rename(aside)
        self._state.drop(str(self._folder))
        self.renamed += self._home.move_excluded(aside, self._scans[self._folder].left_out)
