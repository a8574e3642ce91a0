"""The last messages of each session, which mem0 adds to the prompt when it next extracts facts.

They are kept in this process, and are never written to disk.
"""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from solid_memory import freed_lock
from solid_memory_mem0.vector_store import SolidVectorStore

Message = dict[str, Any]
_MESSAGES_KEPT = 10
_SESSIONS_KEPT = 10_000


def parse_scope(session_scope: str) -> dict[str, str]:
    """Return the user, agent and run ids in one of mem0's session scope strings."""
    return dict(parse_qsl(session_scope.replace("+", "%2B")))


class _Session(NamedTuple):
    """A session's messages, and the count of edits and removals at which they are valid."""

    withdrawals: object
    messages: list[Message]


class Messages:
    """Keeps the last messages of recent sessions in this process."""

    def __init__(self, rows: SolidVectorStore) -> None:
        self._rows = rows
        self._sessions: dict[str, _Session] = {}
        self._lock = freed_lock()

    def last(self, session_scope: str, limit: int = 10) -> list[Message]:
        """Return a session's last messages.

        They are dropped when one of the user's memories is edited or removed. Otherwise the LLM
        would extract that memory from them again.
        """
        scope = self._rows.scope(parse_scope(session_scope))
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

    def drop(self, matches: Callable[[dict[str, str]], bool]) -> None:
        """Drop the messages of the sessions whose ids pass a test."""
        with self._lock:
            self._sessions = {
                k: v for k, v in self._sessions.items() if not matches(parse_scope(k))
            }
