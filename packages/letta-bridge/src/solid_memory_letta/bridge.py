"""`LettaBridge`, which keeps one Letta agent in sync with its user's store."""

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
from solid_memory_letta.mapping import AGENTS, FRAMEWORK, USER_LABELS, Json, agent_record
from solid_memory_letta.passages import sync_passages
from solid_memory_letta.report import Event, Report
from solid_memory_letta.server import Server
from solid_memory_letta.state import State
from solid_memory_letta.sync import Sync

Store = str | os.PathLike[str] | MemoryStore | Fleet | StoreFor | None


def view_of(store: Store, user: str, app: str, options: dict[str, Any]) -> View:
    """Open the store that holds a user's memories, and return the app's view of it."""
    if literal_user(user) is None:
        raise InvalidInputError("user must be one label, for whom the agent's memory is about")
    return Views(open_stores(store, **options), FRAMEWORK, app).of(user)


class LettaBridge:
    """Syncs a Letta agent's blocks and archival passages with a store, in both directions.

    The blocks and passages become memories, and the user's foreign memories become passages. The
    sync state is kept in the store, so any machine can continue the sync.
    """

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
        """Open the store. Nothing is sent to Letta until `sync` is called.

        Args:
            client: The client for the Letta server.
            store: A folder, a pod container's URL, an open `MemoryStore`, a `Fleet`, or a function
                from a user to a location. With None, the default store is opened.
            agent_id: The agent's id, which is not its name.
            user: The person whom the agent's memory is about.
            tenant: The tenant that the user is in, if any.
            shared: Patterns for the labels of the blocks that other frameworks may see. True means
                the default labels, such as `human`, and False turns all sharing off. None keeps the
                last choice, or uses the default labels if there was none.
            app: The app's name. Only agents of different apps see each other's memories.
            **options: Further arguments for `MemoryStore`, if `store` is a location.

        Raises:
            InvalidInputError: If `client` is not a `Letta`, `agent_id` is blank, `user` does not
                name one person, or `shared` holds anything but strings.
            StorageError: If the store can't be opened.
        """
        if not isinstance(agent_id, str) or not agent_id.strip():
            raise InvalidInputError("agent_id must be the id of a Letta agent")
        self._server = Server(client)
        user = in_tenant(user, tenant)
        self._view = view_of(store, user, app, options)
        self._shared = _check_shared(shared)
        self._lock = freed_lock()
        self.agent_id, self.user = agent_id, user

    def sync(self, *, dry_run: bool = False, was: str | None = None) -> Report:
        """Copy each side's changes to the other.

        Args:
            dry_run: Report what would change, and write to neither side.
            was: The user's previous label, if you are correcting the label of the same person.

        Returns:
            A report of the changes. An item that either side refused is listed there rather than
            raised, and the next sync tries it again.

        Raises:
            LettaError: If the server can't be reached, rejects the key, or refuses a request that
                the whole sync needs.
            NotFoundError: If Letta has no such agent.
            InvalidInputError: If the agent was synced for another user, who is not `was`.
        """
        with self._lock:
            view, report = self._view, Report(dry_run)
            agent = self._server.agent(self.agent_id)
            record = view.known(AGENTS, [self.agent_id]).get(self.agent_id)
            before, state = record.value if record else {}, State(view, dry_run=dry_run)
            shared = self._save_settings(state, before, was)
            explicit = self._shared is not None
            sync = Sync(self._server, view, state, report, agent, self.user, shared, explicit, was)
            blocks, archive = sync_blocks(sync, before.get("blocks", {})), before.get("archive")
            # Recompile first, as the prompts may hold a forgotten text and passages can be slow.
            sync.recompile_prompts()
            with sync.attempt(Event("pushed", "archive", self.agent_id)):
                archive = sync_passages(sync, archive, {each["key"] for each in blocks.values()})
            sync.recompile_prompts()
            tools = (tool["name"] for tool in agent.get("tools") or ())
            after = agent_record(
                agent, tools, user=self.user, shared=shared, blocks=blocks, archive=archive
            )
            if not dry_run and after | {"tags": []} != before:
                with sync.attempt(Event("pulled", "agent", self.agent_id)):
                    if view.put(AGENTS, self.agent_id, after) is None:
                        raise InvalidInputError("its settings were forgotten; unforget that record")
            return report

    def _save_settings(self, state: State, record: Json, was: str | None) -> list[str] | None:
        """Save the agent's user and sharing patterns, and return the patterns.

        They are saved before any memory is, so that no later sync shares more by mistake.
        """
        name = f"agent {self.agent_id}"
        saved = state.get(name) or record
        if saved.get("user", self.user) not in (self.user, was):
            raise InvalidInputError(
                f"{self.agent_id} is synced for the user {saved['user']!r}, and its memory "
                f"can't also be about {self.user!r}; to correct the label, give the old as --was"
            )
        chosen = saved.get("shared", [*USER_LABELS]) if self._shared is None else self._shared
        shared = chosen if isinstance(chosen, list) else None
        state.set(name, user=self.user, shared=shared)
        return shared


def _check_shared(shared: Iterable[str] | bool | None) -> list[str] | bool | None:
    if shared is None or isinstance(shared, bool):
        return [*USER_LABELS] if shared else shared
    patterns = [shared] if isinstance(shared, str) else list(shared)
    if not all(isinstance(each, str) for each in patterns):
        raise InvalidInputError("shared must be a list of block labels or patterns, or False")
    return patterns
