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
from solid_memory.files.folder.home import FolderHome
from solid_memory.files.folder.names import ExcludeRules
from solid_memory.files.folder.pushing import HistoryLostError, Missing, Remote, RemoteFiles
from solid_memory.files.folder.sources import Sources
from solid_memory.files.folder.state import Edit, FolderConfig, State
from solid_memory.files.projects import CONFLICT, display_name, owner_of
from solid_memory.files.wire import Owner, sha256

_WAIT_SECONDS = 120
_STATE = "state.sqlite"


@dataclass
class Synced:
    """The result of a sync or a push."""

    pushed: list[tuple[str, str]] = field(default_factory=list)
    """An `(outcome, path)` pair for each local edit.

    The outcome is "pushed", "merged", "deleted", "conflict", "kept" or "restored". A file is kept
    if it was deleted here but edited elsewhere, and restored in the opposite case.
    """
    pulled: list[str] = field(default_factory=list)
    """The paths that were added or changed by edits from elsewhere."""
    removed: list[str] = field(default_factory=list)
    """The paths that were removed because they were deleted elsewhere."""
    conflicts: list[str] = field(default_factory=list)
    """The paths of the conflict copies. Each is listed until someone deletes it."""
    link: Path | None = None
    """The link to the merged files, which the agent should use. It is None after a push."""
    left_out: list[str] = field(default_factory=list)
    """The paths that were not synced because a pattern excludes them."""


class Difference(NamedTuple):
    """Two versions of a file. A text is None if the file does not exist in that version."""

    path: str
    old: str | None
    new: str | None


class Status(NamedTuple):
    """What a sync would do."""

    outgoing: list[Difference]
    """The local edits that the store does not have."""
    incoming: list[Difference]
    """The changes in the store since the last sync."""
    conflicts: list[str]
    """The paths of the conflict copies in the store."""
    left_out: list[str]
    """The local paths that a pattern excludes."""


class SyncedFolder:
    """A local folder of memory files that is kept the same on several machines.

    The folder remembers `project`, `exclude` and `route`, so they are needed only the first time.

    Besides the errors of `remote`, every method can raise these:

    - `InvalidInputError` if the folder has no project or has another one, or if it holds a file
    that can't be synced, such as a symbolic link or one that is not UTF-8.
    - `ConflictError` if the store lacks commits that the folder has synced, or if another sync of
    the folder is still running after two minutes.
    - `StorageError` if a local file can't be read or written.

    Args:
        remote: The `FileMemory` or `FileClient` to sync with.
        folder: The folder's path. It does not have to exist.
        project: The project's name or `Owner`, which is the same on each machine.
        exclude: Glob patterns for paths not to sync, in addition to the built-in ones.
        route: How the command line reached `remote`. Other callers don't need this.

    Raises:
        InvalidInputError: If the project's name is not valid.
    """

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
        """Push the local edits, write the merged files to a new generation, and link to it.

        Args:
            adopt: Rename the agent's own folder to end in ".original", and put the link in its
                place. Otherwise a folder that has files is left alone, and the link ends in
                ".synced".
            missing: What to do if the store lacks commits that this folder has synced. "upload"
                puts this folder's files in the store, and "drop" keeps only the store's.

        Returns:
            What was pushed and pulled, and the path of the link.

        Raises:
            ConflictError: If the store lacks such commits and `missing` is None.
            InvalidInputError: If another file is in the way of the link or of the renamed folder.
        """
        with self._open() as (sources, remote):
            sources.read()
            # Check the history before repeating a pending commit, which could otherwise start a new
            # history in the wrong store.
            try:
                remote.refresh()
                has_started_over = False
            except HistoryLostError:
                if missing is None:
                    raise
                remote.start_over(sources.edits(), missing)
                has_started_over = True
            done = _push(sources, remote)
            changes = [] if sources.is_current(remote.hashes()) else _pull(sources, remote, done)
            link = sources.link(adopt=adopt)
            remote.save()
            sources.prune(immediately=has_started_over)
            return replace(
                _report(sources, remote, done),
                pulled=[each.path for each in changes if each.new is not None],
                removed=[each.path for each in changes if each.new is None],
                link=link,
            )

    def push(self) -> Synced:
        """Commit the local edits, without changing any of the local files.

        Returns:
            What was pushed. Its `pulled` and `removed` are empty.
        """
        with self._open() as (sources, remote):
            sources.read()
            remote.refresh()
            return _report(sources, remote, _push(sources, remote))

    def stage(self) -> Path:
        """Write the store's files to a new generation, without moving the link.

        Returns:
            The path of the new generation.

        Raises:
            NotFoundError: If the store has no such project.
        """
        with self._open() as (sources, remote):
            remote.refresh()
            if remote.snapshot is None:
                raise NotFoundError(f"there is no project {display_name(remote.owner)}")
            texts = remote.texts(fetch=True)
            remote.save()
            return sources.stage(texts)

    def status(self) -> Status:
        """Find out what a sync would do, without doing it.

        Returns:
            The `outgoing` and `incoming` changes, each with its `path` and its `old` and `new`
                text, and the paths in `conflicts` and `left_out`.
        """
        with self._open(saves_config=False) as (sources, remote):
            sources.read()
            remote.refresh()
            known = sources.last_synced()
            is_up_to_date = hashes_of(known) == remote.hashes()
            incoming = [] if is_up_to_date else _differences(known, remote.texts())
            hashes = remote.hashes()
            outgoing = [Difference(*e[1:]) for e in sources.edits() if not _is_in_store(e, hashes)]
            return Status(outgoing, incoming, _conflicts(remote), sources.left_out())

    @contextmanager
    def _open(self, *, saves_config: bool = True) -> Iterator[tuple[Sources, RemoteFiles]]:
        """Lock the folder, and yield its local and its remote side."""
        try:
            if self._folder.exists() and not self._folder.is_dir():
                raise InvalidInputError(f"{self._folder} is a file, not a folder")
            home = FolderHome(self._folder)
            if self._owner is None and not home.path.exists():
                raise InvalidInputError(f"{self._folder} is not synced yet; give a project's name")
            home.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            home.path.mkdir(mode=0o700, exist_ok=True)
            with (
                FileLock(home.path / "lock", timeout=_WAIT_SECONDS, mode=0o600),
                closing(State(home.path / _STATE)) as state,
            ):
                config = self._resolve_config(home, state)
                if saves_config and state.config() is None:
                    state.set_config(config)
                rules = ExcludeRules(config.exclude)
                remote = RemoteFiles(self._remote, config.owner, state, rules)
                try:
                    yield Sources(Path(config.folder), home, state, rules), remote
                finally:
                    if saves_config and remote.is_connected:
                        remote.save()
                        if config != state.config():
                            state.set_config(config)
        except Timeout:
            raise ConflictError(f"another sync of {self._folder} is still running") from None
        except OSError as error:
            raise StorageError(f"{error.filename or self._folder}: {error.strerror}") from error

    def _resolve_config(self, home: FolderHome, state: State) -> FolderConfig:
        """Combine the settings that were given with those that the folder remembers."""
        saved = state.config()
        owner = self._owner or (saved.owner if saved else None)
        if owner is None:
            raise InvalidInputError(f"{self._folder} is not synced yet; give a project's name")
        if saved and saved.owner != owner and (state.last_snapshot() or state.pending()):
            raise InvalidInputError(
                f"{self._folder} is synced with {display_name(saved.owner)}; "
                f"use another folder for {display_name(owner)}"
            )
        if saved:
            has_moved = home.is_link(self._folder) and not os.path.lexists(saved.folder)
            folder = str(self._folder) if has_moved else saved.folder
        else:  # A link from an earlier sync remains even if its home was deleted.
            folder = str(self._folder if home.is_managed else self._folder.resolve())
        exclude = (saved.exclude if saved else []) if self._exclude is None else self._exclude
        route = self._route or (saved.route if saved else {})
        return FolderConfig(folder, owner, list(exclude), route)


def saved_route(folder: Path) -> dict[str, str]:
    """Return the store or server that the command line last used for a folder."""
    path = FolderHome(folder.expanduser().absolute()).path / _STATE
    if not path.exists():
        return {}
    with closing(State(path)) as state:
        return config.route if (config := state.config()) else {}


def _push(sources: Sources, remote: RemoteFiles) -> list[Plan]:
    remote.resume()
    sources.forget_wiped()
    return remote.push(sources.edits())


def _pull(sources: Sources, remote: RemoteFiles, done: list[Plan]) -> list[Difference]:
    """Move the link to a new generation, and return its changes other than our own edits."""
    before, texts = sources.current_texts(), remote.texts()
    remote.save()
    sources.switch(sources.stage(texts))
    outcomes = {each.path: each.outcome for each in done}
    own = {path for path, outcome in outcomes.items() if outcome not in ("merged", "kept")}
    return [each for each in _differences(before, texts) if each.path not in own]


def _report(sources: Sources, remote: RemoteFiles, done: list[Plan]) -> Synced:
    pushed = [(str(each.outcome), each.path) for each in done]
    conflicts = _conflicts(remote) + sources.renamed
    return Synced(pushed, conflicts=conflicts, left_out=sources.left_out())


def _conflicts(remote: RemoteFiles) -> list[str]:
    return sorted(path for path in remote.hashes() if CONFLICT in path)


def _is_in_store(edit: Edit, hashes: dict[str, str]) -> bool:
    return hashes.get(edit.path) == (None if edit.text is None else sha256(edit.text))


def _differences(old: dict[str, str], new: dict[str, str]) -> list[Difference]:
    found = (Difference(path, old.get(path), new.get(path)) for path in sorted({*old, *new}))
    return [each for each in found if each.old != each.new]
