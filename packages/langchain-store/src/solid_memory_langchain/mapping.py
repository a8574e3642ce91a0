"""Conversion of LangGraph values and LangChain documents to and from memories.

This module is the package's plugin entry point, so it must not import either framework.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import solid_memory

if TYPE_CHECKING:
    from solid_memory import Draft, Memory, PersonalData, RecordMapping

FRAMEWORK = "langgraph"
DOCUMENTS = "langchain"

Path = tuple[str, ...]
# The fields in which langmem, deepagents and LangGraph's guides put an item's text. The first one
# that is not empty becomes the memory's text.
_TEXT_PATHS = (("content",), ("content", "content"), ("text",), ("data",), ("memory",))
_LONGEST_NAME = 200


class ItemValue(dict[str, Any]):
    """An item's value, together with the settings and dates to store with it."""

    settings: Mapping[str, Any] = MappingProxyType({})
    """The `index` and `ttl` arguments of the put, if it had any."""
    expires: datetime | None = None
    dates: Mapping[str, datetime] | None = None


def settings_of(memory: Memory) -> dict[str, Any]:
    """Return the data stored with an item's memory, which includes any `index` and `ttl`."""
    native: dict[str, Any] = json.loads(memory.native or "{}")
    return native


def _text_at(value: object, path: Sequence[str]) -> str | None:
    for step in path:
        value = value.get(step) if isinstance(value, dict) else None
    return value if isinstance(value, str) and value else None


def _texts(value: object, paths: Sequence[Path] = _TEXT_PATHS) -> dict[Path, str]:
    return {path: text for path in paths if (text := _text_at(value, path))}


def _paths_to(value: object, text: str, path: Path = ()) -> Iterator[Path]:
    """Yield the path of each field in a value that equals a text."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _paths_to(item, text, (*path, key))
    elif value == text:
        yield path


def _replace_at(value: dict[str, Any], path: Sequence[str], item: str | None) -> dict[str, Any]:
    """Return a copy of a value in which the field at a path is replaced."""
    return {**value, path[0]: _replace_at(value[path[0]], path[1:], item) if path[1:] else item}


def _render(value: object, indent: str = "") -> str:
    """Return a value as `name: value` lines, for an item that has no text field."""
    if isinstance(value, dict) and value:
        lines = []
        # Sort the keys, so that a forgotten value is recognised whatever their order.
        for key, item in sorted(value.items(), key=lambda pair: str(pair[0])):
            gap = f"\n{indent}  " if isinstance(item, dict) and item else " "
            lines.append(f"{key}:{gap}{_render(item, indent + '  ')}")
        return f"\n{indent}".join(lines)
    if isinstance(value, list | tuple) and value:
        return ", ".join(_render(item, indent) for item in value)
    return value if isinstance(value, str) else json.dumps(value, default=str)


def without_turn_fields(value: dict[str, Any]) -> dict[str, Any]:
    """Return a value without a valid `conversation` or `created_at`, unless it has nothing else."""
    name, created = solid_memory.turn_info(value)
    # Some apps keep a whole transcript under "conversation", and that must stay searchable.
    is_name = name and len(name) <= _LONGEST_NAME and "\n" not in name
    left_out = {"conversation": is_name, "created_at": created}
    if not (is_name or created):
        return value
    return {key: item for key, item in value.items() if not left_out.get(key)} or value


def text_fields(memory: Memory) -> dict[str, Any]:
    """Return a memory's text in each field that langmem and LangGraph's guides read."""
    text = memory.text
    return {
        "kind": "Memory",
        "content": {"content": text},
        "text": text,
        "data": text,
        "memory": text,
    }


class LangGraphMapping:
    """Converts LangGraph values to and from memories.

    `foreign` is the function that returns the value to show for a foreign memory.
    """

    def __init__(self, foreign: Callable[[Memory], dict[str, Any]] | None = None) -> None:
        self._foreign = foreign or text_fields

    def to_draft(self, value: dict[str, Any]) -> Draft:
        item = value if isinstance(value, ItemValue) else ItemValue(value)
        native: dict[str, Any] = {**item.settings, "value": value}
        former_text = None
        if texts := _texts(value):
            text = next(iter(texts.values()))
            native["text_at"] = [path for path, found in texts.items() if found == text]
            for path in native["text_at"]:
                native["value"] = _replace_at(native["value"], path, None)
        else:
            try:
                text = _render(content := without_turn_fields(value))
                former_text = None if content is value else _render(value)
            except RecursionError:
                raise solid_memory.LimitError("the value is nested too deep") from None
            except (TypeError, ValueError) as error:
                message = f"the value can't be stored as JSON: {error}"
                raise solid_memory.InvalidInputError(message) from None
        return solid_memory.Draft(
            text,
            native,
            rendered=not texts,
            fields=item.dates,
            expires=item.expires,
            turn=solid_memory.turn_info(value),
            former_text=former_text,
        )

    def to_value(self, memory: Memory, native: Any) -> dict[str, Any]:
        value: dict[str, Any] = native["value"]
        for *steps, last in native.get("text_at", ()):
            parent = value
            for step in steps:
                parent = parent[step]
            parent[last] = memory.text
        return value

    def show_foreign(self, memory: Memory, user: str) -> dict[str, Any]:
        value = self._foreign(memory)
        if not isinstance(value, dict):
            raise solid_memory.InvalidInputError("foreign= must be a function that gives a dict")
        return value

    def edited_text(self, value: dict[str, Any], memory: Memory) -> str:
        shown = self._foreign(memory)
        shown_at = [*_paths_to(shown, memory.text)]
        # Also look in the usual text fields, except those that were shown with another string.
        usual = [path for path in _TEXT_PATHS if not _text_at(shown, path)]
        texts = set(_texts(value, shown_at + usual).values())
        changed = texts - {memory.text}
        if value != shown and (not texts or len(changed) > 1):
            raise solid_memory.InvalidInputError(
                f"{memory.id} is another app's memory, of which only the text can change; "
                f"put one new text in {' or '.join('.'.join(path) for path in shown_at + usual)}"
            )
        return changed.pop() if changed else memory.text


class DocumentMapping:
    """Converts documents, given as `{"text": ..., "metadata": ...}`, to and from memories."""

    def to_draft(self, value: dict[str, Any]) -> Draft:
        return solid_memory.Draft(value["text"], {"metadata": value["metadata"]})

    def to_value(self, memory: Memory, native: Any) -> dict[str, Any]:
        return {"text": memory.text, "metadata": dict(native["metadata"])}

    def show_foreign(self, memory: Memory, user: str) -> dict[str, Any]:
        return {"text": memory.text, "metadata": {}}

    def edited_text(self, value: dict[str, Any], memory: Memory) -> str:
        return str(value["text"])


@solid_memory.hookimpl
def solid_memory_mappings() -> dict[str, RecordMapping]:
    return {FRAMEWORK: LangGraphMapping(), DOCUMENTS: DocumentMapping()}


@solid_memory.hookimpl
def solid_memory_personal_data() -> dict[str, PersonalData]:
    from solid_memory_langchain.namespaces import personal_data

    return {FRAMEWORK: personal_data()}
