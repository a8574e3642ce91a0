"""The hooks. Each returns what the plugin supplies, by name."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, BinaryIO, Literal, NamedTuple, Protocol

import pluggy

if TYPE_CHECKING:
    import click

    from solid_memory.backends.protocol import Backend, BackendOptions
    from solid_memory.formats.protocol import Contents, Entry, Source
    from solid_memory.model.data import Memory
    from solid_memory.store.embedding import Embed
    from solid_memory.store.memory_store import MemoryStore
    from solid_memory.view.mapping import RecordMapping

PROJECT = "solid_memory"
hookimpl = pluggy.HookimplMarker(PROJECT)
hookspec = pluggy.HookspecMarker(PROJECT)


class Format(NamedTuple):
    """A kind of file that holds memories. Without `read` or `write` it goes one way only."""

    suffixes: tuple[str, ...] = ()
    """In lower case, such as ".csv"."""
    read: Callable[[Source], Iterable[Entry]] | None = None
    write: Callable[[Contents, BinaryIO], None] | None = None
    recognises: Callable[[str], bool] | None = None
    """Whether a file is one of these, given its first 64 KiB as text."""


class Write(NamedTuple):
    """A write that is about to be stored. Forgetting and erasing can't be refused."""

    action: Literal["create", "update"]
    memory: Memory


class PersonalData(NamedTuple):
    """What a framework knows about where a person's data is. Every function is optional."""

    user_of: Callable[[Memory], str | None] | None = None
    """Return the user to whom one of its records belongs, although it was stored with none."""
    labels_of: Callable[[Memory], Iterable[str]] | None = None
    """Return the user ids that a record's place may name. The default is its collection."""
    on_erase: Callable[[MemoryStore, str], Iterable[str]] | None = None
    """Prepare for erasing a user, and return a sentence for each copy that will remain."""


class Hooks(Protocol):
    @hookspec
    def solid_memory_mappings(self) -> dict[str, RecordMapping]:
        """Mappings between a framework's records and memories, by the framework's name."""

    @hookspec
    def solid_memory_formats(self) -> dict[str, Format]:
        """File formats, by name."""

    @hookspec
    def solid_memory_backends(self) -> dict[str, Callable[[str, BackendOptions], Backend]]:
        """Functions that open a location, by its URL scheme."""

    @hookspec
    def solid_memory_embedders(self) -> dict[str, Callable[[], Embed]]:
        """Functions that load an embedding model, by the model's name."""

    @hookspec
    def solid_memory_commands(self) -> dict[str, click.Command]:
        """Subcommands of `solid-memory`, by name."""

    @hookspec
    def solid_memory_write_policies(self) -> dict[str, Callable[[Write], str | None]]:
        """Functions that give a reason to refuse a write, or None, by name."""

    @hookspec
    def solid_memory_personal_data(self) -> dict[str, PersonalData]:
        """What is needed to erase or export a person, by the framework's name."""
