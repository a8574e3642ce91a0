"""`LettaCodeBridge`, which keeps Letta Code's memory folder in sync with file memory."""

import hashlib
import os
import re
import unicodedata
from contextlib import suppress
from pathlib import Path
from typing import Literal

from solid_memory import (
    ConflictError,
    FileMemory,
    Intent,
    InvalidInputError,
    MemoryStore,
    PolicyError,
    in_tenant,
    literal_user,
    owner_of,
)
from solid_memory_letta.code.notes import INDEX, merge_file, with_front_matter
from solid_memory_letta.code.repository import Changes, GitError, Repository
from solid_memory_letta.report import Action, Event, Report

Missing = Literal["upload", "drop"]
_PERSONA_PATHS = re.compile(r"(system/)?persona([-_./].*)?|skills/.*", re.IGNORECASE | re.DOTALL)
_SEEN = ".seen"
_MESSAGE = "chore: bring in memory from solid-memory"


class LettaCodeBridge:
    """Syncs the committed files in Letta Code's memory folder with a project in file memory.

    Changes from the store arrive in the folder's git repository as new commits.
    """

    def __init__(
        self,
        store: MemoryStore,
        folder: str | os.PathLike[str],
        *,
        name: str,
        user: str | None = None,
        tenant: str | None = None,
    ) -> None:
        """Check the arguments. Nothing is synced until `sync` is called.

        Args:
            store: The open store.
            folder: Letta Code's memory folder, which is a git repository.
            name: The project's name in file memory. Use the same one on each machine. The persona
                and the skills go in a second project, `NAME-persona`.
            user: If given, the sections of the project's files become memories about this user.
            tenant: The tenant that the user is in, if any.

        Raises:
            InvalidInputError: If `folder` is not a git repository, `name` is not a valid project
                name, `user` does not name one person, or `tenant` is given without `user`.
        """
        if user is not None and literal_user(user) is None:
            raise InvalidInputError("user must be one label, for whom the memory is about")
        if tenant is not None:
            user = in_tenant(user or "", tenant)
        owner_of(name)  # This raises if the name is not valid for a project.
        self._name = unicodedata.normalize("NFC", name.strip())  # Sections use this form.
        self._files, self._user = FileMemory(store), user
        self._repository = Repository(Path(folder).expanduser().absolute())

    def sync(self, *, dry_run: bool = False, missing: Missing | None = None) -> Report:
        """Merge each side's changes into the other.

        Args:
            dry_run: Report what would change, and write to neither side.
            missing: What to do if the store lacks commits that this folder has synced, as after an
                erasure. "upload" merges the folder's files into the store, and "drop" takes the
                store's version.

        Returns:
            A report of the changes. A file that could not be written is listed there as refused.

        Raises:
            InvalidInputError: If the store lacks commits and `missing` is None, the project is
                about another user, or the repository has no commit.
            StorageError: If git can't be run or fails, or the store can't be reached.
        """
        report = Report(dry_run)
        self._check_user()
        # A project's sections are all shared, so the persona has a project of its own.
        parts = [
            _Project(self._files, self._repository, report, name, missing, is_persona=is_persona)
            for name, is_persona in ((self._name, False), (f"{self._name}-persona", True))
        ]
        for part in parts:
            part.run()
        if self._user is not None and not dry_run:
            self._files.remember(self._name, self._user)
        return report

    def _check_user(self) -> None:
        """Raise if the project is about another user, whose files this agent must not get."""
        if self._user is None:
            return
        sections = self._files.store.browse(framework="files", limit=None).memories
        if others := {each.user for each in sections if each.app == self._name} - {self._user}:
            raise InvalidInputError(
                f"{self._name} is about the user {others.pop()!r}; give {self._user!r} another "
                "--name or, if they are one person, use files remember"
            )


class _Project:
    """The sync of one project in file memory with its part of the repository.

    The merge bases, which are the files as they were when both sides last agreed, are kept under a
    git ref. A file named `_SEEN` beside them names the store's newest commit that this folder has
    synced.
    """

    def __init__(
        self,
        files: FileMemory,
        repository: Repository,
        report: Report,
        name: str,
        missing: Missing | None,
        *,
        is_persona: bool,
    ) -> None:
        self._files, self._repository, self._report = files, repository, report
        self._owner, self._is_persona = owner_of(name), is_persona
        self._ref = f"refs/solid-memory/{hashlib.sha256(name.encode()).hexdigest()[:16]}"
        self._tree = repository.resolve(self._ref)
        self._saved = repository.files(self._tree)
        self._bases = dict(self._saved)
        export = files.export(self._owner)
        self._snapshot, self._stored = export.snapshot, export.texts(self._owner)
        now = export.snapshot
        self._seen = f"{now.revision} {now.committed_at}" if now else None
        seen = self._bases.pop(_SEEN, None)
        if seen and seen != self._seen and not files.has_had(self._owner, *seen.split()):
            if missing is None:
                raise InvalidInputError(
                    f"{name} lacks commits that this folder has synced: they were erased, or this "
                    "is another store or an older copy; choose with --missing upload or "
                    "--missing drop"
                )
            if missing == "upload":
                self._bases.clear()

    def run(self) -> None:
        repository = self._repository
        if (head := repository.resolve("HEAD")) is None:
            raise InvalidInputError(f"{repository.folder} has no commit; start Letta Code first")
        committed, incoming = repository.files(head), dict[str, str | None]()
        unsynced = (committed.keys() & self._stored.keys()) - self._bases.keys()
        # A new agent's stock files are not edits of its own.
        stock = repository.files(repository.template()) if unsynced else {}
        for path in sorted({*committed, *self._stored, *self._bases}):
            if self._is_synced(path) and committed.get(path, "") is not None:
                base = stock.get(path) if path in unsynced else self._bases.get(path)
                incoming |= self._merge(path, base, committed.get(path))
        busy = repository.uncommitted() if incoming else set()
        for path in sorted(incoming.keys() & busy):
            self._emit("refused", path, "it has uncommitted edits, and waits until they are in")
        self._commit_all(head, {path: text for path, text in incoming.items() if path not in busy})
        bases = dict.fromkeys(self._saved) | self._bases | {_SEEN: self._seen}
        changes = {path: text for path, text in bases.items() if text != self._saved.get(path)}
        if changes and not self._report.dry_run:
            repository.save_ref(self._ref, self._tree, changes)

    def _is_synced(self, path: str) -> bool:
        is_hidden = any(part.startswith(".") for part in path.split("/"))
        return not is_hidden and bool(_PERSONA_PATHS.fullmatch(path)) == self._is_persona

    def _merge(self, path: str, base: str | None, ours: str | None) -> Changes:
        """Store the merged file, and return the change that the repository still needs, if any."""
        theirs = self._stored.get(path)
        merged, conflict = merge_file(base, ours, theirs)
        if merged is None and ours is not None and path == INDEX:
            merged = ""  # Letta Code's hook does not let it be deleted.
        if merged is not None and merged != ours:
            merged = with_front_matter(path, merged, ours)
        if merged != theirs:
            try:
                self._store(path, merged)
            except (ConflictError, InvalidInputError, PolicyError) as error:
                self._emit("refused", path, str(error))
                return {}
            self._emit("pulled", path)
        if conflict:
            self._emit("conflict", path, "both versions of the lines were kept")
        self._bases[path] = ours
        return {} if merged == ours else {path: merged}

    def _store(self, path: str, text: str | None) -> None:
        if not self._report.dry_run:
            intent = Intent.after(self._snapshot, self._owner, path, text, "letta-code")
            receipt = self._files.commit(intent)
            self._seen = f"{receipt.snapshot} {receipt.committed_at}"
            # Advance only past our own commit, so that anyone else's makes our next one conflict.
            before, self._snapshot = self._snapshot, self._files.read(self._owner)
            if self._snapshot and self._snapshot.parent != (before.revision if before else None):
                self._snapshot = before

    def _commit_all(self, head: str, changes: Changes) -> None:
        """Commit changes to the repository, all together or, if that fails, one at a time."""
        with suppress(GitError):
            if len(changes) > 1:
                self._commit(head, changes)
                return
        for path, text in changes.items():
            try:
                head = self._commit(head, {path: text})
            except GitError as error:
                self._emit("refused", path, str(error))

    def _commit(self, head: str, changes: Changes) -> str:
        if not self._report.dry_run:
            head = self._repository.commit(head, changes, _MESSAGE)
        self._bases.update(changes)
        for path, text in changes.items():
            self._emit("removed" if text is None else "pushed", path)
        return head

    def _emit(self, action: Action, path: str, reason: str | None = None) -> None:
        self._report.events.append(Event(action, "file", path, reason=reason))
