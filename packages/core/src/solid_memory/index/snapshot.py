"""Saving a partition and its vectors as bytes, so that opening a large store parses no document."""

import math
import sys
import zlib
from collections.abc import Iterator
from itertools import compress
from typing import Any, TypeVar

import numpy as np
from msgspec import Raw, Struct, msgpack

from solid_memory.index import words
from solid_memory.index.column import Column
from solid_memory.index.partition import Labels, Partition
from solid_memory.index.postings import Packed
from solid_memory.index.vectors import BATCH_SIZE, Vectors
from solid_memory.model.fields import FIELDS

T = TypeVar("T")
_VERSION = f"5 {words.VERSION} {sys.byteorder} {sys.maxsize} {' '.join(FIELDS)}".encode()
# The only type here that msgspec can't encode is a subclass of str, such as rdflib's.
_encode = msgpack.Encoder(enc_hook=str.__str__).encode


class _Memories(Struct, array_like=True, gc=False):
    """The stored form of a partition, without its vectors."""

    ids: list[str]
    etags: list[str]
    items: list[Raw]
    labels: list[Labels]
    conversations: list[str]
    terms: list[str]
    postings: list[memoryview]
    columns: list[memoryview]


class _Chunk(Struct, array_like=True, gc=False):
    """The stored form of some vectors. It uses ids, so it stays valid when slots are renumbered."""

    ids: list[str]
    etags: list[str]
    counts: memoryview
    rows: memoryview
    norms: memoryview


def dump(partition: Partition) -> bytes:
    """Compact a partition, bring its columns up to date, and return its snapshot."""
    with partition.guard:
        partition.compact()
    partition.mask(None)
    partition.text_keys()
    turns, packed = partition.conversations(), partition.words.packed
    items = [
        each if isinstance(each, Raw) else Raw(_encode(vars(each))) for each in partition.items
    ]
    return _pack(
        _Memories(
            *(list(partition.slots), partition.etags, items),
            *(list(partition.labels), list(turns.by_name), list(packed.terms)),
            *(
                [each.data for each in packed[1:]],
                [each.values.data for each in _columns(partition)],
            ),
        )
    )


def load(partition: Partition, snapshot: bytes) -> bool:
    """Fill a new partition. Return False if the snapshot is damaged, or of another version."""
    if (saved := _unpack(_Memories, snapshot)) is None:
        return False
    partition.items, partition.etags = [*saved.items], saved.etags
    partition.slots, partition.turns.by_name = _numbered(saved.ids), _numbered(saved.conversations)
    partition.alive = bytearray(b"\1" * len(saved.ids))
    for labels in saved.labels:
        partition.label_code(labels)
    postings = (np.frombuffer(each, np.int32).copy() for each in saved.postings)
    partition.words.packed = Packed(_numbered(saved.terms), *postings)
    for column, body in zip(_columns(partition), saved.columns, strict=True):
        column.extend(np.frombuffer(body, column.values.dtype))
    partition.first_expiry = float(partition.expires.values.min(initial=math.inf))
    return True


def dump_vectors(partition: Partition, vectors: Vectors) -> Iterator[bytes]:
    """Yield the snapshot of one model's vectors, in chunks."""
    sizes = vectors.counts.values.tolist()
    held = [(name, s) for name, s in partition.slots.items() if s < len(sizes) and sizes[s]]
    for start in range(0, len(held), BATCH_SIZE):
        ids, numbers = zip(*held[start : start + BATCH_SIZE], strict=True)
        slots, etags = np.array(numbers), [partition.etags[slot] for slot in numbers]
        counts, indices = vectors.counts.values[slots], vectors.rows_of(slots)
        rows, norms = vectors.rows.values[indices], vectors.norms.values[indices]
        yield _pack(_Chunk([*ids], etags, counts.data, rows.data, norms.data))


def load_vectors(partition: Partition, vectors: Vectors, chunk: bytes) -> None:
    """Add a chunk's vectors for the memories that have not changed. Ignore a damaged chunk."""
    if (saved := _unpack(_Chunk, chunk)) is None:
        return
    found = zip(map(partition.slots.get, saved.ids), saved.etags, strict=True)
    etags = partition.etags
    slots = np.array([-1 if s is None or etags[s] != etag else s for s, etag in found], np.intp)
    fits = (slots >= 0) & ~vectors.embedded.values[slots]
    counts = np.frombuffer(saved.counts, np.intp)
    rows = np.frombuffer(saved.rows, np.float32).reshape(-1, vectors.dimensions)
    norms = np.frombuffer(saved.norms, np.float64)
    if not fits.all():
        rows, norms = rows[fits.repeat(counts)], norms[fits.repeat(counts)]
    vectors.add_rows(slots[fits], counts[fits], rows, norms)


def without(chunk: bytes, names: set[str]) -> bytes | None:
    """Return a chunk without some memories' vectors, or None if it needs no change.

    The result is empty if no vector remains, or if the chunk is damaged.
    """
    if (saved := _unpack(_Chunk, chunk)) is None:
        return b"" if chunk else None
    if names.isdisjoint(saved.ids):
        return None
    kept = [name not in names for name in saved.ids]
    if not any(kept):
        return b""
    counts = np.frombuffer(saved.counts, np.intp)
    rows = np.frombuffer(saved.rows, np.float32).reshape(counts.sum(), -1)[np.repeat(kept, counts)]
    norms = np.frombuffer(saved.norms, np.float64)[np.repeat(kept, counts)]
    ids, etags = [*compress(saved.ids, kept)], [*compress(saved.etags, kept)]
    return _pack(_Chunk(ids, etags, counts[kept].data, rows.data, norms.data))


def _columns(partition: Partition) -> tuple[Column, ...]:
    of_words = partition.words.lengths, partition.words.slots, partition.words.features
    return *partition.columns(), partition.turns.numbers, *of_words


def _numbered(names: list[str]) -> dict[str, int]:
    return dict(zip(names, range(len(names)), strict=True))


def _checksum(body: bytes | memoryview) -> bytes:
    return zlib.crc32(body, zlib.crc32(_VERSION)).to_bytes(4)


def _pack(value: Any) -> bytes:
    """Encode a value, with a checksum in front that also covers the format's version."""
    return _checksum(body := _encode(value)) + body


def _unpack(kind: type[T], data: bytes) -> T | None:
    """Decode the result of `_pack`, or return None if its checksum is wrong."""
    body = memoryview(data)[4:]
    return msgpack.decode(body, type=kind) if data[:4] == _checksum(body) else None
