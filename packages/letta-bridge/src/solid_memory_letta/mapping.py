"""Conversion of Letta's records to and from memories.

A record has a `kind`, a `text`, `tags`, and the other fields that Letta keeps for that kind.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import datetime
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any

import solid_memory

if TYPE_CHECKING:
    from solid_memory import Draft, Memory

Json = dict[str, Any]

FRAMEWORK = "letta"
AGENTS = ("agents",)
BLOCKS = ("blocks",)
PASSAGES = ("passages",)
IMPORTED_PREFIX = "file-"
"""The prefix of the key of a record that was imported from an agent file."""
USER_LABELS = ("human", "human[-_/ ]*", "user", "user[-_/ ]*", "system/human", "system/human/*")
BLOCK_SETTINGS = ("label", "description", "limit", "read_only", "metadata")
AGENT_SETTINGS = (
    *("name", "description", "system", "agent_type", "model", "embedding"),
    *("tags", "metadata", "timezone", "message_buffer_autoclear"),
)


def is_shared(label: str | None, patterns: Iterable[str]) -> bool:
    """Return whether a block's label matches any of the patterns, ignoring case."""
    return any(fnmatchcase((label or "").lower(), pattern.lower()) for pattern in patterns)


def for_letta(record: Json) -> Json:
    """Return a record as Letta would store it, with no NUL characters and with sorted tags."""
    tags = sorted({tag.replace("\0", "") for tag in record["tags"]})
    return {**record, "text": record["text"].replace("\0", ""), "tags": tags}


def block_content(block: Mapping[str, Any]) -> Json:
    """Return the fields of a block that are synced."""
    settings = {name: block.get(name) for name in BLOCK_SETTINGS}
    return {
        **settings,
        "metadata": settings["metadata"] or {},
        "text": block["value"],
        "tags": sorted(set(block.get("tags") or ())),
    }


def block_record(content: Json, *, private: bool) -> Json:
    """Return the record to store for a block's content."""
    # An empty block is stored for its settings, but is private because it tells others nothing.
    return {**content, "kind": "block", "private": private or not content["text"].strip()}


def agent_record(agent: Mapping[str, Any], tools: Iterable[str], **more: Any) -> Json:
    """Return the record from which an agent can be restored.

    It leaves out the agent's secrets and its model's endpoint.
    """
    settings = {name: agent[name] for name in AGENT_SETTINGS if agent.get(name)}
    return {
        "kind": "agent",
        "text": f"The settings of the Letta agent {agent.get('name')}",
        "private": True,
        "settings": {**settings, "tags": sorted(settings.get("tags", ())), "tools": sorted(tools)},
        **more,
    }


class LettaMapping:
    """Converts Letta's records to and from memories. A foreign memory is shown as a passage."""

    def to_draft(self, value: Json) -> Draft:
        native = dict(value)
        text, created = native.pop("text"), native.pop("created_at", None)
        fields = {"keywords": native.pop("tags", ())}
        return solid_memory.Draft(
            text,
            native,
            rendered=native["kind"] not in ("block", "passage"),
            private=native.pop("private"),
            fields=fields | ({"created": datetime.fromisoformat(created)} if created else {}),
        )

    def to_value(self, memory: Memory, native: Any) -> Json:
        return {**native, **_content(memory), "kind": native["kind"], "private": memory.private}

    def show_foreign(self, memory: Memory, user: str) -> Json:
        return {**_content(memory), "kind": "passage", "metadata": {}}

    def edited_text(self, value: Json, memory: Memory) -> str:
        return str(value["text"])


def _content(memory: Memory) -> Json:
    return {"text": memory.text, "tags": sorted(memory.keywords)}
