"""Moving records in from a framework's own store, so that each is verified and a repeat is safe."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import islice
from operator import add

from solid_memory.backends.protocol import ABSENT
from solid_memory.errors import ConflictError, InvalidInputError, PolicyError, StorageError
from solid_memory.model.data import Values
from solid_memory.model.mapping import Put
from solid_memory.model.reconcile import Action, Existing, Incoming, has_values, reconcile
from solid_memory.model.times import now
from solid_memory.progress import Progress, reporting
from solid_memory.repository.repository import Repository
from solid_memory.store.lookup import Found
from solid_memory.store.writing import Writer

_BATCH = 256
_REFUSALS = (InvalidInputError, PolicyError)


@dataclass
class Moved:
    """The result of `View.move_in`: how many records had each outcome. Results can be added."""

    found: int = 0
    """How many records the source gave."""
    copied: int = 0
    """How many were written, and then read back correctly."""
    unchanged: int = 0
    """How many were already here."""
    newer_here: int = 0
    """How many were left alone, because they changed here after their last change in the source."""
    withheld: int = 0
    """How many were not written, because they have been erased or forgotten here."""
    refused: list[str] = field(default_factory=list, repr=False)
    """The key and the cause for each record that can't be stored."""

    def __add__(self, other: "Moved") -> "Moved":
        return Moved(*map(add, vars(self).values(), vars(other).values()))

    def counted(self, total: int | None) -> "Moved":
        """Check that the source gave as many records as it said it has, and return this result.

        Args:
            total: The source's own count, or None to skip the check.

        Raises:
            StorageError: If the numbers differ.
        """
        if total not in (None, self.found):
            raise StorageError(
                f"the source counts {total:,} records and gave {self.found:,}; "
                "stop whatever writes to it, and repeat"
            )
        return self

    def check(self) -> "Moved":
        """Check that no record was refused, and return this result.

        Raises:
            InvalidInputError: If any was. The message lists the first ten.
        """
        if self.refused:
            raise InvalidInputError(
                f"{len(self.refused):,} of {self.found:,} records can't be stored; the rest "
                f"were moved. Put these right, and repeat: {'; '.join(self.refused[:10])}"
            )
        return self


class Mover:
    """Writes the records that `reconcile` accepts, or in a dry run only counts them."""

    def __init__(
        self,
        repository: Repository,
        writer: Writer,
        embed: Callable[[list[Put]], list[Put]] | None = None,
        *,
        unapplied: Repository | None = None,
    ) -> None:
        """`unapplied` makes this a dry run, and holds what earlier steps would have written."""
        self._repository, self._writer = repository, writer
        self._dry_run = unapplied is not None
        self._against_unapplied: Mover | None = (
            Mover(unapplied, writer.on(unapplied)) if unapplied else None
        )
        self._embed = embed or list
        self._moved = Moved()

    def run(self, puts: Iterable[Put], total: int | None, progress: Progress) -> Moved:
        """Move the records in batches, as `View.move_in` describes."""
        rest, moved = iter(puts), self._moved
        with reporting("Moving", progress) as report:
            while batch := list(islice(rest, _BATCH)):
                self._repository.refresh()
                needed = [each for put in batch if (each := self._plan(put))]
                if self._dry_run:
                    moved.copied += len(needed)
                elif needed:
                    self._write(self._embed(needed))
                moved.found += len(batch)
                report(moved.found, total)
        return moved.counted(total)

    def decide(self, put: Put, values: Values) -> tuple[Action, Found]:
        """Return what becomes of a put that sets these values, and what its key holds now."""
        found = self._find(put)
        current = found.live.memory if found.live else None
        with self._repository.locked_index(refresh=False) as index:
            blocked = self._writer.is_forgotten(index, values["text"], put.user, put.collection)
        existing = Existing(current, blocked or not (current or found.is_unused))
        incoming = Incoming(_content(values), values.get("modified"))
        return reconcile(incoming, existing, now()).action, found

    def _find(self, put: Put) -> Found:
        read = self._repository.resources.get
        return self._writer.lookup.find(put.collection, put.key, None, read)

    def _plan(self, put: Put) -> Put | None:
        """Return the put with its condition if it must be written. Otherwise count it."""
        try:
            action, found = self.decide(put, values := self._writer.values(put)[0])
            if self._against_unapplied and action in (Action.CREATE, Action.REPLACE):
                action = self._against_unapplied.decide(put, values)[0]
        except _REFUSALS as error:
            self._refuse(put, error)
            return None
        if action in (Action.CREATE, Action.REPLACE):
            return put._replace(if_match=found.live.memory.etag if found.live else ABSENT)
        self._moved.unchanged += action is Action.UNCHANGED
        self._moved.newer_here += action is Action.KEEP
        self._moved.withheld += action is Action.WITHHOLD
        return None

    def _write(self, puts: list[Put]) -> None:
        """Write puts and read them back. A refused batch is halved to find the records at fault."""
        try:
            written = self._writer.write(puts)
        except ConflictError:
            self._write([each for put in puts if (each := self._plan(put))])
            return
        except _REFUSALS as error:
            if len(puts) == 1:
                self._refuse(puts[0], error)
            else:
                self._write(puts[: len(puts) // 2])
                self._write(puts[len(puts) // 2 :])
            return
        for put, memory in zip(puts, written, strict=True):
            if memory is None:
                self._moved.withheld += 1
            elif (live := self._find(put).live) and has_values(
                live.memory, _content(self._writer.values(put)[0])
            ):
                self._moved.copied += 1
            else:
                raise StorageError(f"{put.key!r} does not read back as it was written; repeat")

    def _refuse(self, put: Put, error: Exception) -> None:
        self._moved.refused.append(f"{put.key!r} in {put.collection}: {error}")


def _content(values: Values) -> Values:
    return {"text": values["text"], "native": values["native"]}
