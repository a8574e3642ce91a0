"""Each session's last messages, which mem0 shows the LLM again. They are never written down."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from solid_memory import freed_lock
from solid_memory_mem0.vector_store import SolidVectorStore

Message = dict[str, Any]
_MESSAGES_KEPT = 10
_SESSIONS_KEPT = 10_000


def ids_in(session_scope: str) -> dict[str, str]:
    return dict(parse_qsl(session_scope.replace("+", "%2B")))


class _Session(NamedTuple):
    withdrawals: object
    messages: list[Message]


class Messages:
    def __init__(self, rows: SolidVectorStore) -> None:
        self._rows = rows
        self._sessions: dict[str, _Session] = {}
        self._lock = freed_lock()

    def last(self, session_scope: str, limit: int = 10) -> list[Message]:
        """They are dropped when a memory is withdrawn, or the LLM would learn it again."""
        scope = self._rows.scope(ids_in(session_scope))
        opening, _, count = self._rows.views.of(scope.user).counters(scope)
        withdrawals = (opening, count)
        with self._lock:
            session = self._sessions.pop(session_scope, None)
            if session is None or session.withdrawals != withdrawals:
                session = _Session(withdrawals, [])
            self._sessions[session_scope] = session
            if len(self._sessions) > _SESSIONS_KEPT:
                del self._sessions[next(iter(self._sessions))]
            return session.messages[-limit:]

    def save(self, messages: list[Message], session_scope: str) -> None:
        moment = datetime.now(UTC).isoformat()
        with self._lock:
            if session := self._sessions.get(session_scope):
                session.messages.extend(
                    {**{k: m.get(k) for k in ("role", "content", "name")}, "created_at": moment}
                    for m in messages
                )
                del session.messages[:-_MESSAGES_KEPT]

    def drop(self, covers: Callable[[dict[str, str]], bool]) -> None:
        with self._lock:
            self._sessions = {k: v for k, v in self._sessions.items() if not covers(ids_in(k))}
