"""The JSON Lines format, for a backup with one resource a line, or for plain records."""

from collections.abc import Iterator
from typing import Any, BinaryIO

from pyoxigraph import NamedNode, Quad

from solid_memory.backends.layout import is_member
from solid_memory.backends.sqlite.backend import BASE
from solid_memory.errors import InvalidInputError
from solid_memory.model.data import Values
from solid_memory.model.document import RDF_TYPE, read_values, write_document
from solid_memory.model.fields import FIELDS, IRI, Field
from solid_memory.model.jsontext import to_json
from solid_memory.model.syntax import TURTLE, read_triples
from solid_memory.model.times import format_time, parse_time
from solid_memory.model.vocab import MEMORY_ITEM
from solid_memory.plugins.formats import Contents, Document, Entry, Invalid, Source
from solid_memory.plugins.hookspecs import Format
from solid_memory.solid.scope import member_name
from solid_memory.transfer.formats.jsonstream import first_key, is_json, json_records, not_an_object
from solid_memory.transfer.formats.lossless import (
    VERSION,
    check_version,
    cut_short,
    decode_body,
    encode_body,
)
from solid_memory.transfer.formats.plain import field_name, plain_entries

_START, _END = "solid-memory export", "solid-memory end"
_MEMORY, _RESOURCE = "MemoryItem", "Resource"
_TIMES = ("created", "modified", "invalidated_at", "expires")
_RELATIVE = "./"
_NO_TEXT = Invalid(
    'it has no "text"; another program\'s file needs its plugin, or paste its memories as a list'
)


def _write(contents: Contents, file: BinaryIO) -> None:
    def line(record: dict[str, Any]) -> None:
        file.write(to_json(record).encode() + b"\n")

    line({"type": _START, "version": VERSION})
    for document in contents.documents():
        if is_member(document.name):
            line(_memory_record(document))
        else:
            body, is_base64 = encode_body(document)
            about = {"type": _RESOURCE, "name": document.name, "media_type": document.media_type}
            line(about | {"base64" if is_base64 else "body": body})
    line({"type": _END})


def _memory_record(document: Document) -> dict[str, Any]:
    """Return a memory's fields as JSON, with any triples that they don't cover in `rdf`."""
    url = BASE + document.name
    triples = read_triples(document.body, TURTLE, url)
    values = read_values(triples, url) or {}
    record = {"type": _MEMORY, "id": document.name}
    record |= {name: _to_json(FIELDS[name], values[name]) for name in FIELDS if name in values}
    it = NamedNode(url + "#it")
    rest = [each for each in triples if each != Quad(it, RDF_TYPE, NamedNode(MEMORY_ITEM))]
    for name, value in values.items():
        field = FIELDS[name]
        written = {each.object for each in rest if each.predicate == field.predicate}
        if written == set(field.terms(value)):
            rest = [
                each for each in rest if each.predicate != field.predicate or each.subject != it
            ]
    if rest:
        record["rdf"] = write_document(BASE, document.name, {}, rest).decode()
    return record


def _to_json(field: Field, value: Any) -> Any:
    if field.name in _TIMES:
        return format_time(value)
    return _rebased(value, BASE, _RELATIVE) if field.kind is IRI else value


def _rebased(value: Any, old: str, new: str) -> Any:
    """Replace the base of an IRI, or of each IRI in a list."""
    if isinstance(value, tuple | list):
        return [_rebased(each, old, new) if isinstance(each, str) else each for each in value]
    is_inside = isinstance(value, str) and value.startswith(old)
    return new + value.removeprefix(old) if is_inside else value


def _read(source: Source) -> Iterator[Entry]:
    starts = ends = 0
    for line, _, record in json_records(source):
        if not isinstance(record, dict):
            yield not_an_object(line)
        elif (kind := record.get("type")) == _START:
            check_version(record.get("version"))
            starts += 1
        elif kind == _END:
            ends += 1
        elif kind in (_MEMORY, _RESOURCE):
            try:
                yield Entry(line, _to_memory(record) if kind == _MEMORY else _to_resource(record))
            except InvalidInputError as error:
                yield Entry(line, Invalid(str(error)))
        elif starts:
            # It may be a private memory with a damaged type, which as a plain record would be
            # shared.
            yield Entry(line, Invalid(f'its "type" is neither {_MEMORY} nor {_RESOURCE}'))
        elif "text" not in map(field_name, record):
            yield Entry(line, _NO_TEXT)
        else:
            yield from plain_entries(line, record, source)
    if starts > ends:
        raise cut_short()


def _get_string(record: dict[str, Any], key: str) -> str:
    if not isinstance(value := record.get(key), str):
        raise InvalidInputError(f'its "{key}" is missing, or is not a string')
    return value


def _to_resource(record: dict[str, Any]) -> Document:
    key = "base64" if "base64" in record else "body"
    body = decode_body(_get_string(record, key), key == "base64")
    return Document(_get_string(record, "name"), body, _get_string(record, "media_type"))


def _to_memory(record: dict[str, Any]) -> Document:
    if unknown := sorted(record.keys() - FIELDS.keys() - {"type", "id", "rdf"}):
        raise InvalidInputError(f"a memory has no field {unknown[0][:40]!r}")
    _get_string(record, "text")
    name = member_name(BASE, _get_string(record, "id"))
    values = {key: _from_json(FIELDS[key], record[key]) for key in record.keys() & FIELDS.keys()}
    triples: list[Quad] = []
    if record.get("rdf") is not None:
        triples = read_triples(decode_body(_get_string(record, "rdf"), False), TURTLE, BASE + name)
        # A field that was edited in the file overrides its value in `rdf`.
        in_rdf: Values = read_values(triples, BASE + name) or {}
        values = {key: FIELDS[key].empty for key in in_rdf} | values
        values = {key: v for key, v in values.items() if v != in_rdf.get(key, FIELDS[key].empty)}
    return Document(name, write_document(BASE, name, values, triples))


def _from_json(field: Field, value: Any) -> Any:
    if value is None:
        return field.empty
    if field.name in _TIMES:
        if not isinstance(value, str) or (moment := parse_time(value)) is None:
            raise InvalidInputError(f"{field.name} is not a time such as 2027-01-31T09:30:00Z")
        return moment
    if isinstance(field.empty, bool) and not isinstance(value, bool):
        raise InvalidInputError(f"{field.name} must be true or false")
    if field.empty == ():
        if not isinstance(value, list) or not all(isinstance(each, str) for each in value):
            raise InvalidInputError(f"{field.name} must be a list of strings")
        value = tuple(value)
    to_json(value)  # This raises if the value has a lone surrogate.
    cleaned = field.clean(_rebased(value, _RELATIVE, BASE) if field.kind is IRI else value)
    if field.kind is IRI and (len(cleaned) < len(set(value)) if field.many else cleaned is None):
        raise InvalidInputError(f"{field.name} takes only http(s) IRIs")
    return cleaned


def _recognises(head: str) -> bool:
    return first_key(head, "text") is not None or (is_json(head) and _START in head)


JSONL = Format((".jsonl", ".ndjson", ".json"), _read, _write, _recognises)
