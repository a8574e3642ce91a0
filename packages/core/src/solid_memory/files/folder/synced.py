"""`SyncedFolder`: a folder of memory files that is the same on each of a person's machines."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from solid_memory.errors import ConflictError, InvalidInputError, NotFoundError, StorageError
from solid_memory.files.folder.edits import Plan, hashes_of
from solid_memory.files.folder.home import Home
from solid_memory.files.folder.names import Rules
from solid_memory.files.folder.pushing import HistoryLostError, Missing, Remote, Shared
from solid_memory.files.folder.sources import Sources
from solid_memory.files.folder.state import Binding, Edit, State
from solid_memory.files.projects import CONFLICT, described, owner_of
from solid_memory.files.wire import Owner, sha256

_WAIT_SECONDS = 120
_STATE = "state.sqlite"


@dataclass
class Synced:
    pushed: list[tuple[str, str]] = field(default_factory=list)
    """Each path, after what was done: pushed, merged, deleted, conflict, kept or restored."""
    pulled: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)
    """The files that hold the other side of a conflict, until someone deletes them."""
    link: Path | None = None
    """Where the merged files are. Point the agent here."""
    left_out: list[str] = field(default_factory=list)


class Difference(NamedTuple):
    path: str
    old: str | None
    new: str | None


class Status(NamedTuple):
    outgoing: list[Difference]
    incoming: list[Difference]
    conflicts: list[str]
    left_out: list[str]


class SyncedFolder:
    """`remote` is a `FileMemory` or a `FileClient`. `project` and `exclude` are remembered."""

    def __init__(
        self,
        remote: Remote,
        folder: str | os.PathLike[str],
        project: str | Owner | None = None,
        *,
        exclude: Sequence[str] | None = None,
        route: dict[str, str] | None = None,
    ) -> None:
        self._remote = remote
        self._folder = Path(folder).expanduser().absolute()
        self._owner = None if project is None else owner_of(project)
        self._exclude = exclude
        self._route = route

    def sync(self, *, adopt: bool = False, missing: Missing | None = None) -> Synced:
        """Push the edits, stage the merged files, and move the link to them.

        `adopt` sets the agent's own folder aside, and puts the link in its place. `missing` says
        what to do if the store lacks files that this folder has synced before.
        """
        with self._visit() as (sources, shared):
            sources.read()
            # Before the open commit, which must not start a new history in the wrong store.
            try:
                shared.refresh()
                has_started_over = False
            except HistoryLostError:
                if missing is None:
                    raise
                shared.start_over(sources.edits(), missing)
                has_started_over = True
            done = _push(sources, shared)
            changes = [] if sources.is_current(shared.hashes()) else _pull(sources, shared, done)
            link = sources.link(adopt=adopt)
            shared.save()
            sources.prune(at_once=has_started_over)
            return replace(
                _report(sources, shared, done),
                pulled=[each.path for each in changes if each.new is not None],
                removed=[each.path for each in changes if each.new is None],
                link=link,
            )

    def push(self) -> Synced:
        """Commit the edits, and write nothing in any folder."""
        with self._visit() as (sources, shared):
            sources.read()
            shared.refresh()
            return _report(sources, shared, _push(sources, shared))

    def stage(self) -> Path:
        """Write the store's files to a new generation, and give its path. No link moves."""
        with self._visit() as (sources, shared):
            shared.refresh()
            if shared.snapshot is None:
                raise NotFoundError(f"there is no project {described(shared.owner)}")
            texts = shared.texts(fetch=True)
            shared.save()
            return sources.stage(texts)

    def status(self) -> Status:
        with self._visit(binds=False) as (sources, shared):
            sources.read()
            shared.refresh()
            known = sources.last_synced()
            is_level = hashes_of(known) == shared.hashes()
            incoming = [] if is_level else _differences(known, shared.texts())
            hashes = shared.hashes()
            outgoing = [Difference(*e[1:]) for e in sources.edits() if not _is_shared(e, hashes)]
            return Status(outgoing, incoming, _conflicts(shared), sources.left_out())

    @contextmanager
    def _visit(self, *, binds: bool = True) -> Iterator[tuple[Sources, Shared]]:
        try:
            if self._folder.exists() and not self._folder.is_dir():
                raise InvalidInputError(f"{self._folder} is a file, not a folder")
            home = Home(self._folder)
            if self._owner is None and not home.path.exists():
                raise InvalidInputError(f"{self._folder} is not synced yet; give a project's name")
            home.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            home.path.mkdir(mode=0o700, exist_ok=True)
            with (
                FileLock(home.path / "lock", timeout=_WAIT_SECONDS, mode=0o600),
                closing(State(home.path / _STATE)) as state,
            ):
                binding = self._binding(home, state)
                if binds and state.binding() is None:
                    state.bind(binding)
                rules = Rules(binding.exclude)
                shared = Shared(self._remote, binding.owner, state, rules)
                try:
                    yield Sources(Path(binding.folder), home, state, rules), shared
                finally:
                    if binds and shared.is_connected:
                        shared.save()
                        if binding != state.binding():
                            state.bind(binding)
        except Timeout:
            raise ConflictError(f"another sync of {self._folder} is still running") from None
        except OSError as error:
            raise StorageError(f"{error.filename or self._folder}: {error.strerror}") from error

    def _binding(self, home: Home, state: State) -> Binding:
        saved = state.binding()
        owner = self._owner or (saved.owner if saved else None)
        if owner is None:
            raise InvalidInputError(f"{self._folder} is not synced yet; give a project's name")
        if saved and saved.owner != owner and (state.seen() or state.pending()):
            raise InvalidInputError(
                f"{self._folder} is synced with {described(saved.owner)}; "
                f"use another folder for {described(owner)}"
            )
        if saved:
            has_moved = home.is_link(self._folder) and not os.path.lexists(saved.folder)
            folder = str(self._folder) if has_moved else saved.folder
        else:  # A link of ours outlasts its home, if that is deleted.
            folder = str(self._folder if home.is_within else self._folder.resolve())
        exclude = (saved.exclude if saved else []) if self._exclude is None else self._exclude
        return Binding(folder, owner, list(exclude), self._route or (saved.route if saved else {}))


def saved_route(folder: Path) -> dict[str, str]:
    path = Home(folder.expanduser().absolute()).path / _STATE
    if not path.exists():
        return {}
    with closing(State(path)) as state:
        return binding.route if (binding := state.binding()) else {}


def _push(sources: Sources, shared: Shared) -> list[Plan]:
    shared.resume()
    sources.forget_wiped()
    return shared.push(sources.edits())


def _pull(sources: Sources, shared: Shared, done: list[Plan]) -> list[Difference]:
    """Move the link to a new generation. Gives what is new in it, but for our own edits."""
    before, texts = sources.staged(), shared.texts()
    shared.save()
    sources.switch(sources.stage(texts))
    outcomes = {each.path: each.outcome for each in done}
    own = {path for path, outcome in outcomes.items() if outcome not in ("merged", "kept")}
    return [each for each in _differences(before, texts) if each.path not in own]


def _report(sources: Sources, shared: Shared, done: list[Plan]) -> Synced:
    pushed = [(str(each.outcome), each.path) for each in done]
    conflicts = _conflicts(shared) + sources.renamed
    return Synced(pushed, conflicts=conflicts, left_out=sources.left_out())


def _conflicts(shared: Shared) -> list[str]:
    return sorted(path for path in shared.hashes() if CONFLICT in path)


def _is_shared(edit: Edit, hashes: dict[str, str]) -> bool:
    return hashes.get(edit.path) == (None if edit.text is None else sha256(edit.text))


def _differences(old: dict[str, str], new: dict[str, str]) -> list[Difference]:
    found = (Difference(path, old.get(path), new.get(path)) for path in sorted({*old, *new}))
    return [each for each in found if each.old != each.new]
