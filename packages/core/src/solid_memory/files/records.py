"""File memory's records as RDF: `prov:Entity` resources that hold their JSON in `rdf:value`."""

from collections.abc import Iterable
from typing import NamedTuple, TypeVar

import pyoxigraph as ox
from msgspec import Struct
from pyoxigraph import Literal, NamedNode, Triple

from solid_memory.backends.resource import Resource, content_hash
from solid_memory.errors import DocumentError, InvalidInputError, LimitError
from solid_memory.files.wire import (
    FileHead,
    Intent,
    Owner,
    Receipt,
    Revision,
    decode,
    encode,
    sha256,
)
from solid_memory.model.limits import DOCUMENT_BYTES
from solid_memory.model.profile import PROFILE, RECORDS
from solid_memory.model.syntax import TURTLE, read_triples
from solid_memory.model.vocab import PROV, RDF, SCHEMA

T = TypeVar("T")
_TYPE, _VALUE, _JSON = (NamedNode(RDF + name) for name in ("type", "value", "JSON"))
_ENTITY = NamedNode(PROV + "Entity")
_KIND, _CREW, _PROJECT, _DEPLOYMENT, _HEAD = (
    NamedNode(PROFILE + name) for name in ("kind", "forCrew", "project", "deployment", "head")
)
_CHECKSUM = NamedNode(SCHEMA + "sha256")
_PREFIXES = {"profile": PROFILE, "rdf": RDF}


class RdfRecord(NamedTuple):
    """A value that is stored as JSON in one `prov:Entity`. Its kind and id make up its IRI."""

    kind: str
    id: str
    value: object


NumberedHead = tuple[int, FileHead]
"""The number of the commit that last changed a file, and the file's head."""


class Manifest(Struct, frozen=True, forbid_unknown_fields=True):
    """The stored form of a snapshot."""

    owner: Owner
    revision: str
    parent: str | None
    committed_at: str
    number: int
    """The commit's position in the chain, counting from 1."""
    floor: int
    """The number of the latest erasure, or 0. The commits before it are erased."""
    checkpoint: int
    """The latest commit that lists every file. Later ones list only the changes since it."""
    files: dict[str, NumberedHead]


class StoredRevision(Revision, frozen=True):
    """A `Revision` with the fields that are stored but are not part of the protocol."""

    idempotency_key: str
    previous: int
    """The number of the commit that made its parent, or 0."""

    def public(self) -> Revision:
        """Return the revision as the protocol shows it."""
        return Revision(*(getattr(self, name) for name in Revision.__struct_fields__))


class ChainEntry(NamedTuple):
    """One entry in an owner's chain. It is a commit or, if it has no file, an erasure."""

    manifest: Manifest
    file: StoredRevision | None = None
    receipt: Receipt | None = None

    @property
    def mark(self) -> str:
        """Return a hash that tells chains apart, but is too short to confirm a guessed text."""
        return sha256(self.manifest.revision)[:8]


class ErasedEntry(Struct, frozen=True):
    """What remains of an erased commit. It keeps a slow writer from reusing the number."""

    mark: str


def write_records(
    name: str, owner: Owner | None, records: Iterable[RdfRecord], head: str | None = None
) -> Resource:
    """Serialise records as a Turtle document, each with a checksum and its owner's IRIs."""
    triples = []
    for record in records:
        subject, text = NamedNode(f"{RECORDS}{record.kind}:{record.id}"), encode(record.value)
        terms: dict[NamedNode, NamedNode | Literal] = {_TYPE: _ENTITY, _KIND: Literal(record.kind)}
        if owner:
            terms[_CREW] = NamedNode(owner.crew)
            terms[_PROJECT] = NamedNode(owner.project)
            terms[_DEPLOYMENT] = NamedNode(owner.deployment)
        if head:
            terms[_HEAD] = NamedNode(head)
        terms |= {_CHECKSUM: Literal(sha256(text)), _VALUE: Literal(text, datatype=_JSON)}
        triples += [Triple(subject, *pair) for pair in terms.items()]
    body = ox.serialize(triples, format=ox.RdfFormat.TURTLE, prefixes=_PREFIXES) or b""
    if len(body) > DOCUMENT_BYTES:
        raise LimitError(f"the commit is too large for a document of {DOCUMENT_BYTES:,} bytes")
    return Resource(name, body, TURTLE, content_hash(body))


def read_records(resource: Resource, owner: Owner | None) -> dict[str, str]:
    """Return each record's JSON by its kind, after checking its checksum and any given owner."""
    subjects: dict[object, dict[NamedNode, str]] = {}
    for quad in read_triples(
        resource.body, resource.media_type, "x-solid-memory:/" + resource.name
    ):
        value = getattr(quad.object, "value", "")
        if subjects.setdefault(quad.subject, {}).setdefault(quad.predicate, value) != value:
            raise damaged(resource, "it gives two values for one property")
    records = {}
    for terms in subjects.values():
        record_owner = tuple(terms.get(each) for each in (_DEPLOYMENT, _PROJECT, _CREW))
        if owner and record_owner != (owner.deployment, owner.project, owner.crew):
            raise damaged(resource, "it holds a record that is not its owner's")
        if _VALUE not in terms or sha256(terms[_VALUE]) != terms.get(_CHECKSUM):
            raise damaged(resource, "a record does not match its checksum")
        records[terms.get(_KIND, "")] = terms[_VALUE]
    if len(records) != len(subjects):
        raise damaged(resource, "it holds two records of one kind")
    return records


def read_one(resource: Resource, kind: str, value: type[T]) -> T:
    """Decode a document's record of the given kind."""
    return _decode_record(resource, read_records(resource, None), kind, value)


def write_entry(name: str, entry: ChainEntry) -> Resource:
    """Serialise a chain entry as one document."""
    digest = entry.manifest.revision.rpartition(":")[2]
    values = {"snapshot": entry.manifest, "revision": entry.file, "receipt": entry.receipt}
    records = [RdfRecord(kind, digest, value) for kind, value in values.items() if value]
    return write_records(name, entry.manifest.owner, records)


def read_entry(resource: Resource, owner: Owner, number: int) -> ChainEntry | ErasedEntry:
    """Decode a chain entry, and check that it is consistent and has this owner and number."""
    records = read_records(resource, owner)
    if records.keys() == {"blank"}:
        return _decode_record(resource, records, "blank", ErasedEntry)
    manifest = _decode_record(resource, records, "snapshot", Manifest)
    if (manifest.owner, manifest.number) != (owner, number):
        raise damaged(resource, "it belongs in another place")
    if len(records) == 1 and manifest.floor == number:
        return ChainEntry(manifest)
    file = _decode_record(resource, records, "revision", StoredRevision)
    rest = (file.parent, file.idempotency_key, file.harness, file.account)
    receipt = Intent(owner, file.path, file.text, manifest.parent, *rest).receipt(file.committed_at)
    found = (manifest.revision, manifest.files.get(file.path), file.revision)
    if found != (receipt.snapshot, (number, receipt.file), receipt.file.revision) or (
        _decode_record(resource, records, "receipt", Receipt) != receipt
    ):
        raise damaged(resource, "its revision, snapshot and receipt disagree")
    return ChainEntry(manifest, file, receipt)


def damaged(resource: Resource | str, why: str) -> DocumentError:
    """Return the error for a record that can't be read."""
    name = resource if isinstance(resource, str) else resource.name
    return DocumentError(f"the file memory record {name} is damaged: {why}")


def _decode_record(resource: Resource, records: dict[str, str], kind: str, value: type[T]) -> T:
    try:
        return decode(value, records.get(kind, "null"))
    except InvalidInputError:
        raise damaged(resource, f"it has no valid {kind}") from None
