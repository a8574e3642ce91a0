"""Converting between a project's plain name and the IRIs of its `Owner`."""

import unicodedata
from urllib.parse import quote, unquote

from solid_memory.errors import InvalidInputError
from solid_memory.files.wire import Owner

GRAPH = "urn:solid-memory:files"
DEPLOYMENT = "urn:solid-memory:deployment"
CREW = "urn:solid-memory:owner"
CONFLICT = ".conflict-"
"""The marker in the name of a conflict copy, which holds one side of a failed merge."""
_PROJECT = "urn:solid-memory:project:"


def owner_of(project: str | Owner) -> Owner:
    """Find the `Owner` that a project's plain name stands for.

    Args:
        project: The project's name, or an `Owner`, which is returned as it is.

    Returns:
        The owner that synced folders use for this name.

    Raises:
        InvalidInputError: If the name does not have 1 to 100 printable characters.
    """
    if isinstance(project, Owner):
        return project
    name = unicodedata.normalize("NFC", project.strip()) if isinstance(project, str) else ""
    if not 1 <= len(name) <= 100 or not name.isprintable():
        raise InvalidInputError("a project's name must have 1 to 100 printable characters")
    return Owner(DEPLOYMENT, _PROJECT + quote(name, safe=""), CREW)


def name_of(owner: Owner) -> str | None:
    """Return the plain name that stands for an owner, or None if there is no such name."""
    is_plain = (owner.deployment, owner.crew) == (DEPLOYMENT, CREW)
    name = owner.project.removeprefix(_PROJECT)
    return unquote(name) if is_plain and name != owner.project else None


def display_name(owner: Owner) -> str:
    """Return an owner's plain name, or else its crew and project, for use in a message."""
    return name_of(owner) or f"{owner.crew} in {owner.project}"
