"""The package's plugin entry point. It must not import the Letta client."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from solid_memory import Format, PersonalData, hookimpl
from solid_memory_letta.mapping import AGENTS, FRAMEWORK, LettaMapping

if TYPE_CHECKING:
    import click

    from solid_memory import Entry, MemoryStore, RecordMapping, Source

_OWN_KEYS = r'"(block_ids|core_memory|in_context_message_ids|preserve_on_migration|tool_type)"\s*:'


@hookimpl
def solid_memory_mappings() -> dict[str, RecordMapping]:
    return {FRAMEWORK: LettaMapping()}


@hookimpl
def solid_memory_formats() -> dict[str, Format]:
    return {"letta": Format((".af",), read=_read_agent_file, recognises=_is_agent_file)}


def _read_agent_file(source: Source) -> Iterator[Entry]:
    from solid_memory_letta.agent_file import read

    return read(source)


def _is_agent_file(head: str) -> bool:
    return head.lstrip().startswith("{") and re.search(_OWN_KEYS, head) is not None


@hookimpl
def solid_memory_commands() -> dict[str, click.Command]:
    from solid_memory_letta.commands import letta

    return {"letta": letta}


@hookimpl
def solid_memory_personal_data() -> dict[str, PersonalData]:
    return {FRAMEWORK: PersonalData(on_erase=_agents_of)}


def _agents_of(store: MemoryStore, user: str) -> Iterator[str]:
    """Yield a sentence, for an erasure's receipt, about what remains of each of a user's agents.

    The agents' records are not erased, because the next sync needs them to clear the text in Letta.
    """
    if FRAMEWORK not in store.frameworks():
        return
    for memory in store.browse(framework=FRAMEWORK, user="", limit=None).memories:
        if memory.collection == AGENTS and json.loads(memory.native or "{}").get("user") == user:
            yield (
                f"The Letta agent {memory.key} keeps its copies until its next sync, and its "
                f"messages until you delete it. Its settings ({memory.id}), its blocks with no "
                "user, such as the persona, and the sync state, which has the user's label, "
                "stay here."
            )
