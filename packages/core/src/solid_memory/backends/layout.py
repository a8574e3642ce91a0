"""Where things are kept in a container. Only memories lie directly in it."""

import os

from solid_memory.model.ids import UUID_LENGTH, is_uuid

VECTORS = "vectors/"
ERASED = "erased/"
SETTINGS = "settings/"
FEED = "feed/"

MIRRORED = ("", VECTORS, ERASED, SETTINGS)
"""In the order to list them: a memory is written after its sidecar."""
WRITE_ONCE = (VECTORS, ERASED)
RESERVED = frozenset(folder.rstrip("/") for folder in (VECTORS, ERASED, SETTINGS, FEED))
"""A pod can't hold a document and a folder of the same name."""


def is_member(name: str) -> bool:
    return "/" not in name


def sidecar_prefix(memory_id: str) -> str:
    return f"{VECTORS}{memory_id}_"


def new_sidecar(memory_id: str) -> str:
    """A name of its own for each version, so that racing writers can't mix theirs up."""
    return sidecar_prefix(memory_id) + os.urandom(6).hex()


def memory_of(name: str) -> str | None:
    """The id of the memory that a document or sidecar belongs to, if that is a UUID."""
    memory_id = name[len(VECTORS) :][:UUID_LENGTH] if name.startswith(VECTORS) else name
    return memory_id if is_uuid(memory_id) else None
