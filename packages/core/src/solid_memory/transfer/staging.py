"""Checking a file's records, and setting those aside that a store may need."""

import re

from solid_memory.backends.layout import ANNEXES, ERASED, VECTORS, is_member, sidecar_name
from solid_memory.backends.protocol import Change
from solid_memory.backends.resource import SKIPPED, Resource, decode, make_resource
from solid_memory.backends.sqlite.backend import LocalBackend
from solid_memory.backends.sqlite.replica import Replica
from solid_memory.errors import InvalidInputError, LimitError
from solid_memory.index.words import normal_text
from solid_memory.model.data import Memory, MemoryData, Values, values_of
from solid_memory.model.document import write_document
from solid_memory.model.ids import is_labelled, is_uuid
from solid_memory.model.limits import DOCUMENT_BYTES
from solid_memory.model.reconcile import Action, Existing, Incoming, has_values, reconcile
from solid_memory.model.syntax import TURTLE, read_triples
from solid_memory.model.times import now
from solid_memory.model.users import OWNER, about_whom, literal_user
from solid_memory.plugins.formats import AdapterRecord, Document, Entry, Invalid, LeftOut
from solid_memory.repository.edits import Edit, Proposal, Stored
from solid_memory.repository.erasure import new_marker
from solid_memory.repository.opening import open_repository
from solid_memory.repository.policies import WritePolicies
from solid_memory.repository.repository import Repository
from solid_memory.repository.settings import OWNERS, read_owners
from solid_memory.store.memory_store import MemoryStore
from solid_memory.transfer.formats.lossless import is_kept
from solid_memory.transfer.identity import copy_id, copy_ids, imported_id, namesakes
from solid_memory.transfer.import_index import ImportIndex, digest
from solid_memory.transfer.imported import Imported
from solid_memory.transfer.pending_records import PendingRecords

_MEDIA_TYPE = re.compile(r"[\w.+-]{1,64}/[\w.+-]{1,64}", re.ASCII)
_PREVIEWED = 5


class Stage:
    """Holds an import's checked records in temporary files, until all of them have been read.

    Memories go in `replica`, from which they are copied. Adapters' records go in `records`.
    """

    def __init__(self, target: MemoryStore, user: str | None) -> None:
        self.counts = Imported()
        self.replica = Replica(None)
        self.replica.spill()
        self.users: set[str | None] = set()
        self._target, self._repository = target, target.repository
        self._there, self._owners = target.repository.resources, target.owners()
        self._base, self._user = target.container, user and str(user)
        self._seen = ImportIndex()
        self.records = PendingRecords(target, self._seen, self.counts)

    def close(self) -> None:
        self.records.close()
        self._seen.close()
        self.replica.close()

    def as_source(self) -> Repository:
        """Return a repository from which the staged memories can be copied."""
        return open_repository(LocalBackend(self.replica, self._base), WritePolicies(None), None)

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
            if memory := self.records.add(record):
                self._note(memory)
        else:
            self._plain(record, entry.id)
        self.counts.found += 1

    def finish(self) -> tuple[str, ...]:
        """Settle what took the whole of the files to know. Gives the owner's labels in them."""
        for name, tags in self._seen.tags():
            if stored := self._staged(name):
                keywords = tuple(dict.fromkeys((*stored.memory.keywords, *tags)))
                self._put(Edit(name, {"keywords": keywords}, stored))
        for name in self.replica.names(VECTORS, ANNEXES) if self._user else ():
            old = name.partition("/")[2].partition("_")[0]
            if self.replica.has(new := imported_id(self._user, old)) and (
                resource := self.replica.get(name)
            ):
                self.replica.put(resource._replace(name=name.replace(old, new)))
        owners = read_owners(self.replica.get(OWNERS))
        self.replica.remove(OWNERS)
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
        # A plain record has no time of its last change, so it never replaces what is here.
        differs = held and text is not None and normal_text(text) != normal_text(held.memory.text)
        incoming = Incoming({"text": text} if differs else {})
        existing = Existing(held.memory) if held else Existing(barred=True)
        action = reconcile(incoming, existing, now()).action
        self.counts.withheld += action is Action.WITHHOLD
        self.counts.unchanged += action is Action.UNCHANGED
        self.counts.kept += action is Action.KEEP
        return True

    def _held(self, name: str) -> Stored | None:
        return self._decoded(self._there.get(name))

    def _staged(self, name: str) -> Stored | None:
        return self._decoded(self.replica.get(name))

    def _decoded(self, resource: Resource | None) -> Stored | None:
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
        self._note(self._put(Edit(name, values)))

    def _repeat(self, name: str, values: Values) -> None:
        self._seen.add_tags(name, values.get("keywords", ()))
        if "invalidated_at" in values and (held := self._staged(name)):
            self._put(Edit(name, {"invalidated_at": values["invalidated_at"]}, held))

    def _put(self, edit: Edit) -> Memory:
        proposal = self._repository.propose(edit)._replace(is_new=True)
        self._repository.check([proposal])
        assert proposal.change.resource is not None
        self.replica.put(proposal.change.resource)
        return proposal.memory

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
        if self._repository.name_of(document.name) != document.name:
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
        values = Incoming.from_memory(memory).values
        if earlier := self._staged(memory.id):
            if not has_values(earlier.memory, values):
                raise InvalidInputError("an earlier memory has the same id, and differs")
            self.counts.repeated += 1
            return
        if self._yields_to_copy(memory):
            return
        held = self._held(memory.id)
        if held and memory.is_forgotten and not held.memory.is_forgotten:
            self.counts.forgotten += 1
        is_unchanged = held and has_values(held.memory, values)
        if not is_unchanged and not self._there.has(ERASED + memory.id):
            self._repository.check([Proposal(Change(memory.id, resource), memory, held is None)])
            self._note(memory)
        self.replica.put(resource)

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
