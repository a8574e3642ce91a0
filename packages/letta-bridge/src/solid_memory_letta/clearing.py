"""Removal of a forgotten or erased memory's text from its block."""

import time

from solid_memory_letta.mapping import Json
from solid_memory_letta.merging import added_lines
from solid_memory_letta.server import RefusedError
from solid_memory_letta.sync import Sync

PATIENCE_SECONDS = 120.0
_PAUSE_SECONDS = 0.25


def clear(sync: Sync, block: Json, old: list[str] | None) -> Json:
    """Remove a text from a block, and return the block as it then is.

    `old` holds the versions of the text to remove. Lines that were added to it are kept, but if
    `old` is None, the block is emptied.

    A running agent may write the text back, and we must not store a copy by which to recognise it
    later. So this waits for the agent's runs to end and checks again. It raises `RefusedError` if
    that takes longer than `PATIENCE_SECONDS`.
    """
    server, deadline = sync.server, time.monotonic() + PATIENCE_SECONDS
    kept = added_lines(block["value"], old) if old else ""
    if sync.dry_run:
        return {**block, "value": kept, "tags": []}
    old, agents = old or [block["value"]], server.block_agents(block["id"])
    sync.outdate_prompts(agents)
    while True:
        server.update_block(block["id"], {"value": kept, "tags": []})
        _clear_copies(sync, agents, block["label"], old)
        runs = server.active_runs(agents)
        waited = bool(runs)
        while runs and time.monotonic() < deadline:
            time.sleep(_PAUSE_SECONDS)
            runs &= server.active_runs(agents)
        block = server.block(block["id"]) or {**block, "value": kept}
        if not runs and block["value"] == kept:
            if waited:
                _clear_copies(sync, agents, block["label"], old)
            return block
        if time.monotonic() >= deadline:
            raise RefusedError(
                "it was cleared, but an agent is still running and may write the text back"
            )
        kept = added_lines(block["value"], old)


def _clear_copies(sync: Sync, agents: list[str], label: str, old: list[str]) -> None:
    """Remove the text from the private copies of the block that conversations keep."""
    for agent_id in agents:
        for conversation in sync.server.conversations(agent_id):
            for copy_id in conversation.get("isolated_block_ids") or ():
                copy = sync.server.block(copy_id)
                if copy and copy["label"] == label:
                    sync.server.update_block(copy_id, {"value": added_lines(copy["value"], old)})
