"""The state that the bridge keeps between syncs, other than merge bases.

It is stored in the annexes of one record, so every machine has it. It holds ids but no text, so it
is safe to keep after the memories that it names are erased.
"""

from collections.abc import Callable
from datetime import UTC, datetime

from solid_memory import Annex, Annexes, Memory, StorageError, View
from solid_memory_letta.mapping import Json

_COLLECTION, _KEY = ("sync",), "state"


class State:
    """A set of named JSON objects in the store. In a dry run, changes are not saved."""

    def __init__(self, view: View, *, dry_run: bool = False) -> None:
        self._view = view
        self._dry_run = dry_run
        record = view.known(_COLLECTION, [_KEY]).get(_KEY)
        self._memory = record.memory if record else None

    def get(self, name: str) -> Json:
        """Return the object with a name, which is empty if none is stored."""
        return _data(self._annexes(name).get(self._memory) if self._memory else None)

    def change(self, name: str, change: Callable[[Json], Json]) -> Json:
        """Replace an object with the result of `change`, and return the new object.

        `change` is called again if another machine wrote the object in the meantime.
        """
        wanted = change(old := self.get(name))
        if wanted == old or self._dry_run:
            return wanted

        def revise(annex: Annex | None) -> Annex | None:
            return Annex(data) if (data := change(_data(annex))) else None

        self._annexes(name).revise([(self._memory or self._create(), revise)])
        return self.get(name)

    def set(self, name: str, **values: object) -> None:
        """Set some fields of an object, and keep its other fields."""
        self.change(name, lambda old: old | values)

    def _annexes(self, name: str) -> Annexes:
        return self._view.annexes(name, outlast_edits=True)

    def _create(self) -> Memory:
        record = self._view.known(_COLLECTION, [_KEY]).get(_KEY)
        # The time makes the text unique, so it is not withheld if an earlier one was forgotten.
        text = f"The state of the Letta bridge since {datetime.now(UTC).isoformat()}"
        value = {"kind": "state", "text": text, "private": True}
        self._memory = record.memory if record else self._view.put(_COLLECTION, _KEY, value)
        if self._memory is None:
            raise StorageError("the state of the Letta bridge can't be stored; repeat")
        return self._memory


def _data(annex: Annex | None) -> Json:
    return annex.data if annex and isinstance(annex.data, dict) else {}
