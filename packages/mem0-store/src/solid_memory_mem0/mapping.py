"""Conversion of mem0 payloads and relations to and from memories.

This module is the package's plugin entry point, so it must not import mem0.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from typing import TYPE_CHECKING, Any

import solid_memory

if TYPE_CHECKING:
    from solid_memory import Draft, Format, Memory, MemoryStore, PersonalData, RecordMapping

FRAMEWORK = "mem0"
GRAPH = "mem0-graph"
SESSION_FIELDS = ("user_id", "agent_id", "run_id")
_DERIVED = ("data", "hash", "text_lemmatized")


def derived_fields(text: str) -> dict[str, str]:
    """Return the payload fields that are computed from a memory's text, and so are not stored."""
    # mem0 uses the lemmatised text only for keyword indexes, and ours does its own stemming.
    digest = hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()
    return {"data": text, "hash": digest, "text_lemmatized": text}


def _time(text: object) -> datetime | None:
    """Return the time in an ISO 8601 string, or None if it is invalid or has no time zone."""
    try:
        moment = datetime.fromisoformat(text) if isinstance(text, str) else None
    except ValueError:
        return None
    return moment if moment and moment.tzinfo else None


def _modified_at(payload: Mapping[str, Any]) -> datetime | None:
    return _time(payload.get("updated_at") or payload.get("created_at"))


def _end_of(day: object) -> datetime | None:
    """Return the end of a day in UTC, which is when mem0 stops showing a memory that expires."""
    try:
        return datetime.combine(date.fromisoformat(str(day)) + timedelta(days=1), time(), UTC)
    except (ValueError, OverflowError):
        return None


def _agent_of(memory: Memory) -> dict[str, Any]:
    """Return the `agent_id` of another mem0 app's memory, so that agent filters apply to it."""
    if memory.framework == FRAMEWORK and '"agent_id"' in (memory.native or ""):
        with suppress(ValueError, LookupError, TypeError):
            return {"agent_id": json.loads(memory.native or "")["payload"]["agent_id"]}
    return {}


def sentence(relation: Mapping[str, Any]) -> str:
    """Return a relation as text, such as "alice lives in lisbon"."""
    names = (relation[part] for part in ("source", "relationship", "destination"))
    return " ".join(names).replace("_", " ")


class Mem0Mapping:
    """Converts mem0 payloads to and from memories.

    A memory with a `run_id` is private to its app. So is one with an `agent_id`, unless
    `shares_agents` is set.
    """

    def __init__(self, *, shares_agents: bool = False) -> None:
        self._shares_agents = shares_agents

    def to_draft(self, value: dict[str, Any]) -> Draft:
        text = value.get("data")
        has_text = isinstance(text, str)
        derived = [name for name in _DERIVED if name in value] if has_text else []
        native = {"payload": {k: v for k, v in value.items() if k not in derived}}
        of_an_agent = bool(value.get("agent_id"))
        opted_in = {"shared": True} if of_an_agent and self._shares_agents else {}
        return solid_memory.Draft(
            text if isinstance(text, str) else "",
            {**native, "derived": derived, **opted_in},
            rendered=not has_text,
            private=not has_text or bool(value.get("run_id")) or (of_an_agent and not opted_in),
            expires=_end_of(day) if (day := value.get("expiration_date")) else None,
            fields={"modified": _modified_at(value)},
            turn=solid_memory.turn_info(value),
        )

    def to_value(self, memory: Memory, native: Any) -> dict[str, Any]:
        payload: dict[str, Any] = native["payload"]
        derived = derived_fields(memory.text)
        for name in native["derived"]:
            payload[name] = derived[name]
        if memory.modified and _modified_at(payload) not in (None, memory.modified):
            payload["updated_at"] = memory.modified.isoformat()
        return payload

    def show_foreign(self, memory: Memory, user: str) -> dict[str, Any]:
        return {
            **derived_fields(memory.text),
            "user_id": user,
            **_agent_of(memory),
            "created_at": (memory.created or memory.updated).isoformat(),
            "updated_at": memory.updated.isoformat(),
        }

    def edited_text(self, value: dict[str, Any], memory: Memory) -> str:
        return str(value.get("data", memory.text))


class RelationMapping:
    """Converts graph relations to and from memories.

    A relation has a `source`, a `relationship`, a `destination` and mem0's session ids.
    """

    def to_draft(self, value: dict[str, Any]) -> Draft:
        statement = (value["source"], value["relationship"], value["destination"])
        return solid_memory.Draft(
            sentence(value), value, rendered=True, private=True, statement=statement
        )

    def to_value(self, memory: Memory, native: Any) -> dict[str, Any]:
        sentence(native)  # This raises for a damaged record, which the view then skips.
        return dict(native)

    def show_foreign(self, memory: Memory, user: str) -> dict[str, Any]:
        raise solid_memory.InvalidInputError("a graph holds only its own relations")

    def edited_text(self, value: dict[str, Any], memory: Memory) -> str:
        return memory.text


@solid_memory.hookimpl
def solid_memory_mappings() -> dict[str, RecordMapping]:
    return {FRAMEWORK: Mem0Mapping(), GRAPH: RelationMapping()}


@solid_memory.hookimpl
def solid_memory_formats() -> dict[str, Format]:
    from solid_memory_mem0.results import MEM0

    return {FRAMEWORK: MEM0}


def _warn_of_history_file(store: MemoryStore, user: str) -> Iterator[str]:
    """Yield a warning, for an erasure's receipt, that mem0's history file may still hold texts."""
    if FRAMEWORK in store.frameworks():
        yield (
            "If an app uses mem0's own Memory class, and not SolidMemory, its history file still "
            "holds texts and recent messages. That is history_db_path, by default "
            "~/.mem0/history.db; delete the file."
        )


@solid_memory.hookimpl
def solid_memory_personal_data() -> dict[str, PersonalData]:
    return {FRAMEWORK: solid_memory.PersonalData(on_erase=_warn_of_history_file)}
