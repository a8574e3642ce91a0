"""Applying a JSON condition to memories, whichever interface it came from."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from solid_memory.index.column import Mask, joined
from solid_memory.index.partition import Partition
from solid_memory.index.selection import Selection
from solid_memory.model.data import Memory
from solid_memory.model.mapping import Value
from solid_memory.recall.conditions import compile_filter
from solid_memory.recall.narrowing import FieldIndex, candidates, union

Condition = Mapping[str, Any]
_MIN_SLOTS_FOR_INDEX = 64
_MAX_INDEXES = 32


class Reader:
    """Supplies the value that a condition is tested on. This class gives a memory's own fields.

    That suits the owner. An app's subclass gives the record as that app sees it. Keep a reader for
    as long as its store is open, because the indexes of field values are cached for each reader.
    """

    def __init__(self) -> None:
        self.filtered_fields: set[str] = set()
        """The fields in which an earlier filter has required a particular value."""

    def value(self, memory: Memory, user: str | None) -> Value | None:
        """Return the value to test, or None if the memory can't be read."""
        return vars(memory)

    def is_foreign(self, memory: Memory) -> bool:
        """Return whether another app wrote a memory, so that `foreign_where` applies to it."""
        return False

    def shows_foreign_in(self, partition: Partition) -> bool:
        """Return whether the values in a partition can depend on the user that a call names."""
        return False


class ConditionFilter:
    """A compiled condition. Creating one raises `InvalidInputError` if the condition is invalid."""

    def __init__(
        self,
        reader: Reader,
        where: Condition,
        user: str | None = None,
        foreign_where: Condition | None = None,
    ) -> None:
        self._where = where
        self._reader, self._user, self._foreign_where = reader, user, foreign_where
        self._own = compile_filter(where)
        self._foreign = None if foreign_where in (None, where) else compile_filter(foreign_where)

    def passes(self, memory: Memory) -> bool:
        """Return whether a memory meets the condition."""
        if (value := self._reader.value(memory, self._user)) is None:
            return False
        if self._foreign and self._reader.is_foreign(memory):
            return self._foreign(value)
        return self._own(value)

    def candidates(self, selection: Selection) -> Mask | None:
        """Return a mask of the memories that could pass, or None if the indexes can't tell."""
        if not self._where or len(selection.visible) < _MIN_SLOTS_FOR_INDEX:
            return None

        def with_values(field: str, values: Sequence[object]) -> Mask | None:
            # A field is indexed on its second use. For one query, reading a few records is quicker.
            if field not in self._reader.filtered_fields:
                self._reader.filtered_fields.add(field)
                return None
            indexes = (self._index(field, *part) for part in selection.parts)
            return joined([index.with_values(values) for index in indexes], np.bool_)

        conditions = [self._where, *([self._foreign_where] if self._foreign and self._user else [])]
        return union([candidates(each, with_values) for each in conditions])

    def _index(self, field: str, partition: Partition, visible: Mask) -> FieldIndex:
        """Return the index of a field in a partition, brought up to date."""
        reader = self._reader
        key = field, self._user if reader.shows_foreign_in(partition) else None
        indexes = partition.caches.setdefault(reader, {})
        # The index is detached while it changes, so that an exception discards it.
        index: FieldIndex = indexes.pop(key, None) or FieldIndex(field)
        index.catch_up(partition, visible, lambda memory: reader.value(memory, self._user))
        if len(indexes) >= _MAX_INDEXES:
            indexes.clear()
        indexes[key] = index
        return index
