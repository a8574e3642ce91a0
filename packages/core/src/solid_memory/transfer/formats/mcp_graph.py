"""The format of the MCP reference memory server. Each observation and relation becomes a memory."""

from collections.abc import Iterator
from typing import Any

from solid_memory.errors import InvalidInputError
from solid_memory.model.data import MemoryData
from solid_memory.plugins.formats import Entry, Invalid, LeftOut, Source
from solid_memory.plugins.hookspecs import Format
from solid_memory.transfer.formats.jsonstream import first_key, json_records, not_an_object

_LISTS = {"entities": "entity", "relations": "relation"}
"""The lists in the output of the server's `read_graph` tool, and the type of their items."""
_KEYS = {"type", "name", "entityType", "observations", "from", "to", "relationType"}


def _read(source: Source) -> Iterator[Entry]:
    for line, key, record in json_records(source, _LISTS):
        if not isinstance(record, dict):
            yield not_an_object(line)
        elif key != "":
            try:
                kind = _LISTS[key] if key else record.get("type")
                yield from (Entry(line, data) for data in _memories(kind, record))
            except InvalidInputError as error:
                yield Entry(line, Invalid(str(error)))
            for name in sorted(record.keys() - _KEYS):
                yield Entry(line, LeftOut(f"values of {name[:40]!r}, which is no known field"))


def _name(record: dict[str, Any], key: str) -> str:
    value = record.get(key)
    if not isinstance(value, str) or not value.strip():
        raise InvalidInputError(f'its "{key}" is missing, or is not a string')
    return value.strip()


def _memories(kind: object, record: dict[str, Any]) -> list[MemoryData]:
    if kind == "relation":
        one, verb, other = (_name(record, key) for key in ("from", "relationType", "to"))
        return [MemoryData(f"{one} {verb.replace('_', ' ')} {other}", keywords=[one, other])]
    if kind != "entity":
        raise InvalidInputError('its "type" is neither "entity" nor "relation"')
    name, observations = _name(record, "name"), record.get("observations") or []
    if not isinstance(observations, list) or not all(type(each) is str for each in observations):
        raise InvalidInputError('its "observations" are not a list of strings')
    tags = [name, _name(record, "entityType")] if record.get("entityType") else [name]
    texts = [f"{name}: {each.strip()}" for each in observations if each.strip()]
    return [MemoryData(text, keywords=tags) for text in texts or [": ".join(tags)]]


def _recognises(head: str) -> bool:
    keys = ("entityType", "relationType", "observations")
    return first_key(head, *keys, "text", "memory") in keys


MCP = Format((), _read, recognises=_recognises)
