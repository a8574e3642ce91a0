"""Finding the records that could pass a filter from indexes of values, without testing each."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce

import numpy as np

from solid_memory.index.column import Column, Mask
from solid_memory.index.facets import AnySpelling, spelt_as
from solid_memory.index.partition import Partition
from solid_memory.index.words import fold_label
from solid_memory.model.data import Memory
from solid_memory.model.mapping import Value

_SCALARS = (str, int, float)
WithValues = Callable[[str, Sequence[object]], Mask | None]
"""A function that returns the slots with any of some values in a field, or None if it can't
tell."""


def candidates(condition: object, with_values: WithValues) -> Mask | None:
    """Return a mask of at least the slots that pass a valid filter, or None if any could."""
    found: list[Mask | None] = []
    for key, operand in condition.items() if isinstance(condition, Mapping) else ():
        if key == "$and":
            found += (candidates(each, with_values) for each in operand)
        elif key == "$or":
            found.append(union([candidates(each, with_values) for each in operand]))
        elif not key.startswith("$") and "." not in key and (values := _required_values(operand)):
            found.append(with_values(key, values))
    known = [mask for mask in found if mask is not None]
    return reduce(np.logical_and, known) if known else None


def union(masks: list[Mask | None]) -> Mask | None:
    """Return the union of some masks, or None if there are none or any of them is None."""
    known = [mask for mask in masks if mask is not None]
    return reduce(np.logical_or, known) if known and len(known) == len(masks) else None


def _required_values(condition: object) -> Sequence[object]:
    """Return values of which a field must equal or contain one, or none if that is not known."""
    if not isinstance(condition, Mapping):
        values = [condition]
    elif "$some" in condition:
        inner = condition["$some"]
        # The index does not look into lists within lists.
        return () if isinstance(inner, Mapping) and "$some" in inner else _required_values(inner)
    elif "$ieq" in condition:
        return [AnySpelling(fold_label(condition["$ieq"]))]
    else:
        values = condition.get("$in") or [condition.get("$eq")]
    return values if all(isinstance(each, _SCALARS) for each in values) else ()


class FieldIndex:
    """The slots that have each value of one field, in one partition.

    It reads a record only once a call is allowed to see it.
    """

    def __init__(self, field: str) -> None:
        self._field = field
        self._slots: defaultdict[object, array[int]] = defaultdict(partial(array, "i"))
        self._read = Column(np.bool_)

    def catch_up(
        self, partition: Partition, visible: Mask, value_of: Callable[[Memory], Value | None]
    ) -> None:
        """Index the visible slots that have not been read yet."""
        self._read.pad(len(visible), False)
        unread = (visible > self._read.values).nonzero()[0].tolist()
        field, slots, memories = self._field, self._slots, map(partition.memory_at, unread)
        for slot, value in zip(unread, map(value_of, memories), strict=True):
            found = value.get(field) if value else None
            for each in found if isinstance(found, list | tuple) else (found,):
                if isinstance(each, _SCALARS):
                    slots[each].append(slot)
        if unread:
            self._read.values[unread] = True

    def with_values(self, values: Sequence[object]) -> Mask:
        """Return a mask of the slots whose field equals or contains any of the values."""
        mask = np.zeros(len(self._read), np.bool_)
        for value in spelt_as(values, self._slots):
            if (slots := self._slots.get(value)) is not None:
                mask[np.array(slots, np.intp)] = True
        return mask
