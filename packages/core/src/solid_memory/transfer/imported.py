"""The summary of an import."""

from collections import Counter
from dataclasses import dataclass, field

from solid_memory.model.data import Memory


@dataclass
class Imported:
    """The result of `import_memories`. After a dry run, it says what would have happened."""

    found: int = 0
    """The number of memories in the files."""
    imported: int = 0
    """The memories that were written to the store."""
    unchanged: int = 0
    """The memories that the store already had."""
    repeated: int = 0
    """The memories that repeat an earlier one in the files."""
    kept: int = 0
    """The memories that differ from the store's version, which was kept."""
    withheld: int = 0
    """The memories that the store has erased or forgotten, and that were not brought back."""
    clashing: int = 0
    """The memories that were not imported, because something else has their key or id."""
    replaced: int = 0
    """The part of `imported` that replaced an older version."""
    forgotten: int = 0
    """The store's memories that were forgotten, because a backup says so."""
    erased: int = 0
    """The store's memories that were erased, because a backup says so."""
    left_out: Counter[str] = field(default_factory=Counter)
    """The other parts of the files, counted by the reason that they were not imported."""
    formats: list[str] = field(default_factory=list, compare=False)
    """The names of the formats that the files were read as."""
    seen_by: set[str | None] = field(default_factory=set, compare=False)
    """The users whose agents see the new memories. It holds None if some have no such user."""
    preview: list[Memory] = field(default_factory=list, compare=False, repr=False)
    """The first few memories that the store did not have yet."""
