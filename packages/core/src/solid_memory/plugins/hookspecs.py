"""The hooks. Each returns what the plugin supplies, by name."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, BinaryIO, Literal, NamedTuple, Protocol

import pluggy

if TYPE_CHECKING:
    import click
    from numpy.typing import ArrayLike

    from solid_memory.backends.protocol import Backend, BackendOptions
    from solid_memory.model.data import Memory
    from solid_memory.model.mapping import RecordMapping
    from solid_memory.plugins.formats import Contents, Entry, Source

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


class _Write(NamedTuple):
    action: Literal["create", "update"]
    memory: Memory


class Write(_Write):
    """A write that is about to be stored. Forgetting and erasing can't be refused."""

    actor: str | None = None
    """The origin of the app that writes, such as "mem0/default", or None for the store's owner."""


class PersonalData(NamedTuple):
    """What a framework knows about where a person's data is. Every function is optional."""

    user_of: Callable[[Memory], str | None] | None = None
    """Return the user to whom one of its records belongs, although it was stored with none."""
    labels_of: Callable[[Memory], Iterable[str]] | None = None
    """Return the user ids that a record's place may name. The default is its collection."""
    on_erase: Callable[[Any, str], Iterable[str]] | None = None
    """Given the `MemoryStore` and a user about to be erased, return a sentence for what remains."""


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
    def solid_memory_embedders(self) -> dict[str, Callable[[], Callable[[list[str]], ArrayLike]]]:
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
