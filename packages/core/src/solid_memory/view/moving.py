"""Moving another store's records in: checked, and safe to repeat."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import islice
from operator import add

from solid_memory.backends.protocol import ABSENT
from solid_memory.errors import ConflictError, InvalidInputError, PolicyError, StorageError
from solid_memory.model.data import Memory, Values
from solid_memory.progress import Progress, reporting
from solid_memory.store.ledger import Ledger
from solid_memory.view.lookup import Found, Lookup
from solid_memory.view.values import Put
from solid_memory.view.writing import Writer

_BATCH = 256
_REFUSALS = (InvalidInputError, PolicyError)


@dataclass
class Moved:
    """What became of each record that was found."""

    found: int = 0
    copied: int = 0
    """Written, and read back."""
    unchanged: int = 0
    """Here already."""
    newer_here: int = 0
    """Changed here after its last change there, and left so."""
    withheld: int = 0
    """Erased or forgotten here, and not brought back."""
    refused: list[str] = field(default_factory=list, repr=False)
    """The key and the cause for each record that can't be stored."""

    def __add__(self, other: "Moved") -> "Moved":
        return Moved(*map(add, vars(self).values(), vars(other).values()))

    def counted(self, total: int | None) -> "Moved":
        if total not in (None, self.found):
            raise StorageError(
                f"the source counts {total:,} records and gave {self.found:,}; "
                "stop whatever writes to it, and repeat"
            )
        return self

    def check(self) -> "Moved":
        if self.refused:
            raise InvalidInputError(
                f"{len(self.refused):,} of {self.found:,} records can't be stored; the rest "
                f"were moved. Put these right, and repeat: {'; '.join(self.refused[:10])}"
            )
        return self


class Mover:
    def __init__(
        self,
        ledger: Ledger,
        lookup: Lookup,
        writer: Writer,
        embed: Callable[[list[Put]], list[Put]] | None,
    ) -> None:
        self._backend = ledger.backend
        self._lookup = lookup
        self._writer = writer
        self._embed = embed or list
        self._moved = Moved()

    def run(self, puts: Iterable[Put], total: int | None, progress: Progress) -> Moved:
        rest, moved = iter(puts), self._moved
        with reporting("Moving", progress) as report:
            while batch := list(islice(rest, _BATCH)):
                self._backend.refresh()
                if needed := [each for put in batch if (each := self._needed(put))]:
                    self._write(self._embed(needed))
                moved.found += len(batch)
                report(moved.found, total)
        return moved.counted(total)

    def _find(self, put: Put) -> Found:
        return self._lookup.find(put.collection, put.key, None, self._backend.replica.get)

    def _needed(self, put: Put) -> Put | None:
        try:
            values, found = self._writer.values(put)[0], self._find(put)
        except _REFUSALS as error:
            self._refuse(put, error)
            return None
        if found.live is None:
            if found.is_unused:
                return put._replace(if_match=ABSENT)
            self._moved.withheld += 1
        elif _holds(here := found.live.memory, values):
            self._moved.unchanged += 1
        elif (
            not here.is_expired and (changed := values.get("modified")) and changed >= here.updated
        ):
            return put._replace(if_match=here.etag)
        else:
            self._moved.newer_here += 1
        return None

    def _write(self, puts: list[Put]) -> None:
        try:
            written = self._writer.write(puts)
        except ConflictError:
            self._write([each for put in puts if (each := self._needed(put))])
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
            elif (live := self._find(put).live) and _holds(
                live.memory, self._writer.values(put)[0]
            ):
                self._moved.copied += 1
            else:
                raise StorageError(f"{put.key!r} does not read back as it was written; repeat")

    def _refuse(self, put: Put, error: Exception) -> None:
        self._moved.refused.append(f"{put.key!r} in {put.collection}: {error}")


def _holds(memory: Memory, values: Values) -> bool:
    return (memory.text, memory.native) == (values["text"], values["native"])
