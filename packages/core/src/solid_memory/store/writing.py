"""Who changes what: the rules of `docs/sharing.md` for an app's puts and deletes."""

import logging
from collections.abc import Iterable
from typing import NamedTuple

from solid_memory.backends.protocol import ABSENT
from solid_memory.errors import DocumentError, InvalidInputError, LimitError, NotFoundError
from solid_memory.index.column import Matrix
from solid_memory.index.index import Index
from solid_memory.index.vectors import as_matrix
from solid_memory.model.data import Memory, Values, clean_values
from solid_memory.model.fields import FIELDS, STRING
from solid_memory.model.jsontext import to_json
from solid_memory.model.limits import COLLECTION_LABELS
from solid_memory.model.mapping import Collection, Draft, Put, RecordMapping
from solid_memory.model.statement import Statement
from solid_memory.model.times import now
from solid_memory.model.turns import conversation_iri
from solid_memory.model.users import person
from solid_memory.recall.embedding import own_model
from solid_memory.repository.derived import erase_if_stale, source_fields
from solid_memory.repository.edits import Edit, Stored, check_etag
from solid_memory.repository.erasure import erase_unchanged
from solid_memory.repository.expiry import erase_expired
from solid_memory.repository.forgotten_texts import was_forgotten
from solid_memory.repository.repository import Repository
from solid_memory.repository.retry import attempts
from solid_memory.repository.updates import checked_changes
from solid_memory.store.lookup import Found, Lookup
from solid_memory.store.values import Delete, Record
from solid_memory.store.visibility import App

_log = logging.getLogger("solid_memory")


class _Step(NamedTuple):
    """An edit that an operation needs. Unless it is `final`, the operation is planned again."""

    operation: Put | Delete
    edit: Edit
    final: bool = True


class Writer:
    """Turns one app's puts and deletes into edits and erasures, by the sharing rules."""

    def __init__(self, repository: Repository, app: App, mapping: RecordMapping) -> None:
        self.lookup = Lookup(repository, app)
        self._repository, self._app, self._mapping = repository, app, mapping
        self._origin = app.origin

    def on(self, repository: Repository) -> "Writer":
        """Return the same app's writer for another repository."""
        return Writer(repository, self._app, self._mapping)

    def write(self, operations: Iterable[Put | Delete]) -> list[Memory | None]:
        """Apply each operation to the latest version of its record, as `View.write` describes."""
        given = [((op.collection, op.key), op) for op in operations]
        pending = list(dict(given).values())
        results: dict[tuple[Collection, str], Memory | None] = {}
        for _ in attempts() if pending else ():
            steps, erasures, expired = self._plan(pending)
            if expired:
                # Expired records are erased first, so that a new one inherits nothing from them.
                erase_expired(self._repository, expired)
                continue
            saved = self._repository.save([step.edit for step in steps], refreshed=True)
            pending = self._erase(erasures)
            for (op, _, final), memory in zip(steps, saved, strict=True):
                if memory is None or not final:
                    pending.append(op)
                elif not memory.is_forgotten and self._origin not in memory.hidden_from:
                    results[op.collection, op.key] = erase_if_stale(self._repository, memory)
            if not pending:
                break
        return [results.get(key) for key, _ in given]

    def _erase(self, erasures: list[tuple[Delete, Memory]]) -> list[Put | Delete]:
        """Erase the records that have not changed, and return the deletes to try again."""
        if not erasures:
            return []
        # A record that has changed may have been forgotten, and then its tombstone must stay.
        erased = set(erase_unchanged(self._repository, {m.id: m.etag for _, m in erasures}))
        return [op for op, memory in erasures if memory.id not in erased]

    def _plan(
        self, operations: list[Put | Delete]
    ) -> tuple[list[_Step], list[tuple[Delete, Memory]], dict[str, str]]:
        """Return the edits, the erasures, and the etags of expired records that are in the way."""
        steps: list[_Step] = []
        erasures, expired = [], {}
        with self._repository.locked_index() as index:
            self._repository.check_online()
            for op in operations:
                user = None if isinstance(op, Put) and op.private else op.user
                found = self.lookup.find_for_writing(op.collection, op.key, user)
                memory = found.live.memory if found.live else None
                is_expired = memory and memory.is_expired and not self._app.shows_expired
                if isinstance(op, Put) and memory and is_expired:
                    expired[memory.id] = memory.etag
                elif isinstance(op, Put):
                    steps += self._put(index, op, found)
                elif found.live and found.foreign_user:
                    steps.append(_Step(op, self._hide(found.live)))
                elif found.live:
                    erasures.append((op, found.live.memory))
        return steps, erasures, expired

    def _put(self, index: Index, put: Put, found: Found) -> list[_Step]:
        """Return the step that a put needs, or no step if it is withheld or changes nothing."""
        live, retired = found.live, found.retired
        if found.erased:
            raise NotFoundError(f"the memory {put.key} was erased, so it can't be written again")
        if live is None and put.existing_only:
            raise NotFoundError("there is no record under that key")
        if put.if_match != ABSENT or not found.is_unused:
            check_etag(live.memory.id if live else found.next_id, live, put.if_match)
        if live and found.foreign_user:
            return self._put_foreign(index, put, live, found.foreign_user)
        draft = self.draft(put)
        (values, statement), vectors = self.values(put, draft), self.vectors(put)
        text = values["text"]
        # A record with no user may keep its text, even if an equal one in its collection is
        # forgotten.
        keeps_text = (
            live and not values["user"] and (live.memory.text, live.memory.user) == (text, None)
        )
        if not keeps_text and self._withholds(index, text, put.user, put.collection):
            return []
        former = None if keeps_text else draft.former_text
        if former and self._withholds(index, former, put.user, put.collection):
            return []
        if live:
            if statement:
                raise InvalidInputError("a statement can't be overwritten; give it a new key")
            values["created"] = draft.turn.created or live.memory.created or values.get("created")
            if live.memory.created not in (None, values["created"]):
                values["issued"] = live.memory.first_stored
            if self._names_conversation(live.memory):
                values.setdefault("generated_by", None)
            values["modified"] = values.get("modified") or now()
            return [_Step(put, Edit(live.memory.id, values, live, vectors))]
        if len(put.collection) > COLLECTION_LABELS:
            raise LimitError(
                f"a namespace or collection may have at most {COLLECTION_LABELS} labels"
            )
        if retired and retired.memory.key == put.key:
            # The old record gives up the key first, so that unforgetting it can't leave two records
            # under one key.
            release = Edit(
                retired.memory.id, {"key": retired.memory.id}, retired, housekeeping=True
            )
            return [_Step(put, release, final=False)]
        # The time is set here, so that new and overwritten records are in the order of their puts.
        values["created"] = values.get("created") or now()
        if draft.turn.created:
            values.setdefault("modified", moment := now())
            values["issued"] = moment if draft.turn.created > moment else None
        return [_Step(put, Edit(found.next_id, values, None, vectors, statement=statement))]

    def _names_conversation(self, memory: Memory) -> bool:
        """Return whether an own memory's `generated_by` came from its record's value."""
        if memory.generated_by is None:
            return False
        try:
            value = Record(self._mapping, memory, memory.collection).value
        except DocumentError:
            return False
        return self._mapping.to_draft(value).turn.conversation is not None

    def _put_foreign(self, index: Index, put: Put, live: Stored, user: str) -> list[_Step]:
        """Return the step that edits a foreign memory, of which an app may change only the text."""
        text = STRING.clean("text", self._mapping.edited_text(put.value, live.memory))
        changes = checked_changes(live.memory, {"text": text})
        if not changes or self._withholds(index, text, user, put.collection):
            return []
        return [_Step(put, Edit(live.memory.id, {**changes, "modified": now()}, live))]

    def _hide(self, foreign: Stored) -> Edit:
        values = {"hidden_from": (*foreign.memory.hidden_from, self._origin)}
        return Edit(foreign.memory.id, values, foreign, housekeeping=True)

    def _withholds(self, index: Index, text: str, user: str | None, collection: Collection) -> bool:
        """Return whether a write must be skipped because its text was forgotten, and log that."""
        if forgotten := self.is_forgotten(index, text, user, collection):
            _log.warning("A write by %s changed nothing, as its text was forgotten", self._origin)
        return forgotten

    def is_forgotten(
        self, index: Index, text: str, user: str | None, collection: Collection
    ) -> bool:
        """Return whether a text was forgotten about a user or, with none, in a collection."""
        who = person(self._app.label(user), self._repository.owners)
        return was_forgotten(index, text, who, self._origin, collection)

    def draft(self, put: Put) -> Draft:
        """Return the mapping's draft of a put's value."""
        if not isinstance(put.value, dict):
            raise InvalidInputError(f"a record must be a dict, not {type(put.value).__name__}")
        return self._mapping.to_draft(put.value)

    def values(self, put: Put, draft: Draft | None = None) -> tuple[Values, Statement | None]:
        """Return the fields that a put sets on an own record, and any relation that it states."""
        source = put.derived_from
        if source and not (source.origin and source.url.startswith(self._repository.base)):
            raise InvalidInputError("derived_from must be an adapter's record in this store")
        draft = draft or self.draft(put)
        user = self._app.label(put.user)
        given = {**(draft.fields or {}), "text": draft.text, "user": user and str(user)}
        if draft.turn.conversation:
            # Each user's turns are linked separately. With no user, only a collection parts them.
            scope = (self._origin,) if user else (self._origin, *put.collection)
            given["generated_by"] = conversation_iri(draft.turn.conversation, *scope)
        if draft.turn.created:
            given["created"] = draft.turn.created
        if reserved := given.keys() & {"invalidated_at", "embedding_ref"}:
            raise InvalidInputError(f"a mapping can't set {reserved.pop()}")
        values = {
            **clean_values(given),
            **source_fields(source),
            "expires": FIELDS["expires"].clean(draft.expires),
            "key": STRING.clean("key", put.key),
            "framework": self._app.framework,
            "app": self._app.name,
            "collection": put.collection,
            "native": to_json(draft.native),
            "private": bool(draft.private) or put.private or not self._app.shares,
            "rendered": bool(draft.rendered),
        }
        return values, draft.statement

    def vectors(self, put: Put) -> dict[str, Matrix] | None:
        """Return the vectors of a put, under this app's own names for their models."""
        if put.vectors is None:
            return None
        return {own_model(self._origin, name): as_matrix(v) for name, v in put.vectors.items()}
