"""The summary of an import."""

from collections import Counter
from dataclasses import dataclass, field

from solid_memory.model.data import Memory


@dataclass
class Imported:
    """What became of each memory in the files or, in a dry run, what would."""

    found: int = 0
    imported: int = 0
    unchanged: int = 0
    """Here already."""
    repeated: int = 0
    """The same as an earlier one in the files."""
    kept: int = 0
    """Different here, and left so."""
    withheld: int = 0
    """Erased or forgotten here, and not brought back."""
    clashing: int = 0
    """Not imported, as something else here has its key or id."""
    replaced: int = 0
    """Those of `imported` that took the place of an older version."""
    forgotten: int = 0
    """Memories here that an export says were forgotten."""
    erased: int = 0
    """Memories here that an export says were erased."""
    left_out: Counter[str] = field(default_factory=Counter)
    """The other parts of the files, by why they were not imported."""
    formats: list[str] = field(default_factory=list, compare=False)
    seen_by: set[str | None] = field(default_factory=set, compare=False)
    """The users whose agents see the new memories. None if some have no such user."""
    preview: list[Memory] = field(default_factory=list, compare=False, repr=False)
    """The first few that are not here yet."""
