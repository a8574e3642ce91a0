"""mem0 payloads to and from memories. This is the plugin, and it imports no framework."""

from __future__ import annotations

import hashlib
from datetime import datetime
from typing import TYPE_CHECKING, Any

import solid_memory

if TYPE_CHECKING:
    from solid_memory import Draft, Memory, RecordMapping

FRAMEWORK = "mem0"
_DERIVED = ("data", "hash", "text_lemmatized")


def _derived(text: str) -> dict[str, str]:
    # mem0 hands the lemmatised text only to keyword indexes, and ours does its own stemming.
    digest = hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()
    return {"data": text, "hash": digest, "text_lemmatized": text}


def _time(text: object) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text) if isinstance(text, str) else None
    except ValueError:
        return None
    return moment if moment and moment.tzinfo else None


class Mem0Mapping:
    def to_draft(self, value: dict[str, Any]) -> Draft:
        text = value.get("data")
        has_text = isinstance(text, str)
        derived = [name for name in _DERIVED if name in value] if has_text else []
        return solid_memory.Draft(
            text if isinstance(text, str) else "",
            {"payload": {k: v for k, v in value.items() if k not in derived}, "derived": derived},
            rendered=not has_text,
            # Other frameworks would go on showing what mem0 lets end or expire.
            private=not has_text or bool(value.get("run_id") or value.get("expiration_date")),
            fields={
                "created": _time(value.get("created_at")),
                "modified": _time(value.get("updated_at")),
            },
        )

    def to_value(self, memory: Memory, native: Any) -> dict[str, Any]:
        payload: dict[str, Any] = native["payload"]
        derived = _derived(memory.text)
        for name in native["derived"]:
            payload[name] = derived[name]
        if memory.modified and _time(payload.get("updated_at")) not in (None, memory.modified):
            payload["updated_at"] = memory.modified.isoformat()
        return payload

    def show_foreign(self, memory: Memory, user: str) -> dict[str, Any]:
        return {
            **_derived(memory.text),
            "user_id": user,
            "created_at": (memory.created or memory.updated).isoformat(),
            "updated_at": memory.updated.isoformat(),
        }

    def edited_text(self, value: dict[str, Any], memory: Memory) -> str:
        return str(value.get("data", memory.text))


@solid_memory.hookimpl
def solid_memory_mappings() -> dict[str, RecordMapping]:
    return {FRAMEWORK: Mem0Mapping()}
