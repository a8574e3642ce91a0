"""`add_messages` and `context` for both of the memory classes. Neither calls the LLM."""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from typing import Any

from solid_memory import InvalidInputError, Put, Record, Turn
from solid_memory_mem0.filters import Filter, session_ids
from solid_memory_mem0.mapping import SESSION_FIELDS, derived_fields
from solid_memory_mem0.routing import register_sessions
from solid_memory_mem0.vector_store import SolidVectorStore

CountTokens = Callable[[str], int]
_RESERVED = (*SESSION_FIELDS, "conversation", "created_at")


def add_turns(
    rows: SolidVectorStore,
    messages: Iterable[object],
    given_ids: tuple[str | None, ...],
    conversation: str,
    created: datetime | str | None,
    metadata: Mapping[str, Any] | None,
) -> dict[str, Any]:
    """Store the new turns of a chat, and return them in the form of a reply to `add`."""
    ids = session_ids(dict(zip(SESSION_FIELDS, given_ids, strict=True)))
    if not isinstance(metadata or {}, Mapping) or any(key in _RESERVED for key in metadata or ()):
        raise InvalidInputError(f"metadata must be a dict without {', '.join(_RESERVED)}")
    user, collection = ids.get("user_id"), (rows.collection_name,)

    def payload(turn: Turn) -> dict[str, Any]:
        times = dict.fromkeys(("created_at", "updated_at"), turn.created.isoformat())
        speaker = {"role": turn.role, **({"actor_id": turn.name} if turn.name else {})}
        place = {**ids, "conversation": conversation, **times}
        return {**(metadata or {}), **derived_fields(turn.text), **speaker, **place}

    def to_puts(turns: list[Turn]) -> list[Put]:
        assert rows.embed is not None
        vectors = zip(turns, rows.embed([turn.text for turn in turns]), strict=True)
        puts = [rows.as_put(turn.key, payload(turn), vector) for turn, vector in vectors]
        rows.views.note(collection, user, (put.key for put in puts), new=True)
        register_sessions(rows.views, puts)
        return puts

    added = rows.views.of(user).add_messages(
        collection,
        messages,
        to_puts,
        user=user,
        conversation=conversation,
        created=created,
        session=[ids.get(name, "") for name in SESSION_FIELDS],
    )
    return {"results": [*map(_added, added)]}


def _added(record: Record) -> dict[str, Any]:
    speaker = {name: record.value.get(name) for name in ("actor_id", "role")}
    return {"id": record.key, "memory": record.memory.text, "event": "ADD", **speaker}


def checked_filters(filters: Filter | None) -> Filter:
    """Return the filters of a search with their ids trimmed. As in mem0, they must have an id."""
    if not isinstance(filters, Mapping) or not any(map(filters.get, SESSION_FIELDS)):
        raise InvalidInputError(
            'filters must have a user_id, an agent_id or a run_id, as in {"user_id": "alice"}'
        )
    return {
        key: str(test).strip() if key in SESSION_FIELDS and isinstance(test, str | int) else test
        for key, test in filters.items()
    }
