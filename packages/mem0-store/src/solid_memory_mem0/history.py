"""A replacement for mem0's history file, which would keep deleted and forgotten texts.

A memory's earlier texts are kept in an annex, so they are erased with the memory. Only deletions
are written to mem0's file.
"""

import json
import uuid
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import partial
from typing import Any

from mem0.memory.storage import SQLiteManager

from solid_memory import Annex, Annexes, Record
from solid_memory_mem0.messages import Messages, parse_scope
from solid_memory_mem0.vector_store import SolidVectorStore

Event = dict[str, Any]
_VERSIONS_KEPT = 100
_CHARACTERS_KEPT = 1_000_000


class History:
    """Keeps history and recent messages, with the methods of mem0's `SQLiteManager`."""

    def __init__(self, rows: SolidVectorStore, file: SQLiteManager) -> None:
        self._rows = rows
        self._file = file
        self.messages = Messages(rows)
        self.get_last_messages, self.save_messages = self.messages.last, self.messages.save
        file.connection.execute("PRAGMA secure_delete=ON")
        file.connection.execute("CREATE INDEX IF NOT EXISTS by_memory ON history (memory_id)")

    def add_history(
        self,
        memory_id: str,
        old_memory: str | None,
        new_memory: str | None,
        event: str,
        **more: Any,
    ) -> None:
        if event == "DELETE":
            self.log_deletions([memory_id])
        elif event == "UPDATE" and (record := self._rows.record(memory_id)):

            def updated(annex: Annex | None) -> Annex:
                versions = self._versions(record, annex, old_memory)
                if old_memory not in (new_memory, versions[-1][0]):
                    versions.append([old_memory, None])  # Someone else wrote it, time unknown.
                return _trimmed([*versions, [record.memory.text, more.get("updated_at")]])

            self._annexes(record).revise([(record.memory, updated)])

    def batch_add_history(self, records: list[Event]) -> None:
        """Do nothing. mem0 sends only ADD events here, and those are derived from the memory."""

    def get_history(self, memory_id: str) -> list[Event]:
        record = self._rows.record(memory_id)
        if record is None:
            events = self._file.get_history(memory_id)
            return [{**event, "old_memory": None, "new_memory": None} for event in events]
        payload, text = record.value, record.memory.text
        versions = self._versions(record, self._annexes(record).get(record.memory), text)
        if versions[-1][0] != text:
            versions.append([text, payload.get("updated_at")])
        if user := payload.get("user_id"):
            view = self._rows.holder(memory_id)
            versions = [[None if t and view.was_forgotten(t, user) else t, w] for t, w in versions]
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

    def copy_events(self, histories: Iterable[tuple[Record, list[Event]]]) -> None:
        """Store another `Memory`'s events, for the memories that have no history here."""

        def kept(events: list[Event], annex: Annex | None) -> Annex:
            return annex or _trimmed(_versions_in(events))

        for record, events in histories:
            if events[1:]:
                self._annexes(record).revise([(record.memory, partial(kept, events))])

    def log_deletions(self, memory_ids: list[str]) -> None:
        """Write a DELETE event for each memory, and clear any texts that the file has for it.

        The file can hold texts from a time when the app used mem0's own `Memory`.
        """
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

    def erase_messages(self, matches: Callable[[dict[str, str]], bool]) -> None:
        """Erase the messages of the sessions whose ids pass a test, including any in the file."""
        self.messages.drop(matches)
        with self._file._lock, self._file.connection as connection:
            scopes = connection.execute("SELECT DISTINCT session_scope FROM messages").fetchall()
            matching = [scope for scope in scopes if matches(parse_scope(scope[0]))]
            connection.executemany("DELETE FROM messages WHERE session_scope = ?", matching)

    def close(self) -> None:
        self._file.close()

    def _annexes(self, record: Record) -> Annexes:
        kind = f"history of {self._rows.collection_name}"
        return self._rows.holder(record.key).annexes(kind, outlast_edits=True)

    def _versions(self, record: Record, annex: Annex | None, first: str | None) -> list[list[Any]]:
        """Return each text of a memory, with the time when it was written.

        If the memory has no annex, use any versions that mem0's own `Memory` left in the file.
        """
        data = annex.data if annex and isinstance(annex.data, list) else []
        return (
            [each for each in data if isinstance(each, list) and len(each) == 2]
            or _versions_in(self._file.get_history(record.key))
            or [[first, record.value.get("created_at")]]
        )


def _versions_in(events: list[Event]) -> list[list[Any]]:
    versions = [[each["new_memory"], each["updated_at"] or each["created_at"]] for each in events]
    return [each for each in versions if isinstance(each[0], str)]


def _trimmed(versions: list[list[Any]]) -> Annex:
    """Return an annex with the newest versions that fit within the limits."""
    kept = versions[-_VERSIONS_KEPT:]
    while sum(len(text or "") for text, _ in kept) > _CHARACTERS_KEPT:
        del kept[0]
    return Annex(kept)
