"""Conversion of the core's records to LangGraph's `Item` and `SearchItem`."""

from datetime import datetime
from typing import Any

from langgraph.store.base import Item, SearchItem

from solid_memory import Memory, Record
from solid_memory_langchain.shapes import Shape


def _value(record: Record, shape: Shape | None) -> dict[str, Any]:
    return shape.show(record.value) if shape and record.is_foreign else record.value


def _created_at(memory: Memory) -> datetime:
    # A value's `created_at` can be in the future, but no item is created after its last update.
    return min(memory.created or memory.updated, memory.updated)


def like_a_cosine(score: float) -> float:
    """Map a `recall` score into LangGraph's usual range of 0 to 1, without changing the order."""
    above_fair = (score - 4) / 4
    return 0.5 + 0.5 * above_fair / (1 + abs(above_fair))


def as_item(record: Record, shape: Shape | None) -> Item:
    memory = record.memory
    return Item(
        namespace=record.collection,
        key=record.key,
        value=_value(record, shape),
        created_at=_created_at(memory),
        updated_at=memory.updated,
    )


def as_search_item(record: Record, shape: Shape | None) -> SearchItem:
    memory = record.memory
    times = _created_at(memory), memory.updated
    return SearchItem(record.collection, record.key, _value(record, shape), *times, record.score)
