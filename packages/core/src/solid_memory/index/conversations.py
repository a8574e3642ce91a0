"""Linking the memories that share a `generated_by`, as the turns of one conversation."""

import numpy as np

from solid_memory.index.column import Column, Mask


class Conversations:
    """The conversation of each slot in a partition, and the turns next to it.

    `numbers` holds each slot's conversation number. `before` and `after` hold the slots of the
    previous and the next turn. In all three, -1 means that there is none.
    """

    def __init__(self) -> None:
        self.by_name: dict[str, int] = {}
        self.numbers = Column(np.intp)
        self.before = Column(np.intp)
        self.after = Column(np.intp)
        self._unlinked: set[int] = set()

    def extend(self, names: list[str | None]) -> None:
        """Append slots, given the conversation of each, or None for a memory that has none."""
        known = self.by_name
        self.numbers.extend([-1 if n is None else known.setdefault(n, len(known)) for n in names])

    def remove(self, slot: int) -> None:
        """Note that a slot has died, so that the next `link` joins the turns on either side."""
        if slot < len(self.before) and (number := int(self.numbers.values[slot])) >= 0:
            self._unlinked.add(number)

    def keep(self, alive: Mask) -> None:
        """Drop the dead slots and renumber the rest. The next `link` rebuilds all the links."""
        self.numbers.keep(alive)
        numbers, names = self.numbers.values, list(self.by_name)
        used, numbers[numbers >= 0] = np.unique(numbers[numbers >= 0], return_inverse=True)
        self.by_name = {names[old]: new for new, old in enumerate(used.tolist())}
        self.before, self.after, self._unlinked = Column(np.intp), Column(np.intp), set()

    def link(self, alive: Mask, created: Column) -> None:
        """Update `before` and `after` for the conversations that have changed.

        Turns are ordered by `created`, and then by the order in which this machine received them.
        """
        numbers = self.numbers.values
        changed = self._unlinked.union(numbers[len(self.before) :].tolist()) - {-1}
        self._unlinked.clear()
        self.before.pad(len(numbers), -1)
        self.after.pad(len(numbers), -1)
        if not changed:
            return
        is_changed = np.zeros(len(self.by_name) + 1, np.bool_)
        is_changed[list(changed)] = True
        slots = is_changed[numbers].nonzero()[0]
        self.before.values[slots] = self.after.values[slots] = -1
        slots = slots[alive[slots]]
        slots = slots[np.lexsort((created.values[slots], numbers[slots]))]
        together = numbers[slots[1:]] == numbers[slots[:-1]]
        self.before.values[slots[1:][together]] = slots[:-1][together]
        self.after.values[slots[:-1][together]] = slots[1:][together]
