"""The names of the resources in a container. Only memories are directly in it, not in a folder."""

import os
import re

from solid_memory.model.data import Memory
from solid_memory.model.ids import UUID_LENGTH, is_uuid
from solid_memory.model.profile import FILES

VECTORS = "vectors/"
ANNEXES = "annexes/"
ERASED = "erased/"
SETTINGS = "settings/"
FEED = "feed/"
FORMAT = SETTINGS + "format"

ATTACHED = (VECTORS, ANNEXES)
"""The folders whose resources are named after a memory, and are erased with it."""
MIRRORED = ("", *ATTACHED, ERASED, SETTINGS, FILES)
"""The folders that a mirror copies, in listing order: a memory is written after its sidecar."""
WRITE_ONCE = (VECTORS, ERASED)
"""The folders whose resources are never overwritten."""
RESERVED = frozenset(folder.rstrip("/") for folder in (*MIRRORED[1:], FEED))
"""Names that no memory may have, because a pod can't hold a document and a folder of one name."""
_VERSION = re.compile("[0-9a-f]{12}")


def is_member(name: str) -> bool:
    """Return whether a resource is directly in the container, and not in one of its folders."""
    return "/" not in name


def is_file_history(name: str) -> bool:
    """Return whether a resource is part of file memory's history, which is too long to mirror."""
    return name.startswith(FILES) and name.count("/") > 1


def is_missing_if_empty(name: str) -> bool:
    """Return whether a resource counts as missing when it is empty.

    This applies to the records of file memory that the next writer recreates if they are missing.
    """
    return name.startswith(FILES) and not name.endswith("/sections")


def sidecar_prefix(memory_id: str) -> str:
    """Return the prefix of the names of a memory's sidecars."""
    return f"{VECTORS}{memory_id}_"


def attached_prefixes(memory_id: str) -> tuple[str, ...]:
    """Return the prefixes of the names of a memory's sidecars and annexes."""
    return tuple(f"{folder}{memory_id}_" for folder in ATTACHED)


def new_sidecar(memory_id: str) -> str:
    """Return a new sidecar name. Each version has its own, so concurrent writers don't collide."""
    return sidecar_prefix(memory_id) + os.urandom(6).hex()


def sidecar_name(memory: Memory) -> str | None:
    """Return the name of a memory's sidecar, or None if `embedding_ref` names anything else.

    No other reference is ever followed.
    """
    prefix, ref = sidecar_prefix(memory.id), memory.embedding_ref or ""
    start = memory.url.removesuffix(memory.id) + prefix
    end = ref.removeprefix(start)
    return prefix + end if ref.startswith(start) and _VERSION.fullmatch(end) else None


def memory_of(name: str) -> str | None:
    """Return the id of the memory that a document, sidecar or annex belongs to, if it is a UUID."""
    memory_id = name.partition("/")[2][:UUID_LENGTH] if name.startswith(ATTACHED) else name
    return memory_id if is_uuid(memory_id) else None
