"""From an edit of a memory to the change that a backend makes."""

from collections.abc import Mapping
from typing import NamedTuple

from solid_memory.backends.layout import ERASED, new_sidecar, sidecar_name, sidecar_prefix
from solid_memory.backends.protocol import ABSENT, Change
from solid_memory.backends.resource import Resource, content_hash, memory_resource
from solid_memory.errors import ConflictError, LimitError, NotFoundError
from solid_memory.index.column import Matrix
from solid_memory.index.sidecar import write_sidecar
from solid_memory.model.data import Memory, Values, trusted_memory
from solid_memory.model.document import write_document
from solid_memory.model.ids import is_uuid
from solid_memory.model.limits import DOCUMENT_BYTES, HOUSEKEEPING_BYTES
from solid_memory.model.statement import Statement, statement_triples
from solid_memory.model.syntax import TURTLE, read_triples


class Stored(NamedTuple):
    memory: Memory
    resource: Resource


class Edit(NamedTuple):
    id: str
    values: Values
    """The fields to set. The others stay as they are in `previous`."""
    previous: Stored | None = None
    vectors: Mapping[str, Matrix] | None = None
    """By model. None keeps the old ones for as long as the text stays the same."""
    blind: bool = False
    """Overwrite whatever is there, because it can't be read."""
    has_random_id: bool = False
    """Its id is random, and so can't be that of an erased memory."""
    housekeeping: bool = False
    """It adds no content, as when forgetting, and so is never refused."""
    statement: Statement | None = None
    """The relation that a new memory states."""

    @property
    def text(self) -> str:
        return str(self.values.get("text", self.previous.memory.text if self.previous else ""))

    @property
    def keeps_vectors(self) -> bool:
        previous = self.previous
        return self.vectors is None and previous is not None and previous.memory.text == self.text


class Proposal(NamedTuple):
    """A change that stores a memory, together with what a commit needs to know about it."""

    change: Change
    memory: Memory
    """The memory as it will be once the change is made."""
    is_new: bool
    previous: Memory | None = None
    """The version that it replaces. What was derived from that follows the change."""
    housekeeping: bool = False
    """It adds no content, so the write policies are not asked."""


def not_found(name: str) -> NotFoundError:
    return NotFoundError(f"there is no memory {name}")


def changed_since(name: str) -> ConflictError:
    return ConflictError(f"the memory {name} has changed since it was read")


def check_etag(name: str, stored: Stored | None, if_match: str | None) -> None:
    if if_match is not None and (stored is None or stored.memory.etag != if_match):
        raise changed_since(name)


def propose(base: str, edit: Edit) -> Proposal:
    """The conditional write for an edit, and the memory as it will then be."""
    previous, url = edit.previous, base + edit.id
    values, sidecars = _with_vectors(base, edit)
    if previous is None:
        old: Values = {"text": ""}
        more = statement_triples(url, values["user"], edit.statement) if edit.statement else ()
        body = write_document(base, edit.id, values, more)
        expect = None if edit.blind else ABSENT
        unless = None if edit.has_random_id else ERASED + edit.id
    else:
        old = vars(previous.memory)
        # A memory of an earlier release can be private without a triple that says so.
        values = {
            name: new
            for name, new in values.items()
            if name == "private" or new != getattr(previous.memory, name)
        }
        triples = read_triples(previous.resource.body, previous.resource.media_type, url)
        body = write_document(base, edit.id, values, triples)
        expect, unless = previous.resource.etag, None
    if len(body) > DOCUMENT_BYTES - (0 if edit.housekeeping else HOUSEKEEPING_BYTES):
        raise LimitError(f"the memory is too large for a document of {DOCUMENT_BYTES:,} bytes")
    memory = trusted_memory(
        {**old, **values, "id": edit.id, "url": url, "etag": content_hash(body)}
    )
    old_sidecar = previous and sidecar_name(previous.memory)
    change = Change(
        edit.id,
        memory_resource(memory, body, TURTLE),
        expect,
        unless,
        attach=sidecars,
        remove=(old_sidecar,) if old_sidecar and "embedding_ref" in values else (),
        discloses=not edit.housekeeping,
    )
    return Proposal(change, memory, not previous, previous and previous.memory, edit.housekeeping)


def _with_vectors(base: str, edit: Edit) -> tuple[Values, tuple[Resource, ...]]:
    """The edit's values, with `embedding_ref` naming a new sidecar, the old one or none."""
    values = edit.values
    ref = values.get("embedding_ref", edit.previous and edit.previous.memory.embedding_ref)
    if ref is not None and not ref.startswith(base + sidecar_prefix(edit.id)):
        return values, ()  # The caller's own reference, which we neither follow nor replace.
    vectors = {model: rows for model, rows in (edit.vectors or {}).items() if len(rows)}
    if vectors and is_uuid(edit.id):
        sidecar = write_sidecar(new_sidecar(edit.id), edit.text, vectors)
        return {**values, "embedding_ref": base + sidecar.name}, (sidecar,)
    if edit.previous is None and ref is None:
        return values, ()
    kept = edit.previous.memory.embedding_ref if edit.keeps_vectors and edit.previous else None
    return {**values, "embedding_ref": kept if ref is not None else None}, ()
