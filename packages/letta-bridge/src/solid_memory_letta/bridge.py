"""`LettaBridge`: one Letta agent in sync with its user's store."""

import os
from collections.abc import Iterable
from typing import Any

from letta_client import Letta

from solid_memory import (
    Fleet,
    InvalidInputError,
    MemoryStore,
    StoreFor,
    View,
    Views,
    freed_lock,
    in_tenant,
    literal_user,
    open_stores,
)
from solid_memory_letta.blocks import sync_blocks
from solid_memory_letta.mapping import ABOUT_THE_USER, AGENTS, FRAMEWORK, Json, agent_record
from solid_memory_letta.passages import sync_passages
from solid_memory_letta.report import Event, Report
from solid_memory_letta.server import Server
from solid_memory_letta.state import State
from solid_memory_letta.sync import Sync

Store = str | os.PathLike[str] | MemoryStore | Fleet | StoreFor | None


def view_of(store: Store, user: str, app: str, options: dict[str, Any]) -> View:
    if literal_user(user) is None:
        raise InvalidInputError("user must be one label, for whom the agent's memory is about")
    return Views(open_stores(store, **options), FRAMEWORK, app).of(user)


class LettaBridge:
    def __init__(
        self,
        client: Letta,
        store: Store = None,
        *,
        agent_id: str,
        user: str,
        tenant: str | None = None,
        shared: Iterable[str] | bool | None = None,
        app: str = "default",
        **options: Any,
    ) -> None:
        """`shared` has patterns for the labels of the blocks that other frameworks may see.

        True means the default ones, and False turns all sharing off. None keeps the last choice.
        `options` are those of `MemoryStore`, if `store` is a location.
        """
        if not isinstance(agent_id, str) or not agent_id.strip():
            raise InvalidInputError("agent_id must be the id of a Letta agent")
        self._server = Server(client)
        user = in_tenant(user, tenant)
        self._view = view_of(store, user, app, options)
        self._shared = _checked(shared)
        self._lock = freed_lock()
        self.agent_id, self.user = agent_id, user

    def sync(self, *, dry_run: bool = False, was: str | None = None) -> Report:
        """Carry each side's changes to the other. A dry run writes to neither.

        `was` is the label under which the same person was synced until now.
        """
        with self._lock:
            view, report = self._view, Report(dry_run)
            agent = self._server.agent(self.agent_id)
            record = view.known(AGENTS, [self.agent_id]).get(self.agent_id)
            before, state = record.value if record else {}, State(view, dry_run=dry_run)
            shared = self._settings(state, before, was)
            is_chosen = self._shared is not None
            sync = Sync(self._server, view, state, report, agent, self.user, shared, is_chosen, was)
            blocks, archive = sync_blocks(sync, before.get("blocks", {})), before.get("archive")
            # Before the passages, as those can take long and a forgotten text is in these.
            sync.recompile_prompts()
            with sync.trying(Event("pushed", "archive", self.agent_id)):
                archive = sync_passages(sync, archive, {each["key"] for each in blocks.values()})
            sync.recompile_prompts()
            tools = (tool["name"] for tool in agent.get("tools") or ())
            after = agent_record(
                agent, tools, user=self.user, shared=shared, blocks=blocks, archive=archive
            )
            if not dry_run and after | {"tags": []} != before:
                with sync.trying(Event("pulled", "agent", self.agent_id)):
                    if view.put(AGENTS, self.agent_id, after) is None:
                        raise InvalidInputError("its settings were forgotten; unforget that record")
            return report

    def _settings(self, state: State, record: Json, was: str | None) -> list[str] | None:
        """They are saved before any memory is, so that no later sync shares more by mistake."""
        name = f"agent {self.agent_id}"
        saved = state.get(name) or record
        if saved.get("user", self.user) not in (self.user, was):
            raise InvalidInputError(
                f"{self.agent_id} is synced for the user {saved['user']!r}, and its memory "
                f"can't also be about {self.user!r}; to correct the label, give the old as --was"
            )
        chosen = saved.get("shared", [*ABOUT_THE_USER]) if self._shared is None else self._shared
        shared = chosen if isinstance(chosen, list) else None
        state.set(name, user=self.user, shared=shared)
        return shared


def _checked(shared: Iterable[str] | bool | None) -> list[str] | bool | None:
    if shared is None or isinstance(shared, bool):
        return [*ABOUT_THE_USER] if shared else shared
    patterns = [shared] if isinstance(shared, str) else list(shared)
    if not all(isinstance(each, str) for each in patterns):
        raise InvalidInputError("shared must be a list of block labels or patterns, or False")
    return patterns
