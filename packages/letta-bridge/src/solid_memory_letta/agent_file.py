"""The reader for Letta's `.af` files, identity records `restore` can turn into an agent."""

import hashlib
import json
import os
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct, field

from solid_memory import AdapterRecord, Entry, InvalidInputError, LeftOut, LimitError, Put, Source
from solid_memory_letta.mapping import (
    AGENTS,
    BLOCKS,
    FRAMEWORK,
    IMPORTED_PREFIX,
    USER_LABELS,
    Json,
    agent_record,
    block_content,
    block_record,
    is_shared,
)

_MAX_BYTES = 256 * 1024 * 1024


class _Block(Struct):
    """A memory block in an agent file."""

    value: str
    label: str
    id: str | None = None
    description: str | None = None
    limit: int | None = None
    read_only: bool | None = None
    tags: list[str] | None = None
    metadata: Json | None = None
    old_metadata: Json | None = field(default=None, name="metadata_")


class _Tool(Struct):
    """A tool in an agent file."""

    name: str
    id: str | None = None


class _Tag(Struct):
    """A tag that is written as an object rather than a string."""

    tag: str


class _Model(Struct):
    """The config of an agent's LLM or embedding model."""

    handle: str | None = None


class _Agent(Struct):
    """An agent, with the fields of both the current and the older file format."""

    name: str
    description: str | None = None
    system: str | None = None
    agent_type: str | None = None
    timezone: str | None = None
    message_buffer_autoclear: bool | None = None
    metadata: Json | None = None
    tags: list[str | _Tag] | None = None
    llm_config: _Model | None = None
    embedding_config: _Model | None = None
    block_ids: list[str] | None = None
    memory_blocks: list[_Block] | None = None
    core_memory: list[_Block] | None = None
    tool_ids: list[str] | None = None
    tools: list[str | _Tool] | None = None
    messages: list[msgspec.Raw] | None = None


class _File(Struct):
    """The top level of an agent file."""

    agents: list[_Agent] | None = None
    blocks: list[_Block] | None = None
    tools: list[_Tool] | None = None
    files: list[msgspec.Raw] | None = None


def read(source: Source) -> Iterator[Entry]:
    """Yield a record for each block and agent in a file, and a notice for what is left out."""
    file = _load(source)
    blocks = {block.id: block for block in file.blocks or ()}
    tools = {tool.id: tool.name for tool in file.tools or ()}
    keys: dict[int, str] = {}
    names: dict[str, int] = {}
    for number, agent in enumerate(file.agents or (), 1):
        where, links = f"agent {number}", {}
        if not blocks.keys() >= set(agent.block_ids or ()):
            raise InvalidInputError(f"{where} has a block that is not in the file")
        names[agent.name] = names.get(agent.name, 0) + 1
        identity = [source.user, agent.name, names[agent.name]]
        own = [*(agent.memory_blocks or ()), *(agent.core_memory or ())]
        for at, block in enumerate([*(blocks[each] for each in agent.block_ids or ()), *own], 1):
            if id(block) not in keys:
                keys[id(block)] = _key(*identity, block.label, block.value)
                yield Entry(f"{where}, block {at}", _block(block, keys[id(block)], source.user))
            links[keys[id(block)]] = {"key": keys[id(block)], "label": block.label}
        used = [tools[each] for each in agent.tool_ids or () if each in tools]
        used += [each if isinstance(each, str) else each.name for each in agent.tools or ()]
        value = agent_record(
            _settings(agent), set(used), user=source.user, blocks=links, archive=None
        )
        put = Put(AGENTS, _key(*identity, sorted(links), value["settings"]), value)
        yield Entry(where, AdapterRecord(FRAMEWORK, "default", put))
        for _ in agent.messages or ():
            yield Entry(where, LeftOut("messages of a Letta agent"))
    for block in blocks.values():
        if id(block) not in keys:
            key = _key(source.user, block.label, block.value)
            yield Entry(f"block {block.id}", _block(block, key, source.user))
    for _ in file.files or ():
        yield Entry("files", LeftOut("files of a Letta agent"))


def _load(source: Source) -> _File:
    if source.file.seek(0, os.SEEK_END) > _MAX_BYTES:
        raise LimitError(f"an agent file may have at most {_MAX_BYTES:,} bytes")
    with source.text() as opened:
        text = opened.read()
    try:
        # letta-client gives an export as a string, which people then save with json.dump.
        if text.lstrip().startswith('"'):
            text = msgspec.json.decode(text, type=str)
        file = msgspec.json.decode(text, type=_File, strict=False)
        if file.agents is not None:
            return file
        # In the older format, the top level is a single agent.
        agent = msgspec.json.decode(text, type=_Agent, strict=False)
    except msgspec.DecodeError as error:
        raise InvalidInputError(f"it is not a Letta agent file: {error}") from None
    except RecursionError:
        raise LimitError("it is nested too deeply") from None
    if agent.core_memory is None:
        raise InvalidInputError("it is not a Letta agent file: it has no agents or core_memory")
    return _File([agent])


def _key(*parts: Any) -> str:
    """Return a key made from a record's content, since a file's ids are unique only within it."""
    return (
        IMPORTED_PREFIX
        + hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]
    )


def _block(block: _Block, key: str, user: str | None) -> AdapterRecord:
    given = msgspec.structs.asdict(block) | {"metadata": block.metadata or block.old_metadata}
    user = user if is_shared(block.label, USER_LABELS) else None
    value = block_record(block_content(given), private=user is None)
    return AdapterRecord(FRAMEWORK, "default", Put(BLOCKS, key, value, user))


def _settings(agent: _Agent) -> Json:
    return msgspec.structs.asdict(agent) | {
        "tags": [each if isinstance(each, str) else each.tag for each in agent.tags or ()],
        "model": agent.llm_config and agent.llm_config.handle,
        "embedding": agent.embedding_config and agent.embedding_config.handle,
    }
