"""Stored resources, and their partitions, which let one user's memories be loaded on their own."""

import hashlib
from functools import lru_cache
from typing import NamedTuple

from solid_memory.backends.layout import is_member
from solid_memory.errors import DocumentError, LimitError, StorageError
from solid_memory.model.data import Memory, has_lost_labels, trusted_memory
from solid_memory.model.document import read_values
from solid_memory.model.jsontext import to_json
from solid_memory.model.syntax import RDF_TYPES, read_triples

OWNER = "owner"
"""The partition of the memories that have neither a user nor an origin."""
UNLABELLED = "unlabelled"
"""The partition of the memories whose user or origin was dropped by other software."""
SKIPPED = "skipped"
"""The partition of documents that are not memories."""
FORGOTTEN = "forgotten "
"""The prefix that a memory's partition gets when the memory is forgotten."""


class Resource(NamedTuple):
    """One stored document, with the metadata by which a backend finds it.

    Use `make_resource` to build one from bytes.
    """

    name: str
    """The path, relative to the container."""
    body: bytes
    """The content."""
    media_type: str
    """The media type, without parameters, such as "text/turtle"."""
    etag: str
    """A hash of the content."""
    partition: str | None = None
    """The group that it is loaded with, usually its user's. It is None for resources in folders."""
    collection_key: str | None = None
    """The origin and collection of an adapter's record, as JSON."""
    fault: str | None = None
    """Why it could not be read, or None if it could."""
    expires: float | None = None
    """When the memory expires, as a Unix time."""
    source: str | None = None
    """The id of the memory that it was derived from."""


def content_hash(body: bytes) -> str:
    """Return the hash that serves as the etag of some bytes."""
    return hashlib.sha256(body).hexdigest()[:32]


def user_partition(user: str) -> str:
    """Return the name of the partition of one user's memories."""
    return "user " + user


def app_partition(origin: str) -> str:
    """Return the name of the partition of one app's records that have no user."""
    return "app " + origin


def is_live(partition: str) -> bool:
    """Return whether adapters may see anything in a partition."""
    return partition not in (UNLABELLED, SKIPPED) and not partition.startswith(FORGOTTEN)


def partition_of(memory: Memory) -> str:
    """Return the name of the partition that a memory belongs in."""
    if has_lost_labels(memory):
        name = UNLABELLED
    elif memory.user is not None:
        name = user_partition(memory.user)
    else:
        name = app_partition(origin) if (origin := memory.origin) else OWNER
    return name if memory.invalidated_at is None else FORGOTTEN + name


@lru_cache(maxsize=1024)
def _collection_key(origin: str, collection: tuple[str, ...]) -> str:
    return to_json([origin, *collection])


def memory_resource(memory: Memory, body: bytes, media_type: str) -> Resource:
    """Return the resource for a memory and its serialised document."""
    origin = memory.origin
    collection_key = _collection_key(origin, memory.collection) if origin else None
    expires = memory.expires.timestamp() if memory.expires else None
    filing = (partition_of(memory), collection_key, None, expires, memory.source_id)
    return Resource(memory.id, body, media_type, memory.etag, *filing)


def unreadable(name: str, fault: str) -> Resource:
    """Return an empty placeholder for a resource that could not be read."""
    partition = SKIPPED if is_member(name) else None
    return Resource(name, b"", "", content_hash(fault.encode()), partition, fault=fault)


def decode(base: str, resource: Resource) -> Memory | None:
    """Return the memory in a resource, or None if it is a document about something else."""
    if resource.fault is not None:
        raise DocumentError(resource.fault)
    if resource.media_type not in RDF_TYPES:
        return None
    # SQLite has no checksums, so the hash is checked here. A resource with no partition yet has
    # only just been hashed, and needs no check.
    if resource.partition and content_hash(resource.body) != resource.etag:
        raise StorageError(
            f"the memory {resource.name} is damaged on disk; delete it, or restore a backup"
        )
    url = base + resource.name
    values = read_values(read_triples(resource.body, resource.media_type, url), url)
    if values is None:
        return None
    values.update(id=resource.name, url=url, etag=resource.etag)
    return trusted_memory(values)


def make_resource(base: str, name: str, body: bytes, media_type: str) -> Resource:
    """Build a `Resource` from bytes, such as those that other software wrote.

    Args:
        base: The container's URL.
        name: The resource's path, relative to the container.
        body: The content.
        media_type: The media type, without parameters.

    Returns:
        The resource, with its etag and, for a memory, its partition and other metadata. A document
        that can't be parsed raises no error, but has its `fault` set.
    """
    resource = Resource(name, body, media_type, content_hash(body))
    if not is_member(name):
        return resource
    try:
        memory = decode(base, resource)
    except (DocumentError, LimitError) as error:
        return resource._replace(partition=SKIPPED, fault=str(error))
    if memory is None:
        return resource._replace(partition=SKIPPED)
    return memory_resource(memory, body, media_type)
