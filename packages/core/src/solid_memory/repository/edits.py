"""Turning an edit of a memory into the conditional change that a backend makes."""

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
    """A memory together with the resource that it was read from."""

    memory: Memory
    resource: Resource


class Edit(NamedTuple):
    """A request to create a memory, or to change some of its fields."""

    id: str
    values: Values
    """The fields to set. The others stay as they are in `previous`."""
    previous: Stored | None = None
    """The version to change, or None to create the memory."""
    vectors: Mapping[str, Matrix] | None = None
    """The new vectors, by model. With None, the old ones are kept unless the text changes."""
    blind: bool = False
    """Whether to overwrite the existing document unconditionally, because it can't be read."""
    has_random_id: bool = False
    """Whether the id was just generated, so that no erasure marker can exist for it."""
    housekeeping: bool = False
    """Whether the edit adds no content, as when forgetting. Such an edit is never refused."""
    statement: Statement | None = None
    """The relation that a new memory states."""

    @property
    def text(self) -> str:
        """The text that the memory will have after the edit."""
        return str(self.values.get("text", self.previous.memory.text if self.previous else ""))

    @property
    def keeps_vectors(self) -> bool:
        """Whether the previous version's vectors stay in use."""
        previous = self.previous
        return self.vectors is None and previous is not None and previous.memory.text == self.text


class Proposal(NamedTuple):
    """A change that stores a memory, together with what a commit needs to know about it."""

    change: Change
    memory: Memory
    """The memory as it will be once the change is made."""
    is_new: bool
    previous: Memory | None = None
    """The version that it replaces. Whatever was derived from that is updated after the commit."""
    housekeeping: bool = False
    """Whether it adds no content, in which case the write policies are skipped."""


def not_found(name: str) -> NotFoundError:
    """Return the error for a memory that does not exist."""
    return NotFoundError(f"there is no memory {name}")


def changed_since(name: str) -> ConflictError:
    """Return the error for a memory that no longer has the expected etag."""
    return ConflictError(f"the memory {name} has changed since it was read")


def check_etag(name: str, stored: Stored | None, if_match: str | None) -> None:
    """Raise `ConflictError` if `if_match` is given and is not the memory's current etag."""
    if if_match is not None and (stored is None or stored.memory.etag != if_match):
        raise changed_since(name)


def propose(base: str, edit: Edit) -> Proposal:
    """Return the conditional write for an edit, with the memory as it will be afterwards."""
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
    """Return the edit's values and any new sidecar.

    In the values, `embedding_ref` names the new sidecar, the old one or none.
    """
    values = edit.values
    ref = values.get("embedding_ref", edit.previous and edit.previous.memory.embedding_ref)
    if ref is not None and not ref.startswith(base + sidecar_prefix(edit.id)):
        # The caller supplied this reference, so it is neither followed nor replaced.
        return values, ()
    vectors = {model: rows for model, rows in (edit.vectors or {}).items() if len(rows)}
    if vectors and is_uuid(edit.id):
        sidecar = write_sidecar(new_sidecar(edit.id), edit.text, vectors)
        return {**values, "embedding_ref": base + sidecar.name}, (sidecar,)
    if edit.previous is None and ref is None:
        return values, ()
    kept = edit.previous.memory.embedding_ref if edit.keeps_vectors and edit.previous else None
    return {**values, "embedding_ref": kept if ref is not None else None}, ()
