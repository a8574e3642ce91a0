"""LangGraph values to and from memories. This is the plugin, and it imports no framework."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import solid_memory

if TYPE_CHECKING:
    from solid_memory import Draft, Memory, RecordMapping

FRAMEWORK = "langgraph"

# Where langmem, deepagents and LangGraph's guides put the text. The first that holds any counts.
_TEXT_PATHS = (("content",), ("content", "content"), ("text",), ("data",), ("memory",))


class Unindexed(dict[str, Any]):
    """A value that was put with `index=False`."""


def _texts(value: dict[str, Any]) -> dict[tuple[str, ...], str]:
    found: dict[tuple[str, ...], str] = {}
    for path in _TEXT_PATHS:
        inner: object = value
        for step in path:
            inner = inner.get(step) if isinstance(inner, dict) else None
        if isinstance(inner, str) and inner:
            found[path] = inner
    return found


def _with(value: dict[str, Any], path: Sequence[str], item: str | None) -> dict[str, Any]:
    return {**value, path[0]: _with(value[path[0]], path[1:], item) if path[1:] else item}


def _render(value: object, indent: str = "") -> str:
    if isinstance(value, dict) and value:
        lines = []
        # Sorted, so that a forgotten value is recognised in any order.
        for key, item in sorted(value.items(), key=lambda pair: str(pair[0])):
            gap = f"\n{indent}  " if isinstance(item, dict) and item else " "
            lines.append(f"{key}:{gap}{_render(item, indent + '  ')}")
        return f"\n{indent}".join(lines)
    if isinstance(value, list | tuple) and value:
        return ", ".join(_render(item, indent) for item in value)
    return value if isinstance(value, str) else json.dumps(value, default=str)


class LangGraphMapping:
    def to_draft(self, value: dict[str, Any]) -> Draft:
        texts = _texts(value)
        native: dict[str, Any] = {"index": False} if isinstance(value, Unindexed) else {}
        if not texts:
            try:
                text = _render(value)
            except RecursionError:
                raise solid_memory.LimitError("the value is nested too deep") from None
            return solid_memory.Draft(text, native | {"value": value}, rendered=True)
        text = next(iter(texts.values()))
        paths = [path for path, found in texts.items() if found == text]
        for path in paths:
            value = _with(value, path, None)
        return solid_memory.Draft(text, native | {"value": value, "text_at": paths})

    def to_value(self, memory: Memory, native: Any) -> dict[str, Any]:
        value: dict[str, Any] = native["value"]
        for path in native.get("text_at", ()):
            value = _with(value, path, memory.text)
        return value

    def show_foreign(self, memory: Memory, user: str) -> dict[str, Any]:
        text = memory.text
        return {
            "kind": "Memory",
            "content": {"content": text},
            "text": text,
            "data": text,
            "memory": text,
        }

    def edited_text(self, value: dict[str, Any], memory: Memory) -> str:
        texts = set(_texts(value).values())
        changed = texts - {memory.text}
        if not texts or len(changed) > 1:
            raise solid_memory.InvalidInputError(
                f"{memory.id} is another app's memory, of which only the text can change; "
                "put one new text in content, text, data or memory"
            )
        return changed.pop() if changed else memory.text


def is_unindexed(memory: Memory) -> bool:
    return json.loads(memory.native or "{}").get("index") is False


@solid_memory.hookimpl
def solid_memory_mappings() -> dict[str, RecordMapping]:
    return {FRAMEWORK: LangGraphMapping()}
