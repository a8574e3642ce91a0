"""Which memories of a partition follow each other in a conversation, by `generated_by`."""

from array import array
from collections.abc import Sequence

import numpy as np

from solid_memory.model.data import Memory
from solid_memory.search.column import Column, Mask


class Conversations:
    """For each slot: its conversation's number, and the slots before and after it, or -1."""

    def __init__(self) -> None:
        self.numbers = Column(np.intp)
        self.before = Column(np.intp)
        self.after = Column(np.intp)
        self.slots: list[array[int]] = []
        self._by_name: dict[str, int] = {}
        self._unlinked: set[int] = set()

    def extend(self, memories: Sequence[Memory]) -> None:
        numbers = [-1] * len(memories)
        for at, memory in enumerate(memories):
            if memory.generated_by is not None:
                number = self._by_name.setdefault(memory.generated_by, len(self.slots))
                if number == len(self.slots):
                    self.slots.append(array("q"))
                self.slots[number].append(len(self.numbers) + at)
                self._unlinked.add(number)
                numbers[at] = number
        self.numbers.extend(numbers)
        for links in (self.before, self.after):
            links.extend(np.full(len(memories), -1))

    def remove(self, slot: int) -> None:
        if slot < len(self.numbers) and (number := int(self.numbers.values[slot])) >= 0:
            self._unlinked.add(number)

    def link(self, alive: Mask, created: Column) -> None:
        """Turns of the same moment are in the order in which this machine got them."""
        while self._unlinked:
            slots = np.array(self.slots[self._unlinked.pop()])
            self.before.values[slots] = self.after.values[slots] = -1
            slots = slots[alive[slots]]
            slots = slots[np.argsort(created.values[slots], kind="stable")]
            self.before.values[slots[1:]] = slots[:-1]
            self.after.values[slots[:-1]] = slots[1:]
