"""Where things are kept in a container. Only memories lie directly in it."""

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
"""What is in these is named after a memory, and goes with it."""
MIRRORED = ("", *ATTACHED, ERASED, SETTINGS, FILES)
"""In the order to list them: a memory is written after its sidecar."""
WRITE_ONCE = (VECTORS, ERASED)
RESERVED = frozenset(folder.rstrip("/") for folder in (*MIRRORED[1:], FEED))
"""A pod can't hold a document and a folder of the same name."""
_VERSION = re.compile("[0-9a-f]{12}")


def is_member(name: str) -> bool:
    return "/" not in name


def is_file_history(name: str) -> bool:
    """It can be long, so no mirror holds it."""
    return name.startswith(FILES) and name.count("/") > 1


def is_missing_if_empty(name: str) -> bool:
    """File memory's records that whoever writes next supplies again, if they are missing."""
    return name.startswith(FILES) and not name.endswith("/sections")


def sidecar_prefix(memory_id: str) -> str:
    return f"{VECTORS}{memory_id}_"


def attached_prefixes(memory_id: str) -> tuple[str, ...]:
    return tuple(f"{folder}{memory_id}_" for folder in ATTACHED)


def new_sidecar(memory_id: str) -> str:
    """A name of its own for each version, so that racing writers can't mix theirs up."""
    return sidecar_prefix(memory_id) + os.urandom(6).hex()


def sidecar_name(memory: Memory) -> str | None:
    """The memory's sidecar, if its reference names one of its own. No other is ever read."""
    prefix, ref = sidecar_prefix(memory.id), memory.embedding_ref or ""
    start = memory.url.removesuffix(memory.id) + prefix
    end = ref.removeprefix(start)
    return prefix + end if ref.startswith(start) and _VERSION.fullmatch(end) else None


def memory_of(name: str) -> str | None:
    """The id of the memory that a document, sidecar or annex belongs to, if that is a UUID."""
    memory_id = name.partition("/")[2][:UUID_LENGTH] if name.startswith(ATTACHED) else name
    return memory_id if is_uuid(memory_id) else None
