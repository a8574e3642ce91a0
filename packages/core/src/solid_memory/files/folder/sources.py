"""A synced folder on disk: the agent's own folder, the generations, and the link to the newest."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from solid_memory.errors import InvalidInputError
from solid_memory.files.folder.edits import edits_in, hashes_of
from solid_memory.files.folder.home import Home
from solid_memory.files.folder.names import Rules, check_names
from solid_memory.files.folder.retiring import fingerprint, is_open, remove_unedited
from solid_memory.files.folder.scan import Scan, scan
from solid_memory.files.folder.state import OWED, Edit, State

_KEPT_GENERATIONS = 5
_KEPT_WHOLE = 16
_KEPT_SECONDS = 7 * 86400


class Sources:
    def __init__(self, folder: Path, home: Home, state: State, rules: Rules) -> None:
        self._folder, self._home, self._state, self._rules = folder, home, state, rules
        self._scans: dict[Path, Scan] = {}
        self._old: list[Path] = []
        """The generations that there were when the sources were read, oldest first."""
        self._fingerprints: dict[Path, str] = {}
        self.renamed: list[str] = []
        """Files that are not synced, and that were written in two generations."""

    def read(self) -> None:
        """Read every source, but for the old generations in which nothing has changed."""
        self._end_emptying()
        current, unedited = self._home.current(), self._state.fingerprints()
        own = [] if self._home.is_link(self._folder) else [self._folder]
        known = map(Path, self._state.sources())
        for source in dict.fromkeys([*known, *own, *self._home.generations()]):
            if source.is_symlink():
                continue
            if self._home.holds(source):
                self._old.append(source)
                if source != current and (found := fingerprint(source)):
                    self._fingerprints[source] = found = found + self._rules.key
                    if unedited.get(str(source)) == found:
                        continue
            self._scans[source] = scan(source, self._rules)

    def edits(self) -> list[Edit]:
        owed = [Edit(OWED, path, None, text) for path, text in self._state.texts(OWED).items()]
        return owed + [
            e for source, found in self._scans.items() for e in self._edits(source, found)
        ]

    def forget_wiped(self) -> None:
        """Files that come back to an emptied folder are new, and say nothing about the others."""
        for source, found in self._scans.items():
            bases = self._state.bases(str(source))
            if bases and not found.texts and not self._home.holds(source):
                self._state.set_bases(str(source), {})

    def staged(self) -> dict[str, str]:
        """What the current generation held when it was read."""
        found = self._scans.get(self._home.current() or Path())
        return found.texts if found else {}

    def last_synced(self) -> dict[str, str]:
        """The files without the edits since. A generation that was wiped has none."""
        current = self._home.current()
        return (
            {} if current and not self.staged() else self._state.texts(str(current or self._folder))
        )

    def left_out(self) -> list[str]:
        return sorted({path for found in self._scans.values() for path in found.left_out})

    def is_current(self, hashes: dict[str, str]) -> bool:
        current = self._home.current()
        return bool(current and current.is_dir()) and hashes_of(self.staged()) == hashes

    def stage(self, texts: dict[str, str]) -> Path:
        check_names(texts)
        draft, generation = self._home.draft(texts)
        self._state.set_bases(str(generation), texts)
        draft.rename(generation)
        return generation

    def switch(self, generation: Path) -> None:
        if old := self._home.current():
            self._state.touch(str(old))
        self._home.point_at(generation)

    def link(self, *, adopt: bool) -> Path:
        """The folder itself becomes the link, unless it is the agent's own."""
        folder, beside = self._folder, self._beside(".synced")
        if folder.is_dir() and not folder.is_symlink():
            if str(folder) not in self._state.sources() and not Path.cwd().samefile(folder):
                with suppress(OSError):
                    folder.rmdir()  # Only if it is empty.
            if adopt and folder.exists():
                self._set_aside(self._beside(".original"))
        link = beside if folder.exists() and not self._home.is_link(folder) else folder
        self._home.link(link)
        return link

    def prune(self, *, at_once: bool) -> None:
        """Remove old generations that have held no edit for a while, and empty the surplus."""
        used, current, moment = self._state.sources(), self._home.current(), time.time()
        old = [source for source in self._old if source != current]
        for source in reversed(old):
            if found := self._scans.get(source):
                self.renamed += self._home.carry(source, found.left_out)
                if not self._is_unedited(source, found):
                    self._fingerprints.pop(source, None)
        for source in old if at_once else old[:-_KEPT_GENERATIONS]:
            if at_once or moment - used.get(str(source), moment) > _KEPT_SECONDS:
                found = scan(source, self._rules)
                in_use = not at_once and any(is_open(source / path) for path in found.texts)
                if not in_use and self._is_unedited(source, found):
                    self._remove(source)
        filled = self._state.filled()
        whole = sorted((s for s in old if str(s) in filled), key=lambda s: used.get(str(s), moment))
        for source in whole[:-_KEPT_WHOLE]:
            self._empty(source)
        self._state.set_fingerprints({str(s): each for s, each in self._fingerprints.items()})
        self._state.tidy(scrub=at_once)

    def _is_unedited(self, source: Path, found: Scan) -> bool:
        return not found.left_out and not self._edits(source, found)

    def _empty(self, generation: Path) -> None:
        """Remove its files, unless a program may yet write through one that it has open."""
        files = (generation / path for path in self._state.bases(str(generation)))
        if any(is_open(file) is not False for file in files):
            return
        if self._is_unedited(generation, found := scan(generation, self._rules)):
            self._state.begin_emptying(str(generation))
            remove_unedited(generation, found.texts)
            self._end_emptying()

    def _end_emptying(self) -> None:
        """Forget the files that we removed, even before a crash, lest they pass for deletions."""
        if source := self._state.emptying():
            gone = [p for p in self._state.bases(source) if not os.path.lexists(Path(source, p))]
            self._state.end_emptying(source, gone)

    def _edits(self, source: Path, found: Scan) -> list[Edit]:
        return edits_in(self._state, str(source), found.texts, self._rules)

    def _remove(self, generation: Path) -> None:
        # In one step, or the half that a crash left would look like deletions.
        with suppress(PermissionError):  # On Windows, while a program is in it.
            with suppress(FileNotFoundError):
                shutil.rmtree(generation.rename(self._home.path / f"draft-{generation.name}"))
            self._state.drop(str(generation))

    def _beside(self, ending: str) -> Path:
        return self._folder.with_name(self._folder.name + ending)

    def _set_aside(self, aside: Path) -> None:
        if os.path.lexists(aside):
            raise InvalidInputError(f"{aside} is in the way, so {self._folder} was not adopted")
        self._state.set_bases(str(aside), self._state.texts(str(self._folder)))
        self._folder.rename(aside)
        self._state.drop(str(self._folder))
        self.renamed += self._home.carry(aside, self._scans[self._folder].left_out)
