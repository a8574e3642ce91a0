"""Checking an import's records, and holding those that the store may need until all are checked.

A plain record has only a text and a few fields, like a row of a CSV file. A plain copy is a memory
that was imported from such a record in another store's Markdown or CSV export.
"""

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
from solid_memory.transfer.formats.lossless import is_exportable
from solid_memory.transfer.identity import candidate_ids, copy_id, copy_ids, imported_id
from solid_memory.transfer.import_index import ImportIndex, digest
from solid_memory.transfer.imported import Imported
from solid_memory.transfer.pending_records import PendingRecords

_MEDIA_TYPE = re.compile(r"[\w.+-]{1,64}/[\w.+-]{1,64}", re.ASCII)
_PREVIEW_SIZE = 5


class Staging:
    """Holds an import's checked records in temporary files, until all of them have been read.

    Memories go in `replica`, from which they are copied. Adapters' records go in `records`.
    """

    def __init__(self, target: MemoryStore, user: str | None) -> None:
        self.counts = Imported()
        self.replica = Replica(None)
        self.replica.spill()
        self.users: set[str | None] = set()
        """The users whose agents will see the new memories. None stands for the owner."""
        self._repository = target.repository
        self._target_docs, self._owners = target.repository.resources, target.owners()
        self._base, self._user = target.container, user and str(user)
        self.index = ImportIndex()
        self.records = PendingRecords(target, self.index, self.counts)

    def close(self) -> None:
        self.records.close()
        self.index.close()
        self.replica.close()

    def as_source(self) -> Repository:
        """Return a repository from which the staged memories can be copied."""
        return open_repository(LocalBackend(self.replica, self._base), WritePolicies(None), None)

    def add(self, entry: Entry) -> None:
        """Check one entry of a file, and stage or count it. Raise if it can't be stored."""
        record = entry.record
        if isinstance(record, Invalid):
            raise InvalidInputError(record.reason)
        if isinstance(record, Document) and not is_member(record.name):
            self._add_resource(record)
            return
        text = record.text if isinstance(record, MemoryData) else None
        if entry.id is not None and self._count_if_known(entry.id, text):
            pass
        elif isinstance(record, LeftOut):
            self.counts.left_out[record.reason] += 1
            return
        elif isinstance(record, Document):
            self._add_document(record)
        elif isinstance(record, AdapterRecord):
            if memory := self.records.add(record):
                self._note_for_summary(memory)
        else:
            self._add_plain(record, entry.id)
        self.counts.found += 1

    def finish(self) -> tuple[str, ...]:
        """Finish the work that needs all the files, and return the owner's labels in them.

        Repeated records' tags are merged. A memory that got a new id along with its user gets its
        sidecars and annexes under that id.
        """
        for name, tags in self.index.tags():
            if stored := self._in_staging(name):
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

    def _count_if_known(self, name: str, text: str | None) -> bool:
        """If the target has or has erased this id, count the record and return True."""
        if not is_member(name) or len(name) > 1024 or not name.isascii():
            return False
        held = self._in_target(name)
        if held is None and not self._target_docs.has(ERASED + name):
            return False
        # A plain record has no time of its last change, so it never replaces a stored memory.
        differs = held and text is not None and normal_text(text) != normal_text(held.memory.text)
        incoming = Incoming({"text": text} if differs else {})
        existing = Existing(held.memory) if held else Existing(barred=True)
        action = reconcile(incoming, existing, now()).action
        self.counts.withheld += action is Action.WITHHOLD
        self.counts.unchanged += action is Action.UNCHANGED
        self.counts.kept += action is Action.KEEP
        return True

    def _in_target(self, name: str) -> Stored | None:
        return self._decode(self._target_docs.get(name))

    def _in_staging(self, name: str) -> Stored | None:
        return self._decode(self.replica.get(name))

    def _decode(self, resource: Resource | None) -> Stored | None:
        if resource is None or resource.partition == SKIPPED:
            return None
        memory = decode(self._base, resource)
        return Stored(memory, resource) if memory else None

    def _user_of(self, data: MemoryData, exported_id: str | None) -> str | None:
        """Return the user for a plain record.

        Anyone can write "(owner)" in a file, so that label is accepted only in a store's own
        export.
        """
        if data.user and not (literal_user(data.user) or is_labelled(exported_id or "")):
            raise InvalidInputError(f"its user, {data.user}, names no one; change or remove it")
        return (self._user or data.user) if data.user in (None, OWNER) else data.user

    def _add_plain(self, data: MemoryData, original: str | None) -> None:
        """Stage a plain record, unless it repeats an earlier one or the target already knows it."""
        user, content = self._user_of(data, original), normal_text(data.text)
        values = values_of(data) | {"text": data.text, "user": user and str(user)}
        name = imported_id(user, content, data.created)
        if original and is_uuid(original):
            # Someone may have duplicated a row, including its id, and changed the text.
            key, row = digest("row", original), digest(user, content)
            if (earlier := self.index.get(key)) in (None, row):
                name = copy_id(original, has_user=data.user not in (None, OWNER), given_user=user)
            self.index.put(key, earlier or row)
        if self.index.get(key := digest(name)):
            self.counts.repeated += 1
            self._merge_repeat(name, values)
            return
        self.index.put(key, b"seen")
        if self._count_if_known(name, data.text):
            return
        for label in dict.fromkeys((user, *about_whom(user, None, self._owners))):
            ids = imported_id(label, content), imported_id(label, content, data.created)
            known = [
                *candidate_ids(self._target_docs, *ids),
                *([imported_id(label, original)] if original else []),
            ]
            if any(self._count_if_known(each, data.text) for each in known):
                return
        self._note_for_summary(self._put(Edit(name, values)))

    def _merge_repeat(self, name: str, values: Values) -> None:
        """Give an earlier record the tags and the tombstone of a record that repeats it."""
        self.index.add_tags(name, values.get("keywords", ()))
        if "invalidated_at" in values and (held := self._in_staging(name)):
            self._put(Edit(name, {"invalidated_at": values["invalidated_at"]}, held))

    def _put(self, edit: Edit) -> Memory:
        """Check a memory against the target's write policies, and stage it."""
        proposal = self._repository.propose(edit)._replace(is_new=True)
        self._repository.check([proposal])
        assert proposal.change.resource is not None
        self.replica.put(proposal.change.resource)
        return proposal.memory

    def _note_for_summary(self, memory: Memory) -> None:
        """Add a new memory to the preview, and record whose agents will see it."""
        if len(self.counts.preview) < _PREVIEW_SIZE and not memory.is_forgotten:
            self.counts.preview.append(memory)
        is_shared = memory.user is not None or not (memory.origin or is_labelled(memory.id))
        if is_shared and not (memory.private or memory.is_forgotten):
            self.users.add(None if memory.user == OWNER else memory.user)

    def _add_resource(self, document: Document) -> None:
        """Stage a sidecar, annex, erasure marker or setting from a backup."""
        if not is_exportable(document.name):
            raise InvalidInputError("its name is not that of a sidecar, annex, marker or setting")
        if not _MEDIA_TYPE.fullmatch(document.media_type):
            raise InvalidInputError("its media type is damaged")
        if len(document.body) > DOCUMENT_BYTES:
            raise LimitError(f"it is over the limit of {DOCUMENT_BYTES:,} bytes")
        self.replica.put(make_resource(self._base, *document))
        if document.name.startswith(ERASED):
            copies = copy_ids(document.name.removeprefix(ERASED), self._user)
            for name in filter(self._target_docs.has, copies):
                self.replica.put(new_marker(name))

    def _plain_copy_wins(self, memory: Memory) -> bool:
        """Return whether the target erased or changed a plain copy of a memory from a backup.

        A copy that has not been changed is marked to be replaced by the memory.
        """
        for name in copy_ids(memory.id, self._user):
            copy = self._in_target(name)
            is_marked = copy and (copy.memory.is_forgotten or copy.memory.hidden_from)
            if copy and copy.memory.updated <= memory.updated and not is_marked:
                self.index.supersede(name, memory.id)
            elif not self._target_docs.has(memory.id) and self._count_if_known(name, memory.text):
                return True
        return False

    def _add_document(self, document: Document) -> None:
        """Stage a whole memory from a backup."""
        if self._repository.name_of(document.name) != document.name:
            raise InvalidInputError("its id is not the name of a document")
        resource = make_resource(self._base, *document)
        if (memory := decode(self._base, resource)) is None:
            raise InvalidInputError("it holds no memory")
        if self._user and not (memory.user or memory.origin or is_labelled(memory.id)):
            if self._count_if_known(memory.id, memory.text):
                return
            memory, resource = self._with_user(memory, resource)
        elif self._user and memory.user == OWNER:
            # The label meant the owner of the exported store, so keep it only if that was this
            # store.
            held = self._in_target(memory.id)
            if held is None or held.memory.user != OWNER:
                memory, resource = self._with_user(memory, resource)
        values = Incoming.from_memory(memory).values
        if earlier := self._in_staging(memory.id):
            if not has_values(earlier.memory, values):
                raise InvalidInputError("an earlier memory has the same id, and differs")
            self.counts.repeated += 1
            return
        if self._plain_copy_wins(memory):
            return
        held = self._in_target(memory.id)
        if held and memory.is_forgotten and not held.memory.is_forgotten:
            self.counts.forgotten += 1
        is_unchanged = held and has_values(held.memory, values)
        if not is_unchanged and not self._target_docs.has(ERASED + memory.id):
            self._repository.check([Proposal(Change(memory.id, resource), memory, held is None)])
            self._note_for_summary(memory)
        self.replica.put(resource)

    def _with_user(self, memory: Memory, resource: Resource) -> tuple[Memory, Resource]:
        """Return a memory with the import's user, under an id that marks it as having a user."""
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
