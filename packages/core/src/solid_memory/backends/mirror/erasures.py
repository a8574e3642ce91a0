"""Removing memories that were erased from a pod from every mirror of it on this machine."""

from collections.abc import Collection
from contextlib import suppress

from solid_memory.backends.layout import ERASED
from solid_memory.backends.mirror.files import OtherMirrors
from solid_memory.backends.protocol import BRIEF_SECONDS
from solid_memory.backends.sqlite.replica import Replica
from solid_memory.errors import StorageError
from solid_memory.model.ids import is_uuid


class MirrorScrubber:
    """Scrubs our own mirror of a pod, and clears erased memories from other identities' mirrors."""

    def __init__(self, replica: Replica, others: OtherMirrors) -> None:
        self._replica = replica
        self._others = others
        self._pending: set[str] = set()
        """The memories that the other mirrors may still hold."""
        self._others_erased = False

    def add(self, names: Collection[str], are_ours: bool) -> None:
        """Note that memories are gone from the pod, whether or not our mirror held them."""
        self._pending.update(names)
        self._others_erased |= not are_ours
        self._replica.on_erasure()

    def scrub_if_others_erased(self) -> None:
        """Scrub now if someone else has erased anything. A failure is retried in the background."""
        if self._others_erased:
            self._others_erased = False
            with suppress(StorageError):
                self.scrub(BRIEF_SECONDS)

    def scrub(self, patience: float) -> None:
        """Remove the erased memories from the other mirrors, and then scrub ours."""
        # Our mirror is scrubbed last. It holds the list of erased memories, which the next opening
        # needs if this process is killed.
        try:
            names, final = set(self._pending), set()
            # The other mirrors must be cleared even if ours can't be read.
            with suppress(StorageError):
                names.update(self._replica.unscrubbed())
                final = {n for n in names if is_uuid(n) and self._replica.has(ERASED + n)}
            self._pending.update(names)
            self._others.erase(final, patience=patience)
            self._others.erase(names - final, are_final=False, patience=patience)
            self._pending.difference_update(names)
        finally:
            self._replica.scrub(patience)
