"""The core's own plugin. Each hook imports what it supplies only when it is called."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from solid_memory.plugins.hookspecs import Format, PersonalData, hookimpl

if TYPE_CHECKING:
    import click

    from solid_memory.backends.protocol import Backend, BackendOptions
    from solid_memory.recall.embedding import Embed


def _open_pod(location: str, options: BackendOptions) -> Backend:
    from solid_memory.backends.pod.backend import PodBackend

    return PodBackend(location, options)


@hookimpl
def solid_memory_backends() -> dict[str, Callable[[str, BackendOptions], Backend]]:
    from solid_memory.backends.sqlite.backend import open_folder, open_in_memory
    from solid_memory.store.location import FOLDER, IN_MEMORY

    return {FOLDER: open_folder, IN_MEMORY: open_in_memory, "http": _open_pod, "https": _open_pod}


@hookimpl
def solid_memory_embedders() -> dict[str, Callable[[], Embed]]:
    from solid_memory.recall.embedders.multilingual import load_multilingual
    from solid_memory.recall.embedders.onnx import MINILM, MULTILINGUAL, load_minilm

    return {MINILM: load_minilm, MULTILINGUAL: load_multilingual}


@hookimpl
def solid_memory_formats() -> dict[str, Format]:
    from solid_memory.transfer.formats import jsonl, markdown, mcp_graph, pasted, spreadsheet, trig

    # If two formats recognise a file, the later one reads it. So the most general come first.
    return {
        "list": pasted.LIST,
        "csv": spreadsheet.CSV,
        "tsv": spreadsheet.TSV,
        "markdown": markdown.MARKDOWN,
        "jsonl": jsonl.JSONL,
        "trig": trig.TRIG,
        "mcp": mcp_graph.MCP,
    }


@hookimpl
def solid_memory_commands() -> dict[str, click.Command]:
    from solid_memory.cli import (
        access,
        account,
        changing,
        doctor,
        erasing,
        files,
        reading,
        setup,
        transfer,
    )

    commands = (
        c
        for each in (setup, reading, changing, erasing, account, access, doctor, files, transfer)
        for c in each.COMMANDS
    )
    return {str(command.name): command for command in commands}


@hookimpl
def solid_memory_personal_data() -> dict[str, PersonalData]:
    from solid_memory.files.sections import stop_following_user
    from solid_memory.model.profile import FRAMEWORK

    return {FRAMEWORK: PersonalData(on_erase=stop_following_user)}
