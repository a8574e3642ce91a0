"""A stored resource, and the partition that it is filed under so that it can be loaded by user."""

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
UNLABELLED = "unlabelled"
SKIPPED = "skipped"
"""The partition of documents that are not memories."""
FORGOTTEN = "forgotten "


class Resource(NamedTuple):
    name: str
    """The path from the container."""
    body: bytes
    media_type: str
    etag: str
    partition: str | None = None
    """Set for the documents directly in the container."""
    collection_key: str | None = None
    """The origin and collection of an adapter's record."""
    fault: str | None = None
    """Why it could not be read."""
    expires: float | None = None
    source: str | None = None
    """The id of the memory that it was derived from."""


def content_hash(body: bytes) -> str:
    return hashlib.sha256(body).hexdigest()[:32]


def user_partition(user: str) -> str:
    return "user " + user


def app_partition(origin: str) -> str:
    return "app " + origin


def is_live(partition: str) -> bool:
    """Whether adapters may see anything in a partition."""
    return partition not in (UNLABELLED, SKIPPED) and not partition.startswith(FORGOTTEN)


def partition_of(memory: Memory) -> str:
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
    origin = memory.origin
    collection_key = _collection_key(origin, memory.collection) if origin else None
    expires = memory.expires.timestamp() if memory.expires else None
    filing = (partition_of(memory), collection_key, None, expires, memory.source_id)
    return Resource(memory.id, body, media_type, memory.etag, *filing)


def unreadable(name: str, fault: str) -> Resource:
    partition = SKIPPED if is_member(name) else None
    return Resource(name, b"", "", content_hash(fault.encode()), partition, fault=fault)


def decode(base: str, resource: Resource) -> Memory | None:
    """The memory in a resource, or None if it is a document about something else."""
    if resource.fault is not None:
        raise DocumentError(resource.fault)
    if resource.media_type not in RDF_TYPES:
        return None
    # SQLite has no checksums. What is not filed yet has only just been hashed.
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
    """File bytes that came from elsewhere."""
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
