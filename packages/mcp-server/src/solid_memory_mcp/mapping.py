"""Conversion of the tools' records to and from memories."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import solid_memory

if TYPE_CHECKING:
    from solid_memory import Draft, Memory

FRAMEWORK = "mcp"
_NOT_FIELDS = ("text", "conversation")


class McpMapping:
    """Stores a record's text, tags and conversation directly in the fields of a memory."""

    def to_draft(self, value: dict[str, Any]) -> Draft:
        fields = {name: item for name, item in value.items() if name not in _NOT_FIELDS}
        turn = solid_memory.TurnInfo(value.get("conversation"))
        return solid_memory.Draft(value["text"], {}, fields=fields, turn=turn)

    def to_value(self, memory: Memory, native: Any) -> dict[str, Any]:
        return {"text": memory.text, "keywords": list(memory.keywords)}

    def show_foreign(self, memory: Memory, user: str) -> dict[str, Any]:
        return self.to_value(memory, None)

    def edited_text(self, value: dict[str, Any], memory: Memory) -> str:
        return str(value["text"])
