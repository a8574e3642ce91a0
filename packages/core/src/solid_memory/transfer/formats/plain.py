"""Plain records, which have a text and a few named fields, like the rows of a table."""

import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import lru_cache
from typing import Any

from solid_memory.errors import InvalidInputError
from solid_memory.model.data import Memory, MemoryData, has_lost_labels
from solid_memory.model.fields import DATA_FIELDS, IRI
from solid_memory.model.ids import is_uuid
from solid_memory.model.iri import safe_iri
from solid_memory.model.jsontext import from_json, to_json
from solid_memory.model.times import format_time
from solid_memory.plugins.formats import Entry, Invalid, LeftOut, Source
from solid_memory.transfer.formats.dates import means_no_date, read_date

COLUMNS = (
    *("text", "user", "created", "keywords", "origin", "modified", "forgotten", "private"),
    *("categories", "about", "attributed_to", "generated_by", "id"),
)
_SYNONYMS = {
    "text": ("memory", "content", "fact", "note"),
    "user": ("user_id",),
    "created": ("created_at", "date", "timestamp"),
    "modified": ("updated", "updated_at"),
    "keywords": ("tags", "tag"),
    "forgotten": ("invalidated_at",),
    "": ("url", "etag", "embedding_ref", "is_forgotten", "collection", "key", "native"),
}
"""The other accepted names for each field. Those under "" are ignored without a note."""
_RESTRICTING = ("expires", "hidden_from", "run_id")
"""The fields that limit who may see a record. A plain memory can't keep such a limit."""
_FIELDS = {
    spelling.replace("_", ""): name
    for name in (*COLUMNS, *_RESTRICTING, "")
    for spelling in (name, *_SYNONYMS.get(name, ()))
    if spelling
}
_TIMES = {"created": "created", "modified": "modified", "forgotten": "invalidated_at"}
_NO = ("no", "false", "0")
_SEPARATOR = re.compile("[,;]")
BARE_HEADING = LeftOut("headings, and lines that end in a colon, with no memory under them")
_RESTRICTED = LeftOut(
    "records that not every agent may see, which only a jsonl or trig export can keep so"
)


@lru_cache(maxsize=256)
def field_name(heading: str) -> str | None:
    """Return the field that a column or key names, "" if it is ignored, or None if unknown."""
    return _FIELDS.get(re.sub(r"[\s_-]", "", heading.lower()))


def as_row(memory: Memory) -> dict[str, str]:
    """Return a memory as a row for people to read, which `plain_entries` can read back."""
    is_private = (
        memory.private
        or has_lost_labels(memory)
        or (memory.origin is not None and memory.user is None)
        or bool(memory.expires or memory.hidden_from)
    )
    row = {name: getattr(memory, _TIMES.get(name, name)) for name in COLUMNS}
    row["private"] = "yes" if is_private else None
    return {name: _to_cell(value) for name, value in row.items() if value}


def _to_cell(value: str | datetime | tuple[str, ...]) -> str:
    """Format a value for a cell. A list is joined by commas, or is JSON if that is ambiguous."""
    if isinstance(value, datetime):
        return format_time(value)
    if isinstance(value, str):
        return value
    joined = ", ".join(value)
    return joined if joined[:1] != "[" and _split(joined) == list(value) else to_json(value)


def _split(cell: str) -> list[str]:
    return [word for each in _SEPARATOR.split(cell) if (word := each.strip())]


def plain_entries(line: int, given: Mapping[str, Any], source: Source) -> Iterator[Entry]:
    """Yield the entry for a row's memory, after a `LeftOut` for each of its unknown fields."""
    row: dict[str, Any] = {}
    try:
        for heading, value in given.items():
            name = field_name(heading)
            if value in (None, [], {}) or (name != "text" and not str(value).strip()):
                continue
            if name is None:
                yield Entry(line, LeftOut(f"values of {heading[:40]!r}, which is no known field"))
            elif name and row.setdefault(name, value) != value:
                raise InvalidInputError(f"two of its fields give the {name}; rename one")
        memory_id = str(row["id"]).strip() if "id" in row else None
        is_private = str(row.get("private", "no")).strip().lower() not in _NO
        if is_private or row.keys() & _RESTRICTING or _is_app_state(row):
            yield Entry(line, _RESTRICTED, memory_id)
        else:
            yield Entry(line, _to_memory_data(row, source), memory_id)
    except InvalidInputError as error:
        yield Entry(line, Invalid(str(error)))


def _is_app_state(row: Mapping[str, Any]) -> bool:
    """Return whether a row is an app's record with no user, which would pass for the owner's."""
    return "user" not in row and "id" in row and "/" in str(row.get("origin"))


def _to_memory_data(row: dict[str, Any], source: Source) -> MemoryData:
    text = row.get("text", "")
    # An exported text must come back exactly as it was.
    is_exported = is_uuid(str(row.get("id")).strip()) and "created" in row
    if isinstance(text, str) and not is_exported:
        text = text.replace("\r\n", "\n").strip()
    if text == "" and not is_exported:
        raise InvalidInputError("it has no text")
    fields = {"text": text}
    for name, value in row.items():
        if name in _TIMES:
            fields[_TIMES[name]] = time_of(name, value, source)
        elif name in DATA_FIELDS and name != "text":
            fields[name] = _field_value(name, value)
    return MemoryData(**fields)


def time_of(name: str, value: object, source: Source) -> datetime | None:
    """Read a date or a time from a record, as the built-in formats do.

    Args:
        name: The field's name, for error messages. A field named "forgotten" also accepts "no",
            "false" and "0", but not words such as "unknown".
        value: The field's value. It is taken as local time unless it names a time zone.
        source: The file, whose `day_first` says how to read a date such as 01/02/2027.

    Returns:
        The time in UTC, or None if the value says that there is no date, as "unknown" does.

    Raises:
        InvalidInputError: If the value is not a date, or could be either of two dates.
    """
    if name == "forgotten" and str(value).strip().lower() in _NO:
        return None
    moment = read_date(str(value), source.day_first)
    if moment is None and (name == "forgotten" or not means_no_date(str(value))):
        is_serial = re.fullmatch(r"\d{5}([.,]\d+)?", str(value).strip())
        raise InvalidInputError(
            f"{name} is not a date such as 2027-01-31 or 2027-01-31T09:30Z"
            + (", but a spreadsheet's day number; format its column as dates" if is_serial else "")
        )
    return moment


def _field_value(name: str, value: Any) -> Any:
    field = DATA_FIELDS[name]
    if type(value) in (str, int):
        value = str(value).strip()
        if field.many:
            value = from_json(value) if value.startswith('["') else _split(value)
    if isinstance(value, dict):
        raise InvalidInputError(f"{name} must not be an object")
    iris = (value if isinstance(value, list) else [value]) if field.kind is IRI else []
    if not all(isinstance(each, str) and each.isprintable() and safe_iri(each) for each in iris):
        raise InvalidInputError(f"{name} takes only http(s) IRIs; other words go in keywords")
    return value
