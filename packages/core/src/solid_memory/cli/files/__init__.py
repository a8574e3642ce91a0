"""The `files` command group, for synced folders and the file memory protocol."""

import click

from solid_memory.cli.files import folders, history, protocol, serving

COMMANDS = (
    click.Group(
        "files",
        [c for each in (folders, history, protocol, serving) for c in each.COMMANDS],
        help="Keep a folder of memory files the same on all your machines, with its history.",
    ),
)
