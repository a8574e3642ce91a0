"""The two ways to name a project: `--name`, or the three IRIs of `--owner`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from solid_memory.files.wire import Owner

owner_option = click.option(
    "--owner", nargs=3, metavar="DEPLOYMENT PROJECT CREW", help="Use three IRIs instead of --name."
)


def named_owner(name: str | None, owner: tuple[str, str, str] | None) -> Owner | None:
    """Return the `Owner` that `--name` or `--owner` names, or None if neither was given."""
    from solid_memory.files.projects import owner_of
    from solid_memory.files.wire import Owner

    if name is None:
        return Owner(*owner) if owner else None
    if owner:
        raise click.UsageError("give either --name or --owner")
    return owner_of(name)
