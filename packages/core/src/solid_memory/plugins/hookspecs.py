"""The plugin hooks. Each returns a dict of the things that the plugin supplies, by name."""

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
"""The decorator that marks a plugin's function as the implementation of a hook."""
hookspec = pluggy.HookspecMarker(PROJECT)


class Format(NamedTuple):
    """A file format for importing or exporting memories."""

    suffixes: tuple[str, ...] = ()
    """The suffixes of its files, in lower case, such as ".csv"."""
    read: Callable[[Source], Iterable[Entry]] | None = None
    """A function that yields a file's records, or None if the format can't be imported."""
    write: Callable[[Contents, BinaryIO], None] | None = None
    """A function that writes a store to a binary file, or None if the format can't be exported."""
    recognises: Callable[[str], bool] | None = None
    """A function that returns whether a file is in this format, given its first 64 KiB as text."""


class _Write(NamedTuple):
    """The two fields of `Write` that a policy can unpack as a tuple."""

    action: Literal["create", "update"]
    """Whether the write creates a memory or changes one."""
    memory: Memory
    """The memory as it will be stored."""


class Write(_Write):
    """A write that is about to be stored, as a write policy receives it.

    Its `action` is "create" or "update", and its `memory` is the memory as it will be stored.
    Policies are not asked about forgetting, hiding or erasing.
    """

    actor: str | None = None
    """The origin of the app that writes, such as "mem0/default", or None for the store's owner."""


class PersonalData(NamedTuple):
    """The functions with which a framework helps to find a person's data. Each is optional."""

    user_of: Callable[[Memory], str | None] | None = None
    """A function that returns whom one of its records belongs to, although it has no user."""
    labels_of: Callable[[Memory], Iterable[str]] | None = None
    """A function that returns the user ids that a record's location may name.

    The default is the labels of its collection.
    """
    on_erase: Callable[[Any, str], Iterable[str]] | None = None
    """A function that is called with the `MemoryStore` and a user who is about to be erased.

    It returns a sentence for each copy of their data that will remain.
    """


class Hooks(Protocol):
    """The hooks that a plugin can implement. Each is optional."""

    @hookspec
    def solid_memory_mappings(self) -> dict[str, RecordMapping]:
        """Return mappings between records and memories, by the framework's name."""

    @hookspec
    def solid_memory_formats(self) -> dict[str, Format]:
        """Return file formats, by name."""

    @hookspec
    def solid_memory_backends(self) -> dict[str, Callable[[str, BackendOptions], Backend]]:
        """Return functions that open a location, by its URL scheme."""

    @hookspec
    def solid_memory_embedders(self) -> dict[str, Callable[[], Callable[[list[str]], ArrayLike]]]:
        """Return functions that load an embedding model, by the model's name."""

    @hookspec
    def solid_memory_commands(self) -> dict[str, click.Command]:
        """Return subcommands of `solid-memory`, by name."""

    @hookspec
    def solid_memory_write_policies(self) -> dict[str, Callable[[Write], str | None]]:
        """Return write policies by name. Each returns a reason to refuse a write, or None."""

    @hookspec
    def solid_memory_personal_data(self) -> dict[str, PersonalData]:
        """Return the functions that help to erase or export a person, by the framework's name."""
