"""Creation of a new Letta agent from the stored copy of an old one."""

from contextlib import suppress
from typing import Any, NamedTuple

from letta_client import Letta

from solid_memory import InvalidInputError, NotFoundError, Record, Scope, View, in_tenant
from solid_memory_letta.audience import claim
from solid_memory_letta.blocks import block_state_key, save_history
from solid_memory_letta.bridge import LettaBridge, Store, view_of
from solid_memory_letta.mapping import (
    AGENTS,
    BLOCK_SETTINGS,
    BLOCKS,
    IMPORTED_PREFIX,
    Json,
    block_content,
    for_letta,
)
from solid_memory_letta.passages import archive_state_key
from solid_memory_letta.report import Event, Report
from solid_memory_letta.server import LettaError, RefusedError, Server
from solid_memory_letta.state import State


class Restored(NamedTuple):
    """The result of `restore`.

    Attributes:
        agent_id: The new agent's id.
        report: The report of the new agent's first sync.
        missing_tools: The names of the old agent's tools that the server does not have.
    """

    agent_id: str
    report: Report
    missing_tools: list[str]


def restore(
    client: Letta,
    store: Store = None,
    *,
    agent: str,
    user: str,
    tenant: str | None = None,
    name: str | None = None,
    model: str | None = None,
    embedding: str | None = None,
    app: str = "default",
    **options: Any,
) -> Restored:
    """Create a new Letta agent from the stored blocks, passages and settings of an old one.

    The new agent uses the same memories as the old one, not copies of them. Tools are attached by
    name. Messages, secrets and files are not restored.

    Args:
        client: The client for the Letta server on which to create the agent.
        store: The store, in any form that `LettaBridge` takes.
        agent: The old agent's id or name.
        user: The person whom the agent's memory is about.
        tenant: The tenant that the user is in, if any.
        name: The new agent's name. The default is the old agent's.
        model: The handle of the LLM. The default is the old agent's.
        embedding: The handle of the embedding model. The default is the old agent's.
        app: The app name under which the old agent was synced.
        **options: Further arguments for `MemoryStore`, if `store` is a location.

    Returns:
        The new agent's id, the report of its first sync, and the tools that the server lacks.

    Raises:
        NotFoundError: If the store has no such agent for this user.
        InvalidInputError: If `agent` matches several agents, no model is known or given, or
            `client` or `user` is invalid.
        LettaError: If the server can't be reached or refuses a request. If only the first sync
            failed, the agent exists, and the message gives its id.
    """
    user = in_tenant(user, tenant)
    server, view = Server(client), view_of(store, user, app, options)
    old = _find(view, agent, user).value
    given = {"name": name, "model": model, "embedding": embedding}
    settings = old["settings"] | {key: value for key, value in given.items() if value}
    if not settings.get("model"):
        raise InvalidInputError("the agent's model is not known; give one")
    entries = [each for each in old["blocks"].values() if not each.get("detached")]
    records = view.known(BLOCKS, [each["key"] for each in entries])
    with server.request("list tools"):
        tools = {each: client.tools.list(name=each).items for each in settings.pop("tools")}
    tool_ids = [found[0].id for found in tools.values() if found]

    blocks: list[Json] = []
    made: Json = {}
    try:
        for entry in entries:
            with server.request(f"create the block {entry['label']}"):
                fields = _block_fields(entry, records.get(entry["key"]))
                blocks.append(server.no_retry.blocks.create(**fields).to_dict())
        made = _create_agent(server, settings, tool_ids, [block["id"] for block in blocks])
        archive = old["archive"] and {**old["archive"], "id": server.new_archive(made)}
        links = _link(view, user, entries, records, blocks, archive)
        view.put(AGENTS, made["id"], {**old, "user": user, "blocks": links, "archive": archive})
    except BaseException:
        # Delete what was created, since syncing an unlinked agent would duplicate its memories.
        with suppress(LettaError), server.request("undo the restore"):
            if made:
                client.agents.delete(made["id"])
            for block in blocks:
                client.blocks.delete(block["id"])
        raise
    try:
        report = LettaBridge(client, view.store, agent_id=made["id"], user=user, app=app).sync()
    except LettaError as error:
        raise LettaError(f"{error}; sync the new agent {made['id']} to finish") from None
    report.events[:0] = [
        Event("pushed", "block", each["label"], records[each["key"]].memory.id)
        for each in entries
        if each["key"] in records
    ]
    return Restored(made["id"], report, [each for each, found in tools.items() if not found])


def _find(view: View, agent: str, user: str) -> Record:
    agents = [each for each in view.list(Scope(AGENTS)) if each.value["user"] in (user, None)]
    found = [each for each in agents if agent in (each.key, each.value["settings"].get("name"))]
    if not found:
        raise NotFoundError(f"the store has no Letta agent {agent} for the user {user!r}")
    if found[1:]:
        raise InvalidInputError(f"{agent} could be {' or '.join(each.key for each in found[:3])}")
    return found[0]


def _block_fields(entry: Json, record: Record | None) -> Json:
    """Return the fields for creating a block. It is empty if its memory was forgotten or erased."""
    if record is None:
        return {"label": entry["label"], "value": ""}
    value = for_letta(record.value)
    fields = {name: value[name] for name in (*BLOCK_SETTINGS, "tags") if value[name] is not None}
    return {**fields, "value": value["text"]}


def _create_agent(server: Server, settings: Json, tool_ids: list[str], blocks: list[str]) -> Json:
    try:
        with server.request("create the agent"):
            return server.no_retry.agents.create(
                **settings, block_ids=blocks, tool_ids=tool_ids, include_base_tools=False
            ).to_dict()
    except RefusedError as error:
        models = " and ".join(filter(None, (settings["model"], settings.get("embedding"))))
        raise LettaError(f"{error}; if it does not have {models}, give others") from None


def _link(
    view: View,
    user: str,
    entries: list[Json],
    records: dict[str, Record],
    blocks: list[Json],
    archive: Json | None,
) -> Json:
    """Save the sync state that ties the new blocks and archive to the existing memories.

    Return the new agent's blocks by id, each with its `key` and `label`.
    """
    state, links = State(view), {}
    for entry, block in zip(entries, blocks, strict=True):
        record = records.get(entry["key"])
        memory = record.memory if record else None
        state.set(
            block_state_key(block["id"]),
            key=entry["key"],
            memory=memory and memory.id,
            cleared=memory is None,
        )
        if entry["key"].startswith(IMPORTED_PREFIX):
            claim(state, entry["key"], user)
        if memory:
            save_history(view, block["id"], memory, {"bases": [block_content(block)]})
        links[block["id"]] = {"key": entry["key"], "label": entry["label"]}
    if archive:
        state.set(archive_state_key(archive["id"]), home=archive["home"])
    return links
