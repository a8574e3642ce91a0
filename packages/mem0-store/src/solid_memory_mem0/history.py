"""In place of mem0's history file, which would keep what was deleted or forgotten.

A memory's earlier texts are an annex, and so go with it. The file is told only of deletions.
"""

import json
import threading
import uuid
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from mem0.memory.storage import SQLiteManager

from solid_memory import Annex, Record, compile_filter
from solid_memory_mem0.filters import translate
from solid_memory_mem0.vector_store import SolidVectorStore

Event = dict[str, Any]
_VERSIONS_KEPT = 100
_CHARACTERS_KEPT = 1_000_000
_MESSAGES_KEPT = 10
_SESSIONS_KEPT = 10_000


class _Session(NamedTuple):
    withdrawals: int
    messages: list[dict[str, Any]]


class History:
    """Has the methods of mem0's `SQLiteManager`."""

    def __init__(self, rows: SolidVectorStore, file: SQLiteManager) -> None:
        self._rows = rows
        self._file = file
        self._annexes = rows.view.annexes(f"history of {rows.collection_name}")
        self._sessions: dict[str, _Session] = {}
        self._lock = threading.Lock()
        file.connection.execute("PRAGMA secure_delete=ON")

    def add_history(
        self,
        memory_id: str,
        old_memory: str | None,
        new_memory: str | None,
        event: str,
        **more: Any,
    ) -> None:
        if event == "DELETE":
            self.deleted([memory_id])
        elif event == "UPDATE" and (record := self._rows.record(memory_id)):
            change = partial(_updated, record, old_memory, new_memory, more.get("updated_at"))
            self._annexes.revise([(record.memory, change)])

    def batch_add_history(self, records: list[Event]) -> None:
        """mem0 sends only additions this way, and a memory is the record of its own."""

    def get_history(self, memory_id: str) -> list[Event]:
        record = self._rows.record(memory_id)
        if record is None:
            events = self._file.get_history(memory_id)
            return [{**event, "old_memory": None, "new_memory": None} for event in events]
        payload, text = record.value, record.memory.text
        versions = _versions(self._annexes.get(record.memory)) or [_first(record, text)]
        if versions[-1][0] != text:
            versions.append([text, payload.get("updated_at")])
        return [
            {
                "id": str(uuid.uuid5(uuid.NAMESPACE_URL, f"{record.memory.id} {when} {at}")),
                "memory_id": memory_id,
                "old_memory": versions[at - 1][0] if at else None,
                "new_memory": text,
                "event": "UPDATE" if at else "ADD",
                "created_at": payload.get("created_at"),
                "updated_at": when,
                "is_deleted": False,
                "actor_id": payload.get("actor_id"),
                "role": payload.get("role"),
            }
            for at, (text, when) in enumerate(versions)
        ]

    def take_over(self, histories: Iterable[tuple[Record, list[Event]]]) -> None:
        """Keep another `Memory`'s events for the memories that have no history here."""

        def kept(events: list[Event], annex: Annex | None) -> Annex:
            versions = [[e["new_memory"], e["updated_at"] or e["created_at"]] for e in events]
            return annex or _trimmed([each for each in versions if isinstance(each[0], str)])

        self._annexes.revise(
            (record.memory, partial(kept, events)) for record, events in histories if events[1:]
        )

    def deleted(self, memory_ids: list[str]) -> None:
        """Also drop the texts that the file has from before it was left out."""
        moment, connection = datetime.now(UTC).isoformat(), self._file.connection
        with self._file._lock, connection:
            connection.execute(
                "UPDATE history SET old_memory = NULL, new_memory = NULL WHERE coalesce("
                "old_memory, new_memory) NOTNULL AND memory_id IN (SELECT value FROM json_each(?))",
                (json.dumps(memory_ids),),
            )
            connection.executemany(
                "INSERT INTO history (id, memory_id, event, created_at, updated_at, is_deleted) "
                "VALUES (?1, ?2, 'DELETE', ?3, ?3, 1)",
                [(str(uuid.uuid4()), each, moment) for each in memory_ids],
            )

    def get_last_messages(self, session_scope: str, limit: int = 10) -> list[dict[str, Any]]:
        """None once a memory has been withdrawn, or the LLM would learn it from them again."""
        withdrawals = self._rows.view.withdrawals(self._rows.scope(_ids_in(session_scope)))
        with self._lock:
            session = self._sessions.pop(session_scope, None)
            if session is None or session.withdrawals != withdrawals:
                session = _Session(withdrawals, [])
            self._sessions[session_scope] = session
            if len(self._sessions) > _SESSIONS_KEPT:
                del self._sessions[next(iter(self._sessions))]
            return session.messages[-limit:]

    def save_messages(self, messages: list[dict[str, Any]], session_scope: str) -> None:
        moment = datetime.now(UTC).isoformat()
        with self._lock:
            if session := self._sessions.get(session_scope):
                session.messages.extend(
                    {**{k: m.get(k) for k in ("role", "content", "name")}, "created_at": moment}
                    for m in messages
                )
                del session.messages[:-_MESSAGES_KEPT]

    def forget_messages(self, ids: Mapping[str, str]) -> None:
        """Drop those of the sessions that have these ids."""
        covers = compile_filter(translate(ids))
        with self._lock:
            self._sessions = {k: v for k, v in self._sessions.items() if not covers(_ids_in(k))}
        with self._file._lock, self._file.connection as connection:
            scopes = connection.execute("SELECT DISTINCT session_scope FROM messages").fetchall()
            covered = [scope for scope in scopes if covers(_ids_in(scope[0]))]
            connection.executemany("DELETE FROM messages WHERE session_scope = ?", covered)

    def close(self) -> None:
        self._file.close()


def _ids_in(session_scope: str) -> dict[str, str]:
    return dict(parse_qsl(session_scope.replace("+", "%2B")))


def _first(record: Record, text: str | None) -> list[Any]:
    return [text, record.value.get("created_at")]


def _versions(annex: Annex | None) -> list[list[Any]]:
    """Pairs of a text and when it was written."""
    data = annex.data if annex and isinstance(annex.data, list) else []
    return [each for each in data if isinstance(each, list) and len(each) == 2]


def _updated(
    record: Record, old: str | None, new: str | None, when: str | None, annex: Annex | None
) -> Annex:
    versions = _versions(annex) or [_first(record, old)]
    if versions[-1][0] != old:
        versions.append([old, None])  # Someone else's edit, whose time is not known.
    return _trimmed([*versions, [new, when]])


def _trimmed(versions: list[list[Any]]) -> Annex:
    kept = versions[-_VERSIONS_KEPT:]
    while sum(len(text or "") for text, _ in kept) > _CHARACTERS_KEPT:
        del kept[0]
    return Annex(kept)
