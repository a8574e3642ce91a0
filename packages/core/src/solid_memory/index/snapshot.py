"""A partition and its vectors as bytes, so that opening a large store parses no document."""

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
from solid_memory.index.vectors import AT_ONCE, Vectors
from solid_memory.model.fields import FIELDS

T = TypeVar("T")
_VERSION = f"5 {words.VERSION} {sys.byteorder} {sys.maxsize} {' '.join(FIELDS)}".encode()
# A subclass of str, such as rdflib's, is all that it does not know.
_encode = msgpack.Encoder(enc_hook=str.__str__).encode


class _Memories(Struct, array_like=True, gc=False):
    ids: list[str]
    etags: list[str]
    items: list[Raw]
    labels: list[Labels]
    conversations: list[str]
    terms: list[str]
    postings: list[memoryview]
    columns: list[memoryview]


class _Chunk(Struct, array_like=True, gc=False):
    """It names its memories, and so stays of use when the partition's slots change."""

    ids: list[str]
    etags: list[str]
    counts: memoryview
    rows: memoryview
    norms: memoryview


def dump(partition: Partition) -> bytes:
    with partition.guard:
        partition.compact()
    partition.mask(None)
    partition.text_keys()
    turns, packed = partition.conversations(), partition.words.packed
    items = [
        each if isinstance(each, Raw) else Raw(_encode(vars(each))) for each in partition.items
    ]
    return _sealed(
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
    if (saved := _opened(_Memories, snapshot)) is None:
        return False
    partition.items, partition.etags = [*saved.items], saved.etags
    partition.slots, partition.turns.by_name = _numbered(saved.ids), _numbered(saved.conversations)
    partition.alive = bytearray(b"\1" * len(saved.ids))
    for labels in saved.labels:
        partition.code(labels)
    postings = (np.frombuffer(each, np.int32).copy() for each in saved.postings)
    partition.words.packed = Packed(_numbered(saved.terms), *postings)
    for column, body in zip(_columns(partition), saved.columns, strict=True):
        column.extend(np.frombuffer(body, column.values.dtype))
    partition.first_expiry = float(partition.expires.values.min(initial=math.inf))
    return True


def dump_vectors(partition: Partition, vectors: Vectors) -> Iterator[bytes]:
    embedded = vectors.counts.values.tolist()
    held = [(name, s) for name, s in partition.slots.items() if s < len(embedded) and embedded[s]]
    for start in range(0, len(held), AT_ONCE):
        ids, numbers = zip(*held[start : start + AT_ONCE], strict=True)
        slots, etags = np.array(numbers), [partition.etags[slot] for slot in numbers]
        counts, at = vectors.counts.values[slots], vectors.rows_of(slots)
        rows, norms = vectors.rows.values[at], vectors.norms.values[at]
        yield _sealed(_Chunk([*ids], etags, counts.data, rows.data, norms.data))


def load_vectors(partition: Partition, vectors: Vectors, chunk: bytes) -> None:
    """Those of the memories that are still the same."""
    if (saved := _opened(_Chunk, chunk)) is None:
        return
    found = zip(map(partition.slots.get, saved.ids), saved.etags, strict=True)
    etags = partition.etags
    slots = np.array([-1 if s is None or etags[s] != etag else s for s, etag in found], np.intp)
    fits = (slots >= 0) & ~vectors.settled.values[slots]
    counts = np.frombuffer(saved.counts, np.intp)
    rows = np.frombuffer(saved.rows, np.float32).reshape(-1, vectors.dimensions)
    norms = np.frombuffer(saved.norms, np.float64)
    if not fits.all():
        rows, norms = rows[fits.repeat(counts)], norms[fits.repeat(counts)]
    vectors.add_rows(slots[fits], counts[fits], rows, norms)


def without(chunk: bytes, names: set[str]) -> bytes | None:
    """A chunk of vectors less those of some memories, or None if it has none of theirs."""
    if (saved := _opened(_Chunk, chunk)) is None:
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
    return _sealed(_Chunk(ids, etags, counts[kept].data, rows.data, norms.data))


def _columns(partition: Partition) -> tuple[Column, ...]:
    of_words = partition.words.lengths, partition.words.owners, partition.words.traits
    return *partition.columns(), partition.turns.numbers, *of_words


def _numbered(names: list[str]) -> dict[str, int]:
    return dict(zip(names, range(len(names)), strict=True))


def _checksum(body: bytes | memoryview) -> bytes:
    return zlib.crc32(body, zlib.crc32(_VERSION)).to_bytes(4)


def _sealed(value: Any) -> bytes:
    return _checksum(body := _encode(value)) + body


def _opened(kind: type[T], sealed: bytes) -> T | None:
    body = memoryview(sealed)[4:]
    return msgpack.decode(body, type=kind) if sealed[:4] == _checksum(body) else None
