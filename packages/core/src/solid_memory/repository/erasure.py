"""Erasing memories, with whatever is attached to or derived from them, and leaving markers."""

import logging
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from itertools import compress
from typing import cast

from pyoxigraph import Literal, NamedNode, Triple

from solid_memory.backends.layout import ERASED, attached_prefixes
from solid_memory.backends.protocol import Change
from solid_memory.backends.resource import SKIPPED, Resource, content_hash
from solid_memory.errors import AccessError, DeniedError, DocumentError, InvalidInputError
from solid_memory.model.fields import FIELDS
from solid_memory.model.ids import is_uuid
from solid_memory.model.jsontext import from_json
from solid_memory.model.profile import FRAMEWORK
from solid_memory.model.syntax import TURTLE, read_triples, write_relative
from solid_memory.model.times import now
from solid_memory.repository.edits import changed_since, not_found
from solid_memory.repository.repository import Repository

_MARKER = "x-solid-memory:/marker"
_SECTION_KEY = f'["{FRAMEWORK}/'
_log = logging.getLogger("solid_memory")


def erase(repository: Repository, names: Iterable[str]) -> None:
    """Erase memories, and those that were derived from them."""
    pending, done = list(names), set[str]()
    while pending:
        batch = dict.fromkeys(pending + _derived(repository, pending))
        repository.commit([_erasure_change(name, None) for name in batch])
        done.update(batch)
        # On a pod, the commit also fetched any memories that others have derived meanwhile.
        pending = [name for name in _derived(repository, batch) if name not in done]


def erase_derived(repository: Repository, names: Iterable[str]) -> None:
    """Erase the memories that were derived from these."""
    erase(repository, _derived(repository, names))


def apply_markers(repository: Repository, markers: list[Resource]) -> None:
    """Store another store's erasure markers with their times, and erase the memories they name."""
    # This may be the write that creates the container, so it needs the privacy check.
    repository.commit([_marker_change(marker)._replace(discloses=True) for marker in markers])
    erase_derived(repository, [marker.name.removeprefix(ERASED) for marker in markers])


def erased_at(marker: Resource) -> datetime:
    """Return the time in an erasure marker, or the current time if the marker is damaged."""
    when = FIELDS["invalidated_at"]
    with suppress(DocumentError):
        for quad in read_triples(marker.body, marker.media_type, _MARKER):
            if quad.predicate == when.predicate:
                return cast(datetime, when.kind.read(quad.object))
    return now()


def erase_unchanged(repository: Repository, etags: Mapping[str, str]) -> list[str]:
    """Erase the memories that still have these etags, and return their ids."""
    made = repository.commit([_erasure_change(*each) for each in etags.items()])
    erased = list(compress(etags, made))
    erase_derived(repository, erased)
    return erased


def erase_orphans(repository: Repository) -> None:
    """Erase what was derived from memories that other software has deleted."""
    with suppress(AccessError):
        gone = [name for name in repository.resources.lost_sources() if is_uuid(name)]
        erase_derived(repository, [name for name in gone if repository.fetch(name) is None])


def _derived(repository: Repository, names: Iterable[str]) -> list[str]:
    return [each for name in names for each in repository.resources.derived(name)]


def erase_one(repository: Repository, name: str, if_match: str | None) -> None:
    """Erase one memory. With `if_match`, raise `ConflictError` unless it has that etag."""
    # An agent may be allowed to erase what it can't read.
    with suppress(DeniedError):
        if (resource := repository.fetch(name)) is None:
            erase_many(repository, [name])
            return
        _warn_of_file_copies({resource.collection_key})
    if if_match is None:
        erase(repository, [name])
    elif not erase_unchanged(repository, {name: if_match}):
        raise changed_since(name)


def erase_many(repository: Repository, names: list[str]) -> None:
    """Erase several memories, or none if any of the names is wrong.

    Each name must be that of a memory, of one that was already removed, or of a document that can't
    be read.
    """
    repeated, collection_keys = False, set()
    for name in names:
        with suppress(DeniedError):
            resource = repository.resources.get(name) or repository.fetch(name)
            if resource is None:
                if not (repository.resources.version(name)[0] or repository.fetch(ERASED + name)):
                    raise not_found(name)
                repeated = True
            elif resource.partition == SKIPPED and resource.fault is None:
                raise InvalidInputError(f"{name} is not a memory, so nothing was erased")
            else:
                collection_keys.add(resource.collection_key)
    erase(repository, names)
    _warn_of_file_copies(collection_keys)
    if repeated:
        # An interrupted erasure may have left sidecars, which only a full listing finds.
        repository.refresh(full=True)


def _warn_of_file_copies(collection_keys: set[str | None]) -> None:
    """Warn if a memory was a section of a file, because that file still holds its text."""
    sections = (from_json(key) for key in collection_keys if key and key.startswith(_SECTION_KEY))
    for origin, path in sorted(sections):
        _log.warning(
            "The text stays in the file %r of the project %s and in its history, which "
            "`solid-memory files erase` erases",
            path,
            origin.partition("/")[2],
        )


def new_marker(memory_id: str) -> Resource:
    """Return an erasure marker, which holds only the memory's id and the current time."""
    subject, when = NamedNode(_MARKER + "#it"), FIELDS["invalidated_at"]
    body = write_relative(
        [
            Triple(subject, FIELDS["key"].predicate, Literal(memory_id)),
            Triple(subject, when.predicate, when.kind.write(now())),
        ],
        _MARKER,
    )
    return Resource(ERASED + memory_id, body, TURTLE, content_hash(body))


def _erasure_change(memory_id: str, etag: str | None) -> Change:
    """Return the change that removes a memory and its attachments, and leaves a marker."""
    marker = new_marker(memory_id)
    if etag is None:
        return _marker_change(marker)
    sweep = attached_prefixes(memory_id)
    return Change(memory_id, None, etag, then=(marker,), sweep=sweep, discloses=False)


def _marker_change(marker: Resource) -> Change:
    """Return an unconditional erasure that writes the marker first.

    If the erasure is interrupted, whoever finds the marker finishes it.
    """
    name = marker.name.removeprefix(ERASED)
    return Change(
        marker.name, marker, remove=(name,), sweep=attached_prefixes(name), discloses=False
    )
