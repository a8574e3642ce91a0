"""The import format for the results of mem0's `get_all`, saved as JSON.

Each result becomes a record of the mem0 adapter, unless it was a foreign memory.
"""

import re
from collections.abc import Iterator
from typing import Any
from uuid import UUID

from solid_memory import (
    AdapterRecord,
    Entry,
    Format,
    Invalid,
    InvalidInputError,
    LeftOut,
    MemoryData,
    Put,
    Source,
    first_key,
    json_records,
    time_of,
)
from solid_memory_mem0.mapping import FRAMEWORK, SESSION_FIELDS, _time

_NOT_STORED = ("id", "memory", "metadata", "score")
_FOREIGN = {"data", "hash", "text_lemmatized", "user_id", "created_at", "updated_at"}
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# Match only the first object, since other programs' files have these keys in nested ones.
_START = re.compile(r'\s*(\[\s*)?\{[^\[{]*"(results|memories|relations|memory|id|categories)"\s*:')


def _read(source: Source) -> Iterator[Entry]:
    for line, key, record in json_records(source, ("results", "memories", "relations")):
        if key == "relations":
            yield Entry(line, LeftOut("relations of mem0's graph; `graph.add` draws them again"))
        elif not isinstance(record, dict):
            yield Entry(line, Invalid("it is not a JSON object"))
        elif key != "":
            try:
                put = _put(record, source)
            except InvalidInputError as error:
                yield Entry(line, Invalid(str(error)))
            else:
                yield _entry(line, put)
        elif record.get("next"):
            yield Entry(line, LeftOut("a link to the next page of results; import that too"))


def _entry(line: int, put: Put) -> Entry:
    """Return the entry for a result, which is a plain memory if it was foreign to mem0.

    A foreign memory is shown under the store's own id. That is a UUID of version 8, which mem0
    never generates.
    """
    memory_id = put.key if _UUID.fullmatch(put.key) else None
    if memory_id and put.user and UUID(memory_id).version == 8 and put.value.keys() <= _FOREIGN:
        created, modified = (_time(put.value.get(name)) for name in ("created_at", "updated_at"))
        return Entry(line, MemoryData(put.value["data"], created, modified, user=put.user), put.key)
    return Entry(line, AdapterRecord(FRAMEWORK, "default", put), memory_id)


def _put(record: dict[str, Any], source: Source) -> Put:
    text, key, metadata = record.get("memory"), record.get("id"), record.get("metadata") or {}
    if not isinstance(text, str):
        raise InvalidInputError('its "memory" is missing, or is not a string')
    if type(key) not in (str, int) or not str(key).strip():
        raise InvalidInputError('it has no "id"; for plain records, give --format jsonl')
    if not isinstance(metadata, dict):
        raise InvalidInputError('its "metadata" is not an object')
    given = {name: v for name, v in record.items() if name not in _NOT_STORED and v is not None}
    payload = metadata | given | {"data": text, "hash": "", "text_lemmatized": ""}
    for name in given.keys() & {"created_at", "updated_at"}:
        if _time(given[name]) is None:  # The mapping reads only ISO 8601 with a zone.
            moment = time_of(name, given[name], source)
            payload[name] = moment and moment.isoformat()
    if type(named := payload.get("user_id")) not in (str, int, type(None)):
        raise InvalidInputError('its "user_id" is not a string')
    # A result that names only an agent or a run is the app's own state, so it gets no default user.
    default = None if any(map(payload.get, SESSION_FIELDS)) else source.user
    if (user := default if named in (None, "") else str(named)) is not None:
        payload["user_id"] = str(user)
    return Put(("mem0",), str(key), payload, user)


def _recognises(head: str) -> bool:
    key = _START.match(head) and first_key(head, "results", "memory", "text")
    return key == "results" or (key == "memory" and first_key(head, "id") is not None)


MEM0 = Format((), _read, recognises=_recognises)
