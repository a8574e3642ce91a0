"""Committing edits one by one, so that a crash at any point neither loses nor repeats one."""

from collections.abc import Sequence
from functools import partial
from typing import Literal, Protocol

from solid_memory.errors import ConflictError, DocumentError, InvalidInputError, PolicyError
from solid_memory.files.folder.edits import Plan, new_lines, plan, uploaded
from solid_memory.files.folder.names import Rules, check_names, conflict_copy
from solid_memory.files.folder.state import SEEN, Edit, Pending, State
from solid_memory.files.projects import described
from solid_memory.files.wire import Intent, Owner, Projection, Receipt, Snapshot
from solid_memory.repository.retry import until_done

Missing = Literal["upload", "drop"]


class Remote(Protocol):
    def read(self, owner: Owner) -> Snapshot | None: ...

    def projection(self, owner: Owner) -> Projection: ...

    def commit(self, intent: Intent) -> Receipt: ...

    def has_had(self, owner: Owner, revision: str, committed_at: str) -> bool: ...


class HistoryLostError(ConflictError):
    """The store lacks commits that this machine has seen."""


class Shared:
    """The owner's files as the store last had them, less those that this folder leaves out."""

    def __init__(self, remote: Remote, owner: Owner, state: State, rules: Rules) -> None:
        self._remote, self.owner, self._state, self._rules = remote, owner, state, rules
        self._seen = self._saved = state.seen()
        self._texts: dict[str, str] | None = None
        self.snapshot: Snapshot | None = None
        self.is_connected = False

    def hashes(self) -> dict[str, str]:
        heads = self.snapshot.files if self.snapshot else {}
        live = (path for path, head in heads.items() if not head.tombstone)
        return {path: heads[path].sha256 for path in live if not self._rules.leave_out(path)}

    def texts(self, *, fetch: bool = False) -> dict[str, str]:
        """Verified. Fetching them may bring a newer snapshot."""
        if self._texts is None and self.snapshot and self.hashes() == self._state.bases(SEEN):
            self._texts = self._state.texts(SEEN)
        if self._texts is None or fetch:
            projection = self._remote.projection(self.owner)
            found = projection.texts(self.owner)
            self._take(projection.export.snapshot)
            self._texts = {p: text for p, text in found.items() if not self._rules.leave_out(p)}
        return self._texts

    def refresh(self) -> None:
        before = self.snapshot
        self._take(self._remote.read(self.owner))
        if self.snapshot != before:
            self._texts = None

    def start_over(self, edits: Sequence[Edit], missing: Missing) -> None:
        """After a `HistoryLostError`: take the store as it is, and settle what is owed to it."""
        self._seen = self._saved = None
        texts = self.texts(fetch=True)
        if missing == "upload":
            self._state.start_over(edits, uploaded(edits, self._state.texts(SEEN)))
            return
        parts = {e: part for e in edits if (part := new_lines(e, texts)) is not None}
        copies = {conflict_copy(e.path, part): part for e, part in parts.items() if part.strip()}
        self._state.start_over([*parts], copies)

    def save(self) -> None:
        if self.snapshot and self._texts is not None and self.snapshot != self._saved:
            self._state.see(self.snapshot, self._texts)
            self._saved = self.snapshot

    def resume(self) -> None:
        """Learn what became of a commit that an earlier run left open."""
        if pending := self._state.pending():
            try:
                self._commit(pending)
            except (InvalidInputError, PolicyError):
                if self._state.pending():  # Or else it was refused, and will be planned anew.
                    raise
            self.refresh()

    def push(self, edits: Sequence[Edit]) -> list[Plan]:
        """What was done for each edit that anyone needs to hear of."""
        done: list[Plan] = []
        gone = {edit.path for edit in edits if edit.text is None}

        def attempt(edit: Edit) -> bool | None:
            if self._texts is None or edit is edits[0]:
                check_names({*self.texts(), *(each.path for each in edits)} - gone)
            step = plan(edit, self.texts())
            if self.texts().get(step.path) == step.text:
                self._state.settle(edit)
                done.extend([step] if step.outcome == "kept" else [])
            elif self._try(edit, step):
                done.append(step)
            else:
                self.refresh()
                return None
            return True

        for edit in edits:
            until_done(partial(attempt, edit))
        return done

    def _try(self, edit: Edit, step: Plan) -> bool:
        texts = self.texts()
        intent = Intent.after(self.snapshot, self.owner, step.path, step.text)
        self._state.hold(pending := Pending(intent, edit))
        if (receipt := self._commit(pending)) is None:
            return False
        heads = (self.snapshot.files if self.snapshot else {}) | {step.path: receipt.file}
        self.snapshot = self._seen = Snapshot(
            self.owner, receipt.snapshot, intent.expected_snapshot, receipt.committed_at, heads
        )
        if step.text is None:
            del texts[step.path]
        else:
            texts[step.path] = step.text
        return True

    def _commit(self, pending: Pending) -> Receipt | None:
        try:
            receipt = self._remote.commit(pending.intent)
        except ConflictError:
            self._state.hold(None)
            return None
        except (InvalidInputError, PolicyError) as error:
            if not isinstance(error, DocumentError):
                self._state.hold(None)
            raise
        self._state.settle(pending.edit)
        return receipt

    def _take(self, snapshot: Snapshot | None) -> None:
        if self._seen and not self._follows(self._seen, snapshot):
            raise HistoryLostError(
                f"the store lacks commits of {described(self.owner)} that this folder has synced: "
                "they were erased, or it is another store or an older copy. If it is the right "
                "one, sync with --missing upload to put this folder's files there, or with "
                "--missing drop to keep only the store's"
            )
        self.snapshot = self._seen = snapshot
        self.is_connected = True

    def _follows(self, seen: Snapshot, snapshot: Snapshot | None) -> bool:
        if snapshot is None or not snapshot.files.keys() >= seen.files.keys():
            return False
        return seen.revision in (snapshot.revision, snapshot.parent) or self._remote.has_had(
            self.owner, seen.revision, seen.committed_at
        )
