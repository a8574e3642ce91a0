"""Who changes what. `docs/sharing.md` states these rules."""

from collections.abc import Iterable
from typing import NamedTuple

from solid_memory.errors import InvalidInputError, NotFoundError
from solid_memory.model.data import Values
from solid_memory.model.fields import FIELDS, STRING
from solid_memory.model.jsontext import to_json
from solid_memory.model.times import now
from solid_memory.search.index import Index
from solid_memory.search.vectors import as_matrix
from solid_memory.search.words import normal_text
from solid_memory.store.edits import Edit, Stored
from solid_memory.store.ledger import Ledger
from solid_memory.store.retry import attempts
from solid_memory.store.updates import checked_changes
from solid_memory.view.lookup import Found, Lookup
from solid_memory.view.mapping import RecordMapping
from solid_memory.view.sharing import person, was_forgotten
from solid_memory.view.values import ANY_USER, Collection, Delete, Put


class _Step(NamedTuple):
    operation: Put | Delete
    edit: Edit
    final: bool = True


class Writer:
    def __init__(
        self,
        ledger: Ledger,
        lookup: Lookup,
        mapping: RecordMapping,
        framework: str,
        app: str,
        *,
        share: bool,
    ) -> None:
        self._ledger = ledger
        self._lookup = lookup
        self._mapping = mapping
        self._share = share
        self._labels = {"framework": framework, "app": app}
        self._origin = f"{framework}/{app}"

    def write(self, operations: Iterable[Put | Delete]) -> None:
        pending = list({(op.collection, op.key): op for op in operations}.values())
        read = self._ledger.backend.replica.get
        for _ in attempts() if pending else ():
            steps: list[_Step] = []
            erasures = []
            with self._ledger.searching() as index:
                for op in pending:
                    found = self._lookup.find(op.collection, op.key, op.user, read)
                    if isinstance(op, Put):
                        steps += self._put(index, op, found)
                    elif found.live and found.foreign_user:
                        steps.append(_Step(op, self._hide(found.live)))
                    elif found.live:
                        erasures.append((found.live.memory.id, None))
            saved = self._ledger.save([step.edit for step in steps])
            self._ledger.erase(erasures)
            pending = [
                step.operation
                for step, memory in zip(steps, saved, strict=True)
                if memory is None or not step.final
            ]
            if not pending:
                return

    def _put(self, index: Index, put: Put, found: Found) -> list[_Step]:
        live, retired = found.live, found.retired
        if live and found.foreign_user:
            return self._put_foreign(index, put, live, found.foreign_user)
        if live is None and put.existing_only:
            raise NotFoundError("there is no record under that key")
        values = self._values(put)
        vectors = None if put.vectors is None else {m: as_matrix(v) for m, v in put.vectors.items()}
        text = values["text"]
        changed = live is None or (live.memory.text, live.memory.user) != (text, values["user"])
        hidden = changed and self._was_forgotten(index, text, values["user"], put.collection)
        if live:
            values["created"] = live.memory.created or values["created"]
            values["modified"] = values["modified"] or now()
            if hidden:
                values["invalidated_at"] = now()
            return [_Step(put, Edit(live.memory.id, values, live, vectors))]
        old = retired.memory if retired else None
        if hidden or (
            old and old.is_forgotten and normal_text(old.text) == normal_text(text) != ""
        ):
            return []
        if retired and old and old.key == put.key:
            # It gives up the key first, so that unforgetting it can't leave two under one key.
            release = Edit(old.id, {"key": old.id}, retired, housekeeping=True)
            return [_Step(put, release, final=False)]
        return [_Step(put, Edit(found.next_id, values, None, vectors))]

    def _put_foreign(self, index: Index, put: Put, live: Stored, user: str) -> list[_Step]:
        text = STRING.clean("text", self._mapping.edited_text(put.value, live.memory))
        changes = checked_changes(live.memory, {"text": text})
        if not changes:
            return []
        if self._was_forgotten(index, text, user, put.collection):
            return [_Step(put, self._hide(live))]
        return [_Step(put, Edit(live.memory.id, {**changes, "modified": now()}, live))]

    def _hide(self, foreign: Stored) -> Edit:
        values = {"hidden_from": (*foreign.memory.hidden_from, self._origin)}
        return Edit(foreign.memory.id, values, foreign, housekeeping=True)

    def _was_forgotten(
        self, index: Index, text: str, user: str | None, collection: Collection
    ) -> bool:
        who = person(user, self._ledger.owners)
        return was_forgotten(index, text, who, self._origin, collection)

    def _values(self, put: Put) -> Values:
        if not isinstance(put.value, dict):
            raise InvalidInputError(f"a record must be a dict, not {type(put.value).__name__}")
        draft = self._mapping.to_draft(put.value)
        given = {
            "text": draft.text,
            "created": draft.created,
            "modified": draft.modified,
            "user": None if put.user == ANY_USER else put.user,
            "key": put.key,
        }
        return {
            **{name: FIELDS[name].clean(value) for name, value in given.items()},
            **self._labels,
            "collection": put.collection,
            "native": to_json(draft.native),
            "private": bool(draft.private) or not self._share,
            "rendered": bool(draft.rendered),
        }
