"""Which records a filter could let through, found by their values rather than one by one."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce

import numpy as np

from solid_memory.index.column import Column, Mask
from solid_memory.index.partition import Partition
from solid_memory.model.data import Memory
from solid_memory.model.mapping import Value

_SCALARS = (str, int, float)
Holding = Callable[[str, Sequence[object]], Mask | None]
"""From a field and some values to the slots with any of them, if that is known."""


def candidates(condition: object, holding: Holding) -> Mask | None:
    """At least the slots that pass a valid filter, or None if it could be any of them."""
    found: list[Mask | None] = []
    for key, operand in condition.items() if isinstance(condition, Mapping) else ():
        if key == "$and":
            found += (candidates(each, holding) for each in operand)
        elif key == "$or":
            found.append(either([candidates(each, holding) for each in operand]))
        elif not key.startswith("$") and "." not in key and (values := _required(operand)):
            found.append(holding(key, values))
    known = [mask for mask in found if mask is not None]
    return reduce(np.logical_and, known) if known else None


def either(masks: list[Mask | None]) -> Mask | None:
    known = [mask for mask in masks if mask is not None]
    return reduce(np.logical_or, known) if known and len(known) == len(masks) else None


def _required(condition: object) -> Sequence[object]:
    """Values of which a field must be or hold one. Empty if there is no such list."""
    if not isinstance(condition, Mapping):
        values = [condition]
    elif "$some" in condition:
        inner = condition["$some"]
        # The index does not look into lists within lists.
        return () if isinstance(inner, Mapping) and "$some" in inner else _required(inner)
    else:
        values = condition.get("$in") or [condition.get("$eq")]
    return values if all(isinstance(each, _SCALARS) for each in values) else ()


class FieldIndex:
    """One field's values in one partition. It reads only the records that a call may see."""

    def __init__(self, field: str) -> None:
        self._field = field
        self._slots: defaultdict[object, array[int]] = defaultdict(partial(array, "i"))
        self._read = Column(np.bool_)

    def catch_up(
        self, partition: Partition, visible: Mask, value_of: Callable[[Memory], Value | None]
    ) -> None:
        self._read.pad(len(visible), False)
        unread = (visible > self._read.values).nonzero()[0].tolist()
        field, slots = self._field, self._slots
        for slot, value in zip(unread, map(value_of, map(partition.at, unread)), strict=True):
            found = value.get(field) if value else None
            for each in found if isinstance(found, list | tuple) else (found,):
                if isinstance(each, _SCALARS):
                    slots[each].append(slot)
        if unread:
            self._read.values[unread] = True

    def holding(self, values: Sequence[object]) -> Mask:
        mask = np.zeros(len(self._read), np.bool_)
        for value in values:
            if (slots := self._slots.get(value)) is not None:
                mask[np.array(slots, np.intp)] = True
        return mask
