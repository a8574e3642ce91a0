"""Checking a file's records, and setting those aside that a store may need."""

import re

from solid_memory.backends.layout import ANNEXES, ERASED, VECTORS, is_member, sidecar_name
from solid_memory.backends.resource import SKIPPED, Resource, decode, make_resource
from solid_memory.errors import InvalidInputError, LimitError
from solid_memory.formats.identity import copy_id, copy_ids, imported_id, namesakes
from solid_memory.formats.imported import Imported
from solid_memory.formats.protocol import AdapterRecord, Document, Entry, Invalid, LeftOut
from solid_memory.formats.scratch import Scratch
from solid_memory.formats.seen import Seen, digest
from solid_memory.formats.spool import Spool
from solid_memory.formats.whole import is_kept
from solid_memory.model.data import Memory, MemoryData, Values, values_of
from solid_memory.model.document import write_document
from solid_memory.model.fields import FIELDS
from solid_memory.model.ids import is_labelled, is_uuid
from solid_memory.model.limits import DOCUMENT_BYTES
from solid_memory.model.syntax import TURTLE, read_triples
from solid_memory.model.users import about_whom, literal_user
from solid_memory.search.words import normal_text
from solid_memory.store.edits import Edit, Stored
from solid_memory.store.erasure import new_marker
from solid_memory.store.memory_store import MemoryStore
from solid_memory.store.owner import OWNER
from solid_memory.store.settings import OWNERS, read_owners

_MEDIA_TYPE = re.compile(r"[\w.+-]{1,64}/[\w.+-]{1,64}", re.ASCII)
_PREVIEWED = 5


def _content(memory: Memory) -> list[object]:
    found = (getattr(memory, name) for name in FIELDS)
    return [
        set(value) if spec.many else value
        for spec, value in zip(FIELDS.values(), found, strict=True)
    ]


class Stage:
    """Memories go in a scratch store, and adapters' records in a spool."""

    def __init__(self, target: MemoryStore, user: str | None) -> None:
        self.counts = Imported()
        self.store = Scratch(target)
        self.replica = self.store._ledger.backend.replica
        self.users: set[str | None] = set()
        self._target, self._there = target, target._ledger.backend.replica
        self._owners = target.owners()
        self._base, self._user = target.container, user and str(user)
        self._seen = Seen()
        self.spool = Spool(target, self.store, self._seen, self.counts)

    def close(self) -> None:
        self.spool.close()
        self._seen.close()
        self.store.close()

    def add(self, entry: Entry) -> None:
        """Raises for a record that can't be stored."""
        record = entry.record
        if isinstance(record, Invalid):
            raise InvalidInputError(record.reason)
        if isinstance(record, Document) and not is_member(record.name):
            self._resource(record)
            return
        text = record.text if isinstance(record, MemoryData) else None
        if entry.id is not None and self._settles(entry.id, text):
            pass
        elif isinstance(record, LeftOut):
            self.counts.left_out[record.reason] += 1
            return
        elif isinstance(record, Document):
            self._document(record)
        elif isinstance(record, AdapterRecord):
            if memory := self.spool.add(record):
                self._note(memory)
        else:
            self._plain(record, entry.id)
        self.counts.found += 1

    def finish(self) -> tuple[str, ...]:
        """Settle what took the whole of the files to know. Gives the owner's labels in them."""
        ledger = self.store._ledger
        for name, tags in self._seen.tags():
            if stored := ledger.stored(self.replica.get(name)):
                keywords = tuple(dict.fromkeys((*stored.memory.keywords, *tags)))
                self._put(Edit(name, {"keywords": keywords}, stored))
        for name in self.replica.names(VECTORS, ANNEXES) if self._user else ():
            old = name.partition("/")[2].partition("_")[0]
            if self.replica.has(new := imported_id(self._user, old)) and (
                resource := self.replica.get(name)
            ):
                self.replica.put(resource._replace(name=name.replace(old, new)))
        owners = read_owners(ledger.backend)
        self.replica.remove(OWNERS)
        self.store.reopen()
        return owners

    def superseded(self) -> list[tuple[str, str]]:
        """The target's plain copies of memories that are staged whole, and those memories."""
        return self._seen.superseded()

    def _settles(self, name: str, text: str | None) -> bool:
        """Whether the store has or had this memory, which is then counted and left be."""
        if not is_member(name) or len(name) > 1024 or not name.isascii():
            return False
        held = self._held(name)
        if held is None and not self._there.has(ERASED + name):
            return False
        if held is None or held.memory.is_forgotten:
            self.counts.withheld += 1
        elif text is None or normal_text(text) == normal_text(held.memory.text):
            self.counts.unchanged += 1
        else:
            self.counts.kept += 1
        return True

    def _held(self, name: str) -> Stored | None:
        resource = self._there.get(name)
        if resource is None or resource.partition == SKIPPED:
            return None
        memory = decode(self._base, resource)
        return Stored(memory, resource) if memory else None

    def _user_of(self, data: MemoryData, exported_id: str | None) -> str | None:
        """Anyone can call themselves "(owner)", so that counts only in a store's own export."""
        if data.user and not (literal_user(data.user) or is_labelled(exported_id or "")):
            raise InvalidInputError(f"its user, {data.user}, names no one; change or remove it")
        return (self._user or data.user) if data.user in (None, OWNER) else data.user

    def _plain(self, data: MemoryData, original: str | None) -> None:
        user, content = self._user_of(data, original), normal_text(data.text)
        values = values_of(data) | {"text": data.text, "user": user and str(user)}
        name = imported_id(user, content, data.created)
        if original and is_uuid(original):
            # Someone may have duplicated a row, id and all, to write another text in it.
            key, row = digest("row", original), digest(user, content)
            if (earlier := self._seen.get(key)) in (None, row):
                name = copy_id(original, has_user=data.user not in (None, OWNER), given_user=user)
            self._seen.put(key, earlier or row)
        if self._seen.get(key := digest(name)):
            self.counts.repeated += 1
            self._repeat(name, values)
            return
        self._seen.put(key, b"seen")
        if self._settles(name, data.text):
            return
        for label in dict.fromkeys((user, *about_whom(user, None, self._owners))):
            ids = imported_id(label, content), imported_id(label, content, data.created)
            known = [
                *namesakes(self._there, *ids),
                *([imported_id(label, original)] if original else []),
            ]
            if any(self._settles(each, data.text) for each in known):
                return
        self._note(self._put(self.store._ledger._completed(Edit(name, values))))

    def _repeat(self, name: str, values: Values) -> None:
        self._seen.add_tags(name, values.get("keywords", ()))
        if "invalidated_at" in values and (
            held := self.store._ledger.stored(self.replica.get(name))
        ):
            self._put(Edit(name, {"invalidated_at": values["invalidated_at"]}, held))

    def _put(self, edit: Edit) -> Memory:
        memory, resource = self.store.admitted(edit)
        self.replica.put(resource)
        return memory

    def _note(self, memory: Memory) -> None:
        if len(self.counts.preview) < _PREVIEWED and not memory.is_forgotten:
            self.counts.preview.append(memory)
        is_shared = memory.user is not None or not (memory.origin or is_labelled(memory.id))
        if is_shared and not (memory.private or memory.is_forgotten):
            self.users.add(None if memory.user == OWNER else memory.user)

    def _resource(self, document: Document) -> None:
        if not is_kept(document.name):
            raise InvalidInputError("its name is not that of a sidecar, annex, marker or setting")
        if not _MEDIA_TYPE.fullmatch(document.media_type):
            raise InvalidInputError("its media type is damaged")
        if len(document.body) > DOCUMENT_BYTES:
            raise LimitError(f"it is over the limit of {DOCUMENT_BYTES:,} bytes")
        self.replica.put(make_resource(self._base, *document))
        if document.name.startswith(ERASED):
            copies = copy_ids(document.name.removeprefix(ERASED), self._user)
            for name in filter(self._there.has, copies):
                self.replica.put(new_marker(name))

    def _yields_to_copy(self, memory: Memory) -> bool:
        """Whether a plain copy of it was erased or changed here. If not, it replaces the copy."""
        for name in copy_ids(memory.id, self._user):
            copy = self._held(name)
            is_marked = copy and (copy.memory.is_forgotten or copy.memory.hidden_from)
            if copy and copy.memory.updated <= memory.updated and not is_marked:
                self._seen.supersede(name, memory.id)
            elif not self._there.has(memory.id) and self._settles(name, memory.text):
                return True
        return False

    def _document(self, document: Document) -> None:
        if self._target._name(document.name) != document.name:
            raise InvalidInputError("its id is not the name of a document")
        resource = make_resource(self._base, *document)
        if (memory := decode(self._base, resource)) is None:
            raise InvalidInputError("it holds no memory")
        if self._user and not (memory.user or memory.origin or is_labelled(memory.id)):
            if self._settles(memory.id, memory.text):
                return
            memory, resource = self._given_a_user(memory, resource)
        elif self._user and memory.user == OWNER:
            # That was the owner of the store that it came from, unless it came from this one.
            held = self._held(memory.id)
            if held is None or held.memory.user != OWNER:
                memory, resource = self._given_a_user(memory, resource)
        if (earlier := self.replica.get(memory.id)) is not None:
            if earlier.etag != resource.etag and not self._is_same(earlier, memory):
                raise InvalidInputError("an earlier memory has the same id, and differs")
            self.counts.repeated += 1
            return
        if self._yields_to_copy(memory):
            return
        held = self._held(memory.id)
        if held and memory.is_forgotten and not held.memory.is_forgotten:
            self.counts.forgotten += 1
        if held and _content(held.memory) == _content(memory):
            resource = held.resource  # Its bytes may differ.
        elif not self._there.has(ERASED + memory.id):
            self._target._ledger.admission.check(memory, resource, is_new=held is None)
            self._note(memory)
        self.replica.put(resource)

    def _is_same(self, resource: Resource, memory: Memory) -> bool:
        other = decode(self._base, resource)
        return other is not None and _content(other) == _content(memory)

    def _given_a_user(self, memory: Memory, resource: Resource) -> tuple[Memory, Resource]:
        """That takes an id of the kind that says so."""
        name = memory.id if is_labelled(memory.id) else imported_id(self._user, memory.id)
        changes: Values = {"user": self._user}
        if is_uuid(memory.id) and (sidecar := sidecar_name(memory)):
            changes["embedding_ref"] = self._base + sidecar.replace(memory.id, name)
        triples = read_triples(resource.body, resource.media_type, self._base + name)
        body = write_document(self._base, name, changes, triples)
        resource = make_resource(self._base, name, body, TURTLE)
        if (labelled := decode(self._base, resource)) is None:
            raise InvalidInputError("it names itself by an absolute IRI, and so can't gain a user")
        return labelled, resource
