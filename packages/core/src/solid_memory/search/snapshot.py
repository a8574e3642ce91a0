"""A partition as bytes, so that opening a large store need not parse every document."""

import sys
import zlib
from array import array
from datetime import datetime

import orjson

from solid_memory.model.data import restore_memory
from solid_memory.model.fields import FIELDS
from solid_memory.search import words
from solid_memory.search.keywords import Postings
from solid_memory.search.partition import Partition

_VERSION = f"2 {words.VERSION} {sys.byteorder} {' '.join(FIELDS)}".encode()
_TIMES = ("created", "modified", "invalidated_at", "expires")
_TUPLES = ("keywords", "categories", "collection", "hidden_from")


def _checksum(body: bytes | memoryview) -> bytes:
    return zlib.crc32(body, zlib.crc32(_VERSION)).to_bytes(4)


def dump(partition: Partition) -> bytes:
    partition.compact()
    postings = partition.postings(complete=False)
    head = orjson.dumps(
        [
            [vars(memory) for memory in partition.memories],
            {term: len(pairs) for term, pairs in postings.pairs.items()},
            [each.values.tolist() for each in (postings.lengths, postings.owners, postings.traits)],
        ]
    )
    body = b"".join([len(head).to_bytes(8), head, *postings.pairs.values()])
    return _checksum(body) + body


def load(snapshot: bytes) -> Partition | None:
    """None if it is damaged, or was made by a version that indexes differently."""
    body = memoryview(snapshot)[4:]
    if snapshot[:4] != _checksum(body):
        return None
    at = 8 + int.from_bytes(body[:8])
    rows, sizes, (lengths, owners, traits) = orjson.loads(body[8:at])
    for row in rows:
        for name in _TIMES:
            if row.get(name):
                row[name] = datetime.fromisoformat(row[name])
        for name in _TUPLES:
            if name in row:
                row[name] = tuple(row[name])
    postings = Postings()
    postings.lengths.extend(lengths)
    postings.owners.extend(owners)
    postings.traits.extend(traits)
    for term, size in sizes.items():
        pairs = postings.pairs[term] = array("i")
        pairs.frombytes(body[at : (at := at + size * pairs.itemsize)])
    return Partition(map(restore_memory, rows), postings)
