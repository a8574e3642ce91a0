"""Committing edits one by one, so that a crash at any point neither loses nor repeats an edit."""

from collections.abc import Sequence
from functools import partial
from typing import Literal, Protocol

from solid_memory.errors import ConflictError, DocumentError, InvalidInputError, PolicyError
from solid_memory.files.folder.edits import Plan, apply_edits, new_lines, plan
from solid_memory.files.folder.names import ExcludeRules, check_names, conflict_copy
from solid_memory.files.folder.state import REMOTE, Edit, Pending, State
from solid_memory.files.projects import display_name
from solid_memory.files.wire import Intent, Owner, Projection, Receipt, Snapshot
from solid_memory.repository.retry import until_done

Missing = Literal["upload", "drop"]


class Remote(Protocol):
    """The methods that a synced folder needs from a `FileMemory` or a `FileClient`."""

    def read(self, owner: Owner) -> Snapshot | None: ...

    def projection(self, owner: Owner) -> Projection: ...

    def commit(self, intent: Intent) -> Receipt: ...

    def has_had(self, owner: Owner, revision: str, committed_at: str) -> bool: ...


class HistoryLostError(ConflictError):
    """The store lacks commits that this machine has seen."""


class RemoteFiles:
    """A project's files as last read from the store, without those that the folder excludes."""

    def __init__(self, remote: Remote, owner: Owner, state: State, rules: ExcludeRules) -> None:
        self._remote, self.owner, self._state, self._rules = remote, owner, state, rules
        self._last_snapshot = self._saved_snapshot = state.last_snapshot()
        self._texts: dict[str, str] | None = None
        self.snapshot: Snapshot | None = None
        self.is_connected = False

    def hashes(self) -> dict[str, str]:
        """Return the hash of each current file, by path."""
        heads = self.snapshot.files if self.snapshot else {}
        live = (path for path, head in heads.items() if not head.tombstone)
        return {path: heads[path].sha256 for path in live if not self._rules.excludes(path)}

    def texts(self, *, fetch: bool = False) -> dict[str, str]:
        """Return the verified texts by path. If they must be fetched, the snapshot may advance."""
        if self._texts is None and self.snapshot and self.hashes() == self._state.bases(REMOTE):
            self._texts = self._state.texts(REMOTE)
        if self._texts is None or fetch:
            projection = self._remote.projection(self.owner)
            found = projection.texts(self.owner)
            self._accept_snapshot(projection.export.snapshot)
            self._texts = {p: text for p, text in found.items() if not self._rules.excludes(p)}
        return self._texts

    def refresh(self) -> None:
        """Read the latest snapshot, and raise `HistoryLostError` if known commits are missing."""
        before = self.snapshot
        self._accept_snapshot(self._remote.read(self.owner))
        if self.snapshot != before:
            self._texts = None

    def start_over(self, edits: Sequence[Edit], missing: Missing) -> None:
        """Recover from a `HistoryLostError` by accepting the store and queueing what to push."""
        self._last_snapshot = self._saved_snapshot = None
        texts = self.texts(fetch=True)
        if missing == "upload":
            self._state.start_over(edits, apply_edits(edits, self._state.texts(REMOTE)))
            return
        parts = {e: part for e in edits if (part := new_lines(e, texts)) is not None}
        copies = {conflict_copy(e.path, part): part for e, part in parts.items() if part.strip()}
        self._state.start_over([*parts], copies)

    def save(self) -> None:
        """Save the snapshot and its texts locally, so that the next sync need not fetch them."""
        if self.snapshot and self._texts is not None and self.snapshot != self._saved_snapshot:
            self._state.save_snapshot(self.snapshot, self._texts)
            self._saved_snapshot = self.snapshot

    def resume(self) -> None:
        """Repeat a commit that an earlier run left pending, to learn whether it was stored."""
        if pending := self._state.pending():
            try:
                self._commit(pending)
            except (InvalidInputError, PolicyError):
                # If it is no longer pending, it was refused, and the edit will be planned again.
                if self._state.pending():
                    raise
            self.refresh()

    def push(self, edits: Sequence[Edit]) -> list[Plan]:
        """Commit the edits, and return the plans that are worth reporting to the user."""
        done: list[Plan] = []
        gone = {edit.path for edit in edits if edit.text is None}

        def attempt(edit: Edit) -> bool | None:
            if self._texts is None or edit is edits[0]:
                check_names({*self.texts(), *(each.path for each in edits)} - gone)
            step = plan(edit, self.texts())
            if self.texts().get(step.path) == step.text:
                self._state.mark_pushed(edit)
                done.extend([step] if step.outcome == "kept" else [])
            elif self._try_commit(edit, step):
                done.append(step)
            else:
                self.refresh()
                return None
            return True

        for edit in edits:
            until_done(partial(attempt, edit))
        return done

    def _try_commit(self, edit: Edit, step: Plan) -> bool:
        """Commit one plan, and return False if the store had changed in the meantime."""
        texts = self.texts()
        intent = Intent.after(self.snapshot, self.owner, step.path, step.text)
        self._state.set_pending(pending := Pending(intent, edit))
        if (receipt := self._commit(pending)) is None:
            return False
        heads = (self.snapshot.files if self.snapshot else {}) | {step.path: receipt.file}
        self.snapshot = self._last_snapshot = Snapshot(
            self.owner, receipt.snapshot, intent.expected_snapshot, receipt.committed_at, heads
        )
        if step.text is None:
            del texts[step.path]
        else:
            texts[step.path] = step.text
        return True

    def _commit(self, pending: Pending) -> Receipt | None:
        """Send a pending commit, and return its receipt, or None after a conflict."""
        try:
            receipt = self._remote.commit(pending.intent)
        except ConflictError:
            self._state.set_pending(None)
            return None
        except (InvalidInputError, PolicyError) as error:
            if not isinstance(error, DocumentError):
                self._state.set_pending(None)
            raise
        self._state.mark_pushed(pending.edit)
        return receipt

    def _accept_snapshot(self, snapshot: Snapshot | None) -> None:
        if self._last_snapshot and not self._descends_from(self._last_snapshot, snapshot):
            raise HistoryLostError(
                f"the store lacks commits of {display_name(self.owner)} that this folder has "
                "synced: they were erased, or it is another store or an older copy. If it is the "
                "right one, sync with --missing upload to put this folder's files there, or with "
                "--missing drop to keep only the store's"
            )
        self.snapshot = self._last_snapshot = snapshot
        self.is_connected = True

    def _descends_from(self, old: Snapshot, snapshot: Snapshot | None) -> bool:
        """Return whether the history of `snapshot` includes `old`."""
        if snapshot is None or not snapshot.files.keys() >= old.files.keys():
            return False
        is_recent = old.revision in (snapshot.revision, snapshot.parent)
        return is_recent or self._remote.has_had(self.owner, old.revision, old.committed_at)
